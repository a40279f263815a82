"""Scoring a Spark frame. Needs the extra `spark`, and id3rs on every executor."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from id3rs import _core
from id3rs._base import OnUnseen
from id3rs._tree import Tree

try:
    import pyarrow
    from pyspark.sql import types
    from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema
except ImportError as error:
    raise ImportError('id3rs.spark needs PySpark; install it with: pip install "id3rs[spark]"') from error

__all__ = ["predict"]


def predict(tree: Tree, frame: Any, *, probabilities: bool = False, on_unseen: OnUnseen = "warn") -> Any:
    """Return the Spark frame, lazily, with a column `prediction` added.

    With `probabilities`, a column `probability_<label>` follows for each class. A warning about
    unseen categories goes to the executors' logs.
    """
    # No rows show a missing column or a bad option now, and not on the executors.
    tree.predict(to_arrow_schema(frame.schema).empty_table(), on_unseen=on_unseen)
    labels = None if tree.classes is None else pyarrow.array(tree.classes)
    added = {"prediction": types.DoubleType() if labels is None else from_arrow_type(labels.type, True)}
    if probabilities:
        added |= {f"probability_{label}": types.DoubleType() for label in tree._require_classes("probabilities")}
    if clashes := [name for name in added if name.lower() in map(str.lower, frame.columns)]:
        raise _core.Error(f'column "{clashes[0]}": the frame has it already; rename or drop it')

    def score(batches: Iterator[Any]) -> Iterator[Any]:
        for batch in batches:
            if labels is None:
                columns = [tree.predict(batch, n_jobs=1, on_unseen=on_unseen)]
            else:
                columns = [labels.take(tree.predict_index(batch, n_jobs=1, on_unseen=on_unseen))]
            if probabilities:
                columns.extend(tree.predict_proba(batch, n_jobs=1, on_unseen="ignore").T)
            yield pyarrow.record_batch([*batch.columns, *columns], [*batch.schema.names, *added])

    fields = [types.StructField(name, kind) for name, kind in added.items()]
    return frame.mapInArrow(score, types.StructType([*frame.schema.fields, *fields]))
