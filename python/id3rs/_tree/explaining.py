"""The methods of `Tree` that explain and draw it."""

import operator
from os import PathLike
from typing import Any, Literal

from id3rs import _core
from id3rs._input import Data, Target, as_table, labelled
from id3rs._results.attribution import Importances, ShapValues
from id3rs._results.explanation import Explanation
from id3rs._results.gains import GainTable, NodeWork, Work
from id3rs._results.picture import Picture
from id3rs._results.rules import Rules
from id3rs._tree.base import OnUnseen, TreeBase


class Explaining(TreeBase):
    """Rules, reasons, importances and pictures."""

    __slots__ = ()

    def _limit(self, name: str, value: int | None, least: int) -> int:
        """Return a limit on nodes or depth as a number that the extension can hold."""
        if value is not None and operator.index(value) < least:
            raise _core.OptionError(f"{name} must be at least {least}, or None for no limit, not {value}")
        return self.n_nodes if value is None else min(value, self.n_nodes)

    def rules(self) -> Rules:
        """Return one rule for each leaf, with its conditions merged, its support, confidence and lift."""
        return Rules(self._model)

    def explain(self, row: Any) -> Explanation:
        """Return the tests that one row meets, and how each moves its prediction.

        The row is given as for `predict_one`. A missing or unseen value gets a note, not a warning.
        """
        return Explanation._of(self._model, row)

    def show_work(self, data: Data, target: Target, *, max_nodes: int | None = None) -> Work:
        """Return, for each inner node, the impurity of the rows that reach it and every column's gain.

        On the training rows these are the numbers that chose each split, if it was grown without
        sample weights or size limits. `max_nodes` keeps only the top nodes.
        """
        limit = self._limit("max_nodes", max_nodes, 1)
        work = _core.show_work(self._model, *labelled(data, target, self._model), limit)
        return Work([NodeWork(self.node(node), GainTable._of(gains, self._model.criterion)) for node, gains in work])

    def importances(self) -> Importances:
        """Return a mapping from each column to its share of the fall in impurity, largest first."""
        return Importances(self.features, _core.explain.importances(self._model))

    def shap_values(self, data: Data, *, n_jobs: int | None = None, on_unseen: OnUnseen = "warn") -> ShapValues:
        """Return exact path-dependent SHAP values of the probabilities, or in regression of the value.

        The parameters are those of `predict`. Every cell of a tested column bears on the result,
        so all are judged, not only those on a row's path.
        """
        values, base = _core.explain.shap_values(self._model, as_table(data, self._model), n_jobs, on_unseen)
        if self._classes is None:
            values, base = values[:, :, 0], base[0]
        return ShapValues(values, base, self.features, self._classes)

    def draw(
        self,
        path: str | PathLike[str] | None = None,
        *,
        highlight: Any = None,
        max_nodes: int | Literal["auto"] | None = "auto",
        max_depth: int | None = None,
    ) -> Picture:
        """Return a picture of the tree, which shows itself in a notebook.

        Parameters
        ----------
        path
            A file to write it to: .svg, .dot, or .html for a page that folds, pans and zooms.
        highlight
            A row, given as for `predict_one`, whose path is marked and unfolded.
        max_nodes, max_depth
            How much to show; None for no limit. The nodes with the most rows are unfolded first,
            and the picture says what is folded. With neither given, a tree of up to 40 nodes is
            shown whole, and of a larger one as much as fits a slide.
        """
        n_nodes = None if max_nodes == "auto" else self._limit("max_nodes", max_nodes, 1)
        depth = None if max_depth is None else self._limit("max_depth", max_depth, 0)
        picture = Picture(self._model, n_nodes, depth, highlight)
        if path is not None:
            picture.save(path)
        return picture

    def to_dot(self) -> str:
        """Return the whole tree in Graphviz's DOT language. `draw(...).to_dot()` gives a part."""
        return self.draw(max_nodes=None).to_dot()

    def _repr_svg_(self) -> str:
        return self.draw().to_svg()
