"""Training and scoring on a Dask frame. Needs the extra `dask`."""

from __future__ import annotations

import math
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from id3rs import _core
from id3rs._core import cluster
from id3rs._files.file import File
from id3rs._files.parquet import Parquet
from id3rs._files.reading import COLUMN_OPTIONS, PER_ROW_OPTIONS
from id3rs._input import as_table
from id3rs._progress import Progress
from id3rs._training.request import given_options, levels_by_column
from id3rs._tree.base import OnUnseen
from id3rs._tree.tree import Tree

try:
    import dask
    import pandas
    from dask.delayed import Delayed, delayed
    from distributed import futures_of, wait

    from id3rs._files.dask_frames import parquet_files
except ImportError as error:
    raise ImportError('id3rs.dask needs Dask; install it with: pip install "id3rs[dask]"') from error

__all__ = ["fit", "predict"]

_FAN_IN = 4
_PILOT_PARTITIONS = 2
# All of a task's partitions must be in memory at once.
_MOST_SHARDS_IN_TASK = 12


def _draft(frame: Any, target: str, options: dict[str, Any], cuts: cluster.Cuts | None, number: int) -> cluster.Draft:
    table, weights = as_table(frame), options.get("sample_weight")
    own_options = _for_core(options) | {"sample_weight": None if weights is None else table.column(weights)}
    return cluster.Draft.of(table, target, own_options, cuts, number)


def _for_core(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options as the extension takes them, without the weights, which each partition has for itself."""
    levels = [(str(key), column) for key, column in levels_by_column(options.get("ordered", {}))]
    shared = {name: value for name, value in options.items() if name != "columns"}
    return shared | {"ordered": levels, "sample_weight": None}


def _read(frame: Any, target: str, options: dict[str, Any], cuts: cluster.Cuts | None, number: int) -> cluster.Draft:
    """Draft a partition, given as a frame or as the path of a Parquet file."""
    try:
        if isinstance(frame, str):
            frame = Parquet(File(frame), options["columns"], threaded=False).read()
        return _draft(frame, target, options, cuts, number)
    except _core.Error as error:
        raise type(error)(f"partition {number}: {error}") from None


def _sketch(draft: cluster.Draft) -> cluster.Sketch:
    return draft.sketch()


def _encode(draft: cluster.Draft, plan: cluster.Plan) -> cluster.Shard:
    return cluster.Shard.of(plan, draft)


def _count(request: cluster.Request, first: cluster.Shard, *others: cluster.Shard) -> cluster.Counts:
    return first.count(request, others)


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


@contextmanager
def _held(tasks: list[Delayed]) -> Iterator[list[Delayed]]:
    """Keep results on the workers for a block, and no longer, even if a traceback still refers to them."""
    held = list(dask.persist(*tasks))
    try:
        yield held
    finally:
        for future in futures_of(held):
            future.release()


def _encoding(
    partitions: list[Any], target: str, options: dict[str, Any], stack: ExitStack
) -> tuple[cluster.Plan, list[Delayed]]:
    """Return the plan, and the encoded partitions, which stay on the workers until `stack` closes."""

    def read(parts: list[Any], cuts: cluster.Cuts | None) -> list[Delayed]:
        shared_options, shared_cuts = _shared(options), _shared(cuts)
        return [_call(_read, part, target, shared_options, shared_cuts, number) for number, part in enumerate(parts)]

    def sketch_of(drafts: list[Delayed]) -> Any:
        return _total([_call(_sketch, draft) for draft in drafts])

    # Cuts from the first partitions usually suit all, and then one read is enough.
    cuts = cluster.Cuts.of(sketch_of(read(partitions[:_PILOT_PARTITIONS], None)))
    with _held(read(partitions, cuts)) as drafts:
        if not cuts.suit(sketch := sketch_of(drafts)):
            cuts = cluster.Cuts.of(sketch)
            drafts = read(partitions, cuts)
        plan = cluster.Plan.of(sketch, cuts, _for_core(options))
        shared_plan = _shared(plan)
        return plan, stack.enter_context(_held([_call(_encode, draft, shared_plan) for draft in drafts]))


def _by_worker(shards: list[Delayed]) -> list[list[Delayed]]:
    """Group shards that lie together, since scheduling a task costs about as much as counting one."""
    if not (futures := futures_of(shards)):
        return [[shard] for shard in shards]
    wait(futures)
    holders, threads = futures[0].client.who_has(futures), futures[0].client.nthreads()
    together = defaultdict(list)
    for shard in shards:
        together[min(holders.get(shard.key, ()), default=None)].append(shard)
    groups = []
    for worker, own in together.items():
        n_tasks = min(len(own), max(threads.get(worker, len(own)), math.ceil(len(own) / _MOST_SHARDS_IN_TASK)))
        groups += [own[start::n_tasks] for start in range(n_tasks)]
    return groups


def fit(frame: Any, target: str, *, pass_bytes: int = 2**25, progress: bool | None = None, **options: Any) -> Tree:
    """Grow a tree on a Dask frame, level by level, on Dask's current scheduler.

    Partitions are encoded once and stay on the workers; only splits and count tables travel.
    Categories, and numbers with at most 255 distinct values, give the tree of `id3rs.fit`.
    Other numbers are cut at quantiles, which `summary()` states.

    Parameters
    ----------
    frame
        A Dask DataFrame. A partition may be read again, and must then give the same rows.
    target
        A column's name.
    pass_bytes
        The most memory for one partition's count tables. A wider level takes several passes.
    options
        Those of `id3rs.fit`, with `sample_weight`, `counts`, `groups` and `order_by` as names of
        columns. One that needs the rows in one place is refused by name.
    """
    options = given_options(options)
    weights, per_row = options.get("sample_weight"), [options[name] for name in PER_ROW_OPTIONS if name in options]
    if not isinstance(target, str) or not all(isinstance(name, str) for name in per_row):
        raise TypeError("on a cluster, target, sample_weight, counts, groups and order_by must be names of columns")
    if "n_jobs" in options:
        raise _core.OptionError("n_jobs is not available on a cluster: set the workers' threads")
    options |= {option: list(map(str, options[option])) for option in COLUMN_OPTIONS if option in options}
    if weights is not None:
        options["ignore"] = [*options.get("ignore", ()), weights]
    # The empty frame shows bad options and names before any work, and which columns to read.
    read = {*_draft(frame._meta, target, options, None, 0).sketch().features, target, *per_row}
    for option in options.keys() & COLUMN_OPTIONS:
        options[option] = [name for name in options[option] if name in read]
    options["ordered"] = {
        name: list(levels) for name, levels in options.get("ordered", {}).items() if str(name) in read
    }
    options["columns"] = read
    partitions = parquet_files(frame) or frame[[name for name in frame.columns if str(name) in read]].to_delayed()

    with Progress("Fitting", progress) as bar, ExitStack() as stack:
        plan, shards = _encoding(partitions, target, options, stack)
        coordinator = cluster.Coordinator(plan, _for_core(options), pass_bytes)
        groups = _by_worker(shards) if plan.sums_are_exact else [[shard] for shard in shards]
        for number, request in enumerate(iter(coordinator.request, None), 1):
            bar(None, f"pass {number}")
            shared_request = _shared(request)
            coordinator.absorb(_total([_call(_count, shared_request, *group) for group in groups]))
    return Tree(as_table(frame._meta_nonempty).lend_rules(coordinator.finish()))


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
