"""The estimators. Their parameters are the options of `witena fit`, with underscores."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Literal

from witena._base import NOISE_COLUMN
from witena._estimator import Estimator
from witena._names import Column, by_position
from witena._native import Kernel, Models

__all__ = ["BasisRegressor", "CommitteeRegressor", "Estimator", "GPRegressor", "Regressor", "load"]


@dataclass(kw_only=True, repr=False, eq=False)
class _Processes(Estimator):
    kernel: str | Kernel | None = field(default=None, kw_only=False)
    noise_variance: float | None = None
    noise_sd_column: Column = None
    mean: Literal["zero", "constant", "linear"] = "constant"
    train: Literal["shared", "individual", "none"] = "shared"
    hyperprior: tuple[float, float] | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class _Modules(_Processes):
    module_size: int | None = None
    partition: Literal["tree", "kmeans", "random", "consecutive"] = "tree"
    module_column: Column = None
    rule: Literal["local", "bcm", "bcm-pointwise", "poe", "gpoe", "rbcm", "grbcm", "nested"] | None = None
    query_size: int | None = None
    neighbours: int | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class Regressor(_Modules):
    """The default model: Gaussian processes with all chosen from the data, for tables of any size.

    Its error bars are calibrated on held-out rows. It needs no scaling, encoding or imputation in front of
    it.

    Parameters
    ----------
    effort : {"fast", "normal", "best"}
        How much time to spend for accuracy.
    keep_outliers : bool
        Whether to fit gross outliers in the target too, which are otherwise left out with a warning.

    It also takes the parameters of `CommitteeRegressor`, and becomes that model once it is given a kernel, a
    noise variance, a way to train, a partition or a rule. `witena.estimators.Estimator` lists the rest, and
    the attributes.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.random((500, 3))
    >>> y = np.sin(6 * X[:, 0]) + 0.1 * rng.standard_normal(500)
    >>> model = Regressor().fit(X, y)
    >>> print(model.feature_importances_.round(1))
    [1. 0. 0.]
    >>> lower, upper = model.predict_interval([[0.25, 0.5, 0.5]])
    >>> print(lower.round(1), upper.round(1))
    [0.8] [1.2]
    """

    effort: Literal["fast", "normal", "best"] = "normal"
    keep_outliers: bool = False

    _model = "auto"


class GPRegressor(_Processes):
    """The exact Gaussian process, for up to some thousands of rows. It gives the textbook posterior.

    Parameters
    ----------
    kernel : str or witena.kernels.Kernel
        Default: "matern52()". Given values are where training starts, and the others start from the data.
    noise_variance : float
        Where the noise variance starts. Zero stays zero.
    noise_sd_column : column name or position
        A column of `X` with the known sd of each row's noise. It is not an input.
    mean : {"zero", "constant", "linear"}
        The mean function, which is fitted first.
    train : {"shared", "none"}
        "none" keeps the given values.
    hyperprior : (mean, variance)
        A Gaussian prior on the natural log of each hyperparameter.

    `witena.estimators.Estimator` lists the other parameters, and the attributes.

    Examples
    --------
    >>> from witena.kernels import se
    >>> model = GPRegressor(se(1.0, variance=1.0), noise_variance=0, mean="zero", train="none")
    >>> mean, sd = model.fit([[0.0]], [2.0]).predict([[0.0], [1.0]], return_std=True)
    >>> print(mean.round(3), sd.round(3))
    [2.    1.213] [0.    0.795]
    """

    _model = "gp"


class CommitteeRegressor(_Modules):
    """Gaussian processes on modules of the rows, trained on their summed evidence.

    Parameters
    ----------
    module_size : int
        The rows in a module. Default: 512.
    partition : {"tree", "kmeans", "random", "consecutive"}
        How rows become modules.
    module_column : column name or position
        A column of `X` that names each row's module. It is not an input.
    rule : {"local", "bcm", "bcm-pointwise", "poe", "gpoe", "rbcm", "grbcm", "nested"}
        How it predicts. Default: "local", or "bcm" after individual training. It can be changed after `fit`,
        to predict but not to save.
    query_size : int
        Queries in a block of the "bcm" rule. Default: 256.
    neighbours : int
        Rows in a local expert. Default: chosen from the data.

    It also takes the parameters of `GPRegressor`, and `train="individual"` gives each module its own values.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 10, 300).reshape(-1, 1)
    >>> y = np.sin(X[:, 0]) + 0.1 * np.random.default_rng(0).standard_normal(300)
    >>> model = CommitteeRegressor(module_size=100, rule="bcm").fit(X, y)
    >>> len(model.evidence()["modules"])
    3
    """

    _model = "committee"


@dataclass(kw_only=True, repr=False, eq=False)
class BasisRegressor(Estimator):
    """An intercept plus a weighted sum of Gaussian bumps, by penalised least squares or as a Bayesian model.

    Parameters
    ----------
    width, penalty : float or list of floats
        The bumps' sd as a fraction of the domain, and the penalty on their squared weights. Lists are
        searched. Default: chosen from the data.
    domain : (low, high)
        The ends of every input. Default: each one's range.
    centres : int
        How many training rows serve as centres. Default: a grid for up to 3 inputs, and otherwise up to 512
        rows.
    folds, loo, validation_column
        Search by this many folds (default: 10), by leaving each row out, or on the rows that are not zero in
        a column.
    no_shuffle : bool
        Whether folds are runs of consecutive rows.
    noise_sd, prior_sd, intercept_sd : float
        The sds of the Bayesian model.
    select : {"cv", "evidence"}
        What chooses. Default: "cv", or "evidence" if an sd is given.

    Attributes
    ----------
    width_, penalty_ : float
    grid_ : dict or None
        `widths`, `penalties`, and `mse` with a row for each width.
    weights_, centres_ : arrays
        The intercept and each bump's weight; each bump's centre.

    `witena.estimators.Estimator` lists the other parameters and attributes.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 100).reshape(-1, 1)
    >>> model = BasisRegressor(width=[0.05, 0.1], penalty=[0.01, 0.1, 1]).fit(X, np.sin(6 * X[:, 0]))
    >>> model.grid_["mse"].shape
    (2, 3)
    """

    width: float | Sequence[float] | None = None
    penalty: float | Sequence[float] | None = None
    domain: tuple[float, float] | None = None
    centres: int | None = None
    folds: int | None = None
    loo: bool = False
    validation_column: Column = None
    no_shuffle: bool = False
    noise_sd: float | None = None
    prior_sd: float | None = None
    intercept_sd: float | None = None
    select: Literal["cv", "evidence"] | None = None

    _model = "basis"


def load(path: str | PathLike[str]) -> Estimator:
    """Opens a file saved by `save` or by `witena fit`, as a fitted estimator. No code is run.

    A file holds the fitted model and not the parameters that led to it, so the estimator has the defaults.
    """
    return _as_estimator(Models.load(path, None))


def _as_estimator(models: Models) -> Estimator:
    info = json.loads(models.info())[0]
    kinds = (Regressor, GPRegressor, CommitteeRegressor, BasisRegressor)
    estimator = next(kind for kind in kinds if kind._model == info["model"])(seed=info["seed"])
    estimator.transform = None if info["transform"] == "none" else info["transform"]
    names = info["table_columns"]
    # A `noise_sd` array was put after the columns of X.
    if names[-1:] == [info.get("noise_sd_column")] and names[-1].rstrip("_") == NOISE_COLUMN:
        names.pop()
    estimator._adopt(models, names, named=names != by_position(len(names)))
    return estimator
