"""The methods of `Tree` that score streams and files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from id3rs import _core
from id3rs._base import OnUnseen, TreeBase
from id3rs._file import File, Path, Reading, as_file, check_distinct, check_keywords, format_of, is_path
from id3rs._input import as_table
from id3rs._parquet import Parquet
from id3rs._progress import Progress
from id3rs._reading import errors_by_line, open_text, warn_of_empty_rows
from id3rs._writing import open_sink


class _Batch(NamedTuple):
    table: _core.Table
    kept: Sequence[Any] = ()
    share_done: float | None = None
    # Says where in the file an error about one of these rows lies.
    locating: AbstractContextManager[None] = nullcontext()


def _file_batches(file: File, model: _core.Model, keep: list[str], n_jobs: int | None) -> Iterator[_Batch]:
    n_rows = 0
    if format_of(file) == "parquet":
        parquet = Parquet(file, dict.fromkeys([*model.used_features, *keep]), as_written=keep)
        for rows in parquet.batches():
            n_rows += rows.num_rows
            kept = [rows.column(name) for name in keep]
            yield _Batch(_core.Table.from_arrow(rows, model), kept, n_rows / max(1, parquet.n_rows))
        return
    reader = open_text(file, [*model.features, *keep], whole=False)
    reader.use_model(model, False, None)
    while (batch := reader.next_batch(keep, n_jobs)) is not None:
        yield _Batch(*batch, reader.share_done, errors_by_line(file, reader, n_rows))
        n_rows += batch[0].n_rows
    warn_of_empty_rows(file, reader)


def _batches(source: Any, model: _core.Model, n_jobs: int | None) -> Iterator[_Batch]:
    if is_path(source):
        return _file_batches(as_file(source), model, [], n_jobs)
    # pandas offers a stream too, but only with pyarrow, and by a copy.
    if hasattr(source, "iloc") or isinstance(source, np.ndarray | Mapping):
        return iter([_Batch(as_table(source, model))])
    if hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__"):
        return map(_Batch, _core.ArrowBatches(source))
    if hasattr(source, "collect_batches"):
        source = source.collect_batches()
    if not isinstance(source, Iterable):
        raise TypeError(f"source must be an Arrow stream, an iterable of tables or a path, not {type(source).__name__}")
    return (_Batch(as_table(data, model)) for data in source)


class Streaming(TreeBase):
    """Scoring in constant memory."""

    __slots__ = ()

    def predict_batches(
        self, source: Any, *, probabilities: bool = False, n_jobs: int | None = None, on_unseen: OnUnseen = "warn"
    ) -> Iterator[NDArray[Any]]:
        """Yield an array of predictions for each batch of `source`, reading one batch at a time.

        Parameters
        ----------
        source
            An Arrow stream, an iterable of anything that `predict` takes, or a file's path.
        probabilities
            Whether to yield what `predict_proba` returns, in place of what `predict` does.
        n_jobs, on_unseen
            As for `predict`. The one warning comes after the last batch, and rows in messages
            are counted from the start of the stream.
        """
        if probabilities:
            self._require_classes("probabilities")
        output = "probabilities" if probabilities else "values" if self._classes is None else self._classes
        tally, batches = _core.UnseenTally(on_unseen), _batches(source, self._model, n_jobs)

        def predictions() -> Iterator[NDArray[Any]]:
            for batch in batches:
                with batch.locating:
                    scored = _core.score(self._model, batch.table, output, n_jobs, tally)
                tally.first_row += batch.table.n_rows
                yield scored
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
            Columns of `src` to copy before the prediction. Those of a text file stay text.
        probabilities
            Whether to add a column `probability_<class>` for each class.
        raw
            Whether to write even text that a spreadsheet would run as a formula just as it is.
            Otherwise it gets a leading apostrophe in CSV and TSV.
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
        keep, classes = [keep] if isinstance(keep, str) else list(keep), self._model.classes
        names = [*keep, "prediction"]
        if probabilities:
            self._require_classes("probabilities")
            names += [f"probability_{label}" for label in classes or ()]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise _core.OptionError(f"the output would have two columns called {twice!r}; take one out of keep=")
        tally = _core.UnseenTally(on_unseen)
        with Progress("Scoring", progress) as bar, open_sink(path, names, raw=raw, n_jobs=n_jobs) as write:
            for batch in _file_batches(file, self._model, keep, n_jobs):
                with batch.locating:
                    scored = _core.score(self._model, batch.table, "index" if classes else "values", n_jobs, tally)
                columns = [*batch.kept, ("coded", scored, classes) if classes else scored]
                if probabilities:
                    columns.extend(_core.score(self._model, batch.table, "probabilities", n_jobs, "ignore").T)
                write(columns)
                tally.first_row += batch.table.n_rows
                bar(batch.share_done, f"{tally.first_row:,} rows")
        tally.report()
        return tally.first_row
