"""Running a command for its JSON, its time and its peak memory.

A child's peak memory starts from its parent's, so a script that reports it must stay small: no NumPy.
"""

import csv
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
WITENA = HERE.parent / "target" / "release" / "witena"
TIMED = WITENA.parent / "examples" / "timed"


@dataclass
class Run:
    """What a command printed, or None if the time limit stopped it, and what it cost."""

    result: dict[str, Any] | None
    seconds: float
    megabytes: float

    @property
    def printed(self) -> dict[str, Any]:
        return self.result or {}


def run(*command: object, limit: float = 1e6, silent: bool = False) -> Run:
    """The command prints JSON as its last line, unless it is `silent`."""
    notices = tempfile.TemporaryFile()  # noqa: SIM115
    started = time.perf_counter()
    child = subprocess.Popen([str(part) for part in command], stdout=subprocess.PIPE, stderr=notices)
    timer = threading.Timer(limit, child.kill)
    timer.start()
    assert child.stdout is not None
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - started
    timer.cancel()
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    if seconds >= limit:
        return Run(None, limit, megabytes)
    if status != 0:
        notices.seek(0)
        sys.exit(f"failed: {' '.join(map(str, command))}\n{notices.read().decode()}")
    return Run({} if silent else json.loads(output.splitlines()[-1]), seconds, megabytes)


def witena(*arguments: object) -> Run:
    """The whole process is timed: start-up, reading and writing included."""
    return run(WITENA, *arguments, "--json")


def command(*arguments: object) -> Callable[[], object]:
    """A job that runs the command, for `least_seconds`."""
    line = [str(part) for part in (WITENA, *arguments)]
    return partial(subprocess.run, line, check=True, capture_output=True)


def rust(table: Path, runs: int, *job: object) -> float:
    """The least seconds that the Rust API takes for a job of `crates/witena-cli/benches/timed.rs`."""
    return float(run(TIMED, table, runs, *job).printed["seconds"])


def least_seconds(runs: int, job: Callable[[], object]) -> float:
    return min(timeit.repeat(job, number=1, repeat=runs))


def script(name: str, *arguments: object, limit: float = 1e6) -> Run:
    """A script here that times its own work, so that imports and reading do not count against a peer."""
    done = run(sys.executable, HERE / name, *arguments, limit=limit)
    return Run(done.result, done.printed.get("seconds", done.seconds), done.megabytes)


def target_sd(table: Path) -> float:
    with gzip.open(table, "rt", newline="") as file:
        return statistics.pstdev(float(row["y"]) for row in csv.DictReader(file))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print("|" + "---|" * len(names))
