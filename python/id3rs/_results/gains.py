"""What splitting on each column would gain, at the root or at each node of a tree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, overload

from id3rs import _core
from id3rs._results.node import Node
from id3rs._results.report import Report, as_frame, format_table, format_text

_MAX_PRINTED = 50
_IMPURITIES = {"entropy": "Entropy", "gain_ratio": "Entropy", "gini": "Gini impurity", "squared_error": "Variance"}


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
        return f"{_IMPURITIES.get(self.criterion, 'Impurity')} {self.impurity:.6g} on {self.rows:.10g} rows\n{table}"


@dataclass(frozen=True, repr=False)
class NodeWork(Report):
    """One inner node, and every column's gain on the rows that reach it."""

    node: Node
    gains: GainTable

    @property
    def path(self) -> list[tuple[str, str]]:
        """The column and the answer of each test above the node."""
        model = self.node._model
        nodes = [*(Node(model, above) for above in _core.explain.ancestors(model, self.node.id)), self.node]
        return [(str(parent.feature), str(child.condition)) for parent, child in pairwise(nodes)]

    def __str__(self) -> str:
        path = " > ".join(f"{format_text(feature)} ({answer})" for feature, answer in self.path)
        counts = ", ".join(f"{format_text(str(label))} {count:.10g}" for label, count in self.gains.counts.items())
        title = f"Node {self.node.id}: {path or 'the root'}"
        return "\n".join(filter(None, [title, counts, str(self.gains), f"Split on {format_text(self.node.feature)}"]))


@dataclass(frozen=True, repr=False)
class Work(Report, Sequence[NodeWork]):
    """The gains behind each split, top level first."""

    nodes: list[NodeWork]

    def __len__(self) -> int:
        return len(self.nodes)

    @overload
    def __getitem__(self, key: int) -> NodeWork: ...
    @overload
    def __getitem__(self, key: slice) -> list[NodeWork]: ...
    def __getitem__(self, key: int | slice) -> NodeWork | list[NodeWork]:
        return self.nodes[key]

    def to_frame(self) -> Any:
        """Return a pandas frame with a row for each column at each node."""
        rows = [
            (work.node.id, work.gains.rows, work.gains.impurity, *column[:3], column.feature == work.node.feature)
            for work in self.nodes
            for column in work.gains
        ]
        names = ("node", "rows", "impurity", "feature", "gain", "gain_ratio", "chosen")
        return as_frame({name: [row[position] for row in rows] for position, name in enumerate(names)})

    def __str__(self) -> str:
        parts = [str(work) for work in self.nodes[:_MAX_PRINTED]]
        if len(self) > _MAX_PRINTED:
            parts.append(f"... showing the top {_MAX_PRINTED} of {len(self)} nodes; index or to_frame() for the rest")
        return "\n\n".join(parts) or "No split to show."
