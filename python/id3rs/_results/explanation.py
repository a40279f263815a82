"""What `Tree.explain` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from id3rs import _core
from id3rs._results.node import Node
from id3rs._results.report import Report, as_frame, format_table, format_text

# With more classes than this, a table follows only the predicted one.
_MAX_PRINTED_CLASSES = 4


class Step(NamedTuple):
    """One test that a row met.

    `value` is the row's own, and `condition` the answer that it took, or None if it stopped at the
    test. `node` is where that led, with its probabilities and prediction. `change` is how far that
    moved the probability of the final label, or in regression the value. `share` is the part of
    the row that took the step, and `note` says what became of a missing or unseen value.
    """

    feature: str
    value: Any
    condition: str | None
    node: Node
    change: float
    share: float
    note: str | None


def _outputs(node: Node) -> list[float]:
    return [node.prediction] if node.probabilities is None else list(node.probabilities.tolist())


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Report):
    """Why one row got its prediction. `probabilities` and `classes` are None in regression."""

    prediction: Any
    probabilities: NDArray[np.float64] | None
    classes: list[Any] | None
    root: Node
    steps: list[Step]

    @classmethod
    def _of(cls, model: _core.Model, row: object) -> Explanation:
        prediction, position, output, moves = _core.explain.explain(model, row)
        steps = []
        for source, target, value, share, note in moves:
            before, after = Node(model, source), Node(model, target)
            change = _outputs(after)[position] - _outputs(before)[position]
            condition = None if source == target else after.condition
            steps.append(Step(str(before.feature), value, condition, after, change, share, note))
        return cls(prediction, None if model.classes is None else output, model.classes, Node(model, 0), steps)

    @property
    def notes(self) -> list[str]:
        """A sentence on each missing or unseen value that the row's path tests."""
        return list(dict.fromkeys(step.note for step in self.steps if step.note))

    def _headings(self) -> list[str]:
        return ["mean"] if self.classes is None else [f"P({format_text(str(label))})" for label in self.classes]

    def to_frame(self) -> Any:
        """Return a pandas frame with a row for each step."""
        names = ("feature", "value", "condition", "change", "share", "note")
        columns = {name: [getattr(step, name) for step in self.steps] for name in names}
        outputs = {name: [_outputs(step.node)[i] for step in self.steps] for i, name in enumerate(self._headings())}
        return as_frame({**columns, "node": [step.node.id for step in self.steps], **outputs})

    def __str__(self) -> str:
        headings, title = self._headings(), f"Prediction: {format_text(self.prediction)}"
        shown = list(range(len(headings)))
        if self.classes is not None and self.probabilities is not None:
            position = self.classes.index(self.prediction)
            title += f" (probability {self.probabilities[position]:.4f})"
            shown = shown if len(shown) <= _MAX_PRINTED_CLASSES else [position]

        def state(node: Node) -> list[float]:
            return [round(node.rows), *(_outputs(node)[position] for position in shown)]

        header = ["test", "value", "branch", "rows", *(headings[position] for position in shown), "change", "share"]
        rows: list[list[object]] = [["(all rows)", "", "", *state(self.root), None, None]]
        for step in self.steps:
            value = "missing" if step.value is None else str(step.value)
            rows.append([step.feature, value, step.condition or "(none)", *state(step.node), step.change, step.share])
        end = None if any(step.share < 1 for step in self.steps) else -1
        return "\n".join([title, format_table(header[:end], [row[:end] for row in rows]), *self.notes])
