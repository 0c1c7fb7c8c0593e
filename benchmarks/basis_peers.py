"""Searches the basis model's grid by unshuffled folds: `basis_peers.py numpy|sklearn TABLE RUNS`.

Prints the grid of errors and the least time as JSON. `basis_peers.py make TABLE ROWS` writes a table.
"""

import itertools
import json
import sys
import time

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

from classical import FOLDS, PENALTIES, WIDTHS
from generate import Numbers

# Rows at a time, so that their part of the design matrix stays in the cache.
CHUNK = 2048


def bumps(x: Numbers, width: float) -> Numbers:
    count = int((1 + 4 * width) / width + 1e-10) + 1
    values = x[:, None] / width - (np.arange(count) - 2)
    values *= values
    # Stopping the fall at exp(-100) keeps subnormal numbers, which are slow, out of the products.
    np.minimum(values, 200, out=values)
    values *= -0.5
    return np.exp(values, out=values)


def fold_sums(x: Numbers, y: Numbers, width: float) -> Numbers:
    """The products of the columns: intercept, bumps, target."""
    starts = range(0, len(x), CHUNK)
    chunks = ((x[i : i + CHUNK], y[i : i + CHUNK]) for i in starts)
    blocks = (np.column_stack([np.ones(len(y)), bumps(x, width), y]) for x, y in chunks)
    return np.sum([block.T @ block for block in blocks], axis=0)


def with_numpy(x: Numbers, y: Numbers) -> Numbers:
    """Sums for each fold, and one eigendecomposition for all penalties."""
    edges = [len(x) * fold // FOLDS for fold in range(FOLDS + 1)]
    grid = np.zeros((len(WIDTHS), len(PENALTIES)))
    for row, width in zip(grid, WIDTHS, strict=True):
        sums = np.array([fold_sums(x[a:b], y[a:b], width) for a, b in itertools.pairwise(edges)])
        for own, others in zip(sums, sums.sum(axis=0) - sums, strict=True):
            means = others[0, 1:] / others[0, 0]
            centred = others[1:, 1:] - others[0, 0] * np.outer(means, means)
            values, vectors = np.linalg.eigh(centred[:-1, :-1])
            weights = vectors @ ((vectors.T @ centred[:-1, -1])[:, None] / (values[:, None] + PENALTIES))
            signed = np.vstack([means[-1] - means[:-1] @ weights, weights, -np.ones(len(PENALTIES))])
            row += np.sum(signed * (own @ signed), axis=0) / own[0, 0] / FOLDS
    return grid


class Bumps(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, width: float = 1) -> None:
        self.width = width

    def fit(self, x: Numbers, y: Numbers) -> "Bumps":
        return self

    def transform(self, x: Numbers) -> Numbers:
        return bumps(x[:, 0], self.width)


def with_sklearn(x: Numbers, y: Numbers) -> Numbers:
    grid = {"bumps__width": WIDTHS, "ridge__alpha": PENALTIES}
    pipeline = make_pipeline(Bumps(), Ridge())
    search = GridSearchCV(pipeline, grid, scoring="neg_mean_squared_error", cv=KFold(FOLDS)).fit(
        x[:, None], y
    )
    return -search.cv_results_["mean_test_score"].reshape(len(WIDTHS), -1)


def main(job: str, table: str, count: str) -> None:
    if job == "make":
        rng = np.random.default_rng(0)
        x = rng.random(int(count))
        y = np.sin(1 + 20 * x**2) + 0.3 * rng.standard_normal(len(x))
        np.savetxt(table, np.c_[x, y], "%.6f", ",", header="x,y", comments="")
        print("{}")
        return
    x, y = np.loadtxt(table, delimiter=",", skiprows=1).T.copy()
    times = []
    for _ in range(int(count)):
        started = time.perf_counter()
        grid = {"numpy": with_numpy, "sklearn": with_sklearn}[job](x, y)
        times.append(time.perf_counter() - started)
    print(json.dumps({"seconds": min(times), "mse": grid.tolist()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
