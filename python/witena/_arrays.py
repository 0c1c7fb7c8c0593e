"""Arrays as the native module takes them: aligned matrices of doubles."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from witena.exceptions import DataError

# Gaps are welcome, and the native module names the row of any infinity.
ARRAY_CHECKS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": False}


def unmasked(values: Any) -> Any:
    """A masked array's hidden values become gaps."""
    return (
        np.ma.filled(values.astype(np.float64), np.nan) if isinstance(values, np.ma.MaskedArray) else values
    )


def aligned(array: Any) -> Any:
    return array if array.flags.aligned else array.copy()


def columns_of(values: Any, what: str) -> Any:
    """One or more columns of numbers, such as `y`, as a matrix."""
    # scikit-learn would take a missing time for a huge negative number.
    if not isinstance(values, list) and np.asarray(values).dtype.kind in "mM":
        raise DataError(f"{what} holds dates or durations; give it as numbers, in a unit of your choice")
    array = check_array(unmasked(values), ensure_2d=False, input_name=what, **ARRAY_CHECKS)
    return aligned(array.reshape(len(array), -1))


def labels_of(values: Any) -> Any:
    """A number for each different value, as a matrix of one column. A missing value is a gap."""
    # It takes a while to import, and arrays need it for nothing else.
    import pyarrow

    codes = pyarrow.array(np.asarray(values).ravel(), from_pandas=True).dictionary_encode().indices
    return codes.to_numpy(zero_copy_only=False).astype(np.float64).reshape(-1, 1)
