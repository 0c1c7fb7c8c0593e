"""Measures witena beside its peers, and prints a Markdown table. docs/benchmarks.md describes each suite."""

import argparse
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import classical
import measure
from measure import Run

PEERS = ["boosting", "vecchia", "svgp", "exact"]

# Suites that make their own tables.
SIZED = {"basis": classical.basis, "evidence": classical.evidence, "growth": classical.growth}

# Suites that import their peers, and so run in a process of their own.
SCRIPTS = {
    "mixed": "mixed.py",
    "reading": "reading.py",
    "python": "binding.py",
    "features": "features.py",
    "working": "working.py",
    "scale": "scale.py",
    "chart": "chart.py",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument("suite", nargs="?", choices=["peers", "rules", *SIZED, *SCRIPTS], default="peers")
    parser.add_argument(
        "--data",
        type=Path,
        help="a folder of NAME-train.csv.gz and NAME-test.csv.gz, with target y (default: generated tables)",
    )
    parser.add_argument(
        "--tables",
        nargs="+",
        metavar="NAME",
        help="only these tables; for features, shapes such as 1000x3; for scale, parts",
    )
    parser.add_argument(
        "--peers",
        nargs="*",
        choices=PEERS,
        default=["boosting"],
        help="default: boosting; the others are slow, and exact is set beside witena's --model gp",
    )
    parser.add_argument(
        "--efforts", nargs="+", choices=["fast", "best"], default=[], help="these too, beside the default"
    )
    parser.add_argument("--limit", type=float, default=300, help="seconds before a peer is stopped")
    parser.add_argument("--seed", type=int, default=0, help="witena's seed")
    return parser.parse_args()


def run_witena(train: Path, test: Path, scratch: Path, *options: object) -> Run:
    model = scratch / "model.witena"
    fit = measure.witena("fit", train, "--target", "y", "-o", model, *options)
    score = measure.witena("score", model, test)
    result = fit.printed | score.printed
    return Run(result, fit.seconds + score.seconds, max(fit.megabytes, score.megabytes))


def report(table: str, who: str, run: Run, ours: Run, sd: float) -> None:
    """RMSE and NLL are for the standardised target. A peer that was stopped counts as its limit."""
    scores, over = ["stopped", "", "", ""], "over "
    if result := run.result:
        evidence = result.get("log_evidence")
        scores, over = (
            [
                f"{result['rmse'] / sd:.4f}",
                f"{result['nll'] - math.log(sd):.3f}",
                f"{result['coverage']:.1%}",
                "" if evidence is None else f"{evidence:.6f}",
            ],
            "",
        )
    ratio = "" if run is ours else f"{over}{run.seconds / ours.seconds:.1f}"
    measure.print_row(table, who, *scores, f"{over}{run.seconds:.2f}", ratio, f"{run.megabytes:.0f}")


def compare(name: str, data: Path, scratch: Path, arguments: argparse.Namespace) -> None:
    train, test = data / f"{name}-train.csv.gz", data / f"{name}-test.csv.gz"
    sd = measure.target_sd(train)
    ours = run_witena(train, test, scratch, "--seed", arguments.seed)
    report(name, "witena", ours, ours, sd)
    for effort in arguments.efforts:
        other = run_witena(train, test, scratch, "--seed", arguments.seed, "--effort", effort)
        report(name, f"witena --effort {effort}", other, ours, sd)
    for peer in sorted(arguments.peers, key=PEERS.index):
        if peer == "exact":
            ours = run_witena(train, test, scratch, "--model", "gp", "--kernel", "matern52()")
            report(name, "witena --model gp", ours, ours, sd)
        report(name, peer, measure.script("peers.py", peer, train, test, limit=arguments.limit), ours, sd)


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if arguments.suite in SIZED:
            return SIZED[arguments.suite](scratch)
        if arguments.suite in SCRIPTS:
            script = measure.HERE / SCRIPTS[arguments.suite]
            if arguments.data:
                os.environ["SATELLITE"] = str(arguments.data / "satellite-train.csv.gz")
            sys.exit(subprocess.call([sys.executable, script, scratch, *(arguments.tables or [])]))
        if arguments.data is None:
            measure.script("generate.py", "named", scratch, *(arguments.tables or []))
        data = arguments.data or scratch
        found = sorted(path.name.removesuffix("-train.csv.gz") for path in data.glob("*-train.csv.gz"))
        if arguments.suite == "rules":
            measure.print_header("Table", "Rule", "RMSE", "NLL", "Coverage", "Seconds", "MB")
            for name in arguments.tables or found:
                classical.rules(name, data, scratch)
        else:
            costs = ["Seconds", "Times witena's", "MB"]
            measure.print_header("Table", "Model", "RMSE", "NLL", "Coverage", "Log evidence", *costs)
            for name in arguments.tables or found:
                compare(name, data, scratch, arguments)


if __name__ == "__main__":
    main()
