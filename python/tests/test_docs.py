"""The examples in the README and the manual, and what the guides find."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

pytestmark = pytest.mark.filterwarnings("ignore::witena.WitenaWarning")

BRANIN_MINIMUM = 0.397887


@pytest.fixture
def examples(request, tmp_path, monkeypatch):
    """Gives a page's blocks in one language as one text, to be run in a folder that has `examples/`."""
    root = request.config.rootpath
    shutil.copytree(root / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)

    def read(page, language):
        blocks = re.findall(rf"```{language}\n(.*?)```", (root / page).read_text(encoding="utf-8"), re.DOTALL)
        assert blocks
        return "\n".join(blocks)

    return read


@pytest.fixture
def run_python(examples):
    """Runs a page's Python, and gives its variables."""

    def run(page):
        exec(examples(page, "python"), found := {})
        return found

    return run


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(page, run_python):
    run_python(page)


def test_the_surrogate_guide_finds_the_minimum(run_python):
    found = run_python("docs/guide-surrogate.md")
    assert len(found["y"]) == found["model"].info_["rows"] == 40
    assert found["y"].min() < BRANIN_MINIMUM + 0.05 < found["y"][:10].min()
    best, steps, simulate = found["X"][found["y"].argmin()], 1e-5 * np.eye(2), found["simulate"]
    assert_allclose(found["slopes"][0], (simulate(best + steps) - simulate(best - steps)) / 2e-5, atol=0.3)


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_the_surrogate_guides_shell_loop_finds_the_best_design(examples):
    script = f'witena() {{ {shlex.quote(sys.executable)} -m witena "$@"; }}\n'
    subprocess.run(["sh", "-ec", script + examples("docs/guide-surrogate.md", "sh")], check=True)
    costs = pd.read_csv("runs.csv")["cost"]
    assert len(costs) == 40
    assert costs.min() < BRANIN_MINIMUM + 0.1 < costs[:10].min()


def test_the_map_guide_covers_the_true_rainfall(run_python):
    def rain(places):
        lat, lon = places["lat"], places["lon"]
        return 900 + 200 * np.sin(2.5 * (lat - 46)) * np.cos(1.5 * (lon - 7)) + 60 * np.sin(4 * lon)

    found = run_python("docs/guide-map.md")
    assert found["blocked"]["rmse"] > 1.1 * found["scattered"]["rmse"]
    assert found["blocked"]["coverage"] > 0.85

    grid, area = found["grid"], found["area"]
    errors = grid["mean"] - rain(grid)
    assert errors.std() < 0.3 * rain(grid).std()
    assert np.mean(errors.abs() < 1.96 * grid["sd"]) > 0.85

    assert found["lower"] < np.average(rain(area), weights=np.cos(np.radians(area["lat"]))) < found["upper"]
    if_independent = np.sqrt(np.sum(area["sd"] ** 2)) / len(area)
    assert 3 * if_independent < found["averages"].std() < area["sd"].mean()


def test_the_seasonal_guide_recovers_the_trend_and_the_season(run_python):
    found = run_python("docs/guide-seasonal.md")
    turns = 2 * np.pi * (found["past"]["month"] - pd.Timestamp(2016, 1, 1)).dt.days / 365.25
    assert_allclose(np.log(found["season"]), -0.25 * np.cos(turns) + 0.06 * np.sin(2 * turns), atol=0.03)
    assert found["growth"] == pytest.approx(0.08, abs=0.02)

    forecast, lower, upper = found["forecast"], found["lower"], found["upper"]
    assert found["scores"]["rmse"] < 0.06 * forecast.mean()
    assert found["scores"]["coverage"] > 0.85
    assert np.all((lower > 0) & (forecast - lower < upper - forecast))
