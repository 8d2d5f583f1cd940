"""Reading the tables and columns of pandas, polars and Arrow, none of which is ever imported."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np


def is_pandas(x: Any) -> bool:
    return hasattr(x, "iloc")


def headings_of(x: Any) -> list[str] | None:
    """Return the headings of a polars or Arrow table, or None for anything else."""
    if hasattr(x, "get_columns"):
        return list(x.columns)
    return list(x.column_names) if hasattr(x, "column_names") else None


def columns_of(table: Any) -> list[tuple[Hashable, Any]] | None:
    """Return each heading with its column, or None if this is no table."""
    if hasattr(table, "collect_schema"):  # polars, which may be lazy
        table = table.lazy().collect()
    if (headings := headings_of(table)) is not None:
        columns = table.get_columns() if hasattr(table, "get_columns") else table.columns
        return list(zip(headings, columns, strict=True))
    if is_pandas(table):
        frame = table.to_frame() if table.ndim == 1 else table
        # `groupby` and `set_index` move columns into the index.
        levels = [
            (name, frame.index.get_level_values(at).to_series(frame.index))
            for at, name in enumerate(frame.index.names)
            if name is not None and name not in frame.columns
        ]
        return [*levels, *frame.items()]
    return list(table.items()) if hasattr(table, "items") else None


def row_labels(column: Any) -> Any:
    """Return a pandas Index or a list, or None. `DataFrame.to_dict` keys each column by row."""
    if isinstance(column, Mapping):
        return list(column)
    return column.index if is_pandas(column) else None


def cells_of(column: Any) -> Any:
    """Return a column as a list, a NumPy array or one of pandas' own."""
    if isinstance(column, Mapping):
        return list(column.values())
    if hasattr(column, "null_count"):  # polars or Arrow
        array = np.asarray(column)
        if array.ndim == 1 and array.dtype.kind in "biuf" and not _may_be_rounded(array):
            return array
        return column.to_pylist() if hasattr(column, "to_pylist") else column.to_list()
    return column if hasattr(column, "dtype") else list(column)


def with_fields_alike(columns: list[Any]) -> list[Any]:
    """Put the fields of every struct in the order of the first, since a name keeps only values."""
    firsts = (next((x for x in _objects_in(each) if x is not None), None) for each in columns)
    if not (keys := next((x for x in firsts if isinstance(x, dict)), {}).keys()):
        return columns

    def ordered(cell: Any) -> Any:
        fits = isinstance(cell, dict) and cell.keys() == keys
        return {key: cell[key] for key in keys} if fits else cell

    return [list(map(ordered, each)) for each in columns]


def _objects_in(cells: Any) -> Any:
    return cells if getattr(getattr(cells, "dtype", None), "kind", "O") in "OV" else ()


def _may_be_rounded(array: Any) -> bool:
    """Integers with a null among them are handed over as float64."""
    return array.dtype == np.float64 and bool((abs(array) >= 2**53).any())


def declared_order(column: Any) -> tuple[list[Any], bool]:
    """Return the order that a column's type gives its values, and whether the type insists on it.

    pandas sorts even unordered categories as they are listed, but lists them in sorted order
    unless it is told another. That says nothing.
    """
    dtype = getattr(column, "dtype", None)
    if hasattr(dtype, "pyarrow_dtype"):
        column = getattr(column, "array", column).__arrow_array__()
    elif dtype is not None and hasattr(dtype, "ordered"):
        is_declared = dtype.ordered or not dtype.categories.is_monotonic_increasing
        return dtype.categories.tolist() if is_declared else [], bool(dtype.ordered)
    elif dtype is not None and type(dtype).__name__ == "Enum":
        return dtype.categories.to_list(), True
    if getattr(getattr(column, "type", None), "ordered", False):
        whole = column.combine_chunks() if hasattr(column, "chunks") else column
        return whole.dictionary.to_pylist(), True
    return [], False
