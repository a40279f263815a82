"""Results that print as tables."""

from collections.abc import Iterable, Sequence
from typing import Any


def format_text(cell: object) -> str:
    """Return a cell as text on one line, with a measured number rounded."""
    if isinstance(cell, float):
        if 1e4 <= abs(cell) < 1e15:
            return f"{cell:.0f}"
        return f"{cell:.4f}" if 1e-3 <= abs(cell) < 1e4 or not cell else f"{cell:.3g}"
    text = "" if cell is None else str(cell)
    return text if text.isprintable() else repr(text)


def format_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Return aligned columns: numbers to the right, and all else to the left."""
    rows = list(rows)
    lines = [[format_text(cell) for cell in line] for line in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    numeric = [all(type(row[i]) in (int, float, type(None)) for row in rows) for i in range(len(header))]
    layout = "  ".join(f"{{:{'>' if right else '<'}{width}}}" for width, right in zip(widths, numeric, strict=True))
    return "\n".join(layout.format(*line).rstrip() for line in lines)


class Report:
    """A result that shows its table when printed, and at a prompt."""

    def __repr__(self) -> str:
        return str(self)

    def __str__(self) -> str:
        raise NotImplementedError


def as_frame(columns: dict[str, Any]) -> Any:
    """Return columns as a pandas frame."""
    import pandas

    return pandas.DataFrame(columns)
