"""Parquet files, through pyarrow."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from id3rs import _core
from id3rs._files.file import STANDARD_STREAM, File, escaped, import_extra, name_of
from id3rs._files.parquet_folder import files_in, partition_columns

_BATCH_ROWS = 1 << 18
_BATCH_CELLS = 1 << 22
_BUFFER_BYTES = 1 << 18


def _index_names(schema: Any) -> set[str]:
    """Return the columns in which pandas stored its index."""
    return {name for name in (schema.pandas_metadata or {}).get("index_columns", ()) if isinstance(name, str)}


class Parquet:
    """A file or a folder of files, of which only some columns are read."""

    def __init__(
        self,
        file: File,
        wanted: Collection[str] | None,
        *,
        named: Collection[object] = (),
        as_written: Collection[str] = (),
        threaded: bool = True,
    ) -> None:
        """Choose the `wanted` columns, or all but a stored index that is not `named`.

        Text is read as codes, but for the columns `as_written`.
        """
        self._parquet, self._arrow = import_extra("pyarrow.parquet", "parquet"), import_extra("pyarrow", "parquet")
        for name in file.options.keys() - {"format"}:
            raise _core.OptionError(f"{name}= does not apply to Parquet, whose columns have types; leave it out")
        self._name, self._threaded = name_of(file), threaded
        self._sources: Sequence[Any] = [file.path]
        self._keys: dict[str, Any] = {}
        if file.path == STANDARD_STREAM:
            self._sources = [self._arrow.py_buffer(sys.stdin.buffer.read())]
        elif os.path.isdir(file.path):
            self._sources = files_in(file.path)
            self._keys = {n: self._arrow.array(v) for n, v in partition_columns(file.path, self._sources).items()}
        self._metadata, schemas = [], []
        for position in range(len(self._sources)):
            with self._opened(position) as part:
                self._metadata.append(part.metadata)
                schemas.append(part.schema_arrow)
        self.n_rows: int = sum(metadata.num_rows for metadata in self._metadata)
        fields = list(self._unified(schemas))
        fields += [self._arrow.field(n, cells.type) for n, cells in self._keys.items() if n not in schemas[0].names]
        if wanted is None:
            index = _index_names(schemas[0]).difference(named)
            fields = [field for field in fields if field.name not in index]
        else:
            # The extension words the error for a column that is absent.
            empty = _core.Table.from_columns([field.name for field in fields], [None] * len(fields), 0, None)
            for name in wanted:
                empty.column(name)
            fields = [field for field in fields if field.name in wanted]
        texts = (self._arrow.string(), self._arrow.large_string())
        self._coded = {field.name for field in fields if field.type in texts and field.name not in as_written}
        codes = self._arrow.dictionary(self._arrow.int32(), self._arrow.string())
        self._schema = self._arrow.schema([f.with_type(codes) if f.name in self._coded else f for f in fields])

    def _unified(self, schemas: Sequence[Any]) -> Any:
        try:
            return schemas[0] if len(schemas) == 1 else self._arrow.unify_schemas(schemas, promote_options="permissive")
        except (self._arrow.ArrowInvalid, self._arrow.ArrowTypeError) as error:
            raise _core.Error(f"{self._name}: its files do not make one table ({escaped(str(error))})") from None

    @contextmanager
    def _opened(self, position: int, **options: Any) -> Iterator[Any]:
        source, name = self._sources[position], self._name
        if isinstance(source, str):
            # Python's own error names the file and the cause.
            open(source, "rb").close()
            name = escaped(source)
        try:
            with (self._arrow.OSFile if isinstance(source, str) else self._arrow.BufferReader)(source) as stream:
                # In nanoseconds, Spark's and Hive's timestamps would wrap around after the year 2262.
                yield self._parquet.ParquetFile(stream, coerce_int96_timestamp_unit="us", **options)
        except (self._arrow.ArrowInvalid, self._arrow.ArrowNotImplementedError, OSError) as error:
            raise _core.Error(f"{name}: it cannot be read as Parquet ({escaped(str(error))}); write it again") from None

    def _pieces(self, *, whole: bool) -> Iterator[Any]:
        """Yield each file as one table or in batches, with the columns and types of the whole."""
        size = max(1, min(_BATCH_ROWS, _BATCH_CELLS // max(1, len(self._schema))))
        for position, metadata in enumerate(self._metadata):
            stored = set(metadata.schema.to_arrow_schema().names)
            columns = [name for name in self._schema.names if name in stored]
            # Without a buffer a whole row group is held, however large its writer made it.
            buffering = {"buffer_size": _BUFFER_BYTES, "pre_buffer": False}
            with self._opened(position, metadata=metadata, read_dictionary=self._coded & stored, **buffering) as part:
                if whole:
                    yield self._completed(part.read(columns, use_threads=self._threaded), position)
                    continue
                for group in range(part.num_row_groups):
                    for batch in part.iter_batches(size, [group], columns, use_threads=self._threaded):
                        yield self._completed(batch, position)

    def _completed(self, rows: Any, position: int) -> Any:
        if not self._schema or (len(self._sources) == 1 and not self._keys):
            return rows
        stored, columns = set(rows.schema.names), []
        for field in self._schema:
            if field.name in stored:
                columns.append(rows.column(field.name).cast(field.type))
            elif field.name in self._keys:
                columns.append(self._arrow.repeat(self._keys[field.name][position], len(rows)).cast(field.type))
            else:
                columns.append(self._arrow.nulls(len(rows), field.type))
        return type(rows).from_arrays(columns, schema=self._schema)

    def read(self) -> _core.Table:
        """Return all rows."""
        if not self._schema:
            return _core.Table.from_columns([], [], self.n_rows, None)
        return _core.Table.from_arrow(self._arrow.concat_tables(self._pieces(whole=True)), None)

    def batches(self) -> Iterator[Any]:
        """Yield the rows as at least one Arrow batch. If threaded, the next is read while one is in use."""
        batches = self._pieces(whole=False) if self.n_rows else iter([self._schema.empty_table()])
        if not self._threaded:
            yield from batches
            return
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(next, batches, None)
            while (batch := coming.result()) is not None:
                coming = reader.submit(next, batches, None)
                yield batch


def _as_exact_text(cells: Any) -> Any:
    """Return a column as text if the values that a tree tests cannot hold all of it, and otherwise None."""
    arrow = import_extra("pyarrow", "parquet")
    kind = cells.type.value_type if arrow.types.is_dictionary(cells.type) else cells.type
    if arrow.types.is_nested(kind):
        as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode
        return [None if cell is None else as_json(cell) for cell in cells.to_pylist()]
    if arrow.types.is_decimal(kind):
        texts = cells.cast(kind).cast(arrow.string())
        has_exponent = import_extra("pyarrow.compute", "parquet").match_substring(texts, "E").true_count
        return [None if cell is None else f"{cell:f}" for cell in cells.to_pylist()] if has_exponent else texts
    if arrow.types.is_float32(kind) or getattr(kind, "tz", None):
        return cells.cast(kind).cast(arrow.string())
    if getattr(kind, "unit", None) == "ns":
        ticks = cells.cast(kind).cast(arrow.int64())
        if not (ticks.drop_null().to_numpy() % 1000).any():
            return None
        if arrow.types.is_duration(kind):
            return [None if cell is None else f"{cell} ns" for cell in ticks.to_pylist()]
        return cells.cast(kind).cast(arrow.string())
    return None


def exact_column(name: str, kept: Any) -> _core.Column:
    """Return the one column of an Arrow batch with all its digits and its zone, to be written as text."""
    texts = _as_exact_text(kept.column(0)) if len(kept) else []
    return _core.Table.from_arrow(kept, None).column(name) if texts is None else _core.Column(name, texts)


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
        return self._arrow.array(cells)

    def write(self, names: Sequence[str], columns: Sequence[Any]) -> None:
        """Add rows."""
        fields, arrays = [], []
        for name, cells in zip(names, columns, strict=True):
            # A kept column comes as a batch, whose field may hold a type such as pandas' periods.
            is_kept = hasattr(cells, "schema")
            arrays.append(cells.column(0) if is_kept else self._array(cells))
            fields.append(cells.schema.field(0) if is_kept else self._arrow.field(name, arrays[-1].type))
        table = self._arrow.table(arrays, schema=self._arrow.schema(fields))
        if self._writer is None:
            self._writer = self._parquet.ParquetWriter(self._output, table.schema)
        self._writer.write_table(table)

    def close(self) -> None:
        """End the file."""
        if self._writer is not None:
            self._writer.close()
