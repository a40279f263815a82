"""Finds the Parquet files of a folder, and the columns that their paths hold, as in `year=2024/part-0.parquet`."""

import datetime as dt
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from id3rs import _core
from id3rs._files.file import PARQUET_SUFFIXES, escaped

_NULL = "__HIVE_DEFAULT_PARTITION__"


def _whole(text: str) -> int:
    # A number that Arrow cannot hold then differs from its text, which stays text.
    return int(text) if len(text) < 19 else 0


_READINGS: tuple[Callable[[str], object], ...] = (
    _whole,
    float,
    lambda text: text.lower() == "true",
    dt.date.fromisoformat,
    dt.datetime.fromisoformat,
)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name


def _raise(error: OSError) -> None:
    raise error


def files_in(folder: str) -> list[str]:
    """Return the data files at any depth, in the order in which pandas and pyarrow read them."""
    if os.path.isdir(os.path.join(folder, "_delta_log")):
        raise _core.Error(
            f"{escaped(folder)}: a Delta table's files also hold deleted rows; load it with Delta's reader"
        )
    paths = []
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        folders[:] = [name for name in folders if not _is_hidden(name)]
        paths += [os.path.join(parent, name) for name in names if not name.startswith((".", "_"))]
    # Hive gives its files no extension.
    files = [path for path in paths if os.path.splitext(path)[1].lower() in (*PARQUET_SUFFIXES, ".parq", "")]
    if not files:
        raise _core.Error(f"{escaped(folder)}: the folder holds no Parquet file; name a file in it")
    return sorted(files)


def _typed(texts: Sequence[str | None]) -> Sequence[Any]:
    """Return the values that texts spell, unless that would change a spelling such as 007."""
    for read in _READINGS:
        with suppress(ValueError):
            values = {text: read(text) for text in texts if text is not None}
            if all(str(value).lower() == text.lower() for text, value in values.items()):
                return [None if text is None else values[text] for text in texts]
    return texts


def partition_columns(folder: str, files: Sequence[str]) -> dict[str, Sequence[Any]]:
    """Return each column that the paths name, with its value for each file."""
    columns: dict[str, list[str | None]] = defaultdict(lambda: [None] * len(files))
    for position, path in enumerate(files):
        for step in os.path.relpath(path, folder).split(os.sep)[:-1]:
            name, is_key, text = step.partition("=")
            if is_key:
                columns[unquote(name)][position] = None if text == _NULL else unquote(text)
    return {name: _typed(texts) for name, texts in columns.items()}
