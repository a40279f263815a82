"""The textbook measures of labels, and of splits on a column."""

from collections.abc import Iterable
from typing import Any

from id3rs import _core
from id3rs._input import Data, Target, as_column, column_name, labelled
from id3rs._results.gains import GainTable
from id3rs._training.request import request


def entropy(labels: Iterable[Any]) -> float:
    """Return the entropy of the labels, in bits."""
    return float(_core.describe_labels(as_column(labels, "labels"), "entropy"))


def gini(labels: Iterable[Any]) -> float:
    """Return the Gini impurity of the labels."""
    return float(_core.describe_labels(as_column(labels, "labels"), "gini"))


def priors(labels: Iterable[Any]) -> dict[Any, float]:
    """Return the share of each label, in sorted order."""
    return dict(_core.describe_labels(as_column(labels, "labels"), "priors"))


def most_common_class(labels: Iterable[Any]) -> Any:
    """Return the most common label. A tie goes to the first in sorted order."""
    return _core.describe_labels(as_column(labels, "labels"), "most_common")


def posteriors(pairs: Iterable[tuple[Any, Any]]) -> dict[tuple[Any, Any], float]:
    """Return `{(a, b): P(a | b)}` for every a and b in the pairs, zeros included."""
    events, givens = [], []
    for row, pair in enumerate(pairs):
        if len(pair) != 2:
            raise _core.Error(f"row {row} has {len(pair)} values; give pairs of two")
        events.append(pair[0])
        givens.append(pair[1])
    return _core.posteriors(as_column(events, "a"), as_column(givens, "b"))


def gain_table(data: Data, target: Target, *, algorithm: str = "id3", **options: Any) -> GainTable:
    """Return every column's best split and its gain, as the root of a tree would see them.

    The options are those of `fit`. The preset is "id3", or "cart" for regression.
    """
    is_regression = options.get("task") == "regression"
    algorithm = "cart" if is_regression and algorithm == "id3" else algorithm
    criterion = options.get("criterion") or (
        "squared_error" if is_regression else "gini" if algorithm == "cart" else "entropy"
    )
    if callable(criterion):
        raise _core.OptionError("gain_table takes a criterion's name, not a function")
    with request("Scoring columns", data, target, {"algorithm": algorithm, **options}, grows=False) as prepared:
        return GainTable._of(_core.gain_table(prepared), criterion)


def _score(data: Data, feature: str | int, target: Target, categorical: bool) -> tuple[float, float, float]:
    """Return the target's entropy, and the feature's gain and gain ratio."""
    table, labels = labelled(data, target)
    _, _, entropy, columns = _core.column_gain(table, column_name(feature, table), labels, categorical)
    return (entropy, columns[0][1], columns[0][2]) if columns else (entropy, 0.0, 0.0)


def information_gain(data: Data, feature: str | int, target: Target, *, categorical: bool = False) -> float:
    """Return the bits of entropy that a split on `feature` takes from `target`.

    A numeric feature is scored at its best threshold, unless `categorical` is true.
    """
    return _score(data, feature, target, categorical)[1]


def conditional_entropy(data: Data, feature: str | int, target: Target, *, categorical: bool = False) -> float:
    """Return the bits of entropy left in `target` after the split of `information_gain`."""
    entropy, gain, _ = _score(data, feature, target, categorical)
    return entropy - gain if entropy - gain > 1e-14 else 0.0


def gain_ratio(data: Data, feature: str | int, target: Target, *, categorical: bool = False) -> float:
    """Return the information gain over the entropy of the split's own branches."""
    return _score(data, feature, target, categorical)[2]
