"""Data frames as the native module takes them: column names, and an Arrow table."""

import sys
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from witena.exceptions import DataError

# Some columns' names, and doubles or an Arrow table.
Part: TypeAlias = tuple[list[str], Any]


class Frame(NamedTuple):
    """A frame that can hand itself over through Arrow."""

    labels: list[Any]
    cells: Any

    @property
    def names(self) -> list[str] | None:
        """As in scikit-learn, a frame with no text among its labels is matched by position."""
        return (
            [str(label) for label in self.labels]
            if any(isinstance(label, str) for label in self.labels)
            else None
        )


def as_frame(table: Any) -> Frame | None:
    """None for anything but a pandas, Polars or pyarrow frame."""
    if _is(table, "pandas", "DataFrame"):
        return Frame(list(table.columns), _from_pandas(table))
    if _is(table, "polars", "DataFrame"):
        polars = sys.modules["polars"]
        # Arrow has no 128-bit integers, and Polars gives a column of nulls a buffer that it should not have.
        odd = [name for name, kind in table.schema.items() if str(kind) in ("Null", "Int128", "UInt128")]
        return Frame(table.columns, table.cast(dict.fromkeys(odd, polars.String)))
    if _is(table, "pyarrow", "Table") or _is(table, "pyarrow", "RecordBatch"):
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        table = table.select([place for place, name in enumerate(table.column_names) if name not in index])
        return Frame(table.column_names, table)
    if _is(table, "polars", "LazyFrame"):
        raise DataError("a LazyFrame has no rows yet; call its collect() first")
    return None


def _is(value: Any, module: str, kind: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], kind))


def _from_pandas(frame: Any) -> Any:
    # Arrow wants different names, and would take the index for a column.
    frame = frame.set_axis([str(place) for place in range(frame.shape[1])], axis=1).reset_index(drop=True)
    for name, kind in frame.dtypes.items():
        if kind not in (np.dtype(np.float64), np.dtype(np.int64)):
            frame[name] = _for_arrow(frame[name].infer_objects())
    return frame


def _for_arrow(column: Any) -> Any:
    """A pandas column as one of the types that Arrow has."""
    pandas, kind = sys.modules["pandas"], column.dtype
    if isinstance(kind, pandas.SparseDtype):
        return _for_arrow(column.sparse.to_dense())
    if isinstance(kind, pandas.PeriodDtype):
        return column.dt.to_timestamp()
    if isinstance(kind, pandas.CategoricalDtype) and kind.categories.dtype.kind == "O":
        return column.astype(object).map(str, na_action="ignore").astype("string").astype("category")
    if isinstance(kind, np.dtype) and kind.kind in "OcS":
        return column.map(str, na_action="ignore").astype("string")
    if isinstance(kind, np.dtype) and (kind.kind == "f" or not kind.isnative):
        return column.astype(np.float64)
    return column
