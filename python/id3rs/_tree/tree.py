"""A trained tree."""

from __future__ import annotations

from collections.abc import Callable
from os import PathLike

from id3rs import _core
from id3rs._input import Data, Target, labelled
from id3rs._tree.base import OnUnseen
from id3rs._tree.explaining import Explaining
from id3rs._tree.exporting import Exporting
from id3rs._tree.scoring import Scoring
from id3rs._tree.streaming import Streaming


class _Text(str):
    """Text that shows itself unquoted at a prompt."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


class Tree(Scoring, Streaming, Explaining, Exporting):
    """A decision tree, from `fit` or `load`. It never changes, and threads may share it."""

    __slots__ = ()

    def prune(self, data: Data, target: Target, *, n_jobs: int | None = None, on_unseen: OnUnseen = "warn") -> Tree:
        """Return a new tree with a leaf wherever that does not raise the error on these validation rows.

        This is reduced-error pruning, from the bottom up. Labels stay those learned in training.
        """
        return Tree(_core.prune(self._model, *labelled(data, target, self._model), n_jobs, on_unseen))

    def summary(self) -> str:
        """Return a few lines on the columns, those left out, the size and any estimated error.

        A tree that was just fitted on a text file adds how it was read, such as the missing markers found.
        """
        return _Text("\n".join([self._model.summary(), *(f"{title + ':':<17}{text}" for title, text in self._remarks)]))

    def to_text(self) -> str:
        """Return the whole tree as text. Printing shows only the top of one with over 2,000 nodes."""
        return self._model.to_text()

    def to_json(self) -> str:
        """Return the text of the model file."""
        return self._model.to_json()

    @classmethod
    def from_json(cls, text: str | bytes) -> Tree:
        """Read the text of a model file. All of it is checked, and no code is run."""
        return cls(_core.Model(text.decode() if isinstance(text, bytes) else text))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file. If that fails, any old file at `path` stays whole."""
        self._model.save(path)

    def __reduce__(self) -> tuple[Callable[[str], Tree], tuple[str]]:
        return Tree.from_json, (self.to_json(),)

    def __str__(self) -> str:
        return str(self._model)

    def __repr__(self) -> str:
        return (
            f"<id3rs.Tree: {self._model.algorithm}, {self.n_nodes} nodes, {self.n_leaves} leaves, depth {self.depth}>"
        )


# Pickles name the class by this module, so they outlast any move of the file.
Tree.__module__ = "id3rs"


def load(path: str | PathLike[str]) -> Tree:
    """Read a model file. All of it is checked, and no code is run."""
    return Tree(_core.Model.load(path))
