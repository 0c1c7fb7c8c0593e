"""The estimators inside scikit-learn's tools."""

import pickle

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import witena
from witena import kernels


@pytest.mark.filterwarnings("ignore::witena.WitenaWarning", "ignore::sklearn.exceptions.SkipTestWarning")
def test_every_check_passes(estimator):
    results = check_estimator(estimator, on_fail=None)
    # scikit-learn skips its array API check itself, unless SciPy was started in that mode.
    others = [
        result
        for result in results
        if result["status"] != "passed" and "array_api" not in result["check_name"]
    ]
    assert len(results) > 40
    assert [(result["check_name"], result["exception"]) for result in others] == []


def test_a_pipeline_passes_error_bars_through_and_cross_validates(estimator, waves):
    X, y = waves(150)
    pipeline = make_pipeline(StandardScaler(), estimator)
    assert cross_val_score(pipeline, X, y, cv=3).min() > 0.85
    _, sd = pipeline.fit(X, y).predict(waves(50, 1)[0], return_std=True)
    assert 0.08 < np.median(sd) < 0.14


def test_a_grid_search_over_kernels_runs_in_other_processes(waves):
    grid = {"kernel": [kernels.linear(), kernels.se() + kernels.constant(), "linear() * linear()"]}
    with joblib.parallel_config("loky"):
        search = GridSearchCV(witena.GPRegressor(), grid, cv=3, n_jobs=2).fit(*waves(90))
    assert search.best_params_["kernel"] == kernels.Kernel("se() + constant()")


def test_pickle_and_joblib_keep_every_bit(estimator, waves, tmp_path):
    X, y = waves(60)
    joblib.dump(estimator.fit(X, y), tmp_path / "m.joblib")
    for copy in [pickle.loads(pickle.dumps(estimator)), joblib.load(tmp_path / "m.joblib")]:
        assert_array_equal(copy.predict(X, return_std=True), estimator.predict(X, return_std=True))


def test_the_repr_shows_what_was_set():
    model = witena.CommitteeRegressor(kernels.se(2) * kernels.periodic(on=0), rule="bcm")
    assert repr(clone(model)) == repr(model)
    assert (
        "".join(repr(model).split())
        == "CommitteeRegressor(kernel=se(length_scale=2.0)*periodic(on=[x0]),rule='bcm')"
    )


def test_the_exact_process_equals_scikit_learns(waves):
    (X, y), (queries, _) = waves(80), waves(300, 1)
    theirs = GaussianProcessRegressor(
        ConstantKernel(0.5) * RBF([0.2, 0.4]) + WhiteKernel(0.01), alpha=0, optimizer=None
    ).fit(X, y)
    ours = witena.GPRegressor(
        kernels.se([0.2, 0.4], variance=0.5), noise_variance=0.01, mean="zero", train="none"
    ).fit(X, y)
    assert_allclose(ours.log_evidence_, theirs.log_marginal_likelihood_value_)
    for asked in [{"return_std": True}, {"return_cov": True}]:
        for got, expected in zip(
            ours.predict(queries, **asked), theirs.predict(queries, **asked), strict=True
        ):
            assert_allclose(got, expected, atol=1e-10)
