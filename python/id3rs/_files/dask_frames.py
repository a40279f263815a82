"""Finds the files behind a Dask frame that is a folder of Parquet and nothing more.

Dask takes five times as long to make pandas frames of them as pyarrow takes to read them.
"""

import os
from typing import Any

import dask.dataframe
from dask.base import tokenize
from dask.utils import natural_sort_key


def parquet_files(frame: Any) -> list[str] | None:
    """Return the file of each partition, if `frame` is `read_parquet(folder)` with no option but `columns`."""
    given = dict(zip(getattr(frame.expr, "_parameters", ()), frame.expr.operands, strict=False))
    folder = given.get("path")
    if "ReadParquet" not in type(frame.expr).__name__ or not isinstance(folder, str) or not os.path.isdir(folder):
        return None
    names = sorted((name for name in os.listdir(folder) if not name.startswith((".", "_"))), key=natural_sort_key)
    files = [os.path.abspath(os.path.join(folder, name)) for name in names]
    if len(files) != frame.npartitions or not all(file.endswith(".parquet") and os.path.isfile(file) for file in files):
        return None
    is_plain = tokenize(frame) == tokenize(dask.dataframe.read_parquet(folder, columns=given.get("columns")))
    return files if is_plain else None
