"""Fits on a cluster that the tests start on this machine's loopback address."""

import json
import os
import subprocess
import sys
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import witena
import witena.dask

SMALL = {"shard_rows": 1500}


def cluster(workers):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=50,
    )


@pytest.fixture(scope="module")
def client():
    """With it, tables of these tests' size are larger than the driver's sample."""
    with cluster(2) as local, Client(local) as client, pytest.MonkeyPatch.context() as patch:
        patch.setattr(witena.dask, "_SAMPLE_ROWS", 8000)
        yield client


def draw(rows, dims, seed, noise=0.3):
    rng = np.random.default_rng(seed)
    x = rng.random((dims, rows))
    y = np.sin(7 * x[0]) * np.cos(4 * x[1]) + x[2:].sum(axis=0) ** 2 / 6 + noise * rng.standard_normal(rows)
    return pd.DataFrame({f"x{d}": x[d] for d in range(dims)} | {"y": y})


def parted(table, count=4):
    return dd.from_pandas(table, npartitions=count)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture(scope="module")
def flat(client, tmp_path_factory):
    """A table of two inputs, its model, and that model's folder."""
    table, folder = draw(12_000, 2, 0), tmp_path_factory.mktemp("flat")
    return table, witena.dask.fit(parted(table), target="y", client=client, path=folder, **SMALL), folder


@pytest.mark.parametrize("dims", [2, 8])
def test_it_scores_as_one_machine_does(client, flat, dims):
    table, fresh = draw(12_000, dims, 0), draw(3000, dims, 1)
    model = flat[1] if dims == 2 else witena.dask.fit(parted(table), target="y", client=client, **SMALL)
    alone = witena.Regressor().fit(table.drop(columns="y"), table["y"])
    got, expected = (own.evaluate(fresh, fresh["y"]) for own in (model, alone))
    assert got["rmse"] == pytest.approx(expected["rmse"], rel=0.01)
    assert got["nll"] == pytest.approx(expected["nll"], abs=0.01)
    assert model.info_["rows"] == 12_000
    assert dims == 8 or model.info_["global_basis"] > 0


@pytest.mark.parametrize("dims", [2, 8])
def test_a_query_meets_its_nearest_rows_in_every_shard(client, dims, tmp_path):
    table, queries = draw(9000, dims, 0), draw(300, dims, 1)
    model = witena.dask.fit(parted(table), target="y", client=client, path=tmp_path, neighbours=20, **SMALL)
    trend = model.info_["trend"]
    assert not trend["curves"], "this comparison needs a constant mean"
    file = (tmp_path / "manifest.witena").read_bytes()
    header = json.loads(file[8 : 8 + int.from_bytes(file[:8], "little")])
    kernel = json.loads(header["__metadata__"]["witena"])["models"][0]["engine"]["committee"]["kernel"]

    def on_axes(rows):
        axes = trend["axes"] or {"centre": 0, "forward": np.eye(dims)}
        return (rows.drop(columns="y").to_numpy() - axes["centre"]) @ np.reshape(
            axes["forward"], (dims, dims)
        )

    same = witena.CommitteeRegressor(
        kernel, noise_variance=model.noise_variance_, train="none", mean="zero", neighbours=20
    )
    expected = same.fit(on_axes(table), table["y"] - trend["level"]).predict(on_axes(queries))
    np.testing.assert_allclose(model.predict(queries), expected + trend["level"], atol=1e-7)


def test_predictions_are_the_models_own(client, flat):
    (_, model, folder), queries = flat, draw(500, 2, 2).set_axis(range(1000, 1500))
    small = witena.GPRegressor().fit(queries[["x0", "x1"]][:50], queries["y"][:50])
    for given, own in [(model, model), (folder, model), (small, small)]:
        found = witena.dask.predict(given, parted(queries, 3)).compute()
        assert list(found.index) == list(queries.index)
        np.testing.assert_array_equal(
            found[["y_mean", "y_sd"]].to_numpy().T, own.predict(queries, return_std=True)
        )


def test_workers_read_queries_as_the_estimator_does(client, flat):
    model = witena.load(flat[2]).set_params(decimal="comma")
    queries = pd.DataFrame({"x0": ["1,000", "1,001"], "x1": [0.2, 0.4]})
    found = witena.dask.predict(model, parted(queries, 1)).compute()
    np.testing.assert_array_equal(found["y_mean"], model.predict(queries.assign(x0=[1, 1.001])))


def test_the_command_and_load_open_the_folder(flat, tmp_path):
    table, model, folder = flat
    table[:20].to_csv(tmp_path / "q.csv", index=False)
    model.save(tmp_path / "copy")
    assert contents(tmp_path / "copy") == contents(folder)

    def command(*arguments):
        done = subprocess.run(
            [sys.executable, "-m", "witena", *arguments, "--json"],
            cwd=tmp_path,
            capture_output=True,
            check=True,
        )
        return json.loads(done.stdout)

    assert command("predict", "copy", "q.csv")["y_mean"] == list(witena.load(folder).predict(table[:20]))
    assert "Sds off" in witena.load(folder).report().html
    with pytest.raises(subprocess.CalledProcessError):
        command("predict", "copy", "q.csv", "-o", "copy/manifest.witena")
    assert contents(tmp_path / "copy") == contents(folder)
    assert command("update", "copy", "q.csv", "-o", "copy")["rows"] == 12_020
    assert list(contents(tmp_path / "copy")) == ["manifest.witena"]


def die_once(part, flag):
    """Ends its worker the third time that the last part is read, which is as the rows are routed."""
    if len(part) and part.index[-1] == 11_999:
        with flag.open("a") as file:
            file.write("x")
        if flag.stat().st_size == 3:
            os._exit(1)
    return part


def test_neither_the_workers_nor_the_parts_nor_a_death_change_the_model(client, flat, tmp_path):
    table, _, folder = flat
    dying = parted(table).map_partitions(die_once, tmp_path / "flag", meta=table[:0])
    witena.dask.fit(dying, target="y", client=client, path=tmp_path / "died", **SMALL)
    assert (tmp_path / "flag").stat().st_size > 3
    with cluster(1) as local, Client(local, set_as_default=False) as alone:
        witena.dask.fit(parted(table, 7), target="y", client=alone, path=tmp_path / "alone", **SMALL)
    assert contents(tmp_path / "died") == contents(tmp_path / "alone") == contents(folder)


def test_a_missing_or_damaged_shard_is_named(flat, tmp_path):
    table, model, _ = flat
    model.save(tmp_path)
    shard = sorted(tmp_path.glob("shard-*"))[2]
    whole = bytearray(shard.read_bytes())
    whole[len(whole) // 2] ^= 1
    for change in (lambda: shard.write_bytes(whole), lambda: shard.write_bytes(whole[:-9]), shard.unlink):
        change()
        with pytest.raises(witena.ModelFileError, match=shard.name):
            witena.load(tmp_path).predict(table)


def test_a_failed_fit_leaves_the_earlier_model_whole(client, flat, tmp_path, monkeypatch):
    table, model, _ = flat
    model.save(tmp_path)
    other = draw(12_000, 2, 5)

    def full_disk(task):
        raise OSError("no space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(witena._workers, "sums", full_disk)
        with pytest.raises(OSError, match="no space"):
            witena.dask.fit(parted(other), target="y", client=client, path=tmp_path, **SMALL)
    np.testing.assert_array_equal(witena.load(tmp_path).predict(table), model.predict(table))
    old = set(contents(tmp_path)) & set(contents(flat[2]))
    witena.dask.fit(parted(other), target="y", client=client, path=tmp_path, **SMALL)
    assert set(contents(tmp_path)) & old == {"manifest.witena"}


def test_it_takes_mixed_columns_and_names_rows_as_the_table_counts_them(client):
    table = draw(70_000, 2, 0)
    table["side"] = np.where(np.arange(70_000) % 3, "left", "right")
    table["y"] += 5 + (table["side"] == "left")
    table.loc[::50, "x1"] = np.nan
    table.loc[[5, 60_000], "y"] = [np.nan, 1e4]
    with pytest.warns(witena.WitenaWarning) as warned:
        model = witena.dask.fit(parted(table), target="y", client=client, shard_rows=20_000)
    assert all(any(part in str(one.message) for one in warned) for part in ("1 row has no `y`", "row 60001"))
    assert model.info_["rows"] == 69_998
    known = table[:3000].dropna()
    assert model.evaluate(known, known["y"])["rmse"] < 0.31
    table.loc[40_000, "y"] = -1
    with pytest.raises(witena.DataError, match="row 40001"):
        witena.dask.fit(parted(table), target="y", client=client, transform="log")


def test_levels_that_the_sample_lacks_are_named(client):
    table = draw(24_000, 2, 0).assign(side=["left", "right"] * 12_000, top=["a", "b", "c"] * 8000)
    for pair in range(30):
        table.loc[[700 * pair, 700 * pair + 1], ["side", "top"]] = f"rare{pair}"
    with pytest.warns(witena.WitenaWarning, match="too rare") as warned:
        witena.dask.fit(parted(table), target="y", client=client, effort="fast", shard_rows=8000)
    assert all(any(f"`{name}` has levels" in str(one.message) for one in warned) for name in ["side", "top"])


def test_a_table_within_the_sample_gets_one_machines_model(client, flat, tmp_path):
    table, queries = draw(60, 2, 0), draw(50, 2, 1)
    flat[1].save(tmp_path)
    old = witena.load(tmp_path)
    model = witena.dask.fit(parted(table), target="y", client=client, path=tmp_path)
    alone = witena.Regressor().fit(table.drop(columns="y"), table["y"])
    np.testing.assert_array_equal(*(own.predict(queries, return_std=True) for own in (model, alone)))
    assert list(contents(tmp_path)) == ["manifest.witena"]
    with pytest.raises(witena.ModelFileError, match=tmp_path.name):
        witena.dask.predict(old, parted(queries)).compute()


@pytest.mark.parametrize("sites", [6, 70])
def test_repeated_inputs_are_covered(client, sites):
    def rounded(table):
        return table.assign(x0=(table["x0"] * sites).round(), x1=(table["x1"] * sites).round())

    model = witena.dask.fit(parted(rounded(draw(12_000, 2, 0))), target="y", client=client, **SMALL)
    fresh = rounded(draw(8000, 2, 1))
    assert 0.93 < model.evaluate(fresh, fresh["y"])["coverage"] < 0.97


def test_other_models_and_frames_are_refused(client):
    with pytest.raises(witena.SettingsError, match="default model"):
        witena.dask.fit(parted(draw(50, 2, 0)), target="y", client=client, kernel="se()")
    with pytest.raises(witena.DataError, match="Dask data frame"):
        witena.dask.fit(draw(50, 2, 0), target="y", client=client)
    with pytest.raises(witena.DataError, match="Dask data frame"):
        witena.dask.predict("model", draw(50, 2, 0))
