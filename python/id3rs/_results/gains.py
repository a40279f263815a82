"""What `gain_table` returns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from id3rs import _core
from id3rs._results.report import Report, as_frame, format_table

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
