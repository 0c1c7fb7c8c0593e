"""Writes seeded tables whose truth is a formula.

`generate.py named FOLDER [NAME ...]`, or `generate.py sized FOLDER TRAINING_ROWS TEST_ROWS`.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Numbers: TypeAlias = NDArray[np.float64]
TEST_ROWS = 4000


def friedman(x: Numbers) -> Numbers:
    """Friedman's first function: five inputs matter, and any others do not."""
    return 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


def waves(x: Numbers) -> Numbers:
    return np.sin(7 * x[0]) * np.cos(4 * x[1]) + x[0] * x[1]


def additive(x: Numbers) -> Numbers:
    """Every input matters, each on its own: the case that suits trees."""
    return np.sum([np.sin((2 + d % 7) * column + d) for d, column in enumerate(x)], axis=0)


def steps(x: Numbers) -> Numbers:
    return 2.0 * (x[0] > 0.3) + 1.5 * (x[1] > 0.6) * (x[2] > 0.4) + np.floor(4 * x[3]) / 2


# Training rows, inputs, the truth, and the sd of the noise.
TABLES: dict[str, tuple[int, int, Callable[[Numbers], Numbers], float]] = {
    "friedman-small": (300, 10, friedman, 1.0),
    "friedman-wide": (20_000, 30, friedman, 1.0),
    "additive": (20_000, 30, additive, 0.5),
    "steps": (10_000, 6, steps, 0.3),
    "waves-million": (1_000_000, 2, waves, 1.0),
}


def write(
    stem: Path, counts: list[int], dims: int, truth: Callable[[Numbers], Numbers], noise: float
) -> None:
    rng = np.random.default_rng(0)
    header = ",".join([*(f"x{d}" for d in range(dims)), "y"])
    for part, count in zip(["train", "test"], counts, strict=True):
        x = rng.random((dims, count))
        table = np.vstack([x, truth(x) + noise * rng.standard_normal(count)]).T
        np.savetxt(f"{stem}-{part}.csv.gz", table, "%.6g", ",", header=header, comments="")


def main(job: str, folder: str, *arguments: str) -> None:
    if job == "sized":
        write(Path(folder) / job, [int(count) for count in arguments], 3, waves, 0.3)
    else:
        for name in arguments or TABLES:
            rows, dims, truth, noise = TABLES[name]
            write(Path(folder) / name, [rows, TEST_ROWS], dims, truth, noise)
    print("{}")


if __name__ == "__main__":
    main(*sys.argv[1:])
