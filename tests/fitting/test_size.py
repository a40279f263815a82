"""The default tree's size follows the signal, and its labels follow their rows."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import id3rs


@pytest.fixture
def rng():
    return np.random.default_rng(11)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        (lambda rng: rng.integers(3, size=400), {}),
        (lambda rng: rng.random(400) < 0.05, {}),
        (lambda rng: rng.random(400) < 0.1, {"class_weight": "balanced"}),
        (lambda rng: rng.normal(size=400), {"task": "regression"}),
        (lambda rng: rng.lognormal(0, 2, 400), {"task": "regression"}),
    ],
)
def test_noise_gives_one_leaf_whose_estimate_is_the_baseline(rng, target, options):
    trees = [id3rs.fit(rng.normal(size=(400, 4)), target(rng), **options) for _ in range(40)]
    leaves = [tree for tree in trees if tree.n_leaves == 1]
    assert len(leaves) >= 37
    assert all(tree.estimate.error == tree.estimate.baseline for tree in leaves)


@pytest.mark.parametrize("wild", [[-1e5], [1e9], [9999, 9999, -9999]])
def test_wild_values_do_not_decide_the_size(rng, wild):
    for _ in range(4):
        x = rng.uniform(size=(3000, 3))
        truth = 3.0 * (x[:, 0] > 0.5) + (x[:, 1] > 0.3)
        y = np.r_[wild, (truth + rng.normal(0, 0.3, 3000))[len(wild) :]]
        tree = id3rs.fit(x, y, task="regression")
        assert tree.n_leaves < 40 * len(wild)
        assert np.quantile(abs(tree.predict(x) - truth), 0.9) < 0.3


@pytest.mark.parametrize(("large", "noise"), [(500, 0.1), (1e6, 0.1), (500, 0)])
def test_small_effects_stand_beside_a_large_one(rng, large, noise):
    for _ in range(6):
        x = rng.uniform(size=(2000, 3))
        y = large * (x[:, 0] > 0.5) + (x[:, 1] > 0.5) + rng.normal(0, noise, 2000)
        assert id3rs.fit(x, y, task="regression").used_features[:2] == ["x0", "x1"]


def test_a_dozen_clear_cases_among_many_rows_are_found(rng):
    x = rng.uniform(size=(60_000, 2))
    x[:12, 0] += 1.01
    tree = id3rs.fit(x, np.arange(60_000) < 12)
    assert (tree.n_leaves, tree.estimate.folds, tree.predict_one([1.5, 0.5])) == (2, 5, True)


def test_another_seed_does_not_double_the_size(rng):
    x = rng.normal(size=(1500, 5))
    y = x[:, 0] + abs(x[:, 1]) + rng.normal(size=1500)
    for target, task in ((y > 0, "classification"), (y, "regression")):
        sizes = [id3rs.fit(x, target, task=task, seed=seed).n_leaves for seed in range(8)]
        assert max(sizes) < 2 * min(sizes)


@pytest.mark.parametrize("weigh", [lambda y: {"class_weight": {True: 12}}, lambda y: {"sample_weight": 1 + 11 * y}])
def test_a_heavy_class_does_not_let_a_code_of_many_values_win(rng, weigh):
    def table(rows):
        columns = {"debt": rng.normal(size=rows), "branch": rng.integers(500, size=rows).astype(str)}
        return columns, columns["debt"] + rng.logistic(size=rows) > 3.3

    (x, y), (new_x, new_y) = table(8000), table(8000)
    tree = id3rs.fit(x, y, **weigh(y))
    assert tree.root.feature == "debt"
    assert roc_auc_score(new_y, tree.predict_proba(new_x)[:, 1]) > 0.68


def test_a_tiny_table_is_fitted_with_no_estimate(rng):
    x, y = rng.normal(size=(29, 2)), rng.integers(2, size=29)
    for rows, labels in ((x, y), (x.repeat(20, 0), y.repeat(20))):
        tree = id3rs.fit(rows, labels)
        assert (tree.predict(x).tolist(), tree.estimate) == (y.tolist(), None)
        assert "too few to check" in tree.summary()


def test_a_tree_is_as_deep_as_its_signal():
    labels = np.arange(1600) % 80
    tree = id3rs.fit(np.eye(80)[labels], labels)
    assert (tree.depth, tree.evaluate(np.eye(80)[labels], labels).error) == (79, 0)


def test_a_label_is_that_of_the_leafs_rows_and_of_its_probabilities(rng):
    for rows in (40, 200, 2000) * 6:
        x = rng.integers(4, size=(rows, 4))
        tree = id3rs.fit(x, np.where(rng.random(rows) < 0.35, rng.integers(3, size=rows), x.sum(1) // 5))
        for leaf in map(tree.node, np.unique(tree.apply(x))):
            assert leaf.counts[tree.classes == leaf.prediction] == leaf.counts.max()
        assert (tree.classes[tree.predict_proba(x).argmax(1)] == tree.predict(x)).all()


def test_a_few_groups_that_each_share_a_class_do_not_flatter_the_estimate(rng):
    """The labels are coin flips, so every tree errs on half of new groups."""
    groups = np.arange(30) // 5
    labels = [flips[groups] for flips in rng.random((200, 6)) < 0.5 if 0 < flips.sum() < 6]
    assert np.mean([id3rs.fit(rng.normal(size=(30, 2)), y, groups=groups).estimate.error for y in labels]) > 0.45


def test_an_estimate_is_that_of_the_tree_returned(rng):
    def table(rows):
        x = rng.uniform(size=(rows, 8))
        return x, (x[:, 0] > 0.5) ^ (x[:, 1] > 0.5)

    trees, new = [id3rs.fit(*table(400)) for _ in range(30)], table(4000)
    estimates, errors = np.transpose([(tree.estimate.error, tree.evaluate(*new).error) for tree in trees])
    assert errors.min() < 0.1 < 0.45 < errors.max()
    assert (estimates > errors - 0.12).all()


@pytest.mark.parametrize(
    ("low", "high", "shown"),
    [
        (58.6123, 58.8321, "58.7"),
        (870, 1250, "1000"),
        (dt.date(2024, 3, 1), dt.date(2024, 3, 2), "2024-03-01"),
        (dt.datetime(2024, 3, 1, 7, 13), dt.datetime(2024, 3, 6, 2, 1), "2024-03-04"),
    ],
)
def test_a_threshold_is_short(low, high, shown):
    assert id3rs.fit({"x": [low, high]}, ["a", "b"]).root.children[0].condition == f"<= {shown}"


def test_splits_do_not_depend_on_the_order_of_rows(rng):
    x = pd.DataFrame({"a": rng.normal(size=3000), "b": rng.integers(200, size=3000) / 4, "c": rng.zipf(2, 3000) / 2})
    y, order = (x["a"] + x["b"] / 20 + rng.normal(size=3000) > 1).values, rng.permutation(3000)
    assert id3rs.fit(x, y, pruning="none").to_text() == id3rs.fit(x.iloc[order], y[order], pruning="none").to_text()


def test_a_small_segment_of_huge_values_is_signal_and_not_wild(rng):
    x = rng.uniform(size=(4000, 3))
    y = rng.normal(size=4000) + (x[:, 0] > 0.995) * rng.normal(1000, 200, 4000)
    assert id3rs.fit(x, y, task="regression").predict_one([0.999, 0.5, 0.5]) > 500


def test_a_rare_class_with_a_fair_signal_is_found(rng):
    tables = [rng.normal(size=(1000, 4)) for _ in range(30)]
    trees = [id3rs.fit(x, 2 * x[:, 0] + rng.logistic(size=1000) > 5.6) for x in tables]
    assert sum(tree.root.feature == "x0" for tree in trees) >= 24
