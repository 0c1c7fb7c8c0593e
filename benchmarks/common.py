"""The scores and the peer that several suites use."""

from typing import Any

import numpy as np

from generate import Numbers


def scores(error: Numbers, variance: Numbers) -> dict[str, float]:
    return {
        "rmse": float(np.sqrt(np.mean(error**2))),
        "nll": float(np.mean(np.log(2 * np.pi * variance) + error**2 / variance) / 2),
        "coverage": float(np.mean(error**2 <= 1.959964**2 * variance)),
    }


def booster() -> Any:
    # Imported here, so that it does not count towards another job's memory.
    from sklearn.ensemble import HistGradientBoostingRegressor

    return HistGradientBoostingRegressor(max_iter=2000, early_stopping=True, random_state=0)
