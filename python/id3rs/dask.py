"""Training and scoring on a Dask frame. Needs the extra `dask`."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from id3rs import _core
from id3rs._base import OnUnseen
from id3rs._core import cluster
from id3rs._input import as_table, is_name
from id3rs._progress import Progress
from id3rs._tree import Tree

try:
    import dask
    import pandas
    from dask.delayed import Delayed, delayed
except ImportError as error:
    raise ImportError('id3rs.dask needs Dask; install it with: pip install "id3rs[dask]"') from error

__all__ = ["fit", "predict"]

_FAN_IN = 4


@contextmanager
def _opened(frame: Any, options: dict[str, Any], number: int) -> Iterator[tuple[_core.Table, dict[str, Any]]]:
    """Yield a partition with its own weights in the options, and name it in any error."""
    try:
        table, weights = as_table(frame), options.get("sample_weight")
        yield table, options if weights is None else {**options, "sample_weight": table.column(weights)}
    except _core.Error as error:
        raise type(error)(f"partition {number}: {error}") from None


def _sketch(frame: Any, target: str, options: dict[str, Any], number: int) -> cluster.Sketch:
    with _opened(frame, options, number) as (table, own_options):
        return cluster.Sketch.of(table, target, own_options, number)


def _encode(frame: Any, plan: cluster.Plan, options: dict[str, Any], number: int) -> cluster.Shard:
    with _opened(frame, options, number) as (table, own_options):
        return cluster.Shard.of(plan, table, own_options, number)


def _count(shard: cluster.Shard, request: cluster.Request) -> cluster.Counts:
    return shard.count(request)


def _merge(first: Any, *others: Any) -> Any:
    return first.merged(others)


def _call(function: Callable[..., Any], *arguments: Any) -> Delayed:
    return delayed(function)(*arguments)


def _shared(value: object) -> Any:
    """Return `value` as one task, so that it travels once to each worker."""
    return delayed(value, name=f"id3rs-{uuid.uuid4().hex}", traverse=False)


def _total(parts: list[Delayed]) -> Any:
    """Merge by a tree of fixed shape, so that the order of float sums does not depend on timing."""
    while len(parts) > 1:
        parts = [_call(_merge, *parts[start : start + _FAN_IN]) for start in range(0, len(parts), _FAN_IN)]
    return parts[0].compute(optimize_graph=False)


def fit(frame: Any, target: str, *, pass_bytes: int = 2**25, progress: bool | None = None, **options: Any) -> Tree:
    """Grow a tree on a Dask frame, level by level, on Dask's current scheduler.

    Partitions are encoded once and stay on the workers; only splits and count tables travel.
    Categories, and numbers with at most 255 distinct values, give the tree of `id3rs.fit`.
    Other numbers are cut at quantiles, which `summary()` states.

    Parameters
    ----------
    frame
        A Dask DataFrame. It is read twice, and must give the same rows both times.
    target
        A column's name.
    pass_bytes
        The most memory for one partition's count tables. A wider level takes several passes.
    options
        Those of `id3rs.fit`, with `sample_weight` as a column's name. One that needs the rows
        in one place is refused by name.
    """
    options = {name: value for name, value in options.items() if value is not None}
    weights = options.get("sample_weight")
    if not isinstance(target, str) or not isinstance(weights, str | None):
        raise TypeError("on a cluster, target and sample_weight must be names of columns")
    if "n_jobs" in options:
        raise _core.OptionError("n_jobs is not available on a cluster: set the workers' threads")
    for option in options.keys() & {"features", "ignore", "categorical"}:
        options[option] = [str(name) for name in ([options[option]] if is_name(options[option]) else options[option])]
    if weights is not None:
        options["ignore"] = [*options.get("ignore", ()), weights]
    # The empty frame shows bad options and names before any work, and which columns to read.
    empty = as_table(frame._meta)
    given = options if weights is None else {**options, "sample_weight": empty.column(weights)}
    features = cluster.Sketch.of(empty, target, given, 0).features
    read = {*features, target, weights}
    options.update(
        features=features, ignore=[], categorical=[name for name in options.get("categorical", ()) if name in read]
    )
    partitions = frame[[name for name in frame.columns if str(name) in read]].to_delayed()
    settings, shared_options = {**options, "sample_weight": None}, _shared(options)

    with Progress("Fitting", progress) as bar:
        plan = cluster.Plan.of(
            _total([_call(_sketch, part, target, shared_options, i) for i, part in enumerate(partitions)]), settings
        )
        coordinator, shared_plan = cluster.Coordinator(plan, settings, pass_bytes), _shared(plan)
        shards = dask.persist(
            *(_call(_encode, part, shared_plan, shared_options, i) for i, part in enumerate(partitions))
        )
        for number, request in enumerate(iter(coordinator.request, None), 1):
            bar(None, f"pass {number}")
            shared_request = _shared(request)
            coordinator.absorb(_total([_call(_count, shard, shared_request) for shard in shards]))
    return Tree(coordinator.finish())


def _score(frame: Any, tree: Tree, probabilities: bool, on_unseen: OnUnseen) -> Any:
    if probabilities:
        return pandas.DataFrame(tree.predict_proba(frame, n_jobs=1, on_unseen=on_unseen), frame.index, tree.classes)
    return pandas.Series(tree.predict(frame, n_jobs=1, on_unseen=on_unseen), frame.index, name="prediction")


def predict(tree: Tree, frame: Any, *, probabilities: bool = False, on_unseen: OnUnseen = "warn") -> Any:
    """Return a lazy Dask series of predictions, or a frame with a probability for each class.

    Only the tested columns are read. A warning about unseen categories comes from the worker,
    once for each partition.
    """
    meta = _score(frame._meta, tree, probabilities, on_unseen)
    if not probabilities and tree.classes is not None:
        meta = meta.astype(pandas.Series(tree.classes).dtype)
    tested = [name for name in frame.columns if str(name) in tree.used_features]
    return frame[tested].map_partitions(_score, tree, probabilities, on_unseen, meta=meta)
