"""Cross-validation, and transformed targets."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import witena


@pytest.fixture
def sites(waves):
    """Six sites, each with an offset of its own."""
    X, y = waves(60)
    site = np.arange(60) % 6
    return pd.DataFrame({"u": X[:, 0], "v": X[:, 1], "site": [f"s{k}" for k in site]}), y + np.sin(5 * site)


@pytest.mark.parametrize(
    ("keywords", "options"),
    [
        ({}, []),
        ({"folds": 3, "no_shuffle": True, "level": 0.8}, ["--folds", 3, "--no-shuffle", "--level", 0.8]),
        ({"group": "site"}, ["--group", "site"]),
        ({"blocks": True}, ["--blocks"]),
        ({"blocks": ["u"], "block_count": 6}, ["--blocks", "u", "--block-count", 6]),
        ({"loo": True}, ["--loo"]),
    ],
)
def test_cross_validation_equals_the_command_lines(sites, command, tmp_path, keywords, options):
    X, y = sites
    X.assign(y=y).to_csv(tmp_path / "sites.csv", index=False)
    printed = command("cv", "sites.csv", "--target", "y", "--seed", 3, "--json", *options).stdout
    model = witena.Regressor(seed=3)
    assert model.cross_validate(X, y, **keywords) == json.loads(printed)
    assert not hasattr(model, "n_features_in_")


def test_groups_by_name_position_or_labels_are_the_same(sites):
    (X, y), model = sites, witena.GPRegressor()
    by_name = model.cross_validate(X, y, 6, group="site")
    assert model.cross_validate(X, y, 6, group=2) == by_name
    for labels in [X["site"], list(X["site"]), np.arange(60) % 6]:
        assert model.cross_validate(X[["u", "v"]], y, 6, group=labels)["rmse"] == by_name["rmse"]
    assert by_name["rmse"] > 2 * model.cross_validate(X, y)["rmse"]


def test_folds_relearn_everything(estimator, waves):
    X, y = waves(60)
    errors = cross_val_predict(estimator, X, y, cv=KFold(3)) - y
    found = estimator.cross_validate(X, y, 3, no_shuffle=True)
    assert found["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_leave_one_out_equals_refitting_at_the_same_hyperparameters(waves):
    X, y = waves(25)
    model = witena.GPRegressor(
        "se(variance=0.5, length_scale=0.3)", noise_variance=0.01, mean="zero", train="none"
    )
    errors = cross_val_predict(model, X, y, cv=LeaveOneOut()) - y
    assert model.cross_validate(X, y, loo=True)["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_several_targets_are_each_validated_as_alone(waves):
    (X, y), model = waves(40), witena.GPRegressor()
    assert model.cross_validate(X, np.column_stack([y, y**2]))[1] == model.cross_validate(X, y**2)


def test_schemes_that_cannot_work_are_refused(waves):
    X, y = waves(20)
    with pytest.raises(witena.SettingsError, match="choose one"):
        witena.Regressor().cross_validate(X, y, blocks=True, loo=True)
    with pytest.raises(witena.SettingsError, match="no closed form"):
        witena.CommitteeRegressor(rule="bcm").cross_validate(X, y, loo=True)
    with pytest.raises(witena.DataError, match="more folds"):
        witena.Regressor().cross_validate(X, y, 3, group=np.arange(20) % 2)


def test_a_log_target_is_log_normal(waves):
    (X, y), queries = waves(60), waves(10, 1)[0]
    plain, logged = witena.GPRegressor().fit(X, y), witena.GPRegressor(transform="log").fit(X, np.exp(y))
    centre, spread = plain.predict(queries, return_std=True)
    mean = np.exp(centre + spread**2 / 2)
    assert_allclose(logged.predict(queries, True), [mean, mean * np.sqrt(np.expm1(spread**2))], rtol=1e-5)
    assert_allclose(logged.predict_interval(queries), np.exp(plain.predict_interval(queries)), rtol=1e-5)
    assert logged.log_evidence_ == pytest.approx(plain.log_evidence_ - y.sum())


def test_a_logit_target_stays_in_range(estimator, waves):
    X, y = waves(60)
    estimator.set_params(transform="logit").fit(X, 1 / (1 + np.exp(-4 * y)))
    found = np.column_stack([estimator.predict(X), *estimator.predict_interval(X), estimator.sample_y(X, 20)])
    assert np.all((found > 0) & (found < 1))


@pytest.mark.parametrize(("transform", "value"), [("log", 0), ("logit", 1)])
def test_a_target_out_of_range_names_its_row(transform, value):
    X, y = np.arange(4.0)[:, None], [0.2, 0.4, value, 0.5]
    with pytest.raises(witena.DataError, match=f"row 3.*{transform}"):
        witena.Regressor(transform=transform).fit(X, y)


def test_the_transform_is_a_parameter_and_an_attribute_only_when_set(estimator):
    for transform in [None, "log", None]:
        estimator.set_params(transform=transform)
        for own in [estimator, clone(estimator), pickle.loads(pickle.dumps(estimator))]:
            assert own.get_params()["transform"] == transform
            assert hasattr(own, "transform") == ("transform" in repr(own)) == (transform is not None)


def test_the_transform_survives_a_pipeline_a_pickle_and_a_file(estimator, waves, tmp_path):
    X, y = waves(50)
    pipeline = clone(make_pipeline(StandardScaler(), estimator.set_params(transform="log"))).fit(X, np.exp(y))
    assert pipeline.score(X, np.exp(y)) > 0.8
    assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(X), pipeline.predict(X))
    pipeline[-1].save(tmp_path / "model.witena")
    loaded = witena.load(tmp_path / "model.witena")
    assert loaded.get_params()["transform"] == "log"
    assert_array_equal(loaded.predict(pipeline[0].transform(X)), pipeline.predict(X))
