"""A file, and how to read it."""

from __future__ import annotations

import importlib
import os
import re
import stat
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, Unpack, get_args

from id3rs import _core
from id3rs._values import caller_level

Path: TypeAlias = str | os.PathLike[str]
Format: TypeAlias = Literal["csv", "jsonl", "arff", "parquet", "xlsx"]

FORMATS = get_args(Format)
STANDARD_STREAM = "-"
PARQUET_SUFFIXES = (".parquet", ".pq")
_SUFFIXES = {"parquet": PARQUET_SUFFIXES, "xlsx": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")}
# What a terminal would act on, or reorder a line by. Tabs and line feeds only lay text out.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class FileWarning(UserWarning):
    """A file was read or written, but perhaps not as it was meant."""


class Reading(TypedDict, total=False):
    """The options of `File`."""

    format: Format | None
    encoding: str | None
    delimiter: str | None
    quote: Literal['"', "'"] | None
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
        CSV or other delimited text, JSON Lines or ARFF, each perhaps gzipped; Parquet, or a
        folder of it; or a workbook. "-" is standard input.
    format
        By default it follows the file's name, and under any other name its first line.
    encoding
        Such as "windows-1252" or "cp936". Text that is not UTF-8 is otherwise guessed, with a warning.
    delimiter
        One character. By default a comma, a semicolon, a tab, a bar or runs of spaces are detected.
    quote
        A double or a single quote. By default it is detected.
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
        if (given := self.options.get("format", "csv")) not in FORMATS:
            raise _core.OptionError(f"format must be one of {', '.join(FORMATS)}, not {given!r}")

    def __repr__(self) -> str:
        return f"id3rs.File({self.path!r}{''.join(f', {name}={value!r}' for name, value in self.options.items())})"


def escaped(text: str) -> str:
    """Return text with its control characters spelled out, so that it is safe to show."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def name_of(file: File) -> str:
    """Return what messages call a file."""
    return "standard input" if file.path == STANDARD_STREAM else escaped(file.path)


def check_keywords(options: Mapping[str, object]) -> None:
    """Refuse any keyword that is not a reading option."""
    for name in options:
        if name not in READING_OPTIONS:
            raise TypeError(f"there is no option {name!r}; help(id3rs.fit) and help(id3rs.File) list them")


def is_path(data: object) -> bool:
    """Return whether `data` names a file."""
    return isinstance(data, str | os.PathLike | File)


def as_file(source: Path | File, **options: Any) -> File:
    """Return a path or a file as a file with these options too. C4.5's `.names` stands for its `.data`."""
    given = {name: value for name, value in options.items() if value is not None}
    file = File(source.path, **source.options | given) if isinstance(source, File) else File(source, **given)
    stem, suffix = os.path.splitext(file.path)
    if suffix == ".names" and os.path.isfile(f"{stem}.data"):
        file.path = f"{stem}.data"
    return file


def format_of(file: File) -> str:
    """Return "parquet", "xlsx", or else a format that the extension reads."""
    by_name = (name for name, suffixes in _SUFFIXES.items() if file.path.lower().endswith(suffixes))
    is_folder = file.path != STANDARD_STREAM and os.path.isdir(file.path)
    return str(file.options.get("format") or next(by_name, "parquet" if is_folder else "text"))


def check_distinct(output: Path, *inputs: Path) -> None:
    """Refuse to write over an input, by whatever name or link, or into a folder that is one."""
    for path in inputs:
        try:
            written = os.stat(sys.stdout.fileno() if output == STANDARD_STREAM else output)
            read = os.stat(sys.stdin.fileno() if path == STANDARD_STREAM else path)
        except (OSError, AttributeError):
            pass
        else:
            if stat.S_ISREG(written.st_mode) and os.path.samestat(written, read):
                name = "standard output" if output == STANDARD_STREAM else escaped(os.fspath(output))
                raise _core.OptionError(f"{name} is also an input, and would be lost; write to another file")
        is_inside = os.path.realpath(output).startswith(os.path.join(os.path.realpath(path), ""))
        if is_inside and os.fspath(output).lower().endswith(PARQUET_SUFFIXES):
            raise _core.OptionError(
                f"{escaped(os.fspath(output))} would become part of the input; write to another folder"
            )


def import_extra(module: str, extra: str) -> Any:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f'{extra} files need an extra; install it with: pip install "id3rs[{extra}]"') from error


def warn(file: File | str, message: str) -> None:
    """Issue a `FileWarning` at the user's own call."""
    name = name_of(file) if isinstance(file, File) else file
    warnings.warn(f"{name}: {message}", FileWarning, stacklevel=caller_level())
