"""What can be done with any model beyond predicting: judging it, drawing from it, and a design loop."""

import json
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from witena._arrays import labels_of
from witena._base import Array, Predictor, by_row, one_or_all, warn
from witena._names import Columns, column_name, column_names, unused
from witena._native import Models
from witena._progress import progress_bar
from witena._report import Report
from witena.exceptions import SettingsError


class Estimator(Predictor):
    """The parameters and methods of every witena estimator.

    Parameters
    ----------
    inputs, ignore, categories : column names or positions
        The columns to predict from (default: all), those to leave out, and those to take as categories even
        if they look like numbers, dates or free text.
    transform : {"log", "logit"}
        Models a positive target, or one between 0 and 1, on that scale. Results are in its own units.
    decimal : {"point", "comma"}
        The decimal mark, for a column of text whose numbers could be read with either.
    date_order : {"dmy", "mdy", "ymd"}
        For a column of text whose dates could be read in several orders.
    seed : int
        Seeds every random choice.
    threads : int
        Default: one per core. Results are the same for any number.
    progress : bool
        Whether `fit` shows a progress bar.

    Attributes
    ----------
    kernel_ : witena.kernels.Kernel
        The fitted kernel, with every value given. The basis model has none.
    noise_variance_ : float
        On top of any noise that is known for each row.
    log_evidence_ : float or None
        The log marginal likelihood. The default model does not need it, and leaves it to `evidence`.
    feature_importances_ : array of shape (n_features_in_,)
        Each column's share of how far predictions move when it is swapped between rows.
    held_out_scores_ : dict or None
        What `evaluate` gives, on training rows held out one at a time.
    info_ : dict
        All that `witena info --json` prints.

    With several targets each of these is a list, or an array with a row, for each target.
    """

    def partial_fit(
        self, X: Any, y: ArrayLike, noise_sd: ArrayLike | None = None, *, retrain: bool = False
    ) -> Self:
        """Adds rows to the model, or fits it if there is none yet.

        The hyperparameters, mean and calibration stay as they are, unless `retrain` is set. The encoding of
        the columns always stays.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, noise_sd)
        if (getattr(self, "transform", None) or "none") != self._infos[0]["transform"]:
            raise SettingsError(
                "transform has changed since fit, and rows can only be added to the fitted model"
            )
        parts = self._labelled(X, y, noise_sd)
        with progress_bar(self.progress and retrain) as show:
            models, notices = self._models.update(
                parts, self._query_options() | {"retrain": retrain, "progress": show}
            )
        self._adopt(models, self._names, named=hasattr(self, "feature_names_in_"))
        warn(notices)
        return self

    def sample_y(
        self,
        X: Any,
        n_samples: int = 1,
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
        *,
        latent: bool = False,
        noise_sd: ArrayLike | None = None,
    ) -> Array:
        """Joint draws at the rows of `X`, of shape (rows, n_samples), or (rows, targets, n_samples).

        They are of new observations, or with `latent=True` of the underlying function.
        """
        if isinstance(random_state, np.random.Generator):
            random_state = int(random_state.integers(2**63))
        elif random_state is None or isinstance(random_state, np.random.RandomState):
            random_state = int(check_random_state(random_state).randint(2**31))
        parts, asked = (
            self._queries(X, noise_sd),
            {"n_samples": n_samples, "random_state": random_state, "latent": latent},
        )
        draws, notices = self._models.sample(parts, self._query_options() | asked)
        warn(notices)
        return draws[0].T if len(draws) == 1 else draws.transpose(2, 0, 1)

    def predict_gradient(
        self, X: Any, *, latent: bool = False, noise_sd: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        """The derivatives of the mean and of the sd, each of shape (rows, n_features_in_).

        Their columns are in the order that `fit` saw. They are per day for a date, and zero for a category, a
        gap or a column that is not an input. With several targets, the last axis is theirs.
        """
        parts = self._queries(X, noise_sd)
        found, notices = self._models.gradients(parts, self._names, self._query_options())
        warn(notices)
        mean, sd, sd_latent = found.transpose(1, 0, 3, 2)
        return by_row(mean), by_row(sd_latent if latent else sd)

    def predict_components(self, X: Any, return_std: bool = False) -> Any:
        """A dict of the parts that add up to the prediction; a list of those for several targets.

        `base` is the mean function, and each other key is a term of the kernel's sum, such as
        `2_se_periodic`. With `return_std`, each value is a pair of the part and its sd.
        """
        parts = self._queries(X)
        found = self._models.components(parts, self._query_options())
        return one_or_all(
            [{name: (mean, sd) if return_std else mean for name, mean, sd in own} for own in found]
        )

    def suggest(
        self,
        X: Any,
        count: int = 1,
        goal: Literal["explore", "minimise", "maximise"] = "explore",
        *,
        target: str | int | None = None,
    ) -> NDArray[np.intp]:
        """The positions of the `count` rows of `X` that are most worth measuring next, best first.

        To explore is to go where the function is least known; the other goals go by expected improvement.
        Each pick allows for those before it, so a batch spreads out. `target` chooses among several.
        """
        parts, asked = self._queries(X), {"count": count, "goal": goal, "target": self._target(target)}
        rows, notices = self._models.suggest(parts, self._query_options() | asked)
        warn(notices)
        return np.array(rows, dtype=np.intp)

    def report(
        self,
        path: str | PathLike[str] | None = None,
        *,
        X: Any = None,
        y: ArrayLike | None = None,
        noise_sd: ArrayLike | None = None,
        target: str | int | None = None,
    ) -> Report:
        """A page on how well the model fits, which shows inline in a notebook and is saved to any `path`.

        The model is judged on `X` and `y`, or without them on its training rows, held out.
        """
        check_is_fitted(self)
        if (X is None) != (y is None):
            raise SettingsError("a report takes both X and y, or neither")
        parts = None if y is None else self._labelled(X, y, noise_sd)
        html, notices = self._models.report(parts, self._query_options() | {"target": self._target(target)})
        warn(notices)
        if path is not None:
            Report(html).save(path)
        return Report(html)

    def cross_validate(
        self,
        X: Any,
        y: ArrayLike,
        folds: int | None = None,
        *,
        no_shuffle: bool = False,
        group: str | int | ArrayLike | None = None,
        blocks: bool | Columns = None,
        block_count: int | None = None,
        loo: bool = False,
        level: float = 0.95,
        noise_sd: ArrayLike | None = None,
    ) -> Any:
        """What `evaluate` gives, on rows held out of the fit, as `witena cv --json` prints it.

        The estimator stays as it is. By default there are 5 random folds. `group` is a column of `X`, or a
        label for each row; `blocks` is True, or the columns to cut into spatial blocks. `loo` leaves out each
        row in closed form, with the hyperparameters, mean and encoding of all rows.
        """
        parts, targets, options = clone(self)._training_table(X, y, noise_sd)
        names = parts[0][0]
        if group is not None and np.ndim(group) > 0:
            parts.append(([unused("group", names + targets)], labels_of(group)))
            group = parts[-1][0][0]
        scheme = {
            "folds": folds,
            "no_shuffle": no_shuffle,
            "group": column_name(group, names),
            "blocks": []
            if blocks is True
            else None
            if blocks is None or blocks is False
            else column_names(blocks, names),
            "block_count": block_count,
            "loo": loo,
            "level": level,
        }
        with progress_bar(self.progress) as show:
            found, notices = Models.cross_validate(parts, targets, options | {"progress": show}, scheme)
        warn(notices)
        return one_or_all(json.loads(found))

    def _target(self, target: str | int | None) -> Any:
        targets = [info["target"] for info in self._infos]
        found = column_name(target, targets)
        return found if found is None or found in targets else str(target)
