"""How well a tree does: what `Tree.evaluate` and `Tree.estimate` return."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from id3rs._results.report import Report, as_frame, format_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Past this many labels a printed confusion matrix could not be read, and its size goes by their square.
_MOST_PRINTED = 100


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Report):
    """How well a classification tree labels some rows.

    `confusion` counts rows by true label (down) and predicted label (across), in the order of
    `labels`: the tree's classes, then any true labels that it never saw. It is printed for up to 100 labels.
    """

    n_rows: int
    error: float
    labels: list[Any]
    confusion: NDArray[np.int64]

    @property
    def accuracy(self) -> float:
        """The share of right labels."""
        return 1 - self.error

    @property
    def n_wrong(self) -> int:
        """The number of wrong labels."""
        return self.n_rows - int(self.confusion.trace())

    @property
    def precision(self) -> dict[Any, float]:
        """For each label, the share of its predictions that are right; NaN if it has none."""
        return self._right_share(axis=0)

    @property
    def recall(self) -> dict[Any, float]:
        """For each label, the share of its rows that are found; NaN if it has none."""
        return self._right_share(axis=1)

    def _right_share(self, axis: int) -> dict[Any, float]:
        with np.errstate(invalid="ignore"):
            return dict(zip(self.labels, (self.confusion.diagonal() / self.confusion.sum(axis)).tolist(), strict=True))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the confusion matrix, and return the axes. Needs matplotlib."""
        from id3rs._results.plots import plot_confusion

        return plot_confusion(self.confusion, self.labels, ax)

    def __str__(self) -> str:
        shown = self.confusion if len(self.labels) <= _MOST_PRINTED else self.confusion[:, :0]
        columns = zip(self.labels, shown.tolist(), self.recall.values(), self.precision.values(), strict=True)
        rows = [(str(label), *counts, recall, precision) for label, counts, recall, precision in columns]
        head = ["true \\ predicted", *map(str, self.labels)] if shown.size else ["true"]
        table = format_table([*head, "recall", "precision"], rows)
        return f"Error {self.error:.2%} ({self.n_wrong} of {self.n_rows} rows)\n{table}"


@dataclass(frozen=True, repr=False)
class RegressionEvaluation(Report):
    """How close a regression tree comes on some rows."""

    n_rows: int
    rmse: float
    mae: float
    r2: float

    @property
    def error(self) -> float:
        """The root mean squared error, as `cross_validate` reports it."""
        return self.rmse

    def __str__(self) -> str:
        return format_table(["rows", "RMSE", "MAE", "R2"], [(self.n_rows, self.rmse, self.mae, self.r2)])


@dataclass(frozen=True, repr=False)
class Estimate(Report):
    """What rows held back from growing say of a tree.

    `error` is the share of wrong labels, or the root mean squared error. `baseline` is the same
    for a single leaf, and `folds` is the number of folds that were held back.
    """

    error: float
    baseline: float
    folds: int

    def to_frame(self) -> Any:
        """Return the estimate as a pandas frame of one row."""
        return as_frame({name: [value] for name, value in asdict(self).items()})

    def __str__(self) -> str:
        return format_table(["error", "baseline", "folds"], [(self.error, self.baseline, self.folds)])
