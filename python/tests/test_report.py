"""The report as an object, and as Chromium lays it out."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import witena

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

# The page forbids scripts, so another one frames it and writes down what the browser made of it.
VIEWER = """<!DOCTYPE html><meta charset="utf-8"><pre></pre>
<script>
function look(page) {
  const all = (selector) => [...page.querySelectorAll(selector)];
  document.querySelector("pre").textContent = JSON.stringify({
    title: page.title,
    text: page.body.innerText,
    tags: all("*").map((element) => element.localName),
    attributes: all("*").flatMap((element) => element.getAttributeNames()),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    charts: all("svg").map((chart) => ({
      name: chart.getAttribute("aria-label"),
      width: chart.getBoundingClientRect().width,
      height: chart.getBoundingClientRect().height,
      ink: [...chart.querySelectorAll("path")].filter((path) => path.getBBox().width > 0).length,
    })),
  });
}
</script>
<iframe width="1000" height="800" onload="look(this.contentDocument)" srcdoc="PAGE"></iframe>"""


@pytest.fixture
def browse(tmp_path):
    if CHROMIUM is None:
        pytest.skip("needs Chromium")

    def look(report):
        viewer = tmp_path / "viewer.html"
        viewer.write_text(VIEWER.replace("PAGE", html.escape(report.html)), encoding="utf-8")
        options = ["--headless", "--disable-gpu", "--disable-background-networking"]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            options.append("--no-sandbox")  # Chromium's sandbox does not start as root
        line = [CHROMIUM, *options, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", viewer.as_uri()]
        dom = subprocess.run(line, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
        return json.loads(html.unescape(re.search(r"<pre>(.*?)</pre>", dom, re.DOTALL)[1]))

    return look


def test_a_report_is_saved_and_shown_as_it_is(waves, tmp_path):
    report = witena.Regressor().fit(*waves(50)).report(tmp_path / "first.html")
    report.save(tmp_path / "second.html")
    assert {path.read_bytes() for path in tmp_path.iterdir()} == {report.html.encode()}
    framed = re.fullmatch(r'<iframe [^>]*sandbox [^>]*srcdoc="([^"<>]*)"></iframe>', report._repr_html_())
    assert html.unescape(framed[1]) == report.html
    assert len(repr(report)) < 100


def test_a_report_is_the_command_lines(waves, command, tmp_path):
    model = witena.Regressor().fit(*waves(50))
    model.save(tmp_path / "model.witena")
    assert command("report", "model.witena", "-o", "page.html").returncode == 0
    assert (tmp_path / "page.html").read_bytes() == model.report().html.encode()


def test_a_report_takes_other_rows_and_one_target_of_several(waves):
    X, y = waves(50)
    Y = pd.DataFrame({name: y + k * X[:, 0] for k, name in enumerate("abcde")})
    model = witena.GPRegressor().fit(X[:30], Y[:30])
    assert re.findall("<h1>(.*?)</h1>", model.report().html) == list("abcd")
    page = model.report(X=X[30:], y=Y[30:], target="e").html
    assert re.findall("<h1>(.*?)</h1>", page) == ["e"]
    assert "20 rows of a table" in page
    with pytest.raises(witena.SettingsError, match="both X and y"):
        model.report(X=X)


@pytest.mark.parametrize(
    ("model", "inputs", "own"),
    [
        (witena.Regressor(), 2, {"Mean of y", "Sd of y", "Importance"}),
        (witena.BasisRegressor(), 1, {"The fit over the data", "The grid of errors"}),
        (witena.CommitteeRegressor(module_size=25), 2, {"The evidence by module"}),
    ],
)
def test_the_charts_are_drawn(browse, waves, model, inputs, own):
    X, y = waves(100)
    page = browse(model.fit(X[:, :inputs], y).report())
    shared = {"Predictions against truth", "Residuals", "Calibration of the intervals"}
    assert {chart["name"] for chart in page["charts"]} >= shared | own
    for chart in page["charts"]:
        assert chart["width"] > 200 and chart["height"] > 60 and chart["ink"] >= 2, chart
    assert "Verdict" in page["text"]
    assert page["overflow"] == 0


def test_names_and_cells_stay_text(browse, waves):
    names, levels = ['"><img src=x onerror=f()>', "</text></svg><script>f()"], ["<b>&amp;", "<!--"]
    target = "</title></style><a href=x>"
    X, y = waves(80)
    level = X[:, 1] > 0.4
    frame = pd.DataFrame({names[0]: X[:, 0], names[1]: np.where(level, *levels)})
    page = browse(witena.Regressor().fit(frame, pd.Series(y, name=target)).report())
    for text in [*names, *levels, target]:
        assert text in page["text"]
    assert page["title"].endswith(target)
    assert set(names) <= {chart["name"] for chart in page["charts"]}
    assert not {"a", "b", "img", "script"} & set(page["tags"])
    assert not {"href", "onerror", "src"} & set(page["attributes"])
