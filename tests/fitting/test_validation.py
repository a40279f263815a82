"""Evaluation, reduced-error pruning, cross-validation and learning curves."""

import numpy as np
import pytest
from sklearn import metrics

import id3rs
from support import model_reference
from support.random_tables import mixed_frame

FRAME, LABELS, VALUES = mixed_frame(900)
FRAME = FRAME.drop(columns="many")


def test_evaluation_agrees_with_scikit_learn():
    tree = id3rs.fit(FRAME[:500], LABELS[:500], algorithm="cart")
    truth = np.where(np.arange(400) < 7, 9, LABELS[500:])
    result, predicted = tree.evaluate(FRAME[500:], truth), tree.predict(FRAME[500:])
    assert (result.labels, result.error) == ([0, 1, 2, 9], pytest.approx(1 - metrics.accuracy_score(truth, predicted)))
    np.testing.assert_array_equal(result.confusion, metrics.confusion_matrix(truth, predicted))
    assert list(result.recall.values()) == pytest.approx(metrics.recall_score(truth, predicted, average=None))
    assert f"({(truth != predicted).sum()} of 400 rows)" in str(result)

    tree = id3rs.fit(FRAME[:500], VALUES[:500], task="regression")
    result, pair = tree.evaluate(FRAME[500:], VALUES[500:]), (VALUES[500:], tree.predict(FRAME[500:]))
    expected = metrics.root_mean_squared_error(*pair), metrics.mean_absolute_error(*pair), metrics.r2_score(*pair)
    assert (result.rmse, result.mae, result.r2) == pytest.approx(expected)


def with_leaves(model, cut):
    """Return the tree of a model file with the nodes in `cut` made leaves."""
    nodes, pending = [dict(model["nodes"][0])], [(0, 0)]
    while pending:
        old, new = pending.pop()
        node = nodes[new]
        if old in cut or "feature" not in node:
            nodes[new] = {
                key: node[key] for key in node.keys() & {"rows", "counts", "probabilities", "weight", "value"}
            }
            continue
        children = range(node["first_child"], node["first_child"] + len(node.get("branches", "lr")))
        node["first_child"] = len(nodes)
        pending.extend(reversed([(child, len(nodes) + i) for i, child in enumerate(children)]))
        nodes.extend(dict(model["nodes"][child]) for child in children)
    return id3rs.Tree.from_json(model_reference.write({**model, "nodes": nodes}))


@pytest.mark.parametrize("options", [{"algorithm": "id3"}, {"algorithm": "c45"}, {"algorithm": "cart"},
                                     {"algorithm": "cart", "task": "regression", "missing": "blend"}])  # fmt: skip
def test_pruning_equals_trying_each_node_in_turn(options):
    target = VALUES if "task" in options else LABELS
    tree, held = id3rs.fit(FRAME[:300], target[:300], **options), (FRAME[300:], target[300:])
    model, cut = model_reference.read(tree.to_json()), set()
    error = tree.evaluate(*held).error
    for node in reversed([id for id, node in enumerate(model["nodes"]) if "feature" in node]):
        if (trial := with_leaves(model, cut | {node}).evaluate(*held).error) <= error + 1e-13:
            cut, error = cut | {node}, trial
    assert 1 < tree.prune(*held).n_nodes < tree.n_nodes
    assert tree.prune(*held).to_text() == with_leaves(model, cut).to_text()


@pytest.mark.parametrize(
    "options",
    [
        *({"algorithm": name} for name in ("id3", "c45", "cart")),
        {"algorithm": "cart", "task": "regression"},
        {"algorithm": "cart", "class_weight": "balanced"},
    ],
)
def test_cross_validation_equals_fitting_each_fold(options):
    target, folds = VALUES if "task" in options else LABELS, np.arange(900) % 4 * 10
    result = id3rs.cross_validate(FRAME, target, folds=folds, **options)
    for fold, test in zip(result.folds, (folds == number for number in (0, 10, 20, 30)), strict=True):
        tree = id3rs.fit(FRAME[~test], target[~test], **options)
        assert fold == pytest.approx((675, 225, tree.evaluate(FRAME[test], target[test]).error, tree.n_leaves))
    assert result.error == pytest.approx(np.mean([fold.error for fold in result.folds]))


def test_folds_are_seeded_and_stratified():
    labels = [0] * 80 + [1] * 20
    assert [fold[:3] for fold in id3rs.cross_validate({"x": ["same"] * 100}, labels).folds] == [(80, 20, 0.2)] * 5
    first, again, other = (id3rs.cross_validate(FRAME, LABELS, seed=seed, algorithm="cart").folds for seed in (1, 1, 2))
    assert first == again != other


def test_copies_of_a_row_are_dealt_one_by_one():
    result = id3rs.cross_validate({"x": ["p", "q"]}, [0, 1], algorithm="id3", counts=[40, 60])
    assert [fold[:3] for fold in result.folds] == [(80, 20, 0)] * 5


def test_a_large_table_of_counts_is_dealt_copy_by_copy():
    cells, labels = np.repeat(np.arange(200), 2).astype(str), np.tile([0, 1], 200)
    counts = np.where(np.random.default_rng(0).integers(0, 2, 200).repeat(2) == labels, 40, 10)
    result = id3rs.cross_validate({"cell": cells}, labels, algorithm="cart", counts=counts)
    assert [fold[:2] for fold in result.folds] == [(8000, 2000)] * 5
    assert result.error == pytest.approx(0.2)


@pytest.mark.parametrize("digits", [0, 6])
def test_whole_survey_weights_do_not_leak_across_folds(digits):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(2000, 5)).round(digits), rng.integers(50, 200, 2000)
    y = (x[:, 0] > 0) ^ (rng.random(2000) < 0.25)
    # A quarter of the labels are flipped at random, so no honest estimate is far below that.
    assert id3rs.cross_validate(x, y, algorithm="cart", sample_weight=weights).error > 0.25
    assert id3rs.fit(x, y, sample_weight=weights).n_leaves < 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 1}, "at least 2"),
        ({"k": 901}, "lower k"),
        ({"folds": [0] * 900}, "at least 2"),
        ({"folds": [0, 1]}, "2 numbers for 900 rows"),
        ({"folds": VALUES}, "whole"),
    ],
)
def test_bad_folds_are_named(options, message):
    with pytest.raises(id3rs.Error, match=message):
        id3rs.cross_validate(FRAME, LABELS, **options)


def test_a_learning_curve_ends_at_the_cross_validated_error():
    curve = id3rs.learning_curve(FRAME, LABELS, sizes=[10, 0.25, 1.0], algorithm="id3")
    assert curve.sizes == [10, 180, 720]
    assert max(curve.train_errors) < 0.01
    assert (
        curve.test_errors[0]
        > curve.test_errors[2]
        == pytest.approx(id3rs.cross_validate(FRAME, LABELS, algorithm="id3").error)
    )
    with pytest.raises(id3rs.Error, match="from 1 to 720"):
        id3rs.learning_curve(FRAME, LABELS, sizes=[721])


def test_pruning_refuses_labels_of_another_kind():
    tree = id3rs.fit({"x": [1, 2]}, [0, 1], algorithm="cart")
    with pytest.raises(id3rs.Error, match='2 of its 2 labels, such as "no", are not classes'):
        tree.prune({"x": [1, 2]}, ["no", "yes"])
