"""What `Tree.draw` returns."""

from os import PathLike

from id3rs import _core


class Picture:
    """A picture of a tree, which shows itself in a notebook."""

    __slots__ = ("_picture",)

    def __init__(self, model: _core.Model, max_nodes: int | None, max_depth: int | None, highlight: object) -> None:
        self._picture = _core.explain.Picture(model, max_nodes, max_depth, highlight)

    def to_svg(self) -> str:
        """Return an SVG document, with no script, font file or link."""
        return self._picture.to_svg()

    def to_html(self) -> str:
        """Return a page that folds, unfolds, pans and zooms, and needs no network."""
        return self._picture.to_html()

    def to_dot(self) -> str:
        """Return a graph in Graphviz's DOT language."""
        return self._picture.to_dot()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the format that `path` ends in: .svg, .html or .dot."""
        self._picture.save(path)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __repr__(self) -> str:
        return "<id3rs.Picture: shows in a notebook; save(path) writes .svg, .html or .dot>"
