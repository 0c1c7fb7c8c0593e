"""What a fitted estimator gives, and what it refuses."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.gaussian_process.kernels import RBF

import witena
from witena import kernels


def test_intervals_hold_their_level_and_scores_say_so(estimator, waves):
    (X, y), (queries, truth) = waves(400), waves(2000, 1)
    lower, upper = estimator.fit(X, y).predict_interval(queries, level=0.8)
    scores = estimator.evaluate(queries, truth, level=0.8)
    assert scores["coverage"] == np.mean((lower <= truth) & (truth <= upper)) == pytest.approx(0.8, abs=0.04)
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean((estimator.predict(queries) - truth) ** 2)))


@pytest.mark.parametrize("latent", [False, True])
def test_the_covariance_has_the_sds_on_its_diagonal(estimator, waves, latent):
    rows = 300 if isinstance(estimator, witena.GPRegressor) else 2500
    queries = np.vstack([waves(40, 1)[0], [[0.5, 0.5], [0.5, 0.501]]])
    estimator.fit(*waves(rows))
    mean, covariance = estimator.predict(queries, return_cov=True, latent=latent)
    same, sd = estimator.predict(queries, return_std=True, latent=latent)
    assert_array_equal([mean, np.diag(covariance)], [same, sd**2])
    assert_array_equal(covariance, covariance.T)
    assert np.linalg.eigvalsh(covariance).min() > -1e-12
    assert (covariance[-1, -2] / (sd[-1] * sd[-2]) > 0.95) == latent


def test_a_row_alone_gets_the_bits_that_it_gets_in_a_batch(estimator, waves):
    queries, _ = waves(70, 1)
    together = np.array(estimator.fit(*waves(200)).predict(queries, return_std=True))
    assert_array_equal(
        np.hstack([estimator.predict(row[None], return_std=True) for row in queries]), together
    )


def test_several_targets_are_each_fitted_as_alone(estimator, waves):
    X, y = waves(60)
    mean, sd = estimator.fit(X, pd.DataFrame({"a": y, "b": X[:, 0] + y})).predict(X[:5], return_std=True)
    assert_array_equal(
        [mean[:, 1], sd[:, 1]], clone(estimator).fit(X, X[:, 0] + y).predict(X[:5], return_std=True)
    )
    assert estimator.predict(X[:5], return_cov=True)[1].shape == (5, 5, 2)
    assert [info["target"] for info in estimator.info_] == ["a", "b"]
    assert estimator.feature_importances_.shape == (2, 2)


@pytest.mark.parametrize("kind", [witena.Regressor, witena.GPRegressor, witena.CommitteeRegressor])
def test_known_noise_is_in_the_targets_units(kind, tmp_path):
    rng = np.random.default_rng(0)
    X, noise = rng.random((300, 1)), 1e6 * rng.uniform(0.02, 0.5, 300)
    kind().fit(X, 1e6 * np.sin(6 * X[:, 0]) + noise * rng.standard_normal(300), noise_sd=noise).save(
        tmp_path / "m"
    )
    _, sd = witena.load(tmp_path / "m").predict([[0.5], [0.5]], return_std=True, noise_sd=[2e5, 4e5])
    assert_allclose(sd, [2e5, 4e5], rtol=0.1)


def test_the_committees_error_gradient_and_exact_evidence(waves):
    X, y = waves(120)

    def evidence(scale, query=None):
        kernel = kernels.se(scale, variance=0.5)
        model = witena.CommitteeRegressor(
            kernel,
            noise_variance=0.02,
            train="none",
            hyperprior=(-1, 4),
            module_size=40,
            rule="bcm",
            partition="consecutive",
        )
        return model.fit(X, y).evidence(query)

    found, step = evidence(0.2, X), 1e-5
    assert found["error"] == pytest.approx(-sum(found["modules"]) - found["log_prior"])
    slope = (evidence(0.2 * np.exp(step))["error"] - evidence(0.2 * np.exp(-step))["error"]) / (2 * step)
    assert found["error_gradient"]["0.se.length_scale"] == pytest.approx(slope, rel=1e-6)
    # With the training rows as queries, the modules are joined in full.
    exact = witena.GPRegressor("se(variance=0.5, length_scale=0.2)", noise_variance=0.02, train="none").fit(
        X, y
    )
    assert found["exact_log_evidence"] == pytest.approx(exact.log_evidence_, abs=1e-4)


def test_a_fitted_kernel_can_be_used_again(waves):
    X, y = waves(80)
    first = witena.GPRegressor().fit(X, y)
    again = witena.GPRegressor(first.kernel_, noise_variance=first.noise_variance_, train="none").fit(X, y)
    assert again.log_evidence_ == pytest.approx(first.log_evidence_)
    assert "Which inputs matter" in first.summary()


@pytest.mark.filterwarnings("ignore::witena.WitenaWarning")
def test_model_files_pass_between_python_and_the_command_line(estimator, rents, command, tmp_path):
    frame = pd.read_csv(rents)
    estimator.fit(frame.drop(columns="rent"), frame["rent"]).save(tmp_path / "ours")
    assert (
        command(
            "fit", rents, "--target", "rent", "--model", estimator.info_["model"], "-o", "theirs"
        ).returncode
        == 0
    )
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()
    printed = pd.read_csv(io.StringIO(command("predict", "ours", rents).stdout))
    loaded = witena.load(tmp_path / "theirs")
    assert type(loaded) is type(estimator)
    assert_array_equal(loaded.predict(frame, return_std=True), printed[["rent_mean", "rent_sd"]].T)
    assert loaded.evaluate(frame, frame["rent"]) == json.loads(
        command("score", "ours", rents, "--json").stdout
    )


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (witena.GPRegressor("se() +"), witena.SettingsError, "kernel expression, character 7"),
        (witena.GPRegressor(RBF()), witena.SettingsError, "expected an expression or one of witena.kernels"),
        (witena.GPRegressor(kernels.se([1, 2, 3])), witena.SettingsError, "one value for each of 2 inputs"),
        (witena.GPRegressor(noise_variance=-1), witena.SettingsError, "the noise variance must be zero or"),
        (
            witena.CommitteeRegressor(rule="vote"),
            witena.SettingsError,
            "'vote' for rule: expected one of 'local'",
        ),
        (witena.CommitteeRegressor(module_size=-5), witena.SettingsError, "-5 for module_size"),
        (witena.BasisRegressor(folds=5, loo=True), witena.SettingsError, "choose one"),
        (witena.BasisRegressor(width=1e-5), witena.TooLargeError, "bumps is too large"),
        (witena.Regressor(threads=0), witena.SettingsError, "0 for threads"),
        (witena.Regressor(inputs="speed"), witena.DataError, "there is no column `speed`"),
    ],
)
def test_errors_are_specific(model, error, message, waves):
    with pytest.raises(error, match=re.escape(message)):
        model.fit(*waves(30))


def test_bad_cells_and_files_are_named(waves, tmp_path):
    X, y = waves(30)
    model = witena.GPRegressor().fit(X, y)
    X[4, 1] = np.inf
    with pytest.raises(witena.DataError, match="row 5, column `x1`: `inf` is not a finite number"):
        model.predict(X)
    model.save(tmp_path / "m")
    (tmp_path / "m").write_bytes((tmp_path / "m").read_bytes()[:-9])
    with pytest.raises(witena.ModelFileError, match="cut off"):
        witena.load(tmp_path / "m")


def test_score_leaves_out_rows_with_no_target():
    x = np.linspace(0, 5, 40).reshape(-1, 1)
    y = np.sin(x[:, 0]) + np.tile([0.2, -0.2], 20)
    model, known = witena.Regressor().fit(x, y), np.arange(40) % 7 > 0
    expected = 1 - np.mean((y - model.predict(x))[known] ** 2) / y[known].var()
    assert model.score(x, np.where(known, y, np.nan)) == pytest.approx(expected)
