"""What splitting on each column would gain."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from id3rs import _core
from id3rs._input import Data, Target, column_name, labelled
from id3rs._report import Report, as_frame, format_table
from id3rs._request import request

_IMPURITIES = {"gini": "Gini impurity", "squared_error": "Variance"}


class ColumnGain(NamedTuple):
    """One column's best split. `branches` holds the condition on each branch, and is empty if it has none."""

    feature: str
    gain: float
    gain_ratio: float
    threshold: Any
    branches: list[str]

    @property
    def split(self) -> str:
        """The split in a few words."""
        if self.threshold is not None or not self.branches:
            return self.branches[0] if self.branches else "none"
        text = " | ".join(self.branches)
        return text if len(text) <= 48 else f"{len(self.branches)} branches"


@dataclass(frozen=True, repr=False)
class GainTable(Report):
    """Every column's gain on some rows, best first. Index it by position or by a column's name."""

    rows: float
    counts: dict[Any, float]
    criterion: str
    impurity: float
    columns: list[ColumnGain]

    @classmethod
    def _of(cls, gains: _core._Gains, criterion: str) -> GainTable:
        rows, counts, impurity, columns = gains
        return cls(rows, dict(counts), criterion, impurity, [ColumnGain(*column) for column in columns])

    def __iter__(self) -> Iterator[ColumnGain]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, key: int | str) -> ColumnGain:
        return {column.feature: column for column in self}[key] if isinstance(key, str) else self.columns[key]

    def to_frame(self) -> Any:
        """Return the table as a pandas frame."""
        names = ("feature", "gain", "gain_ratio", "threshold", "split")
        return as_frame({name: [getattr(column, name) for column in self] for name in names})

    def __str__(self) -> str:
        rows = [(c.feature, c.gain, self.impurity - c.gain, c.gain_ratio, c.split) for c in self]
        table = format_table(["feature", "gain", "remaining", "gain ratio", "split"], rows)
        return f"{_IMPURITIES.get(self.criterion, 'Entropy')} {self.impurity:.6g} on {self.rows:.10g} rows\n{table}"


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
