"""The jobs of `scale.py`, each in a process of its own: `scale_jobs.py JOB ARGUMENT ...` prints JSON.

A job imports its own peer, so that no other's counts towards its memory.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from common import booster, scores
from generate import Numbers, friedman, waves

Result: TypeAlias = dict[str, Any]


def kink(x: Numbers) -> Numbers:
    return 3 * np.abs(x[0] + 0.5 * x[1] - 0.7)


def step(x: Numbers) -> Numbers:
    return np.sin(3 * x[1]) + (x[0] + 0.5 * x[1] > 0.7)


def peak(x: Numbers) -> Numbers:
    return waves(x) + 3 * np.exp(-((x[0] - 0.3) ** 2 + (x[1] - 0.6) ** 2) / (2 * 0.01**2))


def hills(x: Numbers) -> Numbers:
    """The waves, and a smooth term in any further inputs."""
    return waves(x) + x[2:].sum(axis=0) ** 2 / max(len(x) - 2, 1)


# Inputs, the truth, and the sd of the noise.
FUNCTIONS: dict[str, tuple[int, Callable[[Numbers], Numbers], float]] = {
    "waves": (2, waves, 1.0),
    "kink": (2, kink, 1.0),
    "step": (2, step, 1.0),
    "peak": (2, peak, 1.0),
    "friedman": (5, friedman, 1.0),
}


def draw(dims: int, rows: int, truth: Callable[[Numbers], Numbers], noise: float, *seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x = rng.random((dims, rows))
    return pd.DataFrame(x.T).add_prefix("x").assign(y=truth(x) + noise * rng.standard_normal(rows))


def table(path: str, dims: str, rows: str, noise: str, seed: str) -> Result:
    draw(int(dims), int(rows), hills, float(noise), int(seed)).to_parquet(path, index=False)
    return {}


def parts(folder: str, dims: str, rows: str, count: str, seed: str) -> Result:
    Path(folder).mkdir()
    for part, size in enumerate(np.diff(np.linspace(0, int(rows), int(count) + 1).astype(int))):
        rows_of_part = draw(int(dims), size, hills, 0.3, int(seed), part)
        rows_of_part.to_parquet(Path(folder) / f"part-{part:04}.parquet", index=False)
    return {}


def head(source: str, path: str, rows: str) -> Result:
    pd.read_parquet(source).head(int(rows)).to_parquet(path, index=False)
    return {}


def etopo5(source: str, train: str, test: str, held_out: str, shrink: str) -> Result:
    """The training rows stay in the file's order."""
    from scipy.io import netcdf_file

    with netcdf_file(source, mmap=False) as file:
        lon, lat, heights = (
            file.variables[name].data.astype(float) for name in ["ETOPO05_X", "ETOPO05_Y", "ROSE"]
        )
    lon, lat = np.meshgrid(lon, lat)
    relief = pd.DataFrame({"lon": lon.ravel(), "lat": lat.ravel(), "y": heights.ravel()})[:: int(shrink)]
    held = relief.sample(int(held_out), random_state=0)
    held.to_parquet(test, index=False)
    relief.drop(held.index).to_parquet(train, index=False)
    return {}


def grid(source: str, train: str, queries: str, side: str, shrink: str) -> Result:
    rows = pd.read_csv(source)[:: int(shrink)]
    rows.to_parquet(train, index=False)
    lon, lat = np.meshgrid(
        *(np.linspace(rows[name].min(), rows[name].max(), int(side)) for name in ["lon", "lat"])
    )
    pd.DataFrame({"lon": lon.ravel(), "lat": lat.ravel()}).to_parquet(queries, index=False)
    return {"rows": lon.size}


def basis(name: str, rows: str, queries: str) -> Result:
    import witena

    dims, truth, noise = FUNCTIONS[name]
    train, test = draw(dims, int(rows), truth, noise, 0), draw(dims, int(queries), truth, 0, 1)
    model, target, started = witena.Regressor(), train.pop("y"), time.perf_counter()
    model.fit(train, target)
    seconds = time.perf_counter() - started
    mean, sd = model.predict(test, return_std=True, latent=True)
    return scores(test["y"] - mean, sd**2) | {
        "seconds": seconds,
        "noise": noise,
        "bumps": model.info_["global_basis"],
    }


def boosting(train: str, test: str) -> Result:
    model, started = booster(), time.perf_counter()
    rows, queries = pd.read_parquet(train), pd.read_parquet(test)
    target, truth = rows.pop("y"), queries.pop("y")
    model.fit(rows, target)
    rmse = scores(truth.to_numpy() - model.predict(queries), np.ones(1))["rmse"]
    return {"seconds": time.perf_counter() - started, "rmse": rmse}


def predict(model: str, queries: str) -> Result:
    import witena

    places, load = pd.read_parquet(queries), witena.load
    started = time.perf_counter()
    load(model).predict(places, return_std=True)
    return {"seconds": time.perf_counter() - started}


def vecchia(train: str, queries: str, count: str) -> Result:
    """Only prediction is timed, on the grid's middle band. A subsample gives the parameters."""
    import gpboost

    def process(rows: pd.DataFrame) -> Any:
        coordinates = rows[["lon", "lat"]].to_numpy()
        return gpboost.GPModel(gp_coords=coordinates, cov_function="exponential", gp_approx="vecchia")

    rows, places = pd.read_parquet(train), pd.read_parquet(queries).to_numpy()
    rows["y"] -= rows["y"].mean()
    some = rows.sample(min(len(rows), 5000), random_state=0)
    pilot = process(some)
    pilot.fit(y=some["y"].to_numpy())
    parameters, model = np.atleast_2d(pilot.get_cov_pars())[0], process(rows)
    band = places[(len(places) - int(count)) // 2 :][: int(count)]
    started = time.perf_counter()
    answer = model.predict(y=rows["y"].to_numpy(), gp_coords_pred=band, cov_pars=parameters, predict_var=True)
    seconds = time.perf_counter() - started
    assert len(answer["var"]) == len(band)
    return {"seconds": seconds}


def alone(train: str, test: str) -> Result:
    import witena

    model, started = witena.Regressor(), time.perf_counter()
    rows = pd.read_parquet(train)
    target = rows.pop("y")
    model.fit(rows, target)
    fitted = time.perf_counter()
    queries = pd.read_parquet(test)
    mean, sd = model.predict(queries, return_std=True)
    return {"fit": fitted - started, "predict": time.perf_counter() - fitted} | scores(
        queries["y"] - mean, sd**2
    )


def import_witena() -> None:
    import witena.dask  # noqa: F401


def cluster(train: str, test: str, folder: str, workers: str, memory_limit: str = "auto") -> Result:
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    import witena.dask

    local = LocalCluster(
        n_workers=int(workers),
        threads_per_worker=1,
        memory_limit=memory_limit,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=Path(folder).parent / "spilled",
    )
    with local, Client(local) as client:
        addresses = set(client.run(import_witena))
        started = time.perf_counter()
        model = witena.dask.fit(dd.read_parquet(train), target="y", client=client, path=folder)
        fitted = time.perf_counter()
        found = witena.dask.predict(model, dd.read_parquet(test)).compute()
        times = {"fit": fitted - started, "predict": time.perf_counter() - fitted}
        restarted = len(addresses - set(client.nthreads()))
    return (
        times
        | scores(
            pd.read_parquet(test)["y"].to_numpy() - found["y_mean"].to_numpy(), found["y_sd"].to_numpy() ** 2
        )
        | {"restarted": restarted}
    )


JOBS: list[Callable[..., Result]] = [
    table,
    parts,
    head,
    etopo5,
    grid,
    basis,
    boosting,
    predict,
    vecchia,
    alone,
    cluster,
]

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps({job.__name__: job for job in JOBS}[sys.argv[1]](*sys.argv[2:])))
