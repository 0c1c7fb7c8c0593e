"""Every feature through every interface, as tables grow: `features.py FOLDER [ROWSxINPUTS ...]`."""

import copy
import pickle
import sys
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

import measure
import witena
from common import booster
from generate import Numbers

SHAPES = [f"{10**power}x{dims}" for dims, top in [(3, 6), (40, 5)] for power in range(2, top + 1)]

# `timed.rs` has the same three.
DRAWS, PICKS, FOLDS = 10, 5, 3
QUERIES = 2000

# A job that takes longer than this many seconds runs once.
QUICK = 0.5

Jobs = dict[str, Callable[[], object]]


def ridges(x: Numbers) -> Numbers:
    """Four soft steps, each along a mixture of the inputs, in which later inputs count for less."""
    weights = (
        np.random.default_rng(0).standard_normal((x.shape[1], 4)) / np.arange(1, x.shape[1] + 1)[:, None]
    )
    return np.asarray(np.tanh(x @ weights + [-1, 0, 0.5, 1]) @ [1, -1, 0.5, 0.7])


def draw(path: Path, rows: int, dims: int, seed: int) -> tuple[Numbers, Numbers]:
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, dims)).round(6)
    y = (ridges(x) + 0.1 * rng.standard_normal(rows)).round(6)
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(path, index=False)
    return x, y


def least(jobs: Jobs) -> dict[str, float]:
    def seconds(job: Callable[[], object]) -> float:
        first = timeit.timeit(job, number=1)
        return first if first > QUICK else min(first, measure.least_seconds(3, job))

    return {name: seconds(job) for name, job in jobs.items()}


def through_command(folder: Path) -> Jobs:
    train, saved, command = folder / "train.csv", folder / "model.witena", measure.command

    def ask(verb: str, *options: object, table: str = "queries.csv") -> Callable[[], object]:
        return command(verb, saved, folder / table, "-o", folder / "out.csv", *options)

    return {
        "fit": command("fit", train, "--target", "y", "-o", saved),
        "open, and one row": ask("predict", table="one.csv"),
        "predict": ask("predict"),
        "gradients": ask("predict", "--gradients"),
        "components": ask("predict", "--components"),
        "draws": ask("sample", "--draws", DRAWS),
        "suggest": ask("suggest", "--count", PICKS),
        "update": command("update", saved, folder / "more.csv", "-o", folder / "grown.witena"),
        "report": command("report", saved, "-o", folder / "out.html"),
        "cv": command("cv", train, "--target", "y", "--folds", FOLDS),
    }


def through_python(
    saved: Path, train: tuple[Numbers, Numbers], more: tuple[Numbers, ...], x: Numbers
) -> Jobs:
    model = witena.load(saved)
    return {
        "fit": partial(witena.Regressor().fit, *train),
        "open, and one row": lambda: witena.load(saved).predict(x[:1], return_std=True),
        "one row": partial(model.predict, x[:1], return_std=True),
        "predict": partial(model.predict, x, return_std=True),
        "gradients": partial(model.predict_gradient, x),
        "components": partial(model.predict_components, x),
        "draws": partial(model.sample_y, x, DRAWS),
        "suggest": partial(model.suggest, x, PICKS),
        "update": lambda: copy.copy(model).partial_fit(*more),
        "report": model.report,
        "cv": partial(witena.Regressor().cross_validate, *train, FOLDS),
    }


def boosting(saved: Path, train: tuple[Numbers, Numbers], x: Numbers) -> dict[str, float]:
    model = booster()
    seconds = least({"fit": partial(model.fit, *train)})
    saved.write_bytes(pickle.dumps(model))
    return seconds | least(
        {
            "open, and one row": lambda: pickle.loads(saved.read_bytes()).predict(x[:1]),
            "one row": partial(model.predict, x[:1]),
            "predict": partial(model.predict, x),
        }
    )


def time_all(folder: Path, rows: int, dims: int) -> list[dict[str, float]]:
    train = draw(folder / "train.csv", rows, dims, 0)
    more, (x, _) = (
        draw(folder / "more.csv", rows // 100, dims, 1),
        draw(folder / "queries.csv", QUERIES, dims, 2),
    )
    draw(folder / "one.csv", 1, dims, 2)
    return [
        least(through_command(folder)),
        least(through_python(folder / "model.witena", train, more, x)),
        measure.run(measure.TIMED, folder / "train.csv", 4, "features").printed,
        boosting(folder / "boosting.pickle", train, x),
    ]


def milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{1e3 * seconds:,.0f}" if seconds >= 0.00995 else f"{1e3 * seconds:.2g}"


def main(folder: str, *asked: str) -> None:
    warnings.simplefilter("ignore")
    print("Milliseconds through the command / Python / Rust.")
    shapes = [tuple(map(int, shape.split("x"))) for shape in asked or SHAPES]
    for dims, own in groupby(shapes, key=lambda shape: shape[1]):
        found = {rows: time_all(Path(folder), rows, dims) for rows, _ in own}
        print()
        measure.print_header(f"{dims} inputs", *(f"{rows:,} rows" for rows in found))
        _, names, _, peer = next(iter(found.values()))
        for name in names:
            cells = (" / ".join(milliseconds(way.get(name)) for way in ways[:3]) for ways in found.values())
            measure.print_row(name, *cells)
            if name in peer:
                measure.print_row(
                    "*boosting*", *(f"*{milliseconds(ways[3][name])}*" for ways in found.values())
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
