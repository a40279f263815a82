"""Cross-validation and learning curves."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from id3rs import _core
from id3rs._input import Data, Target, as_column, check_aligned
from id3rs._results.validation import CrossValidation, Fold, LearningCurve
from id3rs._training.request import request

_DEFAULT_SHARES = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)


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
