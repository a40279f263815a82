"""Growing a tree."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from id3rs import _core
from id3rs._files.file import Reading, check_keywords
from id3rs._input import Data, Target
from id3rs._training.request import request
from id3rs._tree.tree import Tree

Algorithm: TypeAlias = Literal["auto", "id3", "c45", "cart"]
Task: TypeAlias = Literal["classification", "regression"]
Columns: TypeAlias = str | int | Iterable[str | int]
Levels: TypeAlias = Mapping[str | int, Iterable[Any]]
Impurity: TypeAlias = Callable[[NDArray[np.float64]], float]
Criterion: TypeAlias = Literal["entropy", "gain_ratio", "gini", "squared_error"] | Impurity
Missing: TypeAlias = Literal["route", "blend"]
Pruning: TypeAlias = Literal["none", "error_based", "cost_complexity"]
Repeats: TypeAlias = Literal["auto", "copies", "separate"]
ClassWeight: TypeAlias = Mapping[Any, float] | Literal["balanced"]


def fit(
    data: Data,
    target: Target,
    *,
    algorithm: Algorithm = "auto",
    task: Task | None = None,
    features: Columns | None = None,
    ignore: Columns | None = None,
    categorical: Columns | None = None,
    ordered: Levels | None = None,
    criterion: Criterion | None = None,
    missing: Missing | None = None,
    pruning: Pruning | None = None,
    confidence: float | None = None,
    ccp_alpha: float | Literal["cv"] | None = None,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    min_samples_split: int | None = None,
    min_samples_leaf: int | None = None,
    min_weight_fraction_leaf: float | None = None,
    min_gain: float | None = None,
    sample_weight: Any = None,
    counts: Any = None,
    groups: Any = None,
    order_by: Any = None,
    repeats: Repeats = "auto",
    class_weight: ClassWeight | None = None,
    n_jobs: int | None = None,
    seed: int = 0,
    progress: bool | None = None,
    **reading: Unpack[Reading],
) -> Tree:
    """Grow a decision tree on a raw table. An option left at None takes the preset's value.

    Parameters
    ----------
    data
        A pandas or Polars frame, Arrow data, a 2-D array, a dict of columns, a list of dicts or
        of lists, or a file's path. Unnamed columns are x0, x1, ...
    target
        A column's name, or the labels themselves, matched to rows by position.
    algorithm
        The preset. "auto" chooses its size by cross-validation and smooths its probabilities.
    task
        Classification unless given; numbers that look like amounts are then an error.
    features, ignore, categorical
        Columns to use, to leave out, and to treat as categories whatever their type. A column in
        `features` or `categorical` is never left out as an identifier.
    ordered
        For each column of ordered categories, its levels from the lowest.
    criterion
        A name, or a function from an array of class weights to an impurity. A function runs on
        one thread, and is not saved.
    missing
        "route" sends a missing value down one branch, and "blend" down all in proportion.
    pruning, confidence, ccp_alpha
        "error_based" takes `confidence` (0.25). "cost_complexity" takes `ccp_alpha`, a number or
        "cv". Giving either parameter alone selects its pruning.
    max_depth, max_leaves, min_samples_split, min_samples_leaf, min_gain
        Size limits. A stump has depth 1, `max_leaves` grows best first, and a split's gain at
        its node must exceed `min_gain`.
    min_weight_fraction_leaf
        As `min_samples_leaf`, for a share of the total weight, class weights included.
    sample_weight
        A weight for each row, or the name of a column of them. A row stays whole in one fold. Whole
        numbers count as so many rows in size limits; other weights are rescaled to a mean of 1.
    counts
        A column's name, or a value for each row: how many separate rows it stands for.
    groups
        Likewise, each row's group, such as a patient. A group stays in one fold.
    order_by
        Likewise, each row's time. Each fold is scored by a tree grown on earlier rows only.
    repeats
        Whether equal rows are "copies", which share a fold and count once as evidence, or
        "separate" events. By default the table itself decides.
    class_weight
        A factor for each label, or "balanced". The total weight is kept.
    n_jobs
        The number of threads; all cores by default. The tree does not depend on it.
    seed
        Decides how rows are dealt to folds when the size is cross-validated.
    progress
        Whether to draw a progress bar. By default, on long work in a terminal or notebook.
    **reading
        For a path, the options of `File`, such as `missing_values` or `names`.

    Raises
    ------
    id3rs.Error
        If the data or an option is unusable. The message names the cause and the remedy.
    """
    options = {name: value for name, value in locals().items() if name not in ("data", "target", "reading")}
    check_keywords(reading)
    remarks: list[tuple[str, str]] = []
    with request("Fitting", data, target, options | reading, remarks) as prepared:
        return Tree(_core.fit(prepared), remarks)
