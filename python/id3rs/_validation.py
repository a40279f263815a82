"""Cross-validation and learning curves."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from id3rs import _core
from id3rs._input import Data, Target, as_column, check_aligned
from id3rs._report import Report, as_frame, format_table
from id3rs._request import request

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEFAULT_SHARES = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)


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
        from id3rs._plots import plot_learning_curve

        return plot_learning_curve(self.sizes, self.train_errors, self.test_errors, self.measure, ax)

    def __str__(self) -> str:
        rows = zip(self.sizes, self.train_errors, self.test_errors, strict=True)
        return format_table(["rows", f"train {self.measure}", f"test {self.measure}"], rows)


def _partition(data: Data, k: int, folds: Any) -> tuple[int, _core.Column | None]:
    check_aligned(data, folds)
    if operator.index(k) < 2:
        raise _core.OptionError(f"k must be at least 2, not {k}")
    return k, None if folds is None else as_column(folds, "folds")


def _measure(options: dict[str, Any]) -> str:
    return "RMSE" if options.get("task") == "regression" else "error"


def cross_validate(
    data: Data, target: Target, k: int = 5, seed: int = 0, folds: Any = None, **options: Any
) -> CrossValidation:
    """Estimate the error on new rows: train on all folds but one and test on that, for each in turn.

    Rows are shuffled by `seed` and dealt to `k` folds with each class spread evenly, unless
    `folds` gives each row's fold number. The options are those of `fit`, and the folds respect
    its `counts`, `groups`, `order_by` and `repeats`.
    """
    with request("Cross-validating", data, target, {**options, "seed": seed}) as prepared:
        results = _core.cross_validate(prepared, *_partition(data, k, folds))
    return CrossValidation([Fold(*fold) for fold in results], _measure(options))


def learning_curve(
    data: Data,
    target: Target,
    sizes: Iterable[float] | None = None,
    k: int = 5,
    seed: int = 0,
    folds: Any = None,
    **options: Any,
) -> LearningCurve:
    """Cross-validate trees grown on more and more of each fold's training rows.

    Each of `sizes` is a whole number of rows, or a float that is a share of the most there can
    be. The other parameters are those of `cross_validate`.
    """
    sizes = list(_DEFAULT_SHARES if sizes is None else sizes)
    shares = [float(size) for size in sizes if not isinstance(size, int | np.integer)]
    counts = [int(size) for size in sizes if isinstance(size, int | np.integer)]
    if not all(0 < share <= 1 for share in shares) or not all(count > 0 for count in counts):
        raise _core.OptionError("each size must be a whole number of rows, or a share above 0 and at most 1.0")
    with request("Learning curve", data, target, {**options, "seed": seed}) as prepared:
        points = _core.learning_curve(prepared, *_partition(data, k, folds), counts, shares)
    rows, train_errors, test_errors = zip(*points, strict=True)
    return LearningCurve(list(rows), list(train_errors), list(test_errors), _measure(options))
