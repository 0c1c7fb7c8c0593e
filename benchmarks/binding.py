"""The Python package beside the Rust API and beside other exact processes: `binding.py FOLDER`."""

import os
import sys
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import GPy
import numpy as np
import pylibkriging
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

import measure
import witena
from generate import Numbers, friedman

DIMS = 5


def draw(rows: int) -> tuple[Numbers, Numbers]:
    """The target is standardised, which the peers need and which makes every program's mean zero."""
    rng = np.random.default_rng(rows)
    x = rng.random((rows, DIMS))
    y = friedman(x.T) + rng.standard_normal(rows)
    return x, (y - y.mean()) / y.std()


def scikit_learn(optimizer: str | None = "fmin_l_bfgs_b") -> Any:
    return GaussianProcessRegressor(
        ConstantKernel() * RBF(np.ones(DIMS)) + WhiteKernel(0.1), optimizer=optimizer
    )


def gpy(x: Numbers, y: Numbers) -> float:
    model = GPy.models.GPRegression(x, y[:, None], GPy.kern.RBF(DIMS, ARD=True), noise_var=0.1)
    model.optimize()
    return float(model.log_likelihood())


def libkriging(x: Numbers, y: Numbers) -> float:
    """Its linear algebra prints thousands of warnings, which are sent nowhere."""
    kept = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            return float(pylibkriging.Kriging(y, x, "gauss", regmodel="none", noise="nugget").logLikelihood())
        finally:
            os.dup2(kept, 2)


# Each fits the squared exponential, the one kernel that all four share, and returns its log evidence.
EXACT: dict[str, Callable[[Numbers, Numbers], float]] = {
    "witena": lambda x, y: witena.GPRegressor("se()").fit(x, y).log_evidence_,
    "scikit-learn": lambda x, y: scikit_learn().fit(x, y).log_marginal_likelihood_value_,
    "GPy": gpy,
    "libKriging": libkriging,
}


def beside_rust(folder: Path) -> None:
    measure.print_header("Model", "Rows", "Python: seconds", "Rust: seconds", "Python over Rust")
    for kind, name, rows, runs in [
        (witena.GPRegressor, "gp", 500, 8),
        (witena.Regressor, "auto", 1000, 3),
        (witena.Regressor, "auto", 100_000, 1),
    ]:
        x, y = draw(rows)
        header = ",".join([*(f"x{d}" for d in range(DIMS)), "y"])
        np.savetxt(folder / "rows.csv", np.column_stack([x, y]), delimiter=",", header=header, comments="")
        # In turns, so that a busy spell falls on both.
        turns = [
            (
                measure.least_seconds(runs, partial(kind().fit, x, y)),
                measure.rust(folder / "rows.csv", runs, name),
            )
            for _ in range(7)
        ]
        python, rust = np.min(turns, axis=0)
        measure.print_row(name, f"{rows:,}", f"{python:.4f}", f"{rust:.4f}", f"{python / rust:.3f}")


def one_row() -> None:
    measure.print_header("Training rows", "witena: µs", "scikit-learn: µs", "Times witena's")
    for rows in [200, 2000]:
        x, y = draw(rows)
        models = [witena.GPRegressor("se()").fit(x, y), scikit_learn(None).fit(x, y)]
        calls = [partial(model.predict, x[:1] + 0.01, return_std=True) for model in models]
        ours, theirs = (1e6 * np.median(timeit.repeat(call, number=1, repeat=1000)) for call in calls)
        measure.print_row(f"{rows:,}", f"{ours:.0f}", f"{theirs:.0f}", f"{theirs / ours:.1f}")


def exact_fits() -> None:
    measure.print_header("Rows", "Program", "Seconds", "Times witena's", "Log evidence")
    for rows, runs in [(100, 20), (500, 3), (2000, 1)]:
        x, y = draw(rows)
        seconds: dict[str, float] = {}
        for name, fit in EXACT.items():
            evidence: list[float] = []
            seconds[name] = measure.least_seconds(runs, lambda: evidence.append(fit(x, y)))  # noqa: B023
            ratio = f"{seconds[name] / seconds['witena']:.1f}"
            measure.print_row(f"{rows:,}", name, f"{seconds[name]:.4f}", ratio, f"{max(evidence):.6f}")


def main(folder: str) -> None:
    warnings.simplefilter("ignore")
    beside_rust(Path(folder))
    print()
    one_row()
    print()
    exact_fits()


if __name__ == "__main__":
    main(*sys.argv[1:])
