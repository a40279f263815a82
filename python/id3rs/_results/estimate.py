"""The error to expect of a tree on new rows."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from id3rs._results.report import Report, as_frame, format_table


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
