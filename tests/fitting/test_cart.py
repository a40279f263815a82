"""`cart` against scikit-learn, and its subsets against brute force."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import id3rs
from support import plain_id3
from support.random_tables import mixed_frame


def float32_table(seed, rows, classes, holes=0.0):
    """Return cells on a grid coarser than scikit-learn's 1e-7 tolerance, and a noisy target."""
    rng = np.random.default_rng(seed)
    x = (rng.normal(size=(rows, 6)) * 2**16).round() / 2**16
    x[:, 3], x[:, 4] = x[:, 3].round(1), np.maximum(x[:, 4], 0)
    y = x[:, 0] + x[:, 1] * x[:, 3] + x[:, 4] + rng.normal(0, 0.5, rows)
    if classes:
        y = np.searchsorted(np.quantile(y, np.linspace(0, 1, classes + 1)[1:-1]), y)
        y = np.where(rng.random(rows) < 0.1, rng.integers(0, classes, rows), y)
    x[:, :4][rng.random((rows, 4)) < holes] = np.nan
    return x.astype(np.float32), y


def fit_both(x, y, classes, sample_weight=None, max_leaves=None, **options):
    peer = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(
        random_state=0, max_leaf_nodes=max_leaves, **options
    )
    task = "classification" if classes else "regression"
    tree = id3rs.fit(x, y, algorithm="cart", task=task, sample_weight=sample_weight, max_leaves=max_leaves, **options)
    return tree, peer.fit(x, y, sample_weight=sample_weight)


def count_shared_splits(tree, peer, x):
    """Walk both trees. Gains must be equal everywhere, down to the first split that differs."""
    other, shared, pending = peer.tree_, 0, [(tree.root, 0, x.astype(float))]
    while pending:
        node, twin, rows = pending.pop()
        left, right = other.children_left[twin], other.children_right[twin]
        # With weights, rounding makes scikit-learn split some pure nodes.
        assert (node.feature is None) == (left < 0 or other.impurity[twin] < 1e-12)
        if node.feature is None:
            output = [node.prediction] if tree.classes is None else node.probabilities
            np.testing.assert_allclose(output, other.value[twin, 0], atol=1e-9)
            continue
        weights, impurities = other.weighted_n_node_samples[[twin, left, right]], other.impurity[[twin, left, right]]
        assert node.gain == pytest.approx(impurities[0] - impurities[1:] @ weights[1:] / weights[0], abs=1e-9)
        cells, own = rows[:, other.feature[twin]], rows[:, int(node.feature[1:])]
        goes_left = np.where(np.isnan(cells), other.missing_go_to_left[twin] == 1, cells <= other.threshold[twin])
        limit = np.inf if node.threshold is None else node.threshold
        goes_first = np.where(np.isnan(own), "missing" in node.children[0].condition, own <= limit)
        if (goes_left == goes_first).all() or (goes_left != goes_first).all():
            twins = (left, right) if goes_left[0] == goes_first[0] else (right, left)
            pending.extend(zip(node.children, twins, (rows[goes_first], rows[~goes_first]), strict=True))
            shared += 1
    return shared


@pytest.mark.parametrize("classes", [0, 2, 3, 12])
@pytest.mark.parametrize("holes", [0, 0.15])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("rows", "min_samples_leaf"), [(300, 1), (6000, 1), (6000, 9)])
def test_gains_are_those_of_scikit_learn(classes, holes, weighted, rows, min_samples_leaf):
    x, y = float32_table(rows + classes, rows, classes, holes)
    weights = np.random.default_rng(1).uniform(0.1, 3, rows) if weighted else None
    criterion = {0: "squared_error", 3: "entropy"}.get(classes, "entropy" if holes else "gini")
    tree, peer = fit_both(x, y, classes, weights, criterion=criterion, min_samples_leaf=min_samples_leaf)
    assert count_shared_splits(tree, peer, x) > 0.4 * (tree.n_leaves - 1)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_gains_are_those_of_scikit_learn_on_many_rows(classes):
    x, y = float32_table(5, 90_000, classes, holes=0.02)
    tree, peer = fit_both(x, y, classes, min_samples_split=200)
    assert count_shared_splits(tree, peer, x) > 0.8 * (tree.n_leaves - 1)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("options", [{"ccp_alpha": 0.002}, {"ccp_alpha": 0.01}, {"ccp_alpha": 9.0}, {"max_leaves": 25}])
def test_smaller_trees_are_those_of_scikit_learn(classes, options):
    x, y = float32_table(3, 3000, classes, holes=0.05)
    tree, peer = fit_both(
        x, y, classes, np.random.default_rng(1).uniform(0.1, 3, len(y)), min_samples_leaf=8, **options
    )
    assert tree.n_leaves == peer.get_n_leaves()
    assert count_shared_splits(tree, peer, x) == tree.n_leaves - 1


def test_class_weights_are_those_of_scikit_learn():
    x, y = float32_table(2, 2000, 3)
    keep = (y > 0) | (np.arange(len(y)) % 5 == 0)
    for class_weight in ("balanced", {0: 7.3, 2: 0.41}):
        tree, peer = fit_both(x[keep], y[keep], 3, class_weight=class_weight, max_depth=4, min_samples_leaf=10)
        assert count_shared_splits(tree, peer, x[keep]) == tree.n_leaves - 1
        assert (tree.root.counts.sum(), tree.root.rows) == pytest.approx((keep.sum(), keep.sum()))


def test_an_unlearned_missing_value_goes_where_scikit_learn_sends_it():
    x, y = float32_table(4, 1000, 0)
    tree, peer = fit_both(x, y, 0, min_samples_leaf=20)
    new, _ = float32_table(5, 1000, 0, holes=0.3)
    np.testing.assert_allclose(tree.predict(new, on_unseen="ignore"), peer.predict(new), atol=1e-9)


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_subsets_are_the_best_of_all(seed, task):
    rng = np.random.default_rng(seed)
    column = np.array([*"abcdef", None], object)[rng.integers(0, 7, 60)]
    y = rng.normal(size=60) if task == "regression" else rng.integers(0, 2, 60)
    impurity = np.var if task == "regression" else plain_id3.gini
    values = list(set(column))
    sides = (
        np.array([cell in subset for cell in column])
        for size in range(1, len(values))
        for subset in combinations(values, size)
    )
    best = max(impurity(y) - side.mean() * impurity(y[side]) - (~side).mean() * impurity(y[~side]) for side in sides)
    assert id3rs.fit({"c": column}, y, algorithm="cart", task=task, max_depth=1).root.gain == pytest.approx(best)


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_shortcuts_at_small_nodes_change_no_split(seed, task):
    # Doubling every weight changes no gain, but turns off every shortcut for rows that count once.
    rng, least = np.random.default_rng(seed), (1, 1, 3, 1, 8)[seed % 5]
    frame, labels, values = mixed_frame(400, seed, classes=2, holes=0.3 * (seed % 2))
    frame["wide"] = rng.integers(0, 2000, 400).astype(str)
    for extra in range(rng.choice([0, 12, 45])):
        cells = rng.normal(size=400) * rng.choice([1, 5, 1000])
        frame[f"extra{extra}"] = cells.round().astype(str if rng.random() < 0.3 and cells.max() < 50 else float)
    y = labels if task == "classification" else values.round(seed % 3) ** (1, 1, 1, 9)[seed % 4]
    options = {"algorithm": "cart", "task": task}
    doubled = id3rs.fit(frame, y, sample_weight=np.full(400, 2), min_samples_leaf=2 * least, **options)
    assert id3rs.fit(frame, y, min_samples_leaf=least, **options).to_text() == doubled.to_text()


def test_regression_keeps_small_differences_beside_large_values():
    y = np.array([1e12] * 4 + [1e12 + 0.25] * 4 + [1e-9] * 4 + [2e-9] * 4)
    tree = id3rs.fit({"x": np.arange(16)}, y, algorithm="cart", task="regression")
    assert tree.n_leaves == 4
    assert tree.predict({"x": np.arange(16)}).tolist() == y.tolist()


def test_a_cross_validated_alpha_beats_the_full_tree():
    x, y = float32_table(6, 6000, 2)
    full, pruned = (id3rs.fit(x[:3000], y[:3000], algorithm="cart", ccp_alpha=alpha) for alpha in (None, "cv"))
    assert 3 < pruned.n_leaves < full.n_leaves / 5
    assert pruned.evaluate(x[3000:], y[3000:]).error < full.evaluate(x[3000:], y[3000:]).error - 0.03
