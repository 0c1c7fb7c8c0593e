"""Bayesian regression with honest error bars on tables of any size.

>>> import numpy as np
>>> import witena
>>> X = np.linspace(0, 10, 200).reshape(-1, 1)
>>> model = witena.Regressor().fit(X, np.sin(X[:, 0]))
>>> mean, sd = model.predict([[1.5]], return_std=True)
>>> print(mean.round(3))
[0.997]
"""

import importlib
from typing import TYPE_CHECKING

from witena import kernels
from witena._native import VERSION
from witena._report import Report
from witena.exceptions import (
    DataError,
    ModelFileError,
    NumericalError,
    SettingsError,
    TooLargeError,
    WitenaError,
    WitenaWarning,
)

__version__ = VERSION
__all__ = [
    "BasisRegressor",
    "CommitteeRegressor",
    "DataError",
    "GPRegressor",
    "ModelFileError",
    "NumericalError",
    "Regressor",
    "Report",
    "SettingsError",
    "TooLargeError",
    "WitenaError",
    "WitenaWarning",
    "kernels",
    "load",
]

if TYPE_CHECKING:
    from witena.estimators import BasisRegressor, CommitteeRegressor, GPRegressor, Regressor, load
else:
    # scikit-learn takes a second to import, and the `witena` command does not need it.
    def __getattr__(name: str) -> object:
        if name == "dask":
            return importlib.import_module("witena.dask")
        if name not in [*__all__, "estimators"]:
            raise AttributeError(f"module 'witena' has no attribute {name!r}")
        estimators = importlib.import_module("witena.estimators")
        return estimators if name == "estimators" else getattr(estimators, name)

    def __dir__() -> list[str]:
        return __all__
