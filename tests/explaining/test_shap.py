"""SHAP values against the definition of a Shapley value, and against the shap package."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import id3rs
from support import PRESETS, model_reference, module, read_table


def worth(model, row, known, node=0):
    """The output when only the `known` columns route the row. Reads nothing but the model file."""
    record = model["nodes"][node]
    if "first_child" not in record:
        return output(model, record)
    feature = model["features"][record["feature"]]
    children = record["first_child"] + np.arange(len(record.get("branches", "ab")))
    weights = np.array([counts(model, model["nodes"][child]).sum() for child in children])
    value = row[feature["name"]]
    if feature["name"] in known:
        branch = learned_branch(record, feature, None if pd.isna(value) else value)
        if branch is not None:
            return worth(model, row, known, children[branch])
        if not (pd.isna(value) and model["missing"] == "blend"):
            heavier = children[int(weights[1] >= weights[0])]
            return output(model, record) if "branches" in record else worth(model, row, known, heavier)
    return weights @ [worth(model, row, known, child) for child in children] / weights.sum()


def learned_branch(record, feature, value):
    if "known" in record:
        return int(value is None)
    if "threshold" in record:
        return {"left": 0, "right": 1}.get(record.get("missing")) if value is None else int(value > record["threshold"])
    groups = record.get("subsets") or [[code] for code in record["branches"]]
    values = [[None if code is None else feature["categories"][code] for code in group] for group in groups]
    return next((branch for branch, group in enumerate(values) if value in group), None)


def counts(model, record):
    if "weight" in record:
        return np.array([record["weight"]])
    return np.array([dict(record["counts"]).get(label, 0) for label in range(len(model["classes"]))])


def output(model, record):
    if "value" in record:
        return np.array([record["value"]])
    return np.array(record.get("probabilities", counts(model, record) / counts(model, record).sum()))


def shapley(model, row, names):
    sets = [frozenset(group) for size in range(len(names) + 1) for group in itertools.combinations(names, size)]
    worths = {known: worth(model, row, known) for known in sets}
    values = [
        sum((worths[s | {name}] - worths[s]) / math.comb(len(names) - 1, len(s)) for s in sets if name not in s)
        for name in names
    ]
    return np.array(values) / len(names), worths[frozenset()]


def mixed_table(rng, n, colours):
    table = pd.DataFrame(
        {
            "colour": rng.choice(colours, n),
            "shape": rng.choice(["round", "flat", "long"], n),
            "size": rng.integers(0, 6, n).astype(float),
            "weight": rng.normal(size=n),
        }
    )
    return table.mask(rng.random(table.shape) < 0.12)


@pytest.mark.parametrize(
    "options",
    [
        *({"algorithm": algorithm} for algorithm in PRESETS),
        {"algorithm": "cart", "missing": "blend"},
        {"algorithm": "cart", "class_weight": {0: 3}},
        {"algorithm": "cart", "task": "regression"},
    ],
    ids=str,
)
def test_values_are_the_shapley_values_for_every_kind_of_split(options):
    rng = np.random.default_rng(1)
    table = mixed_table(rng, 400, list("rgbyk"))
    labels = (table.colour.isin(["r", "y"]) * 1 + table["size"].isna() + (table.weight.abs() > 1)) % 3
    labels = np.where(table["shape"] == "flat", table["size"] > 2, labels)
    tree = id3rs.fit(table, np.where(rng.random(400) < 0.1, 0, labels), max_depth=5, **options)
    assert len(tree.used_features) >= 3
    rows, model = mixed_table(rng, 35, ["r", "g", "b", "new"]), model_reference.read(tree.to_json())
    result = tree.shap_values(rows, on_unseen="ignore")
    assert result.values.shape == ((35, 4) if tree.classes is None else (35, 4, 3))
    for values, row in zip(result.values, rows.to_dict("records"), strict=True):
        expected, base = shapley(model, row, tree.features)
        np.testing.assert_allclose(values.reshape(expected.shape), expected, atol=1e-12)
        np.testing.assert_allclose(result.base_values, base)


@pytest.mark.parametrize("algorithm", PRESETS)
def test_values_are_the_shapley_values_for_many_classes(algorithm):
    rng = np.random.default_rng(1)
    table = mixed_table(rng, 1500, list("rgbyk"))
    labels = table.groupby(["colour", "size", table.weight > 0], dropna=False).ngroup().astype(str)
    tree = id3rs.fit(table, labels, algorithm=algorithm, max_depth=5)
    rows, model = mixed_table(rng, 4, ["r", "g", "b", "new"]), model_reference.read(tree.to_json())
    result = tree.shap_values(rows, on_unseen="ignore")
    assert (len(tree.classes) > 50, len(tree.used_features) >= 3) == (True, True)
    for values, row in zip(result.values, rows.to_dict("records"), strict=True):
        expected, base = shapley(model, row, tree.features)
        np.testing.assert_allclose(values, expected, atol=1e-12)
        np.testing.assert_allclose(result.base_values, base)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_values_match_the_shap_package_on_a_numeric_tree(task):
    module("shap")
    from explain_speed import shap_explainer
    from workloads import numeric

    frame, y = numeric(1500, columns=12, classes=3)
    tree, rows = id3rs.fit(frame, y, algorithm="cart", task=task), frame.to_numpy()[:50]
    explainer, ours = shap_explainer(tree), tree.shap_values(rows)
    np.testing.assert_allclose(ours.values, explainer.shap_values(rows), atol=1e-10)
    np.testing.assert_allclose(ours.base_values, explainer.expected_value)


@pytest.mark.parametrize("algorithm", PRESETS)
def test_values_add_up_to_the_probabilities_on_any_number_of_threads(algorithm):
    table = read_table("soybean.csv")
    tree = id3rs.fit(table, "class", algorithm=algorithm)
    result = tree.shap_values(table, n_jobs=3)
    np.testing.assert_allclose(result.base_values + result.values.sum(axis=1), tree.predict_proba(table), atol=1e-12)
    assert (result.values == tree.shap_values(table, n_jobs=1).values).all()
    assert str(result).startswith("SHAP values of shape (683, 35, 19)")


def test_a_tree_5000_deep_gives_its_one_column_all_the_credit():
    tree = id3rs.fit({"x": np.arange(5000)}, np.arange(5000) % 2, algorithm="cart")
    values = tree.shap_values({"x": [0, 2501, 4998]}).values
    np.testing.assert_allclose(values[:, 0, 1], [-0.5, 0.5, -0.5], atol=1e-9)


def test_a_path_through_100_columns_credits_them_equally():
    # Each column rules out one row in a billion, so knowing that it is 0 adds a billionth.
    rows = np.vstack([np.eye(100), np.zeros(100)])
    tree = id3rs.fit(rows, [0] * 100 + [1], algorithm="cart", sample_weight=[1] * 100 + [10**9])
    result = tree.shap_values(rows[-1:])
    assert tree.depth == 100
    np.testing.assert_allclose(result.values[0, :, 1], 1e-9, rtol=1e-4)


def test_no_rows_one_leaf_and_one_class_give_zeros():
    tree = id3rs.fit({"x": [1, 2]}, ["a", "a"])
    result = tree.shap_values({"x": [5, 6, 7]})
    assert (result.values.tolist(), result.base_values.tolist()) == ([[[0]]] * 3, [1])
    assert id3rs.fit({"x": [1, 2]}, [0, 1], algorithm="cart").shap_values({"x": []}).values.shape == (0, 1, 2)


def test_an_unseen_category_warns_and_bad_text_is_an_error():
    tree = id3rs.fit({"k": list("aabb"), "x": [1, 2, 1, 2]}, [0, 1, 2, 2], algorithm="cart")
    with pytest.warns(id3rs.UnseenCategoryWarning, match='"k" has 2 cells'):
        tree.shap_values({"k": ["z", "z"], "x": [1, 1]})
    with pytest.raises(id3rs.Error, match='"x", row 1'):
        tree.shap_values({"k": ["a", "a"], "x": [1, "many"]})
