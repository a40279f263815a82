"""The grower against a plain ID3, and its options."""

import numpy as np
import pytest

import id3rs
from support import PRESETS, all_nodes, plain_id3
from support.random_tables import mixed_frame, small_table

XOR = {"a": list("0011"), "b": list("0101")}, [0, 1, 1, 0]


def assert_same_nodes(tree, expected):
    nodes = list(all_nodes(tree))
    assert [(node.feature, node.counts.tolist()) for node in nodes] == [(node[0], node[3]) for node in expected]
    assert [node.threshold for node in nodes] == pytest.approx([node[1] for node in expected], abs=1e-14)
    assert [node.gain for node in nodes] == pytest.approx([node[2] for node in expected], abs=1e-12)


@pytest.mark.parametrize("seed", range(150))
def test_same_tree_as_plain_id3(seed):
    columns, labels = small_table(seed)
    limits = [{}, {}, {"max_depth": 2}, {"min_samples_leaf": 3}, {"min_samples_split": 8}, {"min_gain": 0.1}][seed % 6]
    criterion = "gini" if seed % 5 == 0 else "entropy"
    tree = id3rs.fit(columns, labels, algorithm="id3", criterion=criterion, **limits)
    assert_same_nodes(tree, plain_id3.grow(columns, labels, getattr(plain_id3, criterion), **limits))


@pytest.mark.parametrize("classes", [2, 5])
def test_same_tree_as_plain_id3_where_numbers_share_bins(classes):
    frame, labels, _ = mixed_frame(700, seed=classes, classes=classes)
    columns = {name: [None if cell != cell else cell for cell in frame[name]] for name in ("few", "price", "level")}
    assert_same_nodes(
        id3rs.fit(columns, labels, algorithm="id3", max_depth=3), plain_id3.grow(columns, labels.tolist(), max_depth=3)
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_criterion_function_is_followed(seed):
    def error_rate(labels):
        return 1 - max(map(labels.count, labels)) / len(labels)

    columns, labels = small_table(seed)
    tree = id3rs.fit(columns, labels, algorithm="id3", criterion=lambda weights: 1 - weights.max() / weights.sum())
    assert_same_nodes(tree, plain_id3.grow(columns, labels, error_rate))


def test_a_criterion_function_may_fail():
    with pytest.raises(ZeroDivisionError):
        id3rs.fit(*XOR, algorithm="id3", criterion=lambda weights: 1 / 0)
    with pytest.raises(id3rs.Error, match="finite number"):
        id3rs.fit(*XOR, algorithm="id3", criterion=lambda weights: np.nan)


@pytest.mark.parametrize(
    ("options", "leaves"),
    [
        ({"algorithm": "id3"}, 4),
        ({"algorithm": "cart"}, 4),
        ({"algorithm": "c45", "min_samples_leaf": 1}, 1),
        ({"algorithm": "id3", "min_gain": 0}, 1),
    ],
)
def test_zero_gain_splits(options, leaves):
    assert id3rs.fit(*XOR, **options).n_leaves == leaves


@pytest.mark.parametrize("algorithm", PRESETS)
def test_size_limits_hold_under_every_preset(algorithm):
    frame, labels, _ = mixed_frame(2000, holes=0)

    def grow(**limits):
        return id3rs.fit(frame, labels, algorithm=algorithm, pruning="none", ignore="many", **limits)

    assert (grow(max_depth=0).n_nodes, grow(max_depth=1).depth, grow(max_depth=3).depth) == (1, 1, 3)
    assert 5 < grow(max_leaves=12).n_leaves <= 12
    assert min(node.rows for node in all_nodes(grow(min_samples_split=90)) if node.feature) >= 90
    assert min(node.gain for node in all_nodes(grow(min_gain=0.02)) if node.feature) > 0.02
    sizes = [sorted(c.rows for c in node.children) for node in all_nodes(grow(min_samples_leaf=30)) if node.feature]
    assert min(rows[-2 if algorithm == "c45" else 0] for rows in sizes) >= 30


@pytest.mark.parametrize("algorithm", PRESETS)
@pytest.mark.parametrize("missing", ["route", "blend"])
@pytest.mark.parametrize("pruning", ["none", "error_based", "cost_complexity"])
@pytest.mark.parametrize("criterion", ["entropy", "gain_ratio", "gini"])
def test_options_mix_across_presets(algorithm, missing, pruning, criterion):
    frame, labels, _ = mixed_frame(900, classes=2)
    options = {"algorithm": algorithm, "missing": missing, "pruning": pruning, "criterion": criterion}
    tree = id3rs.fit(frame[:600], labels[:600], ignore="many", **options)
    assert tree.evaluate(frame[600:], labels[600:]).error < 0.42
    assert id3rs.Tree.from_json(tree.to_json()).to_json() == tree.to_json()
    for node in all_nodes(tree):
        assert not node.children or sum(child.counts for child in node.children) == pytest.approx(node.counts)


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"algorithm": "j48"}, id3rs.Error, 'algorithm must be one of "auto", "id3"'),
        ({"algorithm": "id3", "task": "regression"}, id3rs.Error, "classification trees only"),
        ({"criterion": "squared_error"}, id3rs.Error, "needs task"),
        ({"task": "regression", "criterion": "gini"}, id3rs.Error, "compares classes"),
        ({"task": "regression", "pruning": "error_based"}, id3rs.Error, "counts wrong labels"),
        ({"task": "regression", "class_weight": "balanced"}, id3rs.Error, "no classes"),
        ({"pruning": "none", "ccp_alpha": 0.1}, id3rs.Error, "ccp_alpha belongs"),
        ({"confidence": 0.9}, id3rs.Error, "at most 0.5"),
        ({"ccp_alpha": float("nan")}, id3rs.Error, "ccp_alpha must"),
        ({"max_depth": -1}, id3rs.Error, "max_depth must be from 0"),
        ({"max_depth": 2.5}, TypeError, "whole number"),
        ({"min_samples_leaf": 0}, id3rs.Error, "at least 1"),
        ({"n_jobs": 0}, id3rs.Error, "n_jobs"),
        ({"features": ["A"]}, id3rs.Error, 'did you mean "a"'),
        ({"ignore": "c"}, id3rs.Error, 'column "c"'),
        ({"class_weight": {"one": 2}}, id3rs.Error, "not a label"),
        ({"sample_weight": [1, 2]}, id3rs.Error, "2 weights for 4 rows"),
        ({"sample_weight": [1, 2, -1, 1]}, id3rs.Error, "row 2"),
        ({"sample_weight": [1, None, 1, 1]}, id3rs.Error, "row 1"),
        ({"sample_weight": [0, 0, 0, 0]}, id3rs.Error, "zero"),
    ],
)
def test_a_bad_option_is_named(options, kind, message):
    with pytest.raises(kind, match=message):
        id3rs.fit(*XOR, **options)
