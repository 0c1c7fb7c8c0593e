"""The Python examples in the README and the manual."""

import re

import pytest


@pytest.mark.filterwarnings("ignore::witena.WitenaWarning")
@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(page, request, tmp_path, monkeypatch):
    root = request.config.rootpath
    blocks = re.findall(r"```python\n(.*?)```", (root / page).read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks).replace("examples/", f"{root.as_posix()}/examples/"), {})
