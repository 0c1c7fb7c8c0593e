"""Benchmarks of the two classical systems: the basis model's grid, the exact evidence, and the rules."""

import math
from pathlib import Path

import measure
from measure import Run

FOLDS = 10
WIDTHS = [0.5, 0.3, 0.2, 0.1, 0.05, 0.03, 0.02, 0.01]
PENALTIES = [1e-4, 1e-3, 1e-2, 1e-1, 1.0, 10.0, 100.0, 1000.0]

RULES = ["local", "bcm", "bcm-pointwise", "poe", "gpoe", "rbcm", "grbcm", "nested"]
FIXED = ["--kernel", "se(variance=1, length_scale=0.25)", "--noise-variance", 0.1, "--train", "none"]


def quickest(repeats: int, *arguments: object) -> Run:
    return min((measure.witena(*arguments) for _ in range(repeats)), key=lambda run: run.seconds)


def basis(scratch: Path) -> None:
    """Each program has the rows in memory, and its least time counts. The command reads and saves too."""
    measure.print_header("Rows", "Program", "Seconds", "Times witena's", "Largest relative gap in the grid")
    widths, penalties = ",".join(map(str, WIDTHS)), ",".join(map(str, PENALTIES))
    for rows, runs, peers in [(10_000, 100, ["numpy", "sklearn"]), (1_000_000, 5, ["numpy"])]:
        table = scratch / "curve.csv"
        measure.script("basis_peers.py", "make", table, rows)
        ours = measure.rust(table, runs, "basis", FOLDS, widths, penalties)
        options = ["--model", "basis", "--domain", "0,1", "--folds", FOLDS, "--no-shuffle"]
        lists = ["--width", widths, "--penalty", penalties]
        command = quickest(runs, "fit", table, "--target", "y", "-o", scratch / "model", *options, *lists)
        measure.print_row(f"{rows:,}", "witena, Rust API", f"{ours:.4f}", "", "")
        measure.print_row(
            f"{rows:,}",
            "witena, whole command",
            f"{command.seconds:.4f}",
            f"{command.seconds / ours:.1f}",
            "",
        )
        for peer in peers:
            run = measure.script("basis_peers.py", peer, table, runs if peer == "numpy" else 2)
            pairs = zip(command.printed["grid"]["mse"], run.printed["mse"], strict=True)
            gap = max(abs(a / b - 1) for both in pairs for a, b in zip(*both, strict=True))
            measure.print_row(
                f"{rows:,}", peer, f"{run.seconds:.4f}", f"{run.seconds / ours:.1f}", f"{gap:.0e}"
            )


def fixed_committee(scratch: Path, rows: int, queries: int) -> tuple[Path, Path]:
    """A saved committee with modules of 500 on generated rows of 3 inputs, and a table of queries."""
    measure.script("generate.py", "sized", scratch, rows, queries)
    model, train = scratch / "model", scratch / "sized-train.csv.gz"
    measure.witena("fit", train, "--target", "y", "-o", model, "--module-size", 500, *FIXED)
    return model, scratch / "sized-test.csv.gz"


def evidence(scratch: Path) -> None:
    """`evidence --query` gives both, so the exact evidence takes the difference."""
    measure.print_header(
        "Rows", "Summed, with gradient: seconds", "Exact: seconds", "Exact over summed", "MB"
    )
    for rows in [100_000, 1_000_000]:
        model, queries = fixed_committee(scratch, rows, 100)
        summed, both = quickest(5, "evidence", model), quickest(5, "evidence", model, "--query", queries)
        exact = both.seconds - summed.seconds
        figures = [f"{value:.2f}" for value in [summed.seconds, exact, exact / summed.seconds]]
        measure.print_row(f"{rows:,}", *figures, f"{both.megabytes:.0f}")


def growth(scratch: Path) -> None:
    """Each rule on 1,000 queries, at two sizes."""
    runs = []
    for rows in [10_000, 100_000]:
        model, queries = fixed_committee(scratch, rows, 1000)
        repeats = [1 if rule == "nested" else 3 for rule in RULES]
        runs.append(
            [
                quickest(n, "score", model, queries, "--rule", rule)
                for n, rule in zip(repeats, RULES, strict=True)
            ]
        )
    measure.print_header("Rule", "Seconds at 10,000 rows", "At 100,000", "Growth", "MB at 100,000")
    for rule, small, large in zip(RULES, *runs, strict=True):
        times = [f"{small.seconds:.3f}", f"{large.seconds:.3f}", f"{large.seconds / small.seconds:.1f}"]
        measure.print_row(f"`{rule}`", *times, f"{large.megabytes:.0f}")


def rules(name: str, data: Path, scratch: Path) -> None:
    """Every rule on one committee with the default kernel. RMSE and NLL are for the standardised target."""
    train, test, model = data / f"{name}-train.csv.gz", data / f"{name}-test.csv.gz", scratch / "model"
    sd = measure.target_sd(train)
    measure.witena("fit", train, "--target", "y", "-o", model, "--model", "committee")
    for rule in RULES:
        run = measure.witena("score", model, test, "--rule", rule)
        scores = run.printed
        figures = [
            f"{scores['rmse'] / sd:.3f}",
            f"{scores['nll'] - math.log(sd):.2f}",
            f"{scores['coverage']:.1%}",
        ]
        measure.print_row(name, f"`{rule}`", *figures, f"{run.seconds:.1f}", f"{run.megabytes:.0f}")
