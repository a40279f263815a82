"""Writes batches of columns to a file that appears only when it is whole."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from id3rs import _core
from id3rs._files.file import STANDARD_STREAM, File, escaped, format_of, warn
from id3rs._files.parquet import ParquetSink, exact_column

_DELIMITERS = {"csv": ",", "tsv": "\t", "tab": "\t", "psv": "|"}
_WRITTEN = [*_DELIMITERS, *(f"{name}.gz" for name in _DELIMITERS), "gz", "parquet", "pq"]


class _Direct:
    """Writes to standard output or a terminal. A terminal gets control characters spelled out."""

    def __init__(self, output: Any, is_terminal: bool) -> None:
        self._output, self._is_terminal = output, is_terminal

    def write(self, contents: bytes) -> None:
        rest = escaped(contents.decode(errors="backslashreplace")).encode() if self._is_terminal else contents
        # Under `python -u` a write may stop part of the way, and say so only by its result.
        while rest:
            rest = rest[self._output.write(rest) :]


@contextmanager
def open_output(path: str) -> Iterator[Any]:
    """Yield standard output for "-", or else a binary file that appears when its block ends well."""
    # The path may be another name for standard output, and what was printed comes first.
    if sys.stdout is not None and not sys.stdout.closed:
        sys.stdout.flush()
    if path == STANDARD_STREAM:
        yield _Direct(sys.stdout.buffer, sys.stdout.isatty())
        return
    with _core.read.Output(path) as output:
        yield _Direct(output, True) if output.isatty() else output


def _as_column(name: str, cells: Any) -> _core.Column:
    if isinstance(cells, _core.Column):
        return cells
    return exact_column(name, cells) if hasattr(cells, "schema") else _core.Column(name, cells)


@contextmanager
def open_sink(
    path: str, names: Sequence[str], *, raw: bool, n_jobs: int | None
) -> Iterator[Callable[[Sequence[Any]], None]]:
    """Yield a function that adds rows, as one source of cells for each of `names`."""
    _core.read.check_name(path, _WRITTEN)
    with ExitStack() as stack:
        output = stack.enter_context(open_output(path))
        if format_of(File(path)) == "parquet":
            sink = stack.enter_context(closing(ParquetSink(output)))
            yield lambda columns: sink.write(names, columns)
            return
        if path.lower().endswith(".gz"):
            import gzip

            output = stack.enter_context(gzip.GzipFile("", "wb", 6, output, mtime=0))
        delimiter = _DELIMITERS.get(path.lower().removesuffix(".gz").rpartition(".")[2], ",")
        is_first, n_guarded, first_guarded = True, 0, None

        def write(columns: Sequence[Any]) -> None:
            nonlocal is_first, n_guarded, first_guarded
            named = [_as_column(name, cells) for name, cells in zip(names, columns, strict=True)]
            lines, count, first = _core.read.to_csv(named, delimiter, raw, is_first, n_jobs)
            output.write(lines)
            is_first, n_guarded, first_guarded = False, n_guarded + count, first_guarded or first

        yield write
    if n_guarded:
        cells = f"{n_guarded} cells, such as {first_guarded}," if n_guarded > 1 else f"the cell {first_guarded}"
        warn(
            "standard output" if path == STANDARD_STREAM else File(path),
            f"{cells} got a leading apostrophe, so that no spreadsheet runs a formula; pass raw=True to change nothing",
        )
