"""What `Tree.importances` and `Tree.shap_values` return."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from id3rs._results.report import Report, as_frame, format_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_PRINTED = 30


def _ranking(header: list[str], rows: list[tuple[str, float]]) -> str:
    more = f"\n... and {len(rows) - _MAX_PRINTED} more columns" if len(rows) > _MAX_PRINTED else ""
    return format_table(header, rows[:_MAX_PRINTED]) + more


def _largest_first(names: Iterable[str], sizes: Iterable[float]) -> list[tuple[str, float]]:
    return sorted(zip(names, sizes, strict=True), key=lambda pair: -pair[1])


class Importances(Report, Mapping[str, float]):
    """Each column's share of the fall in impurity over all the tree's tests, largest first."""

    def __init__(self, features: Iterable[str], shares: Iterable[float]) -> None:
        self._shares = dict(_largest_first(features, shares))

    def __getitem__(self, feature: str) -> float:
        return self._shares[feature]

    def __iter__(self) -> Iterator[str]:
        return iter(self._shares)

    def __len__(self) -> int:
        return len(self._shares)

    def to_frame(self) -> Any:
        """Return a pandas frame with a row for each column."""
        return as_frame({"feature": list(self), "importance": list(self.values())})

    def plot(self, ax: Axes | None = None, *, max_features: int = 20) -> Axes:
        """Draw a bar for each of the most important columns, and return the axes. Needs matplotlib."""
        from id3rs._results.plots import plot_importances

        return plot_importances(dict(list(self.items())[:max_features]), len(self), ax)

    def __str__(self) -> str:
        return _ranking(["feature", "importance"], list(self.items()))


@dataclass(frozen=True, repr=False, eq=False)
class ShapValues(Report):
    """Each column's part in each row's output: `base_values + values.sum(axis=1)` is that output.

    `values` is rows by `features` by `classes`, and `base_values` has an entry for each class.
    In regression `values` is rows by `features`, and `base_values` is one number.
    """

    values: NDArray[np.float64]
    base_values: NDArray[np.float64]
    features: list[str]
    classes: NDArray[Any] | None

    def __str__(self) -> str:
        sizes = np.abs(np.atleast_3d(self.values)).mean(axis=2).sum(axis=0) / max(len(self.values), 1)
        table = _ranking(["feature", "mean |SHAP|"], _largest_first(self.features, sizes.tolist()))
        return f"SHAP values of shape {self.values.shape}\n{table}"
