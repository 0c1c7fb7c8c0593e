"""The default model on a Dask cluster, for tables that outgrow one machine: `pip install witena[dask]`.

Dask moves the rows and retries the work. The model is a folder, which the driver and all workers must share.
"""

import atexit
import shutil
import tempfile
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from witena._base import Array, warn
from witena._native import Blueprint, Models
from witena._progress import progress_bar
from witena.estimators import Estimator, Regressor, _as_estimator, load
from witena.exceptions import DataError, ModelFileError

try:
    import dask
    import dask.dataframe as dd
    import pandas as pd
    from distributed import default_client

    from witena import _workers
except ImportError as error:
    raise ImportError("witena.dask needs Dask: pip install 'witena[dask]'") from error

__all__ = ["fit", "predict"]

PREDICTIONS = ("mean", "sd", "lower", "upper", "sd_latent")
_SAMPLE_ROWS = Blueprint.SAMPLE_ROWS


def fit(
    frame: Any,
    target: str,
    client: Any = None,
    *,
    path: str | PathLike[str] | None = None,
    shard_rows: int | None = None,
    **parameters: Any,
) -> Estimator:
    """Fits the default model to a Dask data frame, and returns it as a fitted `Regressor`.

    Parameters
    ----------
    frame : dask.dataframe.DataFrame
        It is read three times, and must give the same rows in the same order each time.
    target : str
        The column to predict.
    client : distributed.Client
        Default: the current one.
    path : folder
        Where the model goes. One that is there stays whole until the new one is finished. Default: a
        temporary folder that lasts until Python exits, which only workers on this machine can share.
    shard_rows : int
        About how many rows a worker sorts at a time. Default: 262,144.
    **parameters
        Those of `witena.Regressor` that leave it the default model.
    """
    _check_frame(frame)
    client, estimator = client or default_client(), Regressor(**parameters)
    options = estimator._fit_options([str(name) for name in frame.columns]) | {
        "target": target,
        "shard_rows": shard_rows,
    }
    folder = Path(path).absolute() if path is not None else _temporary_folder()
    folder.mkdir(parents=True, exist_ok=True)
    reading, parts = {name: options[name] for name in ("decimal", "date_order")}, frame.to_delayed()

    def compute(tasks: Any) -> Any:
        return client.compute(tasks, sync=True)

    def add_sums(tasks: list[str]) -> Array:
        sums = [dask.delayed(_workers.sums)(task) for task in tasks]
        while len(sums) > 1:
            sums = [dask.delayed(sum)(sums[first : first + 4]) for first in range(0, len(sums), 4)]
        total: Array = compute(sums[0])
        return total

    starts = np.cumsum([0, *compute([dask.delayed(len)(part) for part in parts])])
    with progress_bar(estimator.progress) as show:
        options["progress"] = show
        blueprint = _draft(parts, starts, options, compute)
        # A table that is all in the sample has been fitted already.
        receipts = (
            compute(_shards(blueprint, parts, starts, reading, folder)) if starts[-1] > _SAMPLE_ROWS else []
        )
        models = blueprint.finish(folder, list(filter(None, receipts)), add_sums, options)
    names = [str(name) for name in frame.columns if str(name).strip() != target.strip()]
    estimator._adopt(models, names, named=True)
    warn(estimator._infos[0]["notices"])
    return estimator


def predict(
    model: Estimator | str | PathLike[str], frame: Any, client: Any = None, *, level: float = 0.95
) -> Any:
    """A lazy Dask data frame with the index of `frame`, and the five columns that `witena predict` adds.

    `model` is any fitted estimator, or the path of a model. Nothing runs until the result is computed, unless
    a `client` is given, which starts on it at once.
    """
    _check_frame(frame)
    source = Path(model).absolute() if isinstance(model, str | PathLike) else None
    estimator = model if isinstance(model, Estimator) else load(model)
    options = estimator._query_options() | {"level": level}
    meta = _predict(estimator, frame._meta, options)
    source = source or estimator._models.folder()
    about = estimator._models.info()
    shared = dask.delayed(_workers.Parcel(estimator), traverse=False) if source is None else (source, about)
    found = frame.map_partitions(
        _predict_shared, shared, dask.delayed(_workers.Parcel(options), traverse=False), meta=meta
    )
    return found if client is None else client.persist(found)


def _check_frame(frame: Any) -> None:
    if not isinstance(frame, dd.DataFrame):
        raise DataError("witena.dask takes a Dask data frame; witena.Regressor takes any other")


def _temporary_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="witena-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _draft(parts: list[Any], starts: Any, options: dict[str, Any], compute: Any) -> Blueprint:
    """The sample depends on the seed and the number of rows, and not on how they are parted."""
    total = int(starts[-1])
    places = np.sort(
        np.random.default_rng(options["seed"]).choice(total, min(total, _SAMPLE_ROWS), replace=False)
    )
    each = np.split(places, np.searchsorted(places, starts[1:-1]))
    pieces = compute(
        [
            dask.delayed(_workers.take)(part, own - start)
            for part, own, start in zip(parts, each, starts, strict=False)
        ]
    )
    return Blueprint.draft(
        _workers.table(pd.concat(pieces, ignore_index=True)), places.tolist(), total, options
    )


def _shards(
    blueprint: Blueprint, parts: list[Any], starts: Any, reading: dict[str, Any], folder: Path
) -> Any:
    """The graph that routes all rows and writes their shards. Each region with rows gives a receipt."""
    # As a part of the graph, and not scattered, it outlives any worker.
    shared = dask.delayed(_workers.Parcel(blueprint), traverse=False)
    routed = [
        dask.delayed(_workers.route)(shared, part, int(start), reading)
        for part, start in zip(parts, starts, strict=False)
    ]
    regions, width = blueprint.shape()
    meta = _workers.routed_frame(np.empty((0, width)), np.empty(0))
    rows = dd.from_delayed(routed, meta=meta, verify_meta=False)
    gathered = rows.set_index(_workers.REGION, divisions=list(range(regions + 1))).to_delayed()
    return [
        dask.delayed(_workers.write)(shared, part, region, folder) for region, part in enumerate(gathered)
    ]


@lru_cache(maxsize=1)
def _open(path: Path, about: str) -> Estimator:
    """The model at `path`, which must be the one that `about` describes."""
    estimator = _as_estimator(Models.load(path, _workers.own_memory()))
    if estimator._models.info() != about:
        raise ModelFileError(f"{path}: another model has been saved here since; load it, and predict again")
    return estimator


def _predict_shared(part: Any, shared: Any, options: _workers.Parcel) -> Any:
    return _predict(
        shared.content if isinstance(shared, _workers.Parcel) else _open(*shared), part, options.content
    )


def _predict(estimator: Estimator, part: Any, options: dict[str, Any]) -> Any:
    found, notices = estimator._models.predict(estimator._queries(part), options | _workers.own_threads())
    warn(notices)
    names = [f"{info['target']}_{kind}" for info in estimator._infos for kind in PREDICTIONS]
    return pd.DataFrame(found.reshape(len(names), len(part)).T, columns=names, index=part.index)
