"""Kernels as objects, named as in a kernel expression. Join them with `+` and `*`.

A value that is left out starts from the data, and one that is given is where training starts. All are in the
data's own units. A single `length_scale` is shared by the inputs; a list, or none, gives one for each. `on`
limits a kernel to some columns, by name or, for an array, by position. Below, r is distance in length-scales.

>>> from witena.kernels import linear, periodic, se
>>> se(on="t") * periodic(period=12, on="t") + linear()
se(on=[t]) * periodic(period=12.0, on=[t]) + linear()
"""

from collections.abc import Sequence
from typing import TypeAlias

from witena._names import Columns, column_names
from witena._native import Kernel

__all__ = ["Kernel", "constant", "linear", "matern12", "matern32", "matern52", "periodic", "rq", "se"]

Scales: TypeAlias = float | Sequence[float] | None


def se(length_scale: Scales = None, *, variance: float | None = None, on: Columns = None) -> Kernel:
    """The squared exponential, exp(-r²/2), for very smooth functions. scikit-learn calls it `RBF`."""
    return _leaf("se", variance, length_scale, None, on)


def matern12(length_scale: Scales = None, *, variance: float | None = None, on: Columns = None) -> Kernel:
    """exp(-r), for rough functions."""
    return _leaf("matern12", variance, length_scale, None, on)


def matern32(length_scale: Scales = None, *, variance: float | None = None, on: Columns = None) -> Kernel:
    """(1 + u) exp(-u) with u = √3 r, for functions that have a slope everywhere."""
    return _leaf("matern32", variance, length_scale, None, on)


def matern52(length_scale: Scales = None, *, variance: float | None = None, on: Columns = None) -> Kernel:
    """(1 + u + u²/3) exp(-u) with u = √5 r: a good first choice."""
    return _leaf("matern52", variance, length_scale, None, on)


def rq(
    length_scale: Scales = None,
    *,
    alpha: float | None = None,
    variance: float | None = None,
    on: Columns = None,
) -> Kernel:
    """The rational quadratic, (1 + r²/(2 alpha))^-alpha: a blend of many length-scales."""
    return _leaf("rq", variance, length_scale, alpha, on)


def periodic(
    length_scale: Scales = None,
    *,
    period: float | None = None,
    variance: float | None = None,
    on: Columns = None,
) -> Kernel:
    """The product over the inputs of exp(-2 sin²(π Δ / period) / length_scale²)."""
    return _leaf("periodic", variance, length_scale, period, on)


def linear(*, offset: float | None = None, variance: float | None = None, on: Columns = None) -> Kernel:
    """offset² plus the dot product of the inputs."""
    return _leaf("linear", variance, None, offset, on)


def constant(variance: float | None = None) -> Kernel:
    """The same covariance between all rows: an unknown level."""
    return _leaf("constant", variance, None, None, None)


def _leaf(family: str, variance: float | None, scales: Scales, shape: float | None, on: Columns) -> Kernel:
    return Kernel._leaf(family, variance, scales, shape, None if on is None else column_names(on, None))
