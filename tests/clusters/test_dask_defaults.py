"""On Dask, columns are typed and rows are held back by the same rules as in memory."""

import warnings

import numpy as np
import pandas as pd
import pytest

import id3rs
from support import module

RNG = np.random.default_rng(8)
ROWS = 3000
LEVEL = RNG.integers(200, size=ROWS)
NOISE = pd.DataFrame(RNG.normal(size=(ROWS, 4)), columns=list("abcd")).assign(y=RNG.integers(2, size=ROWS))


def fit(frame, *, partitions=4, **options):
    with module("dask").config.set(scheduler="synchronous"):
        return module("id3rs.dask").fit(
            module("dask.dataframe").from_pandas(frame, partitions, sort=False), "y", **options
        )


def noted(call, *arguments, **options):
    """Return a tree's text, the summary's lines on its columns, and its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", id3rs.DataWarning)
        tree = call(*arguments, **options)
    said = sorted(str(warning.message) for warning in caught if warning.category is id3rs.DataWarning)
    return tree.to_text(), tree.summary().splitlines(), said


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"fee": np.where(np.arange(ROWS) == 2999, "?", LEVEL.astype(str))}, {}),
        ({"fee": [f"{level},5" for level in LEVEL]}, {}),
        ({"zip": (LEVEL / 4).astype(str)}, {}),
        ({"day": (pd.Timestamp("2024") + pd.to_timedelta(LEVEL, "D")).strftime("%Y-%m-%d")}, {}),
        ({"band": pd.Categorical.from_codes(LEVEL // 40, list("edcbaz"), ordered=True)}, {}),
        ({"band": np.array(list("edcba"))[LEVEL // 40]}, {"ordered": {"band": list("edcba")}, "algorithm": "id3"}),
        ({"n": np.arange(ROWS), "user_id": np.arange(ROWS) * 7 + 500, "level": LEVEL}, {}),
        ({"flag": np.where(LEVEL > 119, "on", "off")}, {}),
        ({"level": LEVEL, "y": np.where(LEVEL % 50 == 0, None, np.where(LEVEL > 119, "p", "q"))}, {}),
        ({"level": LEVEL, "n": LEVEL % 4, "y": NOISE["y"]}, {"counts": "n"}),
        ({"level": LEVEL, "w": LEVEL % 4 + 1, "y": NOISE["y"]}, {"sample_weight": "w", "class_weight": {1: 3}}),
    ],
)
def test_the_tree_the_summary_and_the_warnings_are_those_of_memory(columns, options):
    frame = pd.DataFrame({"other": np.arange(ROWS) % 7, "y": LEVEL > 119} | columns)
    options = {"pruning": "none", "max_depth": 3, "repeats": "separate"} | options
    assert noted(fit, frame, **options) == noted(id3rs.fit, frame, "y", **options)


def test_text_with_more_numbers_than_bins_is_cut_at_quantiles():
    frame = NOISE.assign(a=["?", *NOISE["a"][1:].round(5).astype(str)], y=NOISE["a"] > 0.3)
    tree = fit(frame)
    assert tree.root.threshold == pytest.approx(0.3, abs=0.03)
    assert tree.evaluate(frame, "y").error < 0.01


def test_copies_and_groups_are_held_back_together():
    copied = pd.concat([NOISE[:300].sort_values("y").assign(id=range(300))] * 10, ignore_index=True)
    grouped = copied.assign(a=copied["a"] + NOISE["a"] / 50)
    for tree in fit(copied), fit(grouped, groups="id"):
        assert (tree.n_leaves, tree.estimate.error > 0.35) == (1, True)
    assert "2700 rows, beside 300 distinct" in fit(copied).summary()
    assert fit(copied, repeats="separate").estimate.error < 0.2


def test_later_rows_are_held_back():
    frame = NOISE.assign(n=np.arange(ROWS), y=np.arange(ROWS) // 600).sample(frac=1, random_state=0)
    assert fit(frame, order_by="n").estimate.error == 1


def test_counts_are_scattered_and_weights_are_not():
    cells = pd.DataFrame({"a": list("ppqq"), "b": list("rsrs"), "y": [0, 1, 1, 0], "n": [200, 300, 250, 350]})
    tree = fit(cells, partitions=2, counts="n")
    assert (tree.n_leaves, tree.estimate.error < 0.01) == (4, True)
    assert fit(cells, partitions=2, sample_weight="n").estimate is None


def test_a_wild_value_does_not_decide_the_size():
    for row in range(5):
        truth = 3.0 * (LEVEL > 99)
        frame = pd.DataFrame({"level": LEVEL, "y": np.where(np.arange(ROWS) == row, 1e6, truth + NOISE["a"] / 4)})
        assert np.quantile(abs(fit(frame, task="regression").predict(frame) - truth), 0.9) < 0.2


def test_amounts_are_no_classes():
    with pytest.raises(id3rs.Error, match="task"):
        fit(NOISE.assign(y=LEVEL % 40 * 135 + 400))
