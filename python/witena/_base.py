"""What the four estimators share: scikit-learn's contract on one side, and the native module on the other."""

import copy
import json
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any, ClassVar, Literal, Self, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from witena._arrays import ARRAY_CHECKS, aligned, columns_of, unmasked
from witena._frames import Frame, Part, as_frame
from witena._names import Columns, by_position, column_name, column_names, unused
from witena._native import Kernel, Models
from witena._progress import progress_bar
from witena.exceptions import SettingsError, WitenaWarning

Array: TypeAlias = NDArray[np.float64]

# Where each kind of prediction stands in the native module's answer.
MEAN, SD, LOWER, UPPER, SD_LATENT = range(5)

# The column that a `noise_sd` array becomes.
NOISE_COLUMN = "given_noise_sd"

# Fitted attributes, and their keys in `witena info --json`.
ATTRIBUTES = {
    "noise_variance_": "noise_variance",
    "log_evidence_": "log_evidence",
    "held_out_scores_": "held_out",
    "n_modules_": "modules",
    "width_": "width",
    "penalty_": "penalty",
    "grid_": "grid",
    "weights_": "weights",
    "centres_": "centres",
}


class _HiddenUnlessSet:
    """scikit-learn takes whatever has a `transform` for a transformer, so an unset one is no attribute."""

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return None
        if (value := vars(instance).get("transform")) is None:
            raise AttributeError("no transform is set")
        return value

    def __set__(self, instance: object, value: Literal["log", "logit"] | None) -> None:
        vars(instance)["transform"] = value


@dataclass(kw_only=True, repr=False, eq=False)
class Predictor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Fitting, predicting and scoring. `Estimator` describes the parameters."""

    inputs: Columns = None
    ignore: Columns = None
    categories: Columns = None
    transform: _HiddenUnlessSet = _HiddenUnlessSet()
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    seed: int = 0
    threads: int | None = None
    progress: bool = False

    _model: ClassVar[str]

    def fit(self, X: Any, y: ArrayLike, noise_sd: ArrayLike | None = None) -> Self:
        """Fits a model to each column of `y`.

        `X` is an array, or a pandas, Polars or pyarrow frame, which may hold categories, dates and gaps. Rows
        whose target is NaN are left out with a warning. `noise_sd` is the known sd of each row's noise.
        """
        # A refit that fails must not leave the last model behind under new columns.
        for name in [name for name in vars(self) if name.endswith("_") or name == "_models"]:
            delattr(self, name)
        parts, targets, options = self._training_table(X, y, noise_sd)
        with progress_bar(self.progress) as show:
            models = Models.fit(parts, targets, options | {"progress": show})
        self._adopt(models, parts[0][0], named=_frame_names(X) is not None)
        warn(notice for info in self._infos for notice in info["notices"])
        return self

    @overload
    def predict(self, X: Any, *, noise_sd: ArrayLike | None = None) -> Array: ...
    @overload
    def predict(
        self,
        X: Any,
        return_std: bool = False,
        return_cov: bool = False,
        *,
        latent: bool = False,
        noise_sd: ArrayLike | None = None,
    ) -> tuple[Array, Array]: ...
    def predict(
        self,
        X: Any,
        return_std: bool = False,
        return_cov: bool = False,
        *,
        latent: bool = False,
        noise_sd: ArrayLike | None = None,
    ) -> Array | tuple[Array, Array]:
        """The expected value at each row of `X`, with its sd or the rows' covariance if asked.

        These describe a new observation, or with `latent=True` the underlying function. `noise_sd` is the
        known noise of these rows, for a model that was fitted with some. With several targets, the last axis
        is theirs.
        """
        if return_std and return_cov:
            raise SettingsError("at most one of return_std and return_cov can be asked for")
        parts, options = self._queries(X, noise_sd), self._query_options()
        found, notices = self._models.predict(parts, options)
        warn(notices)
        mean, sd = found[:, MEAN], found[:, SD_LATENT if latent else SD]
        if not return_cov:
            return (by_row(mean), by_row(sd)) if return_std else by_row(mean)
        covariance = self._models.covariance(parts, found[:, SD_LATENT], options)
        np.einsum("tii->ti", covariance)[:] = sd**2
        return by_row(mean), by_row(covariance)

    def predict_interval(
        self, X: Any, level: float = 0.95, *, noise_sd: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        """The lower and upper end of the interval that is meant to hold `level` of new observations.

        In a calibrated model it comes from held-out quantiles, and need not be the mean ± 1.96 sd.
        """
        parts = self._queries(X, noise_sd)
        found, notices = self._models.predict(parts, self._query_options() | {"level": level})
        warn(notices)
        return by_row(found[:, LOWER]), by_row(found[:, UPPER])

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R² in the rows that have a target, averaged over any several targets."""
        truths, means = columns_of(y, "y"), self.predict(X)
        check_consistent_length(truths, means, sample_weight)
        weights = np.ones(len(truths)) if sample_weight is None else np.asarray(sample_weight)
        each = zip(truths.T, means.reshape(len(truths), -1).T, ~np.isnan(truths.T), strict=True)
        scores = [r2_score(own[has], mean[has], sample_weight=weights[has]) for own, mean, has in each]
        return float(np.mean(scores))

    def evaluate(
        self, X: Any, y: ArrayLike, level: float = 0.95, *, noise_sd: ArrayLike | None = None
    ) -> Any:
        """`rows`, `rmse`, `mae`, `nll`, `crps` and `coverage` as a dict; a list for several targets.

        These judge the error bars too, where `score` gives only R².
        """
        scores, notices = self._models.scores(
            self._labelled(X, y, noise_sd), self._query_options() | {"level": level}
        )
        warn(notices)
        return one_or_all(json.loads(scores))

    def evidence(self, query: Any = None) -> Any:
        """The evidence as a dict, or a list of them for several targets.

        `log_evidence` is summed over the `modules`, and `gradient` is its slope in the natural log of each
        hyperparameter. `error` is what training minimises: minus that and minus `log_prior`, with the slopes
        `error_gradient`. Given `query` rows, `exact_log_evidence` is that of the committee that predicts them
        jointly.
        """
        check_is_fitted(self)
        return one_or_all(
            json.loads(
                self._models.evidence(None if query is None else self._queries(query), self._query_options())
            )
        )

    def summary(self) -> str:
        """What `witena fit` prints: how the columns were read, what was chosen, and which inputs matter."""
        check_is_fitted(self)
        return self._models.summary()

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the command line's model file. Unless it is a basis model's, it has the training rows."""
        check_is_fitted(self)
        options = self._query_options()
        if any(options[name] not in (None, self._infos[0].get(name)) for name in ("rule", "query_size")):
            raise SettingsError(
                "rule or query_size has changed since fit, and a file holds the fitted one; fit again"
            )
        self._models.save(path, options)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, by name."""
        shown = copy.copy(self)
        shown.transform = "log"
        found: dict[str, Any] = BaseEstimator.get_params(shown, deep)
        return found | {name: vars(self)[name] for name in found.keys() & {"transform"}}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_models")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _training_table(
        self, X: Any, y: ArrayLike, noise_sd: ArrayLike | None
    ) -> tuple[list[Part], list[str], dict[str, Any]]:
        """The table to fit, with `X` first; its targets; and the options."""
        if y is None:
            validate_data(self, X, y)
        columns, values = self._training_columns(X, as_frame(X)), columns_of(y, "y")
        check_consistent_length(columns[1], values)
        targets = _target_names(y, values.shape[1], columns[0])
        parts, options = [columns, (targets, values)], self._fit_options(columns[0])
        if noise_sd is not None:
            if options.get("noise_sd_column") is not None:
                raise SettingsError("give the known noise as noise_sd or as noise_sd_column, not as both")
            options["noise_sd_column"] = unused(NOISE_COLUMN, columns[0] + targets)
            parts.append(_noise(options["noise_sd_column"], noise_sd, len(values)))
        return parts, targets, options

    def _training_columns(self, X: Any, frame: Frame | None) -> Part:
        if frame is None:
            untrained = getattr(self, "train", None) == "none" or getattr(self, "prior_sd", None) is not None
            array = validate_data(self, unmasked(X), ensure_min_samples=1 if untrained else 2, **ARRAY_CHECKS)
            return by_position(array.shape[1]), aligned(array)
        return frame.names or by_position(len(frame.labels)), frame.cells

    def _fit_options(self, names: list[str]) -> dict[str, Any]:
        options = {field.name: getattr(self, field.name, None) for field in fields(self)} | {
            "model": self._model
        }
        for key, value in options.items():
            if value is not None and key in ("inputs", "ignore", "categories"):
                options[key] = column_names(value, names)
            elif key.endswith("_column"):
                options[key] = column_name(value, names)
        return options

    def _query_options(self) -> dict[str, Any]:
        return {
            name: getattr(self, name, None)
            for name in ("threads", "decimal", "date_order", "rule", "query_size")
        }

    def _adopt(self, models: Models, names: list[str], named: bool) -> None:
        """Takes on models that were fitted to columns called `names`."""
        self._infos: list[dict[str, Any]] = json.loads(models.info())
        self._models, self._names, self.n_features_in_ = models, names, len(names)
        if named:
            self.feature_names_in_ = np.array(names, dtype=object)
        self.info_ = one_or_all(self._infos)
        shares = [[info["importance"].get(name.strip(), 0.0) for name in names] for info in self._infos]
        self.feature_importances_ = np.array(one_or_all(shares))
        if "kernel" in self._infos[0]:
            self.kernel_ = one_or_all([Kernel(info["kernel"]) for info in self._infos])
        for attribute, key in ATTRIBUTES.items():
            if key in self._infos[0]:
                setattr(self, attribute, one_or_all([_as_arrays(info[key]) for info in self._infos]))

    def _queries(self, X: Any, noise_sd: ArrayLike | None = None) -> list[Part]:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        parts = [self._query_columns(X)]
        if noise_sd is not None:
            if (name := self._infos[0].get("noise_sd_column")) is None:
                raise SettingsError("noise_sd needs a model that was fitted with known noise")
            names, cells = parts[0]
            parts = [([unused(other, [name]) for other in names], cells), _noise(name, noise_sd, len(cells))]
        return parts

    def _labelled(self, X: Any, y: ArrayLike, noise_sd: ArrayLike | None) -> list[Part]:
        """Queries with their targets."""
        parts, targets = self._queries(X, noise_sd), [info["target"] for info in self._infos]
        names, cells = parts[0]
        if sorted(given := _frame_names(y) or []) == sorted(targets):
            targets = given
        return [([unused(name, targets) for name in names], cells), *parts[1:], (targets, columns_of(y, "y"))]

    def _query_columns(self, X: Any) -> Part:
        named = hasattr(self, "feature_names_in_")
        # scikit-learn's checks take several times as long as predicting a row, so they are spared what must
        # pass them.
        if (
            type(X) is np.ndarray
            and X.dtype == np.float64
            and X.shape[1:] == (len(self._names),)
            and len(X)
            and not named
        ):
            return self._names, aligned(X)
        if (frame := as_frame(X)) is None:
            return self._names, aligned(validate_data(self, unmasked(X), reset=False, **ARRAY_CHECKS))
        names = frame.names
        if names is None or not (named or set(self._names) <= set(names)):
            validate_data(self, X, reset=False, skip_check_array=True)
            names = self._names
        return names, frame.cells


def _frame_names(y: Any) -> list[str] | None:
    frame = as_frame(y)
    return frame.names if frame else None


def _target_names(y: Any, count: int, taken: list[str]) -> list[str]:
    name = getattr(y, "name", None)
    given = _frame_names(y) or ([name] if isinstance(name, str) and name else None)
    names = list(taken)
    for name in given or (["y"] if count == 1 else [f"y{position}" for position in range(count)]):
        names.append(unused(name, names))
    return names[len(taken) :]


def _noise(name: str, sd: ArrayLike, rows: int) -> Part:
    return [name], columns_of(np.full(rows, sd) if np.ndim(sd) == 0 else sd, "noise_sd")


def by_row(values: Array) -> Array:
    """Moves the targets' axis from first to last, or drops it if there is one target."""
    return values[0].copy() if len(values) == 1 else np.moveaxis(values, 0, -1).copy()


def one_or_all(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values


def _as_arrays(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_arrays(item) for key, item in value.items()}
    return np.array(value, dtype=np.float64) if isinstance(value, list) else value


def warn(notices: Iterable[str]) -> None:
    for notice in dict.fromkeys(notices):
        warnings.warn(notice, WitenaWarning, stacklevel=3)
