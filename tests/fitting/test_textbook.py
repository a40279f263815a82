"""The figures of the classic ID3 exercises."""

import random

import pandas as pd
import pytest

import id3rs
from support import TARGETS, data_path, read_table

MUSHROOMS = pd.DataFrame(
    map(str.split, ["red small yes toxic", "brown small no eatable", "brown large yes eatable",
                    "green small no eatable", "red large no eatable"]),
    columns=["Color", "Size", "Points", "Eatability"],
)  # fmt: skip
DOGS = pd.DataFrame(
    map(str.split, ["brown ragged small", "black ragged big", "black smooth big", "black curly small",
                    "white curly small", "white curly big", "white smooth small", "red ragged big"]),
    columns=["Color", "Fur", "Size"],
)  # fmt: skip


def dog_labels(initials):
    return [{"w": "well-behaved", "d": "dangerous"}[initial] for initial in initials]


def test_five_mushrooms():
    assert id3rs.conditional_entropy(MUSHROOMS, "Color", "Eatability") == pytest.approx(0.4, abs=1e-15)
    assert str(id3rs.fit(MUSHROOMS, "Eatability", algorithm="id3")) == (
        "[Points]\n"
        "  - (no) -> label:eatable\n"
        "  - (yes) -> [Size]\n"
        "               - (large) -> label:eatable\n"
        "               - (small) -> label:toxic"
    )


def test_measures_of_labels():
    labels = list("aabbbbcc")
    assert id3rs.entropy(labels) == 1.5
    assert id3rs.gini(labels) == 0.625
    assert id3rs.priors(labels) == {"a": 0.25, "b": 0.5, "c": 0.25}
    assert id3rs.most_common_class(labels) == "b"
    assert id3rs.most_common_class([3, 2, 3, 2]) == 2
    assert id3rs.posteriors([(1, 6), (2, 6), (1, 6), (3, 6), (1, 5), (2, 5)]) == {
        (1, 5): 0.5, (1, 6): 0.5, (2, 5): 0.5, (2, 6): 0.25, (3, 5): 0, (3, 6): 0.25,
    }  # fmt: skip
    with pytest.raises(id3rs.Error, match="no labels"):
        id3rs.entropy([])


def test_eight_dogs():
    tree = id3rs.fit(DOGS, dog_labels("wddwwddw"), algorithm="id3")
    assert (tree.n_nodes, tree.root.feature) == (9, "Fur")
    assert [(c.condition, c.feature) for c in tree.root.children] == [
        ("curly", "Size"),
        ("ragged", "Color"),
        ("smooth", None),
    ]
    pruned = tree.prune(DOGS, dog_labels("wwdwwwdw"))
    assert (pruned.n_nodes, tree.n_nodes) == (4, 9)
    assert [child.prediction for child in pruned.root.children] == dog_labels("wwd")


def classroom_folds(rows, k):
    order = list(range(rows))
    random.Random(0).shuffle(order)
    fold = {
        row: place // (rows // k) if place < rows // k * k else place % (rows // k) for place, row in enumerate(order)
    }
    return [fold[row] for row in range(rows)]


@pytest.mark.parametrize("marks_missing", [False, True])
@pytest.mark.parametrize(
    ("name", "root", "nodes", "wrong", "error"),
    [
        ("car.csv", "Safety", 408, [46, 31, 38], 0.066551),
        ("mushroom.csv", "odor", 27, [0, 0, 0, 0, 0], 0),
        ("voting.csv", "vote3", 59, [5, 6, 4, 4, 10], 0.066667),
        ("chess.csv", "x20", 95, [4, 5, 3, 1, 2], 0.004693),
    ],
)
def test_uci_tables(name, root, nodes, wrong, error, marks_missing):
    frame, target = read_table(name) if marks_missing else pd.read_csv(data_path(name)), TARGETS[name]
    tree = id3rs.fit(frame, target, algorithm="id3")
    assert (tree.root.feature, tree.n_nodes, tree.evaluate(frame, target).error) == (root, nodes, 0)
    result = id3rs.cross_validate(frame, target, folds=classroom_folds(len(frame), len(wrong)), algorithm="id3")
    assert [round(fold.error * fold.n_test) for fold in result.folds] == wrong
    assert result.error == pytest.approx(error, abs=5e-7)


def test_titanic_gains():
    frame = read_table("titanic.csv").dropna(subset="Age")[["Pclass", "Sex", "Age", "Fare", "Parch", "Survived"]]
    expected = [("Sex", 0.216016060752, None), ("Pclass", 0.095680285365, None), ("Fare", 0.070036805259, 10.48125),
                ("Parch", 0.019278172321, 0.5), ("Age", 0.018202661059, 6.5)]  # fmt: skip
    assert round(id3rs.entropy(frame["Survived"]), 12) == 0.974441456131
    assert [(c.feature, round(c.gain, 12), c.threshold) for c in id3rs.gain_table(frame, "Survived")] == expected
    for name, gain, _ in expected:
        assert round(id3rs.information_gain(frame, name, "Survived", categorical=name == "Pclass"), 12) == gain
    assert id3rs.information_gain(frame, "Pclass", "Survived") < 0.09
    assert id3rs.fit(frame, "Survived", algorithm="id3").root.feature == "Sex"


def test_gain_ratio_prefers_a_real_signal_to_a_row_id():
    # The id gains 1 bit and spends 3. The other gains 1 - 5/8 H(1/5) = 0.5488 and spends H(3/8) = 0.9544.
    table, labels = {"id": list("abcdefgh"), "wet": list("yyyyynnn")}, [1, 1, 1, 1, 0, 0, 0, 0]
    assert id3rs.gain_ratio(table, "id", labels) == pytest.approx(1 / 3)
    assert id3rs.gain_ratio(table, "wet", labels) == pytest.approx(0.5488 / 0.9544, abs=1e-4)
    assert id3rs.fit(table, labels, algorithm="id3").root.feature == "id"
    assert id3rs.fit(table, labels, algorithm="id3", criterion="gain_ratio").root.feature == "wet"
