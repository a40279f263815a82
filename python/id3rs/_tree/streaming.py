"""The methods of `Tree` that score streams and files."""

from __future__ import annotations

import importlib.util
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from id3rs import _core
from id3rs._files.file import File, Path, Reading, as_file, check_distinct, check_keywords, format_of, is_path, warn
from id3rs._files.kept_options import in_kept_format
from id3rs._files.parquet import Parquet
from id3rs._files.reading import as_keys, errors_by_line, open_to_score, warn_of_empty_rows
from id3rs._files.writing import open_sink
from id3rs._input import as_table
from id3rs._progress import Progress
from id3rs._tree.base import OnUnseen, TreeBase


class _Batch(NamedTuple):
    table: _core.Table
    kept: Sequence[Any] = ()
    share_done: float | None = None
    # Says where in the file an error about one of these rows lies.
    locating: AbstractContextManager[None] = nullcontext()


def _file_batches(file: File, model: _core.Model, keep: list[str], n_jobs: int | None) -> Iterator[_Batch]:
    file, n_rows = in_kept_format(file, model), 0
    if format_of(file) == "parquet":
        parquet = Parquet(file, dict.fromkeys([*model.used_features, *keep]), as_written=keep, threaded=n_jobs != 1)
        for rows in parquet.batches():
            n_rows += rows.num_rows
            kept = [rows.select([name]) for name in keep]
            yield _Batch(_core.Table.from_arrow(rows, model), kept, n_rows / max(1, parquet.n_rows))
        return
    reader = open_to_score(file, model, keep, whole=False)
    reader.use_model(model, False, None)
    n_said = 0
    while (batch := reader.next_batch(keep, n_jobs)) is not None:
        for message in reader.warnings[n_said:]:
            warn(file, message)
            n_said += 1
        yield _Batch(*batch, reader.share_done, errors_by_line(file, reader, n_rows))
        n_rows += batch[0].n_rows
    warn_of_empty_rows(file, reader)


def _own_cells(data: Any, name: str, column: _core.Column) -> Any:
    """Return a column as its container holds it, since the extension rounds decimals and drops zones."""
    if isinstance(data, list) and all(isinstance(row, dict) and name in row for row in data):
        return [row[name] for row in data]
    names = data if isinstance(data, Mapping) else getattr(data, "column_names", getattr(data, "columns", ()))
    cells: Any = data[name] if name in names else None
    if hasattr(cells, "notna"):
        return [cell if is_known else None for cell, is_known in zip(cells, cells.notna(), strict=True)]
    return (
        cells if isinstance(cells, list | tuple) or hasattr(cells, "to_list") or hasattr(cells, "to_pylist") else column
    )


def _table_batch(data: Any, model: _core.Model, keep: list[str]) -> _Batch:
    table = as_table(data, model, all_columns=bool(keep))
    return _Batch(table, [_own_cells(data, name, table.column(name)) for name in keep])


def _batches(source: Any, model: _core.Model, keep: list[str], n_jobs: int | None) -> Iterator[_Batch]:
    if is_path(source):
        return _file_batches(as_file(source), model, keep, n_jobs)
    # pandas offers a stream too, but only with pyarrow, and by a copy. Polars has types that pyarrow lacks.
    if hasattr(source, "iloc") or isinstance(source, np.ndarray | Mapping) or (keep and hasattr(source, "iter_slices")):
        source = [source]
    elif keep and hasattr(source, "__arrow_c_stream__") and importlib.util.find_spec("pyarrow"):
        source = importlib.import_module("pyarrow").RecordBatchReader.from_stream(source)
    elif hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__"):
        source = _core.ArrowBatches(source)
    elif hasattr(source, "collect_batches"):
        source = source.collect_batches()
    if not isinstance(source, Iterable):
        raise TypeError(f"source must be an Arrow stream, an iterable of tables or a path, not {type(source).__name__}")
    return (_table_batch(data, model, keep) for data in source)


def _as_list(cells: Any) -> list[Any]:
    if hasattr(cells, "schema"):
        cells = cells.column(0)
    if hasattr(cells, "to_pylist"):
        return list(cells.to_pylist())
    return list(cells.to_list() if hasattr(cells, "to_list") else cells)


class Streaming(TreeBase):
    """Scoring in constant memory."""

    __slots__ = ()

    def _output_names(self, keep: list[str], probabilities: bool) -> list[str]:
        names = [*keep, "prediction"]
        if probabilities:
            self._require_classes("probabilities")
            names += [f"probability_{label}" for label in self._model.classes or ()]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise _core.OptionError(f"the output would have two columns called {twice!r}; take one out of keep=")
        return names

    def _scored(
        self, batches: Iterator[_Batch], output: Any, n_jobs: int | None, tally: _core.UnseenTally, show: bool | None
    ) -> Generator[tuple[_Batch, NDArray[Any]], None, None]:
        """Yield each batch with its scores, under a progress bar."""
        with Progress("Scoring", show) as bar:
            for batch in batches:
                with batch.locating:
                    scored = _core.score(self._model, batch.table, output, n_jobs, tally)
                tally.first_row += batch.table.n_rows
                yield batch, scored
                bar(batch.share_done, f"{tally.first_row:,} rows")

    def predict_batches(
        self,
        source: Any,
        *,
        keep: str | Iterable[str] = (),
        probabilities: bool = False,
        n_jobs: int | None = None,
        on_unseen: OnUnseen = "warn",
        progress: bool | None = None,
    ) -> Iterator[Any]:
        """Yield an array of predictions for each batch of `source`, reading one batch at a time.

        Parameters
        ----------
        source
            An Arrow stream, an iterable of anything that `predict` takes, or a file's path.
        keep
            Columns of `source` to pass on. Each batch is then a dict of the columns that
            `predict_file` would write, with the kept ones as lists.
        probabilities
            Whether to yield what `predict_proba` returns, in place of what `predict` does.
        n_jobs, on_unseen
            As for `predict`. The one warning comes after the last batch, and rows in messages
            are counted from the start of the stream.
        progress
            Whether to draw a progress bar. By default, on long work in a terminal or notebook.
        """
        kept = as_keys(keep)
        names, tally = self._output_names(kept, probabilities), _core.UnseenTally(on_unseen)
        output = "probabilities" if probabilities else "values" if self._classes is None else self._classes
        batches = _batches(source, self._model, kept, n_jobs)

        def predictions() -> Iterator[Any]:
            for batch, scored in self._scored(batches, output, n_jobs, tally, progress):
                if not kept:
                    yield scored
                    continue
                columns = [scored]
                if probabilities:
                    columns = [self._require_classes("probabilities")[_core.most_probable(scored)], *scored.T]
                yield dict(zip(names, [*map(_as_list, batch.kept), *columns], strict=True))
            tally.report()

        return predictions()

    def predict_file(
        self,
        src: Path | File,
        dst: Path,
        *,
        keep: str | Iterable[str] = (),
        probabilities: bool = False,
        raw: bool = False,
        n_jobs: int | None = None,
        on_unseen: OnUnseen = "warn",
        progress: bool | None = None,
        **reading: Unpack[Reading],
    ) -> int:
        """Score a file of any size in constant memory, and return its number of rows.

        Parameters
        ----------
        src
            Any file that `fit` reads.
        dst
            Where to write a column `prediction`, in row order: as Parquet, TSV or CSV, by its
            name, with gzip for ".gz". It appears only when it is whole. "-" is standard output.
        keep
            Columns of `src` to copy exactly, before the prediction. Those of a text file stay text.
        probabilities
            Whether to add a column `probability_<class>` for each class.
        raw
            Whether to write even text that a spreadsheet would run as a formula just as it is.
            Otherwise it gets a leading apostrophe in CSV and TSV, and a `FileWarning` says so.
        n_jobs, on_unseen
            As for `predict`.
        progress
            Whether to draw a progress bar. By default, on long work in a terminal or notebook.
        **reading
            The options of `File`.
        """
        check_keywords(reading)
        file, path = as_file(src, **reading), File(dst).path
        check_distinct(path, file.path)
        keep, classes = as_keys(keep), self._model.classes
        names, tally = self._output_names(keep, probabilities), _core.UnseenTally(on_unseen)
        batches = _file_batches(file, self._model, keep, n_jobs)
        output = "probabilities" if probabilities else "index" if classes else "values"
        scores = self._scored(batches, output, n_jobs, tally, progress)
        with open_sink(path, names, raw=raw, n_jobs=n_jobs) as write, closing(scores):
            for batch, scored in scores:
                predicted, extra = (_core.most_probable(scored), scored.T) if probabilities else (scored, ())
                write([*batch.kept, ("coded", predicted, classes) if classes else predicted, *extra])
        tally.report()
        return tally.first_row
