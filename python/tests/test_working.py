"""Draws, gradients, components, added rows and suggestions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel

import witena

DRAWS = 20_000

# Five standard errors of a mean or a covariance of that many draws, in sds.
CHANCE = 5 * np.sqrt(2 / DRAWS)


def fixed(kernel="se(variance=0.5, length_scale=0.3)"):
    return witena.GPRegressor(kernel, noise_variance=0.01, mean="zero", train="none")


def assert_moments(draws, mean, covariance):
    sd = np.sqrt(np.diag(covariance))
    assert_allclose((draws.mean(axis=1) - mean) / sd, 0, atol=CHANCE)
    assert_allclose((np.cov(draws) - covariance) / np.outer(sd, sd), 0, atol=CHANCE)


@pytest.mark.parametrize("latent", [False, True])
def test_draws_have_the_predicted_moments(estimator, waves, latent):
    queries = 0.4 + 0.2 * waves(6, 1)[0]
    draws = estimator.fit(*waves(80)).sample_y(queries, DRAWS, latent=latent)
    assert draws.shape == (6, DRAWS)
    assert_moments(draws, *estimator.predict(queries, return_cov=True, latent=latent))


def test_exact_draws_have_scikit_learns_moments(waves):
    (X, y), queries = waves(40), waves(8, 1)[0]
    peer = GaussianProcessRegressor(ConstantKernel(0.5) * RBF(0.3), alpha=0.01, optimizer=None).fit(X, y)
    model = fixed().fit(X, y)
    assert_moments(model.sample_y(queries, DRAWS, latent=True), *peer.predict(queries, return_cov=True))
    assert model.sample_y(queries).shape == peer.sample_y(queries).shape


@pytest.mark.parametrize("seed", [int, np.random.RandomState, np.random.default_rng])
def test_a_seed_fixes_the_draws(waves, seed):
    model, queries = fixed().fit(*waves(20)), waves(5, 1)[0]
    first, again, other = (model.sample_y(queries, 3, seed(number)) for number in [1, 1, 2])
    assert_array_equal(first, again)
    assert np.all(first != other)


@pytest.mark.parametrize("latent", [False, True])
@pytest.mark.parametrize("transform", [None, "log"])
def test_gradients_match_finite_differences(estimator, waves, transform, latent):
    (X, y), queries, units = waves(80), waves(10, 1)[0], np.array([1000, 0.01])
    estimator.set_params(transform=transform).fit(X * units, y + 3)
    found = np.array(estimator.predict_gradient(queries * units, latent=latent))
    assert found.shape == (2, 10, 2)
    for column, step in enumerate(1e-5 * np.eye(2)):
        above, below = (
            np.array(estimator.predict((queries + move) * units, return_std=True, latent=latent))
            for move in [step, -step]
        )
        assert_allclose(found[..., column] * units[column], (above - below) / 2e-5, rtol=1e-3, atol=1e-4)


@pytest.mark.filterwarnings("ignore::witena.WitenaWarning")
def test_gradients_keep_the_fitted_order_and_are_zero_where_there_is_no_slope(rents):
    flats = pd.read_csv(rents, nrows=150)
    X = flats.drop(columns="rent")
    model = witena.Regressor().fit(X, flats["rent"])
    slopes = pd.DataFrame(model.predict_gradient(X[X.columns[::-1]])[0], columns=X.columns)
    assert not slopes[["id", "district", "lift"]].any(axis=None)
    assert not slopes["floor"][X["floor"].isna()].any()
    assert slopes["area"].median() == pytest.approx((flats["rent"] / flats["area"]).median(), rel=0.1)


def test_components_add_up_and_each_follows_its_own_input(waves):
    X = waves(100)[0]
    truths = {"1_se": np.sin(5 * X[:, 0]), "2_matern52": X[:, 1] ** 2}
    model = witena.GPRegressor("se(on=[x0]) + matern52(on=[x1])").fit(X, sum(truths.values()))
    parts, pairs = model.predict_components(X), model.predict_components(X, return_std=True)
    assert list(parts) == ["base", *truths]
    assert_allclose(sum(parts.values()), model.predict(X), atol=1e-6)
    for name, truth in truths.items():
        assert np.std(parts[name] - truth) < 0.01
        assert_array_equal(pairs[name][0], parts[name])
        assert np.all(pairs[name][1] > 0)


def test_the_basis_model_has_no_components_and_cannot_retrain(waves):
    X, y = waves(50)
    model = witena.BasisRegressor().fit(X, y)
    with pytest.raises(witena.SettingsError, match="no components"):
        model.predict_components(X)
    with pytest.raises(witena.SettingsError, match="no rows to retrain on"):
        model.partial_fit(X, y, retrain=True)


def test_added_rows_equal_a_full_fit_at_the_same_hyperparameters(waves):
    (X, y), queries = waves(60), waves(20, 1)[0]
    model = fixed()
    for rows in np.split(np.arange(60), [30, 31]):
        assert model.partial_fit(X[rows], y[rows]) is model
    whole = fixed().fit(X, y)
    assert_allclose(model.predict(queries, True), whole.predict(queries, True), atol=1e-9)
    assert model.log_evidence_ == pytest.approx(whole.log_evidence_)


def test_added_rows_narrow_the_error_bars_and_survive_pickling(estimator, waves):
    (X, y), (more, results) = waves(60), waves(60, 1)
    noise = estimator.fit(X, y).noise_variance_
    before = estimator.predict(more, return_std=True, latent=True)[1]
    after = estimator.partial_fit(more, results).predict(more, return_std=True, latent=True)[1]
    assert (estimator.info_["rows"], estimator.noise_variance_) == (120, noise)
    assert after.mean() < 0.9 * before.mean()
    assert_array_equal(pickle.loads(pickle.dumps(estimator)).predict(more), estimator.predict(more))


def test_retraining_finds_the_hyperparameters_of_a_full_fit(waves):
    X, y = waves(100)
    model = witena.GPRegressor().fit(X[:20], y[:20]).partial_fit(X[20:], y[20:], retrain=True)
    assert model.log_evidence_ == pytest.approx(witena.GPRegressor().fit(X, y).log_evidence_, abs=0.01)


def test_a_model_that_is_retrained_with_a_copied_row_loads(waves, tmp_path):
    X, y = waves(20)
    model = witena.Regressor().fit(X, y).partial_fit(X[:1], y[:1], retrain=True)
    model.save(tmp_path / "model.witena")
    assert_array_equal(witena.load(tmp_path / "model.witena").predict(X), model.predict(X))


def test_an_update_with_other_columns_names_them_and_changes_nothing(waves):
    X, y = waves(30)
    frame = pd.DataFrame(X, columns=["speed", "load"])
    model = fixed().fit(frame, y)
    before = model.predict(frame)
    with pytest.raises(witena.DataError, match=r"lacks `load`.*`weight`"):
        model.partial_fit(frame.rename(columns={"load": "weight"}), y)
    assert_array_equal(model.predict(frame), before)


def test_suggestions_follow_the_goal(estimator):
    X, candidates = np.linspace(0, 6, 30)[:, None], np.linspace(0, 6, 201)[:, None]
    estimator.fit(X, np.sin(X[:, 0]) + 0.02 * np.random.default_rng(0).standard_normal(30))
    for goal, place in [("maximise", np.pi / 2), ("minimise", 3 * np.pi / 2)]:
        assert candidates[estimator.suggest(candidates, goal=goal)].item() == pytest.approx(place, abs=0.2)
    # The two ends have been measured.
    sd = estimator.predict(candidates[1:-1], return_std=True, latent=True)[1]
    assert sd[estimator.suggest(candidates[1:-1])].item() == pytest.approx(sd.max())


def test_a_batch_spreads_out():
    model, candidates = fixed().fit([[0.0], [0.1]], [0, 0]), np.linspace(0, 2, 201)[:, None]
    assert np.diff(np.sort(candidates[model.suggest(candidates, 4), 0])).min() > 0.2
    with pytest.warns(witena.WitenaWarning, match="only 2"):
        assert list(model.suggest([[0.2], [1.0]], 3)) == [1, 0]
    with pytest.raises(witena.SettingsError, match="goal"):
        model.suggest(candidates, goal="best")


def test_several_targets_each_work_as_alone(waves):
    (X, y), queries = waves(40), waves(5, 1)[0]
    Y = pd.DataFrame({"a": y, "b": X[:, 0] - y})
    model = fixed().fit(X[:30], Y[:30]).partial_fit(X[30:], Y[30:][["b", "a"]])
    alone = clone(model).fit(X, Y["b"])
    assert_allclose(np.array(model.predict_gradient(queries))[..., 1], alone.predict_gradient(queries))
    assert_allclose(model.predict_components(queries)[1]["1_se"], alone.predict_components(queries)["1_se"])
    for target in ["b", 1]:
        assert_array_equal(
            model.suggest(queries, 2, "maximise", target=target), alone.suggest(queries, 2, "maximise")
        )
    with pytest.raises(witena.SettingsError):
        model.suggest(queries)

    draws = model.sample_y(queries, DRAWS)
    assert draws.shape == (5, 2, DRAWS)
    assert_moments(draws[:, 1], *alone.predict(queries, return_cov=True))
    assert abs(np.corrcoef(draws[0])[0, 1]) < CHANCE
