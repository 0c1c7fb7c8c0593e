"""Reading CSV, beside pyarrow on the same threads: `reading.py FOLDER`."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv

import measure

RUNS = 9


def tables(rows: int) -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.standard_normal((rows, 9))).add_prefix("x")
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(10**8, size=rows), "s")
    mixed = (
        numbers.iloc[:, :3]
        .round(3)
        .assign(
            when=times,
            site=rng.choice([f"site {number}" for number in range(500)], rows),
            note=rng.choice(["fine", "late, but fine", 'said "no"', ""], rows),
            count=rng.integers(1000, size=rows),
            gappy=np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows).round(4)),
        )
    )
    return {"4 short numbers": numbers.iloc[:, :4].round(4), "9 long numbers": numbers, "8 mixed": mixed}


def main(folder: str) -> None:
    measure.print_header(
        "Columns", "Rows", "MB", "witena: seconds", "pyarrow: seconds", "witena over pyarrow"
    )
    path = Path(folder) / "table.csv"
    for rows in [100_000, 1_000_000]:
        for name, table in tables(rows).items():
            table.to_csv(path, index=False)
            ours, theirs = (
                measure.rust(path, RUNS, "read"),
                measure.least_seconds(RUNS, partial(pyarrow.csv.read_csv, path)),
            )
            size = f"{path.stat().st_size / 1e6:.0f}"
            measure.print_row(name, f"{rows:,}", size, f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
