"""Plots of results. Only this module imports matplotlib, and only `plot` methods import it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from id3rs._results.report import format_text

try:
    from matplotlib.ticker import PercentFormatter
except ImportError as error:
    raise ImportError("plot() needs matplotlib; run: pip install 'id3rs[plot]'") from error

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BLUE, _ORANGE = "#0072b2", "#e69f00"
# Names come from users' data, where "$" and "_" are no formula.
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
_MAX_NAME_LENGTH = 40
_MAX_NUMBERED_LABELS = 30


def _axes(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()


def _names(values: Iterable[object]) -> list[str]:
    texts = (format_text(str(value)) for value in values)
    return [text if len(text) <= _MAX_NAME_LENGTH else f"{text[: _MAX_NAME_LENGTH - 1]}…" for text in texts]


def plot_learning_curve(
    sizes: Sequence[int], train_errors: Sequence[float], test_errors: Sequence[float], measure: str, ax: Axes | None
) -> Axes:
    """Draw training and test error against rows."""
    ax = _axes(ax, 6.4, 4)
    ax.plot(sizes, train_errors, "s--", color=_ORANGE, label=f"training {measure}", clip_on=False)
    ax.plot(sizes, test_errors, "o-", color=_BLUE, label=f"test {measure}", clip_on=False)
    ax.set(xlabel="training rows", ylabel=measure)
    # Setting the limit outright would stop it from growing for a second curve on the same axes.
    ax.update_datalim([(sizes[0], 0)])
    ax.autoscale_view()
    if measure == "error":
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(alpha=0.3)
    ax.legend()
    return ax


def plot_importances(shares: Mapping[str, float], n_features: int, ax: Axes | None) -> Axes:
    """Draw a bar for each of `shares`, which are the largest of `n_features`."""
    ax = _axes(ax, 6.4, 1.2 + 0.3 * len(shares))
    bars = ax.barh(range(len(shares)), list(shares.values()), color=_BLUE)
    ax.bar_label(bars, [f"{share:.1%}" for share in shares.values()], padding=3, usetex=False)
    ax.set_yticks(range(len(shares)), _names(shares), **_AS_TEXT)
    ax.yaxis.set_inverted(True)
    ax.set_xlim(0, 1.15 * max(shares.values(), default=0) or 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    scope = f" (top {len(shares)} of {n_features} columns)" if len(shares) < n_features else ""
    ax.set_xlabel(f"share of the fall in impurity{scope}")
    return ax


def plot_confusion(confusion: NDArray[np.int64], labels: Sequence[object], ax: Axes | None) -> Axes:
    """Draw counts by true label (down) and predicted label (across)."""
    side = min(3.5 + 0.35 * len(labels), 14)
    ax, names, largest = _axes(ax, side, side), _names(labels), max(int(confusion.max()), 1)
    image = ax.imshow(confusion, cmap="Blues", vmin=0, vmax=largest)
    if len(labels) <= _MAX_NUMBERED_LABELS:
        for (true, predicted), count in np.ndenumerate(confusion):
            colour = "white" if count > 0.55 * largest else "black" if count else "grey"
            ax.text(predicted, true, str(count), ha="center", va="center", color=colour)
    else:
        ax.figure.colorbar(image, ax=ax, label="rows", shrink=0.7)
    ticks = range(0, len(labels), 1 + len(labels) // 80)
    slant = _SLANTED if max(map(len, names)) > 5 else {}
    ax.set_xticks(ticks, names[:: ticks.step], **slant, **_AS_TEXT)
    ax.set_yticks(ticks, names[:: ticks.step], **_AS_TEXT)
    ax.set(xlabel="predicted", ylabel="true")
    return ax
