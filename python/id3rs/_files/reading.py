"""Reads a file as a table: to train on, or with the types of a model."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

from id3rs import _core
from id3rs._files.file import STANDARD_STREAM, File, format_of, name_of, warn
from id3rs._files.kept_options import in_kept_format, open_as_trained, to_keep
from id3rs._files.parquet import Parquet

# The core writes a column's name as a quoted string with escapes.
_CELL_ERROR = re.compile(r'(column "(?:[^"\\]|\\.)*"), row (\d+): (.*)', re.DOTALL)

COLUMN_OPTIONS = ("features", "ignore", "categorical")
PER_ROW_OPTIONS = ("sample_weight", "counts", "groups", "order_by")


def is_name(target: object) -> bool:
    """Return whether `target` names a column, and is not the labels themselves."""
    return isinstance(target, str | int | np.integer)


def as_keys(keys: Any) -> list[Any]:
    """Return one column's name or position, or several, as a list."""
    return [keys] if is_name(keys) else list(keys)


def names_among(keys: Iterable[object], names: Sequence[str]) -> list[str]:
    """Return the name that each key stands for: its own text, or else the column at that position."""
    known = set(names)

    def name(key: object) -> str:
        # A list of booleans is meant as a mask, not as the positions 0 and 1.
        if isinstance(key, bool) or not isinstance(key, int | np.integer) or str(key) in known:
            return str(key)
        return names[int(key)] if -len(names) <= key < len(names) else str(key)

    return list(map(name, keys))


def name_among(key: object, names: Sequence[str]) -> str:
    """Return the name that one key stands for."""
    return names_among([key], names)[0]


def open_text(
    file: File,
    expected: Iterable[object],
    *,
    whole: bool,
    model: _core.Model | None = None,
    stream: BinaryIO | None = None,
) -> _core.read.Reader:
    """Open any file but Parquet, or its `stream`. `expected` holds the columns that will be asked for."""
    names = [key for key in expected if isinstance(key, str)]
    contents: bytes | BinaryIO | None = None
    if format_of(file) == "xlsx":
        from id3rs._files.workbook import open_sheet

        return open_sheet(file, names)
    if stream is not None:
        contents = stream
    elif file.path == STANDARD_STREAM:
        contents = sys.stdin.buffer.read() if whole else sys.stdin.buffer
    elif whole and not os.path.isfile(file.path):
        # Waiting for a pipe here, and not in the extension, lets Ctrl-C through.
        with open(file.path, "rb") as stream:
            contents = stream.read()
    return _core.read.Reader(file.path if contents is None else name_of(file), contents, file.options, names, model)


def open_to_score(file: File, model: _core.Model, others: Iterable[object], *, whole: bool) -> _core.read.Reader:
    """Open any file but Parquet for a model, which will ask for its own columns and these `others`."""
    expected = [*model.features, *others]
    return open_as_trained(
        file, model, lambda file, stream: open_text(file, expected, whole=whole, model=model, stream=stream)
    )


@contextmanager
def errors_by_line(file: File, reader: _core.read.Reader, first_row: int = 0) -> Iterator[None]:
    """Turn the row in an error about a cell into its line. The reader's last rows start at `first_row`."""
    try:
        yield
    except _core.Error as error:
        if (found := _CELL_ERROR.fullmatch(str(error))) is None:
            raise
        problem = found[3].replace("use None for a missing value", "list it in missing_values=")
        line = reader.line_of(int(found[2]) - first_row)
        raise _core.Error(f"{name_of(file)}, line {line}, {found[1]}: {problem}") from None


def warn_of_empty_rows(file: File, reader: _core.read.Reader) -> None:
    """Say so if some rows get no prediction, since results are matched to rows by position."""
    if count := reader.n_empty_rows:
        warn(file, f"{count} {'row' if count == 1 else 'rows'} with only empty cells got no prediction")


@contextmanager
def read_to_score(file: File, model: _core.Model, all_features: bool, target: object = None) -> Iterator[_core.Table]:
    """Yield the columns that a model tests, or all that it was trained on, and any `target`.

    An error about a cell of a text file leaves the block with its line.
    """
    file = in_kept_format(file, model)
    if format_of(file) == "parquet":
        named = [*model.features, target] if is_name(target) else model.features
        yield Parquet(file, None if all_features else model.used_features, named=named).read()
        return
    reader = open_to_score(file, model, [target], whole=True)
    reader.use_model(model, all_features, name_among(target, reader.names) if is_name(target) else None)
    table = reader.read_all(None, None)
    for message in reader.warnings:
        warn(file, message)
    if not is_name(target):
        warn_of_empty_rows(file, reader)
    with errors_by_line(file, reader):
        yield table


def read_to_train(
    file: File,
    target: object,
    options: Mapping[str, Any],
    progress: Callable[[float | None], None] | None = None,
    *,
    allow_ambiguities: bool = False,
) -> tuple[_core.Table, _core.read.Reader | None]:
    """Return the columns that a fit with these options needs, and the reader if it is text.

    With `allow_ambiguities`, the caller must then call `check_ambiguities`.
    """
    needed = [key for key in (target, *map(options.get, PER_ROW_OPTIONS)) if is_name(key)]
    features, ignore, categorical = (options.get(option, []) for option in COLUMN_OPTIONS)
    categorical = [*categorical, *options.get("ordered", ())]
    expected = [*needed, *features, *ignore, *categorical]
    if format_of(file) == "parquet":
        return Parquet(file, None, named=expected).read().read_with(to_keep(file, [])), None
    reader = open_text(file, expected, whole=True)
    names = reader.names

    def named(keys: Iterable[object]) -> set[str]:
        return set(names_among(keys, names))

    skipped = named(ignore) | (set(names) - named(features) if "features" in options else set())
    reader.set_roles(list(skipped - named(needed)), list(named(categorical)))
    if allow_ambiguities:
        reader.allow_ambiguities(list(named(needed)))
    table = reader.read_all(options.get("n_jobs"), progress)
    for message in reader.warnings:
        warn(file, message)
    return table.read_with(to_keep(file, names)), reader


def check_ambiguities(file: File, reader: _core.read.Reader, request: _core._Request) -> None:
    """Refuse a file that leaves a column's reading open, unless the tree of `request` does without that column."""
    if reader.has_ambiguities:
        for message in reader.check_ambiguities(_core.fit(request)):
            warn(file, message)
