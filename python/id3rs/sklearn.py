"""Estimators for scikit-learn. Frames with text columns and missing values need no encoder."""

import math
import numbers
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from id3rs import _core
from id3rs._input import as_column, as_table, check_aligned
from id3rs._training.fit import Algorithm, ClassWeight, Columns, Criterion, Levels, Missing, Pruning, Repeats, Task, fit
from id3rs._tree.base import OnUnseen

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("id3rs.sklearn needs scikit-learn 1.6 or later; run: pip install 'id3rs[sklearn]'") from error

__all__ = ["TreeClassifier", "TreeRegressor"]


def _frame_names(X: Any) -> list[str] | None:
    """Return the column names of a pandas, Polars or Arrow table; None for anything else."""
    names = getattr(X, "column_names", None) if hasattr(X, "num_rows") else getattr(X, "columns", None)
    return None if names is None else [str(name) for name in names]


def _is_plain(array: Any, n_dimensions: int) -> bool:
    """Return whether this is an array of numbers that scikit-learn's checks, which are slow, would pass unchanged."""
    return type(array) is np.ndarray and array.ndim == n_dimensions and array.size > 0 and array.dtype.kind in "fiub"


@dataclass(repr=False, eq=False)
class _TreeEstimator(BaseEstimator):  # type: ignore[misc]
    """What both estimators share. scikit-learn reads the parameters from the `__init__` that the fields make."""

    # As scikit-learn's splitters by group do, they take `groups` wherever metadata is routed.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    algorithm: Algorithm = "auto"
    _: KW_ONLY
    features: Columns | None = None
    ignore: Columns | None = None
    categorical: Columns | None = None
    ordered: Levels | None = None
    criterion: Criterion | None = None
    missing: Missing | None = None
    pruning: Pruning | None = None
    ccp_alpha: float | Literal["cv"] | None = None
    max_depth: int | None = None
    max_leaves: int | None = None
    min_samples_split: float | None = None
    min_samples_leaf: float | None = None
    min_weight_fraction_leaf: float | None = None
    min_gain: float | None = None
    repeats: Repeats = "auto"
    on_unseen: OnUnseen = "warn"
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    def _as_array(self, X: Any) -> NDArray[Any]:
        if _is_plain(X, 2):
            return np.asarray(X)
        if isinstance(X, list | tuple):
            # Left to itself, NumPy turns the numbers in a list that also holds text into text.
            array = np.asarray(X)
            X = np.array(X, dtype=object) if array.dtype.kind in "US" else array
        elif np.ma.is_masked(X):
            # scikit-learn would drop the mask, and show what lies under it.
            X = np.where(X.mask, np.array(None), X.data)
        return np.asarray(check_array(X, dtype=None, ensure_all_finite=False, estimator=self, input_name="X"))

    def _options(self, n_rows: int) -> dict[str, Any]:
        """Return the parameters as `id3rs.fit` takes them."""
        options: dict[str, Any] = self.get_params(deep=False)
        del options["on_unseen"]
        seed = options.pop("random_state")
        options["seed"] = seed if isinstance(seed, numbers.Integral) else check_random_state(seed).randint(2**31 - 1)
        for name, least in (("min_samples_split", 2), ("min_samples_leaf", 1)):
            if isinstance(options[name], float) and 0 < options[name] <= 1:
                options[name] = max(least, math.ceil(options[name] * n_rows))
        return {**options, "n_jobs": self._n_threads(), "progress": False}

    def _n_threads(self) -> int:
        return 1 if self.n_jobs is None else self.n_jobs

    def _check_target(self, X: Any, y: Any, per_row: dict[str, Any]) -> NDArray[Any]:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        check_aligned(X, y, *per_row.values())
        labels = np.asarray(y if _is_plain(y, 1) else column_or_1d(y, warn=True))
        if (row := as_column(labels, "y").first_gap()) is not None:
            raise _core.Error(f'column "y", row {row}: the label is missing; drop such rows or fill them in')
        return labels

    def _grow(self, X: Any, y: NDArray[Any], per_row: dict[str, Any], task: Task) -> None:
        X = self._as_array(X) if _frame_names(X) is None else X
        validate_data(self, X, skip_check_array=True)
        if len(X) != len(y):
            check_consistent_length(X, y)
        table = as_table(X)
        self._columns = table.names
        self.tree_ = fit(table, y, task=task, **per_row, **self._options(len(y)))
        is_by_position = not hasattr(self, "feature_names_in_") and self.tree_.features == self._columns
        self._plain_width = len(self._columns) if is_by_position else None

    def _to_score(self, X: Any) -> Any:
        """Return `X` as the tree reads it. As everywhere in scikit-learn, columns go by position."""
        if _is_plain(X, 2) and X.shape[1] == getattr(self, "_plain_width", None):
            return X
        check_is_fitted(self)
        names = _frame_names(X)
        X = self._as_array(X) if names is None else X
        validate_data(self, X, reset=False, skip_check_array=True)
        if names == self._columns:
            return X
        array = X if names is None else self._as_array(X)
        return array if self.tree_.features == self._columns else dict(zip(self._columns, array.T, strict=True))

    def _scored(self, method: str, X: Any) -> NDArray[Any]:
        data = self._to_score(X)
        return np.asarray(getattr(self.tree_, method)(data, n_jobs=self._n_threads(), on_unseen=self.on_unseen))

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each input column's share of the fall in impurity."""
        check_is_fitted(self)
        importances = self.tree_.importances()
        return np.array([importances.get(name, 0.0) for name in self._columns])

    def apply(self, X: Any) -> NDArray[np.int64]:
        """Return the id of the node where each row stops or is first blended."""
        return self._scored("apply", X)

    def get_depth(self) -> int:
        """Return the most tests on any path."""
        check_is_fitted(self)
        return self.tree_.depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        check_is_fitted(self)
        return self.tree_.n_leaves


@dataclass(repr=False, eq=False, kw_only=True)
class TreeClassifier(ClassifierMixin, _TreeEstimator):  # type: ignore[misc]
    """A classification tree, with the options of `id3rs.fit` as parameters.

    These follow scikit-learn: `random_state` stands for `seed`, `n_jobs=None` is one thread, and
    `min_samples_split` and `min_samples_leaf` may be shares of the rows. `on_unseen` is that of
    `Tree.predict`.

    Attributes
    ----------
    tree_ : id3rs.Tree
        The fitted tree, with its rules, pictures and exports.
    classes_, n_features_in_, feature_names_in_, feature_importances_
        As on scikit-learn's own trees.
    """

    confidence: float | None = None
    class_weight: ClassWeight | None = None

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, counts: Any = None, order_by: Any = None
    ) -> Self:
        """Grow the tree on a frame or an array, and return the estimator. The rest is as in `id3rs.fit`."""
        per_row = {"sample_weight": sample_weight, "groups": groups, "counts": counts, "order_by": order_by}
        y = self._check_target(X, y, per_row)
        if y.dtype.kind == "f":
            check_classification_targets(check_array(y, ensure_2d=False, input_name="y"))
        self._grow(X, y, per_row, "classification")
        self.classes_ = np.unique(y)
        self._class_positions = self._find_class_positions()
        return self

    def _find_class_positions(self) -> NDArray[np.int64]:
        # The tree sorts what it makes of the labels, such as the text of an interval, and lacks those of no weight.
        place = {label: position for position, label in enumerate(as_column(self.classes_, "y").to_list())}
        return np.array([place[label] for label in as_column(self.tree_.classes, "y").to_list()])

    # An estimator that version 0.1 pickled does not hold them.
    _class_positions = cached_property(_find_class_positions)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the label of each row."""
        positions = self._scored("predict_index", X)
        return np.asarray(self.classes_[self._class_positions][positions])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return probabilities as rows by `classes_`."""
        learned = self._scored("predict_proba", X)
        if np.array_equal(self._class_positions, np.arange(len(self.classes_))):
            return learned
        probabilities = np.zeros((len(learned), len(self.classes_)))
        probabilities[:, self._class_positions] = learned
        return probabilities

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the natural logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class TreeRegressor(RegressorMixin, _TreeEstimator):  # type: ignore[misc]
    """A regression tree, grown by "auto" or "cart". Otherwise it is as `TreeClassifier`."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, counts: Any = None, order_by: Any = None
    ) -> Self:
        """Grow the tree on a frame or an array, and return the estimator. The rest is as in `id3rs.fit`."""
        per_row = {"sample_weight": sample_weight, "groups": groups, "counts": counts, "order_by": order_by}
        self._grow(X, self._check_target(X, y, per_row), per_row, "regression")
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Return the value of each row."""
        return self._scored("predict", X)
