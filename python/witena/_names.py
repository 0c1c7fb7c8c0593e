"""Names for columns that have only positions."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, TypeAlias

Column: TypeAlias = str | int | None
Columns: TypeAlias = str | int | Sequence[str | int] | None


def by_position(count: int) -> list[str]:
    return [f"x{position}" for position in range(count)]


def column_name(column: Any, names: Sequence[str] | None) -> Any:
    """The name of a column given by its position among `names`. Anything else stays as it is."""
    if not isinstance(column, Integral) or isinstance(column, bool):
        return column
    position = int(column)
    return names[position] if names and -len(names) <= position < len(names) else f"x{position}"


def column_names(columns: Any, names: Sequence[str] | None) -> list[Any]:
    """The same for one column or several."""
    several = isinstance(columns, Iterable) and not isinstance(columns, str)
    return [column_name(column, names) for column in (columns if several else [columns])]


def unused(name: str, taken: Sequence[str]) -> str:
    """`name`, with underscores added until it is none of `taken`."""
    while name.strip() in map(str.strip, taken):
        name += "_"
    return name
