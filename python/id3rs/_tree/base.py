"""What every part of `Tree` builds on."""

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

from id3rs import _core
from id3rs._results.evaluation import Estimate
from id3rs._results.node import Node
from id3rs._values import label_array

OnUnseen: TypeAlias = Literal["warn", "ignore", "error"]


class TreeBase:
    """A model and its plain facts."""

    __slots__ = ("__weakref__", "_classes", "_model", "_remarks")

    def __init__(self, model: _core.Model, remarks: Iterable[tuple[str, str]] = ()) -> None:
        if not isinstance(model, _core.Model):
            raise TypeError("a Tree comes from id3rs.fit, id3rs.load or Tree.from_json")
        self._model = model
        # Facts about the training file stay out of the model, whose bytes depend on the data alone.
        self._remarks = tuple(remarks)
        self._classes = None if (classes := model.classes) is None else label_array(classes)

    def _require_classes(self, what: str) -> NDArray[Any]:
        if self._classes is None:
            raise _core.OptionError(f"a regression tree has no {what}; use predict")
        return self._classes

    @property
    def classes(self) -> NDArray[Any] | None:
        """The labels in sorted order; None in regression."""
        return self._classes

    @property
    def features(self) -> list[str]:
        """The training columns, in the order in which an array must hold them."""
        return self._model.features

    @property
    def used_features(self) -> list[str]:
        """The columns that some node tests. Data to score needs only these."""
        return self._model.used_features

    @property
    def n_nodes(self) -> int:
        """The number of nodes, leaves included."""
        return self._model.n_nodes

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return self._model.n_leaves

    @property
    def depth(self) -> int:
        """The most tests on any path. A single leaf has depth 0."""
        return self._model.depth

    @property
    def estimate(self) -> Estimate | None:
        """The error to expect on new rows; None unless the tree's size was chosen on held-back rows."""
        return None if (measured := self._model.estimate) is None else Estimate(*measured)

    @property
    def root(self) -> Node:
        """The node at which every row starts."""
        return Node(self._model, 0)

    def node(self, id: int) -> Node:
        """Return the node with this id, as `apply` gives it."""
        return Node(self._model, id)
