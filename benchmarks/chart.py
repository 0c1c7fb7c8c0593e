"""Draws error against time from the first table of results in docs/benchmarks.md."""

from collections import defaultdict
from itertools import takewhile
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

import measure

DOCS = measure.HERE.parent / "docs"
OURS = ["witena --effort fast", "witena", "witena --effort best"]
PEERS = {"boosting": ("s", "#d55e00"), "vecchia": ("^", "#009e73"), "svgp": ("D", "#cc79a7")}


def results() -> dict[str, dict[str, tuple[float, float]]]:
    """The seconds and RMSE of each run that finished, by table and model."""
    lines = (DOCS / "benchmarks.md").read_text().replace("`", "").splitlines()
    first = next(place for place, line in enumerate(lines) if line.startswith("| Table | Model | RMSE"))
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")] for line in takewhile(lambda line: line, lines[first:])
    )
    found: dict[str, dict[str, tuple[float, float]]] = defaultdict(dict)
    for row in (dict(zip(header, cells, strict=True)) for cells in rows):
        if row["RMSE"] != "stopped":
            found[row["Table"]][row["Model"]] = float(row["Seconds"]), float(row["RMSE"])
    return found


def panel(axes: Any, table: str, runs: dict[str, tuple[float, float]]) -> None:
    axes.plot(
        *zip(*map(runs.get, OURS), strict=True), "o-", color="#0072b2", label="witena: fast, normal, best"
    )
    for peer, (marker, colour) in PEERS.items():
        axes.plot(*runs.get(peer, ([], [])), marker, color=colour, label=peer)
    axes.set(title=table, xscale="log", xlim=(0.15, 400), xlabel="seconds")
    axes.xaxis.set(major_locator=LogLocator(), major_formatter=FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_ylim(0, 1.1 * max(rmse for _, rmse in runs.values()))
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    found = results()
    figure, panels = plt.subplots(1, len(found), figsize=(10, 3), layout="constrained")
    for axes, (table, runs) in zip(panels, found.items(), strict=True):
        panel(axes, table, runs)
    panels[0].set_ylabel("RMSE, standardised")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(DOCS / "error-against-time.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
