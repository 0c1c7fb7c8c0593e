"""Draws beside scikit-learn's, many draws, and a design loop: `working.py FOLDER`."""

import subprocess
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

import measure
import witena
from generate import Numbers, waves
from measure import command

DRAWS = 10
BRANIN_MINIMUM = 0.397887

# A child's peak memory starts from its parent's, so a small process stands between.
PEAK = """import measure, sys
run = measure.run(*sys.argv[1:])
print(run.seconds, run.megabytes)"""


def draw(rows: int, seed: int) -> tuple[Numbers, Numbers]:
    rng = np.random.default_rng(seed)
    x = rng.random((rows, 2))
    return x, waves(x.T) + 0.1 * rng.standard_normal(rows)


def write(path: Path, x: Numbers, y: Numbers) -> Path:
    header = ",".join([*(f"x{d}" for d in range(x.shape[1])), "y"])
    np.savetxt(path, np.column_stack([x, y]), delimiter=",", header=header, comments="")
    return path


def exact_draws(folder: Path, rows: int) -> None:
    """Both programs have the same fixed hyperparameters, and draw new observations."""
    (x, y), queries = draw(rows, 0), draw(rows, 2)
    kernel = ConstantKernel(0.5) * RBF(0.3) + WhiteKernel(0.01)
    peer = GaussianProcessRegressor(kernel, optimizer=None).fit(x, y)
    model = witena.GPRegressor(
        "se(variance=0.5, length_scale=0.3)", noise_variance=0.01, mean="zero", train="none"
    )
    model.fit(x, y).save(saved := folder / "exact.witena")
    asked = write(folder / "queries.csv", *queries)
    jobs: dict[str, Callable[[], object]] = {
        "scikit-learn": partial(peer.sample_y, queries[0], DRAWS),
        "witena, Python": partial(model.sample_y, queries[0], DRAWS),
        "witena, command": command("sample", saved, asked, "--draws", DRAWS, "-o", folder / "out.csv"),
    }
    seconds = {name: measure.least_seconds(5, job) for name, job in jobs.items()}
    measure.print_header("Training rows, and queries", "Draws", "Program", "Seconds", "Times as fast")
    for name, own in seconds.items():
        measure.print_row(f"{rows:,}", DRAWS, name, f"{own:.4f}", f"{seconds['scikit-learn'] / own:.1f}")


def many_draws(folder: Path, rows: int, count: int) -> None:
    """Python's figures include starting and its imports."""
    saved, asked = folder / "model.witena", write(folder / "queries.csv", *draw(count, 2))
    witena.Regressor().fit(*draw(rows, 0)).save(saved)
    script = f"""import sys, numpy, witena
witena.load(sys.argv[1]).sample_y(numpy.random.default_rng(2).random(({count}, 2)), {DRAWS})
print("{{}}")"""
    ways: dict[str, list[object]] = {
        "command": [measure.WITENA, "sample", saved, asked, "--draws", DRAWS, "--json"],
        "Python": [sys.executable, "-W", "ignore", "-c", script, saved],
    }
    for way, line in ways.items():
        printed = subprocess.check_output([sys.executable, "-c", PEAK, *map(str, line)], cwd=measure.HERE)
        seconds, megabytes = map(float, printed.split())
        measure.print_row(f"{rows:,}", f"{count:,}", DRAWS, way, f"{seconds:.2f}", f"{megabytes:.0f}")


def branin(x: Numbers) -> Numbers:
    a, b = x.T
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return np.asarray(valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10)


def branin_gap(folder: Path, way: str, seed: int) -> float:
    """How far the best of 40 runs is above the minimum: 10 at random, then each from 4,000 new candidates."""
    rng, saved = np.random.default_rng(seed), folder / "branin.witena"
    x = rng.uniform([-5, 0], [10, 15], (10, 2))
    model, best = witena.Regressor().fit(x, branin(x)), branin(x).min()
    model.save(saved)
    for _ in range(30):
        x = rng.uniform([-5, 0], [10, 15], (4000, 2))
        if way == "Python":
            x = x[model.suggest(x, goal="minimise")]
            model.partial_fit(x, branin(x), retrain=True)
        else:
            asked = write(folder / "queries.csv", x, np.zeros(len(x)))
            x = x[[measure.witena("suggest", saved, asked, "--goal", "minimise").printed["row"][0] - 1]]
            command("update", saved, write(folder / "more.csv", x, branin(x)), "--retrain", "-o", saved)()
        best = min(best, branin(x).min())
    return float(best - BRANIN_MINIMUM)


def main(place: str) -> None:
    warnings.simplefilter("ignore")
    folder = Path(place)
    exact_draws(folder, 1000)
    print()
    measure.print_header("Training rows", "Queries", "Draws", "Through", "Seconds", "MB")
    for rows in [1000, 100_000]:
        many_draws(folder, rows, 100_000)
    print()
    measure.print_header("Branin, through", "Seeds of 10 within 0.05", "Median gap", "Largest gap")
    for way in ["command", "Python"]:
        gaps = np.array([branin_gap(folder, way, seed) for seed in range(10)])
        measure.print_row(way, np.sum(gaps <= 0.05), f"{np.median(gaps):.4f}", f"{gaps.max():.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
