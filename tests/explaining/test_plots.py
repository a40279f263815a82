"""Plots show the numbers of their results, and users' text as it is."""

import io
import sys

import pytest

import id3rs
from support import module

module("matplotlib").use("Agg")
pyplot = module("matplotlib.pyplot")

# Read as formulas, these would fail to draw.
COLUMN, LABELS = r"cost $\nosuch$", [r"$\bad{$", "_low"]
TABLE = {COLUMN: list(range(40)), "idle": [0] * 40, "y": [LABELS[0]] * 10 + [LABELS[1]] * 30}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def drawn(labels):
    labels[0].get_figure().savefig(io.BytesIO())
    return [label.get_text() for label in labels]


def test_importances_are_bars_under_their_own_names():
    importances = id3rs.fit(TABLE, "y", algorithm="cart").importances()
    ax = importances.plot()
    assert drawn(ax.get_yticklabels()) == [COLUMN, "idle"]
    assert [bar.get_width() for bar in ax.patches] == [1, 0]
    assert "top 1 of 2" in importances.plot(max_features=1).get_xlabel()


def test_the_confusion_matrix_has_true_labels_down_and_predictions_across():
    tree, given = id3rs.fit(TABLE, "y", algorithm="cart"), pyplot.subplots()[1]
    ax = tree.evaluate({COLUMN: [0, 20, 30]}, [LABELS[0]] * 3).plot(ax=given)
    assert ax is given
    assert drawn(ax.get_xticklabels()) == drawn(ax.get_yticklabels()) == LABELS
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "1", (1, 0): "2", (0, 1): "0", (1, 1): "0"}


def test_the_learning_curve_draws_both_errors_against_rows():
    ax = id3rs.LearningCurve([10, 20], [0.1, 0.2], [0.5, 0.3], "error").plot()
    lines = {line.get_label(): line.get_xydata().tolist() for line in ax.lines}
    assert lines == {"training error": [[10, 0.1], [20, 0.2]], "test error": [[10, 0.5], [20, 0.3]]}
    assert ax.get_ylim()[0] <= 0


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "id3rs._results.plots", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib.ticker", None)
    with pytest.raises(ImportError, match=r"id3rs\[plot\]"):
        id3rs.fit(TABLE, "y").importances().plot()
