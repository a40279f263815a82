"""Writes batches of columns to a file that appears only when it is whole."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from typing import Any

from id3rs import _core
from id3rs._file import STANDARD_STREAM, File, format_of
from id3rs._parquet import ParquetSink

_UNWRITTEN = (".jsonl", ".ndjson", ".json", ".arff")


class _StandardOutput:
    def write(self, contents: bytes) -> None:
        # Under `python -u` a write may stop part of the way, and say so only by its result.
        rest = memoryview(contents)
        while rest:
            rest = rest[sys.stdout.buffer.write(rest) :]


def open_output(path: str) -> AbstractContextManager[Any]:
    """Return standard output for "-", or else a binary file that appears when its block ends well."""
    return nullcontext(_StandardOutput()) if path == STANDARD_STREAM else _core.read.Output(path)


@contextmanager
def open_sink(
    path: str, names: Sequence[str], *, raw: bool, n_jobs: int | None
) -> Iterator[Callable[[Sequence[Any]], None]]:
    """Yield a function that adds rows, as one source of cells for each of `names`."""
    kind, plain_name = format_of(File(path)), path.lower().removesuffix(".gz")
    if kind == "xlsx" or plain_name.endswith(_UNWRITTEN):
        raise _core.OptionError(f"{path} cannot be written in that format; end its name in .csv, .tsv or .parquet")
    with ExitStack() as stack:
        output = stack.enter_context(open_output(path))
        if kind == "parquet":
            sink = stack.enter_context(closing(ParquetSink(output)))
            yield lambda columns: sink.write(names, columns)
            return
        if path.lower().endswith(".gz"):
            import gzip

            output = stack.enter_context(gzip.GzipFile("", "wb", 6, output, mtime=0))
        delimiter, is_first = "\t" if plain_name.endswith((".tsv", ".tab")) else ",", True

        def write(columns: Sequence[Any]) -> None:
            nonlocal is_first
            pairs = zip(names, columns, strict=True)
            named = [cells if isinstance(cells, _core.Column) else _core.Column(name, cells) for name, cells in pairs]
            output.write(_core.read.to_csv(named, delimiter, raw, is_first, n_jobs))
            is_first = False

        yield write
