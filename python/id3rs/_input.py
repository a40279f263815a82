"""Hands each kind of container to the extension, without a copy where its layout allows."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from id3rs import _core
from id3rs._files.file import as_file, is_path
from id3rs._files.reading import is_name, name_among, read_to_score, read_to_train
from id3rs._values import plain_row

Data: TypeAlias = Any
"""A frame, Arrow data, a 2-D array, a dict of columns, a list of rows, or a file's path."""
Target: TypeAlias = Any
"""A column's name, or one label for each row."""

# From this many rows on, taking a Polars frame column by column is faster than exporting it whole.
_LONG_POLARS_FRAME = 40_000


def _is_pandas(value: object, *kinds: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, kind) for kind in kinds))


def _is_arrow(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__")


def _is_polars_frame(value: object) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(value, polars.DataFrame)


def _pandas_cells(array: Any) -> object:
    """Return the memory behind a pandas column, which needs no pyarrow unless it is stored there."""
    if type(array) is np.ndarray:
        return array
    dtype = array.dtype
    if dtype.name == "category":
        return "ordered" if dtype.ordered else "coded", array.codes, _pandas_cells(dtype.categories._values)
    if getattr(dtype, "storage", "").startswith("pyarrow"):
        return array.__arrow_array__()
    arrays = sys.modules["pandas"].arrays
    if isinstance(array, arrays.DatetimeArray | arrays.TimedeltaArray):
        # Times with a zone are stored as UTC.
        return "zoned", array.asi8.view(f"{dtype.kind}8[{array.unit}]"), hasattr(dtype, "tz")
    if isinstance(array, arrays.IntegerArray | arrays.FloatingArray | arrays.BooleanArray):
        return "masked", array._data, array._mask
    return np.asarray(array)


def _cells(column: Any, name: str) -> object:
    """Return one column in a form that the extension reads."""
    if type(column) is list:
        return column
    if _is_pandas(column, "Series", "Index"):
        return _pandas_cells(column._values)
    if isinstance(column, np.ndarray):
        if column.ndim == 2 and column.shape[1] == 1:
            column = column.reshape(-1).T if isinstance(column, np.ma.MaskedArray) else np.asarray(column)[:, 0]
        if column.ndim != 1:
            raise _core.Error(f"column {name!r}: it has shape {column.shape}; give one value for each row")
        return ("masked", column.data, np.ma.getmaskarray(column)) if hasattr(column, "mask") else column
    if hasattr(column, "columns"):
        if len(column.columns) != 1:
            raise _core.Error(f"column {name!r}: it is a table of {len(column.columns)} columns; give one column")
        return _cells(column[own_name(column)], name)
    if "pandas" in sys.modules and isinstance(column, sys.modules["pandas"].api.extensions.ExtensionArray):
        return _pandas_cells(column)
    if _is_arrow(column):
        # Polars would export Python objects as their addresses.
        return column.to_list() if type(getattr(column, "dtype", None)).__name__ == "Object" else column
    if hasattr(column, "__array__") and not np.isscalar(column):
        return _cells(np.asarray(column), name)
    if isinstance(column, str | bytes | Mapping | set | frozenset) or not isinstance(column, Iterable):
        raise TypeError(f"column {name!r} must be a list, an array or a series, not {type(column).__name__}")
    return list(column)


def as_column(column: Any, name: str) -> _core.Column:
    """Return a list, an array or a series as a column called `name`."""
    return _core.Column(name, _cells(column, name))


def check_aligned(*parts: Any) -> None:
    """Refuse pandas objects whose indexes differ, since rows are matched by position."""
    indexes = [part.index for part in parts if _is_pandas(part, "Series", "DataFrame")]
    if not all(len(index) != len(indexes[0]) or index.equals(indexes[0]) for index in indexes[1:]):
        raise _core.Error(
            "the pandas indexes differ, and rows are matched by position; "
            "align them with .loc, or pass .to_numpy() if the order is right"
        )


def _from_pandas(frame: Any, model: _core.Model | None) -> _core.Table:
    names = [str(name) for name in frame.columns.tolist()]
    wanted = set(names if model is None else model.used_features)
    # Taking the arrays themselves is ten times as fast as making a Series of each.
    cells = [_pandas_cells(frame._get_column_array(i)) if name in wanted else None for i, name in enumerate(names)]
    return _core.Table.from_columns(names, cells, len(frame), model)


def _polars_cells(series: Any, codes: Any) -> object:
    """Return a Polars column, with categories as their own codes: exporting them would renumber every row."""
    categories: Any = getattr(series.dtype, "categories", None)
    if hasattr(categories, "to_series"):
        categories = categories.to_series()
    # Older versions of Polars do not list a Categorical's values.
    return ("coded", codes[series.name], categories) if _is_arrow(categories) else _cells(series, series.name)


def _from_polars(frame: Any, model: _core.Model | None) -> _core.Table:
    wanted = set(frame.columns if model is None else model.used_features)
    codes = frame.select(sys.modules["polars"].selectors.all().to_physical())
    cells = [_polars_cells(series, codes) if series.name in wanted else None for series in frame.get_columns()]
    return _core.Table.from_columns(frame.columns, cells, len(frame), model)


def _from_mapping(columns: Mapping[Any, Any], model: _core.Model | None) -> _core.Table:
    check_aligned(*columns.values())
    names = [str(name) for name in columns]
    cells: list[Any] = [_cells(column, name) for name, column in zip(names, columns.values(), strict=True)]
    n_rows = len(cells[0][1] if isinstance(cells[0], tuple) else cells[0]) if cells else 0
    wanted = set(names if model is None else model.used_features)
    cells = [column if name in wanted else None for name, column in zip(names, cells, strict=True)]
    return _core.Table.from_columns(names, cells, n_rows, model)


def from_array(array: Any, model: _core.Model | None) -> _core.Table:
    """Return a NumPy array as a table."""
    if array.dtype.names is not None:
        return _from_mapping({name: array[name] for name in array.dtype.names}, model)
    if type(array) is not np.ndarray and array.ndim == 2 and hasattr(array, "mask"):
        return _core.Table.from_columns(None, [_cells(column, "") for column in array.T], len(array), model)
    return _core.Table.from_matrix(array, model)


def _from_rows(rows: list[Any], model: _core.Model | None) -> _core.Table:
    if not rows:
        names = [] if model is None else model.used_features
        return _core.Table.from_columns(names, [[] for _ in names], 0, model)
    if isinstance(rows[0], dict):
        return _core.Table.from_records(rows, model)
    if hasattr(rows[0], "_asdict") or hasattr(rows[0], "keys"):
        return _core.Table.from_records([plain_row(row) for row in rows], model)
    return _core.Table.from_rows(rows, model)


def _from_file(data: Data, model: _core.Model | None, all_columns: bool, target: Target = None) -> _core.Table:
    file = as_file(data)
    if model is None:
        return read_to_train(file, target, {})[0]
    with read_to_score(file, model, all_columns, target) as table:
        return table


def as_table(data: Data, model: _core.Model | None = None, *, all_columns: bool = False) -> _core.Table:
    """Return any container as a table. Given a model, only its tested columns are read, unless `all_columns`."""
    wanted = None if all_columns else model
    if isinstance(data, np.ndarray):
        return from_array(data, wanted)
    if isinstance(data, _core.Table):
        return data
    if type(data) is list:
        return _from_rows(data, wanted)
    if _is_pandas(data, "DataFrame"):
        return _from_pandas(data, wanted)
    if _is_pandas(data, "Series"):
        raise TypeError("data must be a table, not a Series; use .to_frame() for a column, or predict_one for a row")
    if _is_polars_frame(data):
        whole = _core.Table.from_polars(data, wanted) if len(data) < _LONG_POLARS_FRAME else None
        return _from_polars(data, wanted) if whole is None else whole
    if _is_arrow(data):
        return _core.Table.from_arrow(data, wanted)
    if isinstance(data, Mapping):
        return _from_mapping(data, wanted)
    if is_path(data):
        return _from_file(data, model, all_columns)
    if type(data).__name__ == "LazyFrame":
        return as_table(data.collect(), wanted)
    if hasattr(data, "toarray"):
        raise TypeError("sparse data is not supported; convert it with .toarray()")
    if hasattr(data, "__array__"):
        return from_array(np.asarray(data), wanted)
    if isinstance(data, Iterable) and not isinstance(data, bytes):
        return _from_rows(list(data), wanted)
    raise TypeError(
        f"data must be a frame, an array, a dict of columns, a list of rows or a path, not {type(data).__name__}"
    )


def column_name(key: object, table: _core.Table) -> str:
    """Return the name that `key` stands for: its own text, or else the column at that position."""
    return key if isinstance(key, str) else name_among(key, table.names)


def own_name(labels: Any) -> object:
    """Return the name of a series, or of a frame's one column; None for labels that have none."""
    if hasattr(labels, "columns") and len(labels.columns) == 1:
        return getattr(labels, "column_names", labels.columns)[0]
    return getattr(labels, "name", None)


def _is_key(key: tuple[Any, ...], frame: Any) -> bool:
    return len(key) == frame.columns.nlevels > 1 and key in frame.columns


def _is_same_memory(first: object, second: object) -> bool:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.may_share_memory(first, second) and first.ctypes.data == second.ctypes.data
    return first is second


def source_column(data: Data, labels: Any) -> str | None:
    """Return the name of the column of `data` that `labels` were taken from, as far as they show it."""
    # Labels such as df["y"] > 0 keep their column's name.
    if isinstance(name := own_name(labels), str | tuple):
        return str(name)
    # A number for a name may be a position in another frame, but then the index is another too.
    if name is not None and all(_is_pandas(part, "Series", "DataFrame") for part in (data, labels)):
        return str(name) if labels.index.is_(data.index) else None
    if isinstance(name := getattr(labels, "_name", None), str):  # a column of a pyarrow table
        return name
    columns: Iterable[tuple[object, object]] = ()
    if isinstance(data, Mapping):
        columns = data.items()
    elif _is_pandas(data, "DataFrame") and hasattr(labels, "dtype"):
        labels = getattr(labels, "_values", labels)
        columns = ((name, data._get_column_array(i)) for i, name in enumerate(data.columns.tolist()))
    return next((str(name) for name, cells in columns if _is_same_memory(cells, labels)), None)


def labelled(data: Data, target: Target, model: _core.Model | None = None) -> tuple[_core.Table, _core.Column]:
    """Return the table and its target. A model says what types the columns should have."""
    table = _from_file(data, model, True, target) if is_path(data) else as_table(data, model, all_columns=True)
    # Under a pandas MultiIndex a name is a tuple.
    if is_name(target) or (isinstance(target, tuple) and _is_pandas(data, "DataFrame") and _is_key(target, data)):
        return table, table.column(column_name(target, table))
    check_aligned(data, target)
    name = own_name(target)
    return table, as_column(target, "target" if name is None else str(name))
