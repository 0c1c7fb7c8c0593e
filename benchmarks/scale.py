"""Large tables, dense queries and a cluster: `scale.py FOLDER [PART ...]`.

The parts are basis, rows, etopo5, grid, cluster and oversized. Whatever needs NumPy is a job of
`scale_jobs.py`, so that this process stays small. These variables are read:

- ETOPO5: the path of `etopo5.cdf`, from Debian's ferret-datasets.
- SATELLITE: the path of `satellite-train.csv.gz`. `benchmarks/run --data` sets it.
- SHRINK: every size is divided by this, to try the script out.
"""

import os
import shutil
import sys
from pathlib import Path

import measure
from measure import Run

SHRINK = int(os.environ.get("SHRINK", "1"))
ETOPO5 = Path(os.environ.get("ETOPO5", "/usr/share/ferret-vis/data/etopo5.cdf"))
SATELLITE = Path(os.environ.get("SATELLITE", "satellite-train.csv.gz"))

HELD_OUT = 20_000

# The inputs, training rows and queries of each table on the cluster.
CLUSTER_TABLES = [(8, 1_000_000, 200_000), (8, 16_000_000, 1_000_000), (2, 16_000_000, 1_000_000)]
PART_ROWS = 125_000

# The inputs and rows of a table that no worker can hold, and a worker's limit in MB.
OVERSIZED = (8, 12_000_000, 750)

# Workers that are short of memory can pause for good.
PATIENCE = 150


def shrunk(count: int) -> int:
    return max(count // SHRINK, 50)


def job(*arguments: object, limit: float = 1e6) -> Run:
    return measure.script("scale_jobs.py", *arguments, limit=limit)


def fit_and_score(train: Path, test: Path, model: Path) -> Run:
    fit = measure.witena("fit", train, "--target", "y", "-o", model)
    score = measure.witena("score", model, test)
    return Run(
        score.printed | {"rows": fit.printed["rows"]},
        fit.seconds + score.seconds,
        max(fit.megabytes, score.megabytes),
    )


def basis(scratch: Path) -> None:
    """Errors and coverage are those of the true function. Seconds are to fit, in Python."""
    measure.print_header("Function", "Noise sd", "Rows", "RMSE", "Coverage", "Bumps", "Seconds")
    for name in ["waves", "kink", "step", "peak", "friedman"]:
        for count in map(shrunk, [100_000, 1_000_000]):
            got = job("basis", name, count, shrunk(HELD_OUT)).printed
            scores = f"{got['rmse']:.4f}", f"{got['coverage']:.1%}"
            measure.print_row(
                name, got["noise"], f"{count:,}", *scores, got["bumps"], f"{got['seconds']:.1f}"
            )


def beside_boosting(train: Path, test: Path, scratch: Path) -> Run:
    """Both are timed from reading the Parquet files to the score."""
    model, few = scratch / "model.witena", scratch / "few.parquet"
    ours = fit_and_score(train, test, model)
    job("head", test, few, 10)
    quick = min(measure.witena("predict", model, few).seconds for _ in range(3))
    for who, run, last in [("witena", ours, f"{quick:.3f}"), ("boosting", job("boosting", train, test), "")]:
        costs = f"{run.seconds:.1f}", f"{run.megabytes:.0f}"
        measure.print_row(f"{ours.printed['rows']:,}", who, f"{run.printed['rmse']:.4g}", *costs, last)
    return ours


def print_comparison_header() -> None:
    measure.print_header("Rows", "Model", "RMSE", "Seconds", "MB", "Seconds to predict 10 rows")


def rows(scratch: Path) -> None:
    """The test rows have no noise, so the RMSE is to the true function."""
    print_comparison_header()
    train, test, seconds = scratch / "train.parquet", scratch / "test.parquet", []
    job("table", test, 3, shrunk(HELD_OUT), 0, 1)
    for count in map(shrunk, [1_000_000, 10_000_000]):
        job("table", train, 3, count, 0.3, 0)
        seconds.append(beside_boosting(train, test, scratch).seconds)
    print(f"\nTen times the rows take witena {seconds[1] / seconds[0]:.1f} times as long.")


def etopo5(scratch: Path) -> None:
    """The RMSE is in metres."""
    print_comparison_header()
    train, test = scratch / "train.parquet", scratch / "test.parquet"
    job("etopo5", ETOPO5, train, test, shrunk(HELD_OUT), SHRINK)
    beside_boosting(train, test, scratch)


def grid(scratch: Path) -> None:
    """The command's time includes reading and writing Parquet. No time includes a fit."""
    measure.print_header("Program", "Queries", "Seconds", "Rows per second", "Times GPBoost's", "MB")
    train, queries, model = scratch / "train.parquet", scratch / "grid.parquet", scratch / "model.witena"
    count = job("grid", SATELLITE, train, queries, round(shrunk(1_000_000) ** 0.5), SHRINK).printed["rows"]
    measure.witena("fit", train, "--target", "y", "-o", model)
    command = measure.run(
        measure.WITENA, "predict", model, queries, "-o", scratch / "map.parquet", silent=True
    )
    python, peer = job("predict", model, queries), job("vecchia", train, queries, count // 10)
    for who, run, done in [
        ("witena, whole command", command, count),
        ("witena, Python", python, count),
        ("GPBoost's Vecchia", peer, count // 10),
    ]:
        rate = done / run.seconds
        rates = f"{rate:,.0f}", "" if run is peer else f"{rate * peer.seconds / (count // 10):.1f}"
        measure.print_row(who, f"{done:,}", f"{run.seconds:.2f}", *rates, f"{run.megabytes:.0f}")


def cluster(scratch: Path) -> None:
    """Workers have one thread each, and the driver and the single machine have all. Start-up is not timed."""
    times = ["Fit: seconds", "Predict: seconds", "Speed-up: fit", "Predict", "Both"]
    measure.print_header("Inputs", "Rows", "Queries", "Workers", "RMSE", "NLL", *times)
    train, test, folder = scratch / "train", scratch / "test", scratch / "folder"
    for dims, count, queries in CLUSTER_TABLES:
        job("parts", train, dims, shrunk(count), count // PART_ROWS, 0)
        job("parts", test, dims, shrunk(queries), 8, 1)
        runs = [job("alone", train, test), *(job("cluster", train, test, folder, n) for n in [1, 2])]
        seconds = [
            (got["fit"], got["predict"], got["fit"] + got["predict"]) for got in (r.printed for r in runs)
        ]
        for who, run, own in zip(["no cluster", 1, 2], runs, seconds, strict=True):
            ratios = [
                f"{one / two:.2f}" if who == 2 else "" for one, two in zip(seconds[1], own, strict=True)
            ]
            sizes = dims, f"{shrunk(count):,}", f"{shrunk(queries):,}", who
            scores = f"{run.printed['rmse']:.5f}", f"{run.printed['nll']:.5f}"
            measure.print_row(*sizes, *scores, f"{own[0]:.1f}", f"{own[1]:.1f}", *ratios)
        for path in [train, test, folder]:
            shutil.rmtree(path)


def oversized(scratch: Path) -> None:
    """Two workers fit a table that is larger than the memory limit of each."""
    columns = ["Inputs", "Rows", "Table: MB", "A worker's limit: MB", "Finished", "Fit: seconds", "RMSE"]
    measure.print_header(*columns, "Workers restarted")
    (dims, count, limit), train, test = OVERSIZED, scratch / "large", scratch / "few"
    job("parts", train, dims, shrunk(count), count // PART_ROWS, 0)
    job("parts", test, dims, shrunk(2000), 2, 1)
    got = job("cluster", train, test, scratch / "folder", 2, f"{limit}MB", limit=PATIENCE).result
    outcome = (
        ["yes", f"{got['fit']:.1f}", f"{got['rmse']:.5f}", got["restarted"]] if got else ["no", "", "", ""]
    )
    measure.print_row(
        dims, f"{shrunk(count):,}", f"{8 * (dims + 1) * shrunk(count) / 1e6:.0f}", limit, *outcome
    )


PARTS = {
    "basis": [basis],
    "rows": [rows],
    "etopo5": [etopo5],
    "grid": [grid],
    "cluster": [cluster, oversized],
    "oversized": [oversized],
}

# The file that a part needs, and how to supply it.
NEEDS = {
    "etopo5": (ETOPO5, "install Debian's ferret-datasets, or set ETOPO5"),
    "grid": (SATELLITE, "give --data, or set SATELLITE"),
}


def main(folder: str, *asked: str) -> None:
    if unknown := [part for part in asked if part not in PARTS]:
        sys.exit(f"there is no part {unknown[0]}; the parts are {', '.join(PARTS)}")
    for part in asked or [part for part in PARTS if part != "oversized"]:
        if part in NEEDS and not NEEDS[part][0].is_file():
            lack = f"{part} needs {NEEDS[part][0]}: {NEEDS[part][1]}"
            if asked:
                sys.exit(lack)
            print(f"{lack}\n", flush=True)
            continue
        for table in PARTS[part]:
            table(Path(folder))
            print(flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
