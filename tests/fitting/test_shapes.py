"""Shapes that have a path of their own, so that their cost stays in step with their size."""

import json
import statistics

import numpy as np
import pandas as pd
import pytest

import id3rs
from support import model_reference


def many_classes(n_classes, n_categories, n_rows, signal=0.8):
    """Return categories, and labels that are mostly their category's own."""
    rng = np.random.default_rng(0)
    codes, own = rng.integers(n_categories, size=n_rows), rng.integers(n_classes, size=n_categories)
    return codes, np.where(rng.random(n_rows) < signal, own[codes], rng.integers(n_classes, size=n_rows))


def test_many_categories_that_tie_are_halved():
    table = {"c": [f"k{code:03}" for code in range(512)] * 2}
    tree = id3rs.fit(table, [0] * 512 + [1] * 512, algorithm="cart")
    # Three halvings leave 64, which are parted one by one.
    assert (tree.n_leaves, tree.depth) == (512, 3 + 63)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_sparse_cells_give_the_best_cut_of_any_class_order(is_weighted):
    codes, labels = many_classes(60, 200, 800)
    weights = np.linspace(0.5, 1.5, 800) if is_weighted else np.ones(800)
    counts = pd.crosstab(codes, labels, weights, aggfunc="sum").fillna(0).to_numpy()
    total, best = counts.sum(0), 0

    def purity(cells):
        return (cells**2).sum(-1) / cells.sum(-1)

    for shares in (counts / counts.sum(1, keepdims=True)).T:
        left = counts[shares.argsort(kind="stable")].cumsum(0)[:-1]
        best = max(best, (purity(left) + purity(total - left) - purity(total)).max() / total.sum())
    options = {"algorithm": "cart", "max_depth": 1, "categorical": "c", "sample_weight": weights}
    assert id3rs.fit({"c": codes}, labels.astype(str), **options).root.gain == pytest.approx(best, rel=1e-12)


def test_auto_parts_many_classes_evenly():
    codes, labels = many_classes(100, 400, 12_000)
    table, labels = pd.DataFrame({"c": pd.Categorical(codes)}), labels.astype(str)
    tree = id3rs.fit(table[:8000], labels[:8000])
    assert tree.depth < 16
    # A fifth of the labels are random.
    assert (tree.predict(table[8000:]) != labels[8000:]).mean() < 0.22


def test_many_classes_and_categories_do_not_make_noise_look_like_signal():
    codes, labels = many_classes(100, 100, 1000, signal=0)
    weak = np.where(np.arange(1000) % 2, labels % 2, np.arange(1000) // 2 % 2)
    tree = id3rs.fit({"noise": pd.Categorical(codes), "weak": weak}, labels.astype(str), pruning="none", max_depth=1)
    assert tree.root.feature == "weak"


def test_a_branch_among_many_grows_as_it_would_from_its_own_copies():
    rng = np.random.default_rng(0)
    codes = np.append(np.arange(6000) % 200, np.full(6000, -1))
    x = rng.normal(size=12_000).round(2)
    # Only in every tenth category does x matter.
    labels = np.where(codes % 10 == 0, x > 0, np.where(codes < 0, rng.random(12_000) < 0.5, codes % 2))
    frame = pd.DataFrame({"c": pd.Categorical.from_codes(codes, [f"k{code:03}" for code in range(200)]), "x": x})
    options = {"algorithm": "c45", "pruning": "none", "max_depth": 2}
    branches = id3rs.fit(frame, labels, **options).root.children
    assert len(branches) == 200
    for code, branch in list(enumerate(branches))[:21]:
        weights = (codes == code) + (codes < 0) / 200
        np.testing.assert_allclose(branch.counts, np.bincount(labels, weights))
        assert branch.feature == ("x" if code % 10 == 0 else None)
        if branch.feature:
            below = np.bincount(labels, weights * (x <= branch.threshold))
            np.testing.assert_allclose(branch.children[0].counts, below)


def pessimistic_errors(labels):
    """C4.5's estimate of a leaf's errors at a confidence of 25%, for two classes."""
    n, z = len(labels), statistics.NormalDist().inv_cdf(0.75)
    errors = min(labels.sum(), n - labels.sum())
    if errors == 0:
        return n and n * (1 - 0.25 ** (1 / n))
    rate = (errors + 0.5) / n
    return n * (rate + z * z / (2 * n) + z * (rate * (1 - rate) / n + z * z / (4 * n * n)) ** 0.5) / (1 + z * z / n)


def estimate(tree, x, y):
    """A tree is None, or a column, a threshold and two trees."""
    if tree is None:
        return pessimistic_errors(y)
    is_left = x[:, tree[0]] <= tree[1]
    return estimate(tree[2], x[is_left], y[is_left]) + estimate(tree[3], x[~is_left], y[~is_left])


def plainly_pruned(tree, x, y):
    if tree is None:
        return None
    is_left = x[:, tree[0]] <= tree[1]
    tree = (
        *tree[:2],
        plainly_pruned(tree[2], x[is_left], y[is_left]),
        plainly_pruned(tree[3], x[~is_left], y[~is_left]),
    )
    heavier = tree[2] if is_left.mean() > 0.5 else tree[3]
    as_leaf, as_is, as_raised = (estimate(option, x, y) for option in (None, tree, heavier))
    if as_leaf <= min(as_is, as_raised) + 0.1:
        return None
    return plainly_pruned(heavier, x, y) if as_raised <= as_is + 0.1 else tree


def as_tuples(node):
    return (int(node.feature[1:]), node.threshold, *map(as_tuples, node.children)) if node.children else None


@pytest.mark.parametrize("seed", range(5))
def test_lopsided_trees_are_pruned_as_if_every_row_were_dealt_again(seed):
    rng = np.random.default_rng(seed)
    x = rng.random((400, 2))
    y = (x[:, 0] * 12).astype(int) % 2 ^ (rng.random(400) < 0.15)
    grown, pruned = (id3rs.fit(x, y, algorithm="cart", pruning=pruning) for pruning in ("none", "error_based"))
    assert as_tuples(pruned.root) == plainly_pruned(as_tuples(grown.root), x, y)


def test_many_labels_print_without_their_confusion_matrix():
    table, labels = {"x": np.arange(101)}, [f"k{label:03}" for label in range(101)]
    lines = str(id3rs.fit(table, labels, algorithm="cart").evaluate(table, labels)).splitlines()
    assert (len(lines), lines[1].split(), len(lines[2].split())) == (103, ["true", "recall", "precision"], 3)


def test_a_smoothed_model_of_many_classes_holds_one_share_for_each_node():
    rng = np.random.default_rng(0)
    x, labels = (
        np.arange(1000.0)[:, None] + 0.5,
        ((np.arange(1000) // 10 + rng.integers(3, size=1000)) % 100).astype(str),
    )
    tree = id3rs.fit(x, labels)
    lists, model = json.loads(tree.to_json())["trees"][0], model_reference.read(tree.to_json())
    assert (len(lists["inherited"]), "probability" in lists) == (tree.n_nodes, False)
    expected = [model_reference.score(model, {"x0": cell}) for cell in x[::10, 0]]
    for twin in (tree, id3rs.Tree.from_json(tree.to_json())):
        found = zip(twin.predict_index(x[::10]).tolist(), twin.predict_proba(x[::10]).tolist(), strict=True)
        assert list(found) == expected


def test_hundreds_of_classes_get_the_best_threshold():
    rng = np.random.default_rng(0)
    x, labels = np.arange(1500) + 0.5, np.arange(1500) // 5 + rng.integers(9, size=1500)
    left = np.eye(labels.max() + 1)[labels].cumsum(0)
    sides = np.stack([left[:-1], left[-1] - left[:-1]])
    purities = ((sides**2).sum(2) / sides.sum(2)).sum(0)
    tree = id3rs.fit({"x": x}, labels.astype(str), algorithm="cart", max_depth=1)
    assert tree.root.threshold == purities.argmax() + 1
