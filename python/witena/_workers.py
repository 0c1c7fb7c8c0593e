"""What Dask's workers do in a fit. It does not import scikit-learn, which would take their memory."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from distributed import get_worker

from witena._frames import Part, as_frame
from witena._native import Blueprint

REGION = "region"


class Parcel:
    """Keeps Dask from looking inside what it carries."""

    def __init__(self, content: Any) -> None:
        self.content = content


def own_threads() -> dict[str, Any]:
    """All of a worker's tasks share as many threads as it was given."""
    try:
        return {"threads": get_worker().state.nthreads}
    except ValueError:
        return {}


def own_memory() -> int | None:
    """The worker's limit in bytes, if this is a worker and has one."""
    try:
        return get_worker().memory_manager.memory_limit or None
    except ValueError:
        return None


def table(part: Any) -> list[Part]:
    frame = as_frame(part)
    assert frame is not None
    return [([str(label) for label in frame.labels], frame.cells)]


def take(part: Any, places: Any) -> Any:
    return part.iloc[places]


def routed_frame(rows: Any, regions: Any) -> Any:
    frame = pd.DataFrame(rows, columns=[f"c{place}" for place in range(rows.shape[1])], copy=False)
    return frame.assign(**{REGION: regions.astype(np.int32)})


def route(blueprint: Parcel, part: Any, rows_before: int, reading: dict[str, Any]) -> Any:
    return routed_frame(*blueprint.content.route(table(part), rows_before, reading | own_threads()))


def write(blueprint: Parcel, part: Any, region: int, folder: Path) -> str | None:
    return (
        blueprint.content.write_shard(folder, region, part.to_numpy(), own_threads()) if len(part) else None
    )


def sums(task: str) -> Any:
    return Blueprint.sums(task, own_threads())
