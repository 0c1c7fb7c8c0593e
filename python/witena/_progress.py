"""A progress bar that needs only a carriage return, so that it works in a terminal and in a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

WIDTH = 30


@contextmanager
def progress_bar(wanted: bool) -> Iterator[Callable[[str, float], None] | None]:
    """What the native module calls with the activity and the share that is done."""
    if not wanted:
        yield None
        return
    started = time.monotonic()

    def show(activity: str, share: float) -> None:
        bar = "#" * round(WIDTH * share)
        print(
            f"\r{activity:26} [{bar:{WIDTH}}] {time.monotonic() - started:5.1f} s",
            end="",
            file=sys.stderr,
            flush=True,
        )

    try:
        show("Reading", 0.0)
        yield show
        show("Fitted", 1.0)
    finally:
        print(file=sys.stderr)
