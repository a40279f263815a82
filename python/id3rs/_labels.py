"""The textbook measures of a list of labels."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from id3rs import _core
from id3rs._input import as_column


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
