"""A file, and how to read it."""

from __future__ import annotations

import importlib
import os
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

from id3rs import _core

Path: TypeAlias = str | os.PathLike[str]

STANDARD_STREAM = "-"
_SUFFIXES = {"parquet": (".parquet", ".pq"), "xlsx": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")}
_FORMATS = ("csv", "jsonl", "arff", *_SUFFIXES)


class FileWarning(UserWarning):
    """A file was read, but perhaps not as it was meant."""


class Reading(TypedDict, total=False):
    """The options of `File`."""

    format: Literal["csv", "jsonl", "arff", "parquet", "xlsx"] | None
    encoding: str | None
    delimiter: str | None
    sheet: str | int | None
    skip_rows: int | None
    header: bool | None
    names: Sequence[str] | None
    missing_values: str | Iterable[str | float] | None
    decimal: Literal[".", ","] | None
    date_order: Literal["dmy", "mdy"] | None
    case: Literal["keep", "fold"] | None


READING_OPTIONS = tuple(Reading.__annotations__)


class File:
    """A path with options for reading it. It works wherever `data` does.

    Most files need no option, and then the path alone will do. Where a file is ambiguous, the
    error names the option that settles it.

    Parameters
    ----------
    path
        CSV or other delimited text, JSON Lines or ARFF, each perhaps gzipped; Parquet; or a
        workbook. "-" is standard input.
    format
        By default it follows the file's name, and an unknown name means delimited text.
    encoding
        Such as "windows-1252". By default it is detected.
    delimiter
        One character. By default a comma, a semicolon, a tab or a bar is detected.
    sheet
        A worksheet's name, or its position from 0.
    skip_rows
        The number of lines to pass over at the top. A title is passed over without it.
    header, names
        `names` gives the columns of a file that has no header, or with `header=True` replaces
        its names. With `header=False` alone, the columns are x0, x1, ...
    missing_values
        The cells that are missing, in place of "", "?", "NA", "N/A", "#N/A", "NaN" and "null".
    decimal
        The mark before a fraction, for a file whose numbers leave it open.
    date_order
        "dmy" or "mdy", for a file whose dates leave it open.
    case
        Whether to "keep" apart or to "fold" together categories that differ only in letter case,
        spacing or a final full stop.
    """

    __slots__ = ("options", "path")

    def __init__(self, path: Path, **options: Unpack[Reading]) -> None:
        check_keywords(options)
        self.path = os.path.expanduser(os.fsdecode(path))
        self.options: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        if (markers := self.options.get("missing_values")) is not None:
            many = isinstance(markers, Iterable) and not isinstance(markers, str)
            self.options["missing_values"] = [str(marker) for marker in (markers if many else [markers])]
        if (given := self.options.get("format", "csv")) not in _FORMATS:
            raise _core.OptionError(f"format must be one of {', '.join(_FORMATS)}, not {given!r}")

    def __repr__(self) -> str:
        return f"id3rs.File({self.path!r}{''.join(f', {name}={value!r}' for name, value in self.options.items())})"


def name_of(file: File) -> str:
    """Return what messages call a file."""
    return "standard input" if file.path == STANDARD_STREAM else file.path


def check_keywords(options: Mapping[str, object]) -> None:
    """Refuse any keyword that is not a reading option."""
    for name in options:
        if name not in READING_OPTIONS:
            raise TypeError(f"there is no option {name!r}; help(id3rs.fit) and help(id3rs.File) list them")


def is_path(data: object) -> bool:
    """Return whether `data` names a file."""
    return isinstance(data, str | os.PathLike | File)


def as_file(source: Path | File, **options: Any) -> File:
    """Return a path or a file as a file with these options too."""
    given = {name: value for name, value in options.items() if value is not None}
    return File(source.path, **source.options | given) if isinstance(source, File) else File(source, **given)


def format_of(file: File) -> str:
    """Return "parquet", "xlsx", or else a format that the extension reads."""
    by_name = (name for name, suffixes in _SUFFIXES.items() if file.path.lower().endswith(suffixes))
    return str(file.options.get("format") or next(by_name, "text"))


def check_distinct(output: Path, *inputs: Path) -> None:
    """Refuse to write over an input, by whatever name or link."""
    if output == STANDARD_STREAM or not os.path.isfile(output):
        return
    for path in inputs:
        try:
            is_same = os.path.samefile(sys.stdin.fileno() if path == STANDARD_STREAM else path, output)
        except OSError:
            continue
        if is_same:
            raise _core.OptionError(f"{os.fspath(output)} is also an input, and would be lost; write to another file")


def import_extra(module: str, extra: str) -> Any:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f'{extra} files need an extra; install it with: pip install "id3rs[{extra}]"') from error


def warn(file: File, message: str) -> None:
    """Issue a `FileWarning` at the user's own call."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("id3rs", "contextlib"):
        frame, level = frame.f_back, level + 1
    warnings.warn(f"{name_of(file)}: {message}", FileWarning, stacklevel=level)
