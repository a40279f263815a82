"""One node of a tree."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from id3rs import _core


class Node:
    """A read-only view of one node.

    Attributes
    ----------
    id
        The node's position in the tree, as `Tree.apply` gives it. The root is 0.
    feature
        The column that the node tests; None on a leaf.
    threshold
        The number or time at or below which a row takes the first child; None for other tests.
    condition
        The answer on the edge into the node, as text; None on the root.
    rows
        The training rows that reached the node, without class weights.
    counts
        The training weight of each of the tree's classes; in regression, the one total.
    probabilities
        The probability of each class for a row that stops here; None in regression.
    prediction
        The label or value for a row that stops here.
    gain
        The fall in impurity that the node's test brings; None on a leaf.
    """

    __slots__ = (
        "_child_ids", "_model", "condition", "counts", "feature", "gain", "id", "prediction", "probabilities", "rows",
        "threshold",
    )  # fmt: skip

    def __init__(self, model: _core.Model, id: int) -> None:
        facts = model.node(id)
        self._model = model
        self._child_ids: list[int] = facts["children"]
        self.id = id
        self.feature: str | None = facts["feature"]
        self.threshold: Any = facts["threshold"]
        self.condition: str | None = facts["condition"]
        self.rows: float = facts["rows"]
        self.counts: NDArray[np.float64] = np.array(facts["counts"])
        self.probabilities: NDArray[np.float64] | None = facts["probabilities"] and np.array(facts["probabilities"])
        self.prediction: Any = facts["prediction"]
        self.gain: float | None = facts["gain"]

    @property
    def children(self) -> list[Node]:
        """The children, in the order in which they are printed; none on a leaf."""
        return [Node(self._model, child) for child in self._child_ids]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and other._model is self._model and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        role = f"predicts {self.prediction!r}" if self.feature is None else f"tests {self.feature!r}"
        return f"<Node {self.id}: {role}, {self.rows:g} rows>"
