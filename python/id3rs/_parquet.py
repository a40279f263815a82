"""Parquet files, through pyarrow."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from id3rs import _core
from id3rs._file import STANDARD_STREAM, File, import_extra

_BATCH_ROWS = 1 << 18
_BATCH_CELLS = 1 << 22
_BUFFER_BYTES = 1 << 18


class Parquet:
    """An open file, of which only some columns are read."""

    def __init__(
        self, file: File, wanted: Collection[str] | None, *, as_written: Collection[str] = (), threaded: bool = True
    ) -> None:
        """Choose the `wanted` columns, or all. Text is read as codes, but for the columns `as_written`."""
        parquet, self._arrow = import_extra("pyarrow.parquet", "parquet"), import_extra("pyarrow", "parquet")
        for name in file.options.keys() - {"format"}:
            raise _core.OptionError(f"{name}= does not apply to Parquet, whose columns have types; leave it out")
        self._path, self._threaded = file.path, threaded
        if file.path == STANDARD_STREAM:
            source = self._arrow.BufferReader(sys.stdin.buffer.read())
        else:
            # Python's own error names the file and the cause.
            open(file.path, "rb").close()
            source = self._arrow.OSFile(file.path)
        with self._explained():
            whole = parquet.ParquetFile(source)
            schema = whole.schema_arrow
            if wanted is not None:
                # The extension words the error for a column that is absent.
                empty = _core.Table.from_columns(schema.names, [None] * len(schema.names), 0, None)
                for name in wanted:
                    empty.column(name)
            self._columns = [name for name in schema.names if wanted is None or name in wanted]
            texts = (self._arrow.string(), self._arrow.large_string())
            coded = [f.name for f in schema if f.type in texts and f.name not in as_written]
            # Without a buffer a whole row group is held, however large its writer made it.
            self._file = parquet.ParquetFile(
                source, metadata=whole.metadata, read_dictionary=coded, buffer_size=_BUFFER_BYTES, pre_buffer=False
            )
        self.n_rows: int = whole.metadata.num_rows

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (self._arrow.ArrowInvalid, self._arrow.ArrowNotImplementedError, OSError) as error:
            raise _core.Error(f"{self._path}: it cannot be read as Parquet ({error}); write it again") from None

    def read(self) -> _core.Table:
        """Return all rows."""
        with self._explained():
            return _core.Table.from_arrow(self._file.read(self._columns, use_threads=self._threaded), None)

    def batches(self) -> Iterator[Any]:
        """Yield the rows as at least one Arrow batch. If threaded, the next is read while one is in use."""
        batches = self._batches()
        if not self._threaded:
            yield from batches
            return
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(next, batches, None)
            while (batch := coming.result()) is not None:
                coming = reader.submit(next, batches, None)
                yield batch

    def _batches(self) -> Iterator[Any]:
        size = max(1, min(_BATCH_ROWS, _BATCH_CELLS // max(1, len(self._columns))))
        with self._explained():
            if not self.n_rows:
                yield self._file.schema_arrow.empty_table().select(self._columns)
            for group in range(self._file.num_row_groups):
                yield from self._file.iter_batches(size, [group], self._columns, use_threads=self._threaded)


def arrow_labels(labels: Any) -> Any:
    """Return labels as an Arrow array. It has one type, so labels of several become text."""
    is_mixed = len(set(map(type, labels))) > 1
    return import_extra("pyarrow", "parquet").array([str(label) for label in labels] if is_mixed else labels)


class ParquetSink:
    """Writes batches of columns to a Parquet file."""

    def __init__(self, output: Any) -> None:
        self._parquet, self._arrow = import_extra("pyarrow.parquet", "parquet"), import_extra("pyarrow", "parquet")
        self._output = output
        self._writer: Any = None
        self._labels: Any = None

    def _array(self, cells: Any) -> Any:
        if isinstance(cells, _core.Column):
            return self._arrow.array(cells.to_list(), self._arrow.string())
        if isinstance(cells, tuple):
            _, positions, labels = cells
            if self._labels is None:
                self._labels = arrow_labels(labels)
            return self._labels.take(positions)
        return cells

    def write(self, names: Sequence[str], columns: Sequence[Any]) -> None:
        """Add rows."""
        table = self._arrow.table([self._array(cells) for cells in columns], names=names)
        if self._writer is None:
            self._writer = self._parquet.ParquetWriter(self._output, table.schema)
        self._writer.write_table(table)

    def close(self) -> None:
        """End the file."""
        if self._writer is not None:
            self._writer.close()
