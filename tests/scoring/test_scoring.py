"""Every kernel against the plain walk, and that against a walk over the model file."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import id3rs
from id3rs import _core
from id3rs._input import as_table
from support import all_nodes, model_reference
from support.random_tables import mixed_frame

KERNELS = ["lockstep", "partition", "matrix", "portable_matrix", None]
TREES = [
    {"algorithm": "id3"},
    {"algorithm": "c45"},
    {"algorithm": "cart"},
    {"algorithm": "auto"},
    {"algorithm": "cart", "missing": "blend", "max_depth": 7},
    {"algorithm": "cart", "task": "regression", "max_depth": 9},
]


def score(tree, data, output, kernel):
    return _core.score(tree._model, as_table(data, tree._model), output, None, "ignore", kernel)


def near_thresholds(tree, frame, seed, dtype=np.float64):
    """Return the frame with half of its numbers moved onto a threshold, or next to one."""
    rng, frame = np.random.default_rng(seed), frame.copy()
    for name in frame.select_dtypes("float"):
        thresholds = np.array(
            [n.threshold for n in all_nodes(tree) if n.feature == name and n.threshold is not None] or [0], dtype
        )
        cells = [
            thresholds,
            *(np.nextafter(thresholds, dtype(end)) for end in (-np.inf, np.inf)),
            [np.inf, -np.inf, -0.0],
        ]
        frame[name] = (
            frame[name].mask(rng.random(len(frame)) < 0.5, rng.choice(np.concatenate(cells), len(frame))).astype(dtype)
        )
    return frame


def walk_model_file(model, row, node=0):
    """Return a row's probabilities or value by the rules in docs/model-file.md."""
    nodes = model["nodes"]
    here = nodes[node]

    def weight(record):
        return record.get("weight") or sum(count for _, count in record["counts"])

    def output():
        counts = dict(here.get("counts", []))
        shares = [counts.get(position, 0) / weight(here) for position in range(len(model["classes"] or []))]
        return np.array(here.get("probabilities") or shares or [here["value"]])

    if "feature" not in here:
        return output()
    feature = model["features"][here["feature"]]
    cell, first = row[feature["name"]], here["first_child"]
    children = range(first, first + len(here.get("branches", "lr")))
    if "categories" in feature:
        code = None if pd.isna(cell) else feature["categories"].index(cell) if cell in feature["categories"] else -1
        taken = [code in codes for codes in here.get("subsets") or [[branch] for branch in here["branches"]]]
    elif "known" in here:
        taken = [not pd.isna(cell), pd.isna(cell)]
    else:
        taken = (
            [here.get("missing") == side for side in ("left", "right")]
            if pd.isna(cell)
            else [cell <= here["threshold"], True]
        )
    weights = [weight(nodes[child]) for child in children]
    if any(taken):
        return walk_model_file(model, row, first + taken.index(True))
    if pd.isna(cell) and model["missing"] == "blend":
        return sum(w * walk_model_file(model, row, child) for w, child in zip(weights, children, strict=True)) / sum(
            weights
        )
    return output() if "branches" in here else walk_model_file(model, row, first + (weights[1] >= weights[0]))


@pytest.fixture(scope="module", params=range(len(TREES)))
def tree_and_rows(request):
    frame, labels, values = mixed_frame(4000, seed=request.param)
    options = TREES[request.param]
    tree = id3rs.fit(frame, values if "task" in options else labels, **options)
    rows = near_thresholds(tree, mixed_frame(40_000, seed=99, holes=0.03)[0], request.param)
    rows.loc[::53, "few"], rows.loc[::59, "few"], rows.loc[::61, "many"] = (
        "never seen",
        None,
        "a long text that was never seen",
    )
    return tree, rows


def test_the_plain_walk_follows_the_documented_rules(tree_and_rows):
    tree, rows = tree_and_rows
    model = model_reference.read(tree.to_json())
    expected = [walk_model_file(model, row) for row in rows[:1500].to_dict("records")]
    np.testing.assert_allclose(score(tree, rows[:1500], "probabilities", "plain"), expected, atol=1e-12)


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_equals_the_plain_walk(tree_and_rows, kernel):
    tree, rows = tree_and_rows
    arrow = pa.Table.from_pandas(rows)
    ragged = pa.table(
        {
            n: pa.chunked_array([c[: 3 + i], c[3 + i : 17_001], c[17_001:]])
            for i, (n, c) in enumerate(zip(rows, arrow.combine_chunks().columns, strict=True))
        }
    )
    categories = rows.astype(dict.fromkeys(["few", "some", "many"], "category"))
    for output in ["nodes", "probabilities"] + ["index"] * (tree.classes is not None):
        expected = score(tree, rows, output, "plain")
        for data in (rows, categories, rows.astype(object), ragged, pl.from_pandas(rows), pl.from_pandas(categories)):
            np.testing.assert_array_equal(score(tree, data, output, kernel), expected)
        for length in (1, 9, 65, 1000):
            np.testing.assert_array_equal(score(tree, arrow.slice(5, length), output, kernel), expected[5 : 5 + length])


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("options", [{"max_depth": 5}, {}, {"missing": "blend", "min_samples_leaf": 30}])
def test_every_kernel_equals_the_plain_walk_on_matrices(kernel, dtype, options):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(37_003, 5))
    x[-3000:][rng.random((3000, 5)) < 0.05] = np.nan
    tree = id3rs.fit(
        x[-6000:], np.nan_to_num(x[-6000:]).sum(1) + rng.normal(size=6000) > 0, algorithm="cart", **options
    )
    with_infinities = near_thresholds(tree, pd.DataFrame(x).add_prefix("x"), 0, dtype).to_numpy()
    for cells in (with_infinities, with_infinities.clip(-9, 9)):
        expected = score(tree, cells, "probabilities", "plain")
        for data in (
            np.ascontiguousarray(cells),
            np.asfortranarray(cells),
            np.repeat(np.repeat(cells, 2, 0), 2, 1)[::2, ::2],
        ):
            np.testing.assert_array_equal(score(tree, data, "probabilities", kernel), expected)
    whole = (x[:5000] * 2).astype(np.int16)
    np.testing.assert_array_equal(
        score(tree, whole, "nodes", kernel), score(tree, whole.astype(float), "nodes", "plain")
    )


def test_one_row_equals_a_batch(tree_and_rows):
    tree, rows = tree_and_rows
    rows = rows[:300]
    expected = tree.predict(rows, on_unseen="ignore").tolist()
    for forms in (
        rows.to_dict("records"),
        rows.itertuples(False, None),
        rows.itertuples(),
        rows.to_numpy(),
        (row for _, row in rows.iterrows()),
    ):
        assert [tree.predict_one(row, on_unseen="ignore") for row in forms] == expected
    if tree.classes is not None:
        ones = [tree.predict_proba_one(row, on_unseen="ignore") for row in rows.to_dict("records")]
        np.testing.assert_array_equal(ones, tree.predict_proba(rows, on_unseen="ignore"))


def test_a_regression_tree_has_no_probabilities():
    tree = id3rs.fit({"x": [1, 2]}, [0.5, 1.5], algorithm="cart", task="regression")
    for call in (tree.predict_proba, tree.predict_index):
        with pytest.raises(id3rs.Error, match="regression tree has no"):
            call({"x": [1]})
