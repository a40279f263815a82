"""Random options on awkward data: the tree must fit its own rows, and each split must be the best."""

import numpy as np
import pandas as pd
import pytest

import id3rs
from support import PRESETS, all_nodes


def awkward_numbers(rng, n):
    x = rng.normal(size=n)
    shapes = [
        x,
        x.round(),
        (x * 80).round(),
        np.exp(x * 100),
        x * 1e-310,
        1e15 + (x * 300).round(),
        np.sort(x),
        np.maximum(x, 1),
        np.where(abs(x) > 1, np.inf * x, x),
        np.where(x > 0, 1e9 + x, x * 1e-9),
        np.where(x > 3, x, 0.0),
    ]
    return np.where(rng.random(n) < rng.choice([0, 0, 0.1, 0.9]), np.nan, shapes[rng.integers(len(shapes))])


def awkward_case(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([3, 40, 600, 5000]))
    frame = pd.DataFrame({f"x{j}": awkward_numbers(rng, n) for j in range(rng.integers(1, 5))})
    signal = frame.rank(pct=True).fillna(0.3).sum(axis=1).to_numpy() * rng.choice([0, 1, 5]) + rng.normal(size=n) * 0.3
    classes = int(rng.choice([0, 2, 2, 3, 9, 40]))
    y = (
        signal * rng.choice([1e-30, 1, 1e30])
        if classes == 0
        else (pd.Series(signal).rank(pct=True) ** 4 * classes * 0.999).to_numpy(int)
    )
    weights = [None, None, rng.integers(1, 4, n).astype(float), rng.lognormal(0, 2, n)][rng.integers(4)]
    return rng, frame, y, weights, "regression" if classes == 0 else "classification"


def best_gain(x, targets, weights):
    """Return the largest fall in the summed variance of `targets`, which for one-hot labels is Gini."""
    sums = np.column_stack([weights, (targets - np.average(targets, 0, weights)) * weights[:, None]])
    order, missing, best = np.argsort(x)[: (~np.isnan(x)).sum()], sums[np.isnan(x)].sum(0), 0
    ends = np.append(x[order][1:] > x[order][:-1], True)[: len(order)]
    for left in (np.cumsum(sums[order], 0)[ends] + added for added in (0, missing)):
        left = left[left[:, 0] < weights.sum() * (1 - 1e-11)]
        best = ((left[:, 1:] ** 2).sum(1) / left[:, 0] / (weights.sum() - left[:, 0])).max(initial=best)
    return best


@pytest.mark.parametrize("seed", range(120))
def test_every_split_is_the_best_threshold(seed):
    _, frame, y, weights, task = awkward_case(seed)
    tree = id3rs.fit(frame, y, algorithm="cart", task=task, sample_weight=weights)
    targets = y[:, None] if task == "regression" else (y[:, None] == np.unique(y)) * 1.0
    weights, x, stops, reaching = (
        np.ones(len(y)) if weights is None else weights,
        frame.to_numpy(),
        tree.apply(frame),
        {},
    )
    nodes = list(all_nodes(tree))
    for node in reversed(nodes):
        reaching[node.id] = np.concatenate(
            [reaching[c.id] for c in node.children] or [np.flatnonzero(stops == node.id)]
        )
    for node in nodes[:: 1 + len(nodes) // 150]:
        rows = reaching[node.id]
        expected = max(best_gain(column, targets[rows], weights[rows]) for column in x[rows].T)
        assert (node.gain or 0) == pytest.approx(expected, rel=1e-6, abs=1e-10 * targets.var())


@pytest.mark.parametrize("seed", range(160))
def test_any_options_give_a_sound_tree(seed):
    rng, frame, y, weights, task = awkward_case(seed)
    frame["kind"] = pd.Series(rng.zipf(1.5, len(y)).astype(str)).mask(rng.random(len(y)) < rng.choice([0, 0.2]))
    choices = {
        "algorithm": PRESETS[2 * (task == "regression") :],
        "missing": [None, "route", "blend"],
        "max_leaves": [None, None, 30],
        "pruning": [None, "none", "cost_complexity", *["error_based"] * (task != "regression")],
        "max_depth": [6, 12],
        "min_samples_leaf": [None, 4],
        "class_weight": [None, *["balanced"] * (task != "regression")],
    }
    options = {name: values[rng.integers(len(values))] for name, values in choices.items()}
    tree = id3rs.fit(frame, y, task=task, sample_weight=weights, **options)
    assert id3rs.fit(frame, y, task=task, sample_weight=weights, n_jobs=1, **options).to_json() == tree.to_json()
    assert id3rs.Tree.from_json(tree.to_json()).to_json() == tree.to_json()
    if (options["missing"] or ("blend" if options["algorithm"] == "c45" else "route")) == "route":
        copies = weights if weights is not None and (weights % 1 == 0).all() else None
        reached = np.bincount(tree.apply(frame), copies, tree.n_nodes)
        assert [node.rows * (not node.children) for node in map(tree.node, range(tree.n_nodes))] == reached.tolist()
    if task == "classification":
        np.testing.assert_allclose(tree.predict_proba(frame).sum(1), 1)
