"""What `cross_validate` and `learning_curve` return."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from id3rs._results.report import Report, as_frame, format_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Fold(NamedTuple):
    """One fold: the rows trained on and held back, the error on those, and the tree's leaves."""

    n_train: int
    n_test: int
    error: float
    n_leaves: int


@dataclass(frozen=True, repr=False)
class CrossValidation(Report):
    """The folds of a cross-validation. `measure` is "error" for wrong labels, or "RMSE"."""

    folds: list[Fold]
    measure: str

    @property
    def error(self) -> float:
        """The mean over the folds of the share of wrong labels, or of the root mean squared error."""
        return sum(fold.error for fold in self.folds) / len(self.folds)

    def to_frame(self) -> Any:
        """Return the folds as a pandas frame."""
        return as_frame({name: [getattr(fold, name) for fold in self.folds] for name in Fold._fields})

    def __str__(self) -> str:
        rows = [(str(number), *fold) for number, fold in enumerate(self.folds)]
        return format_table(
            ["fold", "train", "test", self.measure, "leaves"], [*rows, ("mean", None, None, self.error, None)]
        )


@dataclass(frozen=True, repr=False)
class LearningCurve(Report):
    """The mean error on training and held-back rows, for each number of training rows."""

    sizes: list[int]
    train_errors: list[float]
    test_errors: list[float]
    measure: str

    def to_frame(self) -> Any:
        """Return the curve as a pandas frame."""
        return as_frame({"rows": self.sizes, "train_error": self.train_errors, "test_error": self.test_errors})

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw both errors against the number of rows, and return the axes. Needs matplotlib."""
        from id3rs._results.plots import plot_learning_curve

        return plot_learning_curve(self.sizes, self.train_errors, self.test_errors, self.measure, ax)

    def __str__(self) -> str:
        rows = zip(self.sizes, self.train_errors, self.test_errors, strict=True)
        return format_table(["rows", f"train {self.measure}", f"test {self.measure}"], rows)
