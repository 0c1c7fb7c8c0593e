import subprocess
import sys

import numpy as np
import pytest

import witena

ESTIMATORS = [witena.Regressor, witena.GPRegressor, witena.CommitteeRegressor, witena.BasisRegressor]


@pytest.fixture(params=ESTIMATORS)
def estimator(request):
    return request.param()


@pytest.fixture
def waves():
    """Makes seeded rows of two inputs, with noise of sd 0.1."""

    def draw(rows, seed=0):
        rng = np.random.default_rng(seed)
        X = rng.random((rows, 2))
        return X, np.sin(7 * X[:, 0]) * np.cos(4 * X[:, 1]) + 0.1 * rng.standard_normal(rows)

    return draw


@pytest.fixture
def rents(request):
    return request.config.rootpath / "examples" / "rents.csv"


@pytest.fixture
def command(tmp_path):
    """Runs the `witena` command in `tmp_path`."""

    def run(*arguments):
        line = [sys.executable, "-m", "witena", *map(str, arguments)]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)

    return run
