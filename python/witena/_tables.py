"""Arrays and data frames as the native module takes them: column names, and doubles or an Arrow table."""

import sys
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils import check_array

Part: TypeAlias = tuple[list[str], Any]

# Gaps are welcome, and the native module names the row of any infinity.
ARRAY_CHECKS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": False}


def frame_labels(table: Any) -> list[Any] | None:
    """The column labels of a pandas, Polars or pyarrow frame; None for anything else."""
    if not hasattr(type(table), "__arrow_c_stream__"):
        return None
    labels = getattr(table, "column_names", None) if hasattr(type(table), "column_names") else None
    labels = getattr(table, "columns", None) if labels is None and hasattr(type(table), "columns") else labels
    return None if labels is None else list(labels)


def frame_names(table: Any) -> list[str] | None:
    """The labels, if they are all text. As in scikit-learn, other frames are matched by position."""
    labels = frame_labels(table)
    return labels if labels and all(isinstance(label, str) for label in labels) else None


def arrow(frame: Any) -> Any:
    """A frame that hands itself over through Arrow."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(frame, pandas.DataFrame):
        return frame
    # Arrow wants one type in a column, different names, and no sparse columns. It would take the index for a
    # column.
    frame = frame.set_axis([str(position) for position in range(frame.shape[1])], axis=1).reset_index(
        drop=True
    )
    kinds = {
        name: kind.subtype if isinstance(kind, pandas.SparseDtype) else "string"
        for name, kind in frame.dtypes.items()
        if kind == np.dtype(object) or isinstance(kind, pandas.SparseDtype)
    }
    return frame.astype(kinds) if kinds else frame


def aligned(array: Any) -> Any:
    return array if array.flags.aligned else array.copy()


def columns_of(values: Any, what: str) -> Any:
    """One or more columns of numbers, such as `y`, as a matrix."""
    array = check_array(values, ensure_2d=False, input_name=what, **ARRAY_CHECKS)
    return aligned(array.reshape(len(array), -1))
