"""The reading options that a model keeps. They settle only what a file to score leaves open."""

from __future__ import annotations

import gzip
import io
import itertools
import json
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from id3rs import _core
from id3rs._files.file import STANDARD_STREAM, File, format_of

# The options that say where the table is. The extension applies those that say what cells mean.
_LAYOUT = ("format", "encoding", "delimiter", "quote", "sheet", "skip_rows", "header", "names")
_FIRST_BYTES = {"parquet": (b"PAR1",), "xlsx": (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")}


class _Replay:
    """A stream whose start can be read again, until `recorded` is set to None."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self.pending = stream, io.BytesIO()
        self.recorded: bytearray | None = bytearray()

    def read(self, size: int) -> bytes:
        if chunk := self.pending.read(size):
            return chunk
        chunk = self.stream.read(size)
        if self.recorded is not None:
            self.recorded += chunk
        return chunk

    def rewind(self) -> None:
        self.pending = io.BytesIO(self.recorded or b"")


def _checksum(file: File, options: dict[str, Any]) -> int | None:
    """Return a checksum of the lines that `options` pass over unseen, or of a whole workbook."""
    if not os.path.isfile(file.path):
        return None
    n_lines = None if format_of(file) == "xlsx" else options.get("skip_rows", 0) + bool(options.get("header"))
    with open(file.path, "rb") as stream:
        lines = gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream
        return zlib.crc32(b"".join(itertools.islice(lines, n_lines)))


def to_keep(file: File, names: list[str]) -> str:
    """Return what a model keeps of the options of its training file, whose columns are `names`."""
    options = dict(file.options)
    if "names" in options or options.get("header") is False:
        options["names"] = names
        if options.get("skip_rows") or options.get("header"):
            options["skipped"] = _checksum(file, options)
    # A number may be one of NumPy's.
    return json.dumps({name: value for name, value in options.items() if value is not None}, default=int)


def in_kept_format(file: File, model: _core.Model) -> File:
    """Return the file as Parquet or a workbook if the training file was given as one, and this starts like one."""
    kept = json.loads(model.reading).get("format")
    if kept in _FIRST_BYTES and "format" not in file.options and os.path.isfile(file.path):
        with open(file.path, "rb") as stream:
            if stream.read(4) in _FIRST_BYTES[kept]:
                return File(file.path, **file.options, format=kept)
    return file


def _layouts(file: File, kept: dict[str, Any], features: list[str]) -> Iterator[dict[str, Any]]:
    """Yield the layouts to try for a file that does not name the model's columns by itself."""
    layout: dict[str, Any] = {name: kept[name] for name in _LAYOUT if name in kept}
    # With no header to show where the rows start, only the very lines that training passed over are no rows.
    if "names" in kept and kept.get("skipped", -1) != _checksum(file, kept):
        layout.pop("skip_rows", None)
        layout.pop("header", None)
    layouts = [layout, {name: value for name, value in layout.items() if name in ("skip_rows", "header", "names")}]
    yield from layouts
    if "names" in kept and len(kept["names"]) == len(features) + 1:
        # Rows to score often lack the target.
        yield from ({**layout, "names": features} for layout in layouts)


def open_as_trained(
    file: File, model: _core.Model, open_text: Callable[[File, Any], _core.read.Reader]
) -> _core.read.Reader:
    """Open a file by its own evidence, or if that does not show the model's columns, with the kept options.

    `open_text` takes a file, and the stream of its bytes if it can be read only once.
    """
    kept = json.loads(model.reading)
    is_stream = file.path == STANDARD_STREAM or not os.path.isfile(file.path)
    if not kept.keys() & _LAYOUT or (is_stream and format_of(file) == "xlsx"):
        return open_text(file, None)
    stream = None
    if is_stream:
        # A pipe stays open for as long as the reader lives.
        stream = _Replay(sys.stdin.buffer if file.path == STANDARD_STREAM else open(file.path, "rb"))  # noqa: SIM115

    def attempt(layout: dict[str, Any]) -> _core.read.Reader:
        if stream is not None:
            stream.rewind()
        return open_text(File(file.path, **layout | file.options), stream)

    def finds_columns(layout: dict[str, Any]) -> _core.read.Reader | None:
        try:
            reader = attempt(layout)
        except _core.Error:
            return None
        # A header that lacks one column is still a header.
        names = set(reader.names)
        has_most = len(names.intersection(model.features)) * 2 > len(model.features)
        return reader if has_most or (model.used_features and names.issuperset(model.used_features)) else None

    layouts = [{}, *_layouts(file, kept, model.features)]
    if "skipped" in kept and layouts[1].keys() & {"skip_rows", "header"}:
        # The training file's own header was replaced, and may have the same names in other places.
        layouts.pop(0)
    reader = next(filter(None, map(finds_columns, layouts)), None) or attempt({})
    if stream is not None:
        stream.recorded = None
    return reader
