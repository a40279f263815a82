"""Scoring a Spark frame. Needs the extra `spark`, and id3rs on every executor."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from id3rs import _core
from id3rs._files.parquet import arrow_labels
from id3rs._tree.base import OnUnseen
from id3rs._tree.tree import Tree

try:
    import pyarrow
    from pyspark.sql import types
    from pyspark.sql.pandas.types import from_arrow_type
except ImportError as error:
    raise ImportError('id3rs.spark needs PySpark; install it with: pip install "id3rs[spark]"') from error

__all__ = ["predict"]


def predict(tree: Tree, frame: Any, *, probabilities: bool = False, on_unseen: OnUnseen = "warn") -> Any:
    """Return the Spark frame, lazily, with a column `prediction` added.

    With `probabilities`, a column `probability_<label>` follows for each class. A warning about
    unseen categories goes to the executors' logs. A column whose training times had no zone, as
    those of `toPandas()` have none, is scored by its times in the session's zone.
    """
    # No rows show a missing column or a bad option now, and not on the executors.
    tree.predict(frame.sparkSession.createDataFrame([], frame.schema).limit(0).toArrow(), on_unseen=on_unseen)
    labels = None if tree.classes is None else arrow_labels(tree.classes)
    added = {"prediction": types.DoubleType() if labels is None else from_arrow_type(labels.type, True)}
    if probabilities:
        added |= {f"probability_{label}": types.DoubleType() for label in tree._require_classes("probabilities")}
    if clashes := [name for name in added if name.lower() in map(str.lower, frame.columns)]:
        raise _core.Error(f'column "{clashes[0]}": the frame has it already; rename or drop it')

    names = frame.columns
    # Arrow gives a timestamp in UTC, so Spark adds what the session's clocks show.
    local = [
        names.index(name)
        for name in tree._model.local_times
        if isinstance(frame.schema[name].dataType, types.TimestampType)
    ]

    def score(batches: Iterator[Any]) -> Iterator[Any]:
        for given in batches:
            own = given.columns[: len(names)]
            clocks = dict(zip(local, given.columns[len(names) :], strict=True))
            batch = pyarrow.record_batch([clocks.get(position, cells) for position, cells in enumerate(own)], names)
            if probabilities:
                shares = tree.predict_proba(batch, n_jobs=1, on_unseen=on_unseen)
                predicted, extra = _core.most_probable(shares), list(shares.T)
            else:
                method = tree.predict if labels is None else tree.predict_index
                predicted, extra = method(batch, n_jobs=1, on_unseen=on_unseen), []
            columns = [predicted if labels is None else labels.take(predicted), *extra]
            yield pyarrow.record_batch([*own, *columns], [*names, *added])

    fields = [types.StructField(name, kind) for name, kind in added.items()]
    # mapInArrow takes a dot in a name for a field of a struct.
    numbered = frame.toDF(*(f"c{position}" for position in range(len(names))))
    numbered = numbered.withColumns({f"local{i}": numbered[f"c{i}"].cast(types.TimestampNTZType()) for i in local})
    return numbered.mapInArrow(score, types.StructType([*frame.schema.fields, *fields]))
