"""Arrays and frames of every kind give the same answer."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import witena

quiet = pytest.mark.filterwarnings("ignore::witena.WitenaWarning")


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


ARRAYS = [
    lambda a: a.astype(np.float32),
    lambda a: a.astype(np.int16),
    lambda a: a.astype(np.uint8),
    lambda a: a.astype(">f8"),
    lambda a: a.astype(object),
    lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    lambda a: a[::-1].copy()[::-1],
    lambda a: a.tolist(),
    np.asfortranarray,
    read_only,
    unaligned,
]


def test_arrays_of_any_type_and_stride_are_treated_alike(estimator, waves):
    X, y = (np.round(50 * values + 100) for values in waves(50))
    expected = clone(estimator).fit(X, y).predict(X, return_std=True)
    for change in ARRAYS:
        assert_array_equal(estimator.fit(change(X), change(y)).predict(change(X), return_std=True), expected)
    assert_array_equal(estimator.fit(X, y.reshape(-1, 1)).predict(X, return_std=True), expected)
    assert_array_equal(
        estimator.fit(pd.DataFrame(X), pd.Series(y)).predict(pd.DataFrame(X), return_std=True), expected
    )


@quiet
def test_every_frame_gives_what_the_command_line_gives(rents, command):
    assert command("fit", rents, "--target", "rent", "-o", "m").returncode == 0
    expected = pd.read_csv(io.StringIO(command("predict", "m", rents).stdout))["rent_mean"]
    plain = pd.read_csv(rents)
    typed = plain.astype(
        {"district": "category", "floor": "Int8", "lift": "boolean", "listed": "datetime64[ns]"}
    )
    objects = (
        plain.astype(object).assign(listed=typed["listed"].dt.date).set_index(plain["rent"].rename("leak"))
    )
    for frame in [
        plain,
        typed,
        objects,
        pl.read_csv(rents, try_parse_dates=True),
        pyarrow.csv.read_csv(rents),
    ]:
        X = frame.drop(columns="rent") if isinstance(frame, pd.DataFrame) else frame.drop(["rent"])
        assert_array_equal(witena.Regressor().fit(X, frame["rent"]).predict(X), expected)


def test_query_columns_are_matched_by_name(estimator, waves):
    X, y = waves(50)
    frame = pd.DataFrame(X, columns=["x", "y"])
    expected = estimator.fit(frame, y).predict(frame)
    assert list(estimator.feature_names_in_) == ["x", "y"]
    assert_array_equal(
        estimator.predict(pa.table({"note": ["a"] * 50, "Y": X[:, 1], "x": X[:, 0]})), expected
    )
    with pytest.raises(witena.DataError, match="there is no column `y`"):
        estimator.predict(frame[["x"]])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        assert_array_equal(estimator.predict(X), expected)


def test_columns_can_be_given_by_position(waves):
    X, y = waves(90)
    wider = np.column_stack([np.arange(90) % 3, X, y])
    model = witena.CommitteeRegressor(module_column=0, ignore=[-1], rule="poe").fit(wider, y)
    assert (model.info_["inputs"], model.n_modules_, model.n_features_in_) == (["x1", "x2"], 3, 4)
    assert model.feature_importances_[[0, 3]].tolist() == [0, 0]


def test_notices_are_warnings_at_the_callers_line(waves):
    X, y = waves(60)
    frame = pl.DataFrame({"a": X[:, 0], "kind": ["p", "q"] * 30, "same": 1})
    with pytest.warns(witena.WitenaWarning, match="`same` is constant") as caught:
        model = witena.Regressor().fit(frame, y)
    assert caught[0].filename == __file__
    with pytest.warns(witena.WitenaWarning, match="never seen in training, such as `r`"):
        model.predict(frame.with_columns(kind=pl.lit("r")))


def test_a_refit_that_fails_leaves_no_model_behind(waves):
    X, y = waves(30)
    model = witena.GPRegressor().fit(X, y)
    with pytest.raises(witena.DataError):
        model.fit(X[:, :1], np.full(30, np.inf))
    with pytest.raises(ValueError, match="not fitted"):
        model.predict(X)


def test_a_pandas_index_is_no_input_through_pyarrow_either(waves):
    X, y = waves(60)
    table = pa.table(pd.DataFrame(X, columns=["a", "b"], index=y))
    assert witena.Regressor().fit(table, y).info_["inputs"] == ["a", "b"]


@quiet
def test_gaps_of_every_kind_are_gaps(waves):
    X, y = waves(60)
    hidden = np.arange(60) < 5
    model = witena.GPRegressor().fit(
        pl.DataFrame(X, schema=["a", "b"]), np.ma.array(y - 999 * hidden, mask=hidden)
    )
    assert model.info_["rows"] == 55
    queries = [pl.DataFrame({"a": [0.5], "b": [None]}), pd.DataFrame({"a": [0.5], "b": [None]}, dtype=object)]
    expected = model.predict(pa.table({"a": [0.5], "b": [np.nan]}))
    assert_array_equal([model.predict(query) for query in queries], [expected, expected])
    with pytest.raises(witena.DataError, match="y holds dates or durations"):
        model.fit(X, pd.Series(pd.to_timedelta(y, "h")).mask(hidden))


def test_columns_that_arrow_lacks_do_no_harm(waves):
    X, y = waves(60)
    months = pd.period_range("2020-01", periods=60, freq="M")
    frame = pd.DataFrame(
        {"a": X[:, 0].astype(np.longdouble), "b": pd.arrays.SparseArray(X[:, 1]), "when": months}
    )
    model = witena.GPRegressor().fit(frame, y)
    assert model.info_["columns"]["when"]["kind"] == "time"
    extras = frame.assign(
        when=months.to_timestamp(), mixed=pd.Categorical(["a", 1, 2.5] * 20), z=1j, raw=b"\xff"
    )
    assert_array_equal(model.predict(pd.concat([extras, pd.Series(y)], axis=1)), model.predict(frame))


def test_what_could_be_misread_is_refused(waves, tmp_path):
    X, y = waves(60)
    with pytest.raises(witena.SettingsError, match="for ignore"):
        witena.Regressor(ignore=[False, True]).fit(X, y)
    with pytest.raises(witena.DataError, match="an array of 2 columns was given for `y`"):
        witena.Regressor().fit(X, y).evaluate(X, X)
    with pytest.raises(witena.SettingsError, match="has changed since fit"):
        witena.CommitteeRegressor().fit(X, y).set_params(rule="poe").save(tmp_path / "m")
    hours = pd.DataFrame({"t": pd.date_range("2026-01-01", periods=60, freq="h")})
    with pytest.raises(witena.DataError, match="time zone"):
        witena.GPRegressor().fit(hours.assign(t=hours["t"].dt.tz_localize("Asia/Tokyo")), y).predict(hours)
