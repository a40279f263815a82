"""One row's path, the gains behind each split, and importances."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import id3rs
from support import PRESETS, read_table

MUSHROOMS = {
    "Color": ["red", "brown", "brown", "green", "red"],
    "Size": ["small", "small", "large", "small", "large"],
    "Points": ["yes", "no", "yes", "no", "no"],
    "Eatability": ["toxic", "eatable", "eatable", "eatable", "eatable"],
}
# The entropy of one toxic mushroom in five.
ROOT_ENTROPY = -(0.2 * np.log2(0.2) + 0.8 * np.log2(0.8))


@pytest.fixture
def mushrooms():
    return id3rs.fit(MUSHROOMS, "Eatability", algorithm="id3")


def lopsided(algorithm):
    return id3rs.fit({"k": ["a"] * 10 + ["b"] * 20}, [0] * 10 + [1] * 20, algorithm=algorithm)


def test_an_explanation_shows_the_rows_values_and_how_probabilities_move(mushrooms):
    explanation = mushrooms.explain({"Points": "yes", "Size": "small"})
    assert str(explanation).splitlines() == [
        "Prediction: toxic (probability 1.0000)",
        "test        value  branch  rows  P(eatable)  P(toxic)  change",
        "(all rows)                    5      0.8000    0.2000",
        "Points      yes    yes        2      0.5000    0.5000  0.3000",
        "Size        small  small      1      0.0000    1.0000  0.5000",
    ]
    assert explanation.to_frame()["P(toxic)"].tolist() == [0.5, 1]


@pytest.mark.parametrize(
    ("algorithm", "value", "probabilities", "note"),
    [
        ("id3", "z", [1 / 3, 2 / 3], 'k is "z", a category never seen in training, so the row stops here.'),
        ("cart", "z", [0, 1], 'k is "z", a category never seen in training, so the row follows the heavier branch.'),
        ("id3", None, [1 / 3, 2 / 3], "k is missing, which this test never met in training, so the row stops here."),
        ("c45", np.nan, [1 / 3, 2 / 3], "k is missing, so the row takes every branch, in proportion to its training"),
    ],
)
def test_a_missing_or_unseen_value_is_said_plainly(algorithm, value, probabilities, note):
    explanation = lopsided(algorithm).explain({"k": value})
    assert explanation.probabilities == pytest.approx(probabilities)
    assert len(explanation.notes) == 1
    assert note in str(explanation)


def test_a_blended_row_has_a_step_for_each_branch():
    steps = lopsided("c45").explain([None]).steps
    assert [(step.value, step.condition, step.share) for step in steps] == [(None, "a", 1 / 3), (None, "b", 2 / 3)]


def test_a_learned_branch_for_missing_values_is_named_in_regression_too():
    tree = id3rs.fit({"x": [None, 0, 1, 2]}, [4, 0, 0, 4], algorithm="cart", task="regression")
    explanation = tree.explain({"x": float("nan")})
    assert (explanation.prediction, explanation.probabilities) == (4, None)
    assert [(step.value, step.condition, step.change) for step in explanation.steps] == [(None, "> 1.5 or missing", 2)]
    assert "the branch learned for missing values" in str(explanation)


@pytest.mark.parametrize("algorithm", PRESETS)
def test_an_explanation_ends_where_scoring_does(algorithm):
    table = read_table("soybean.csv")
    tree, rows = id3rs.fit(table, "class", algorithm=algorithm), table[::12]
    for row, expected in zip(rows.to_dict("records"), tree.predict_proba(rows), strict=True):
        explanation = tree.explain(row)
        ends = [step for step in explanation.steps if step.condition is None or step.node.feature is None]
        assert sum(step.share * step.node.probabilities for step in ends) == pytest.approx(expected)
        assert explanation.prediction == tree.predict_one(row)
        assert str(explanation).count("P(") == 1


def test_a_bad_row_is_an_error_that_names_the_column(mushrooms):
    with pytest.raises(id3rs.Error, match='"Size": the row has no such key'):
        mushrooms.explain({"Points": "yes"})
    with pytest.raises(id3rs.Error, match='"Points": a tree cannot test'):
        mushrooms.explain({"Points": {}})


def test_the_work_on_five_mushrooms_is_the_textbooks(mushrooms):
    root, spotted = work = mushrooms.show_work(MUSHROOMS, "Eatability")
    assert root.gains.impurity == pytest.approx(ROOT_ENTROPY)
    assert root.gains["Color"].gain == pytest.approx(ROOT_ENTROPY - 0.4)
    assert (spotted.path, spotted.gains.counts) == ([("Points", "yes")], {"eatable": 1, "toxic": 1})
    assert {column.feature: column.gain for column in spotted.gains} == {"Size": 1, "Color": 1, "Points": 0}
    assert str(spotted).startswith("Node 2: Points (yes)\neatable 1, toxic 1\nEntropy 1 on 2 rows\n")
    assert str(work).endswith("Split on Size")
    assert work.to_frame().query("chosen").feature.tolist() == ["Points", "Size"]
    assert len(mushrooms.show_work(MUSHROOMS, "Eatability", max_nodes=1)) == 1


def test_the_chosen_column_leads_every_table_of_gains():
    table = read_table("car.csv")
    tree = id3rs.fit(table, "Acceptable", algorithm="id3")
    work = tree.show_work(table, "Acceptable")
    assert len(work) == tree.n_nodes - tree.n_leaves
    assert [item.gains[0].feature for item in work] == [item.node.feature for item in work]
    assert f"showing the top 50 of {len(work)} nodes" in str(work)


def test_importances_share_out_the_entropy_removed(mushrooms):
    expected = {"Size": 0.4 / ROOT_ENTROPY, "Points": 1 - 0.4 / ROOT_ENTROPY, "Color": 0}
    assert dict(mushrooms.importances()) == pytest.approx(expected)
    assert mushrooms.importances().to_frame().feature.tolist() == list(expected)
    assert dict(id3rs.fit({"x": [1]}, ["a"]).importances()) == {"x": 0}


def test_importing_the_package_loads_no_optional_one():
    code = "import sys, id3rs; print(*{'matplotlib', 'pandas', 'sklearn', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "numpy\n"


def test_results_can_be_pickled(mushrooms):
    row = {"Size": "large", "Points": "yes"}
    results = mushrooms.rules(), mushrooms.explain(row), mushrooms.show_work(MUSHROOMS, "Eatability")
    rules, explanation, work = twins = pickle.loads(pickle.dumps(results))
    assert list(map(str, twins)) == list(map(str, results))
    assert pickle.loads(pickle.dumps(rules[-1])).conditions[-1].categories == ["small"]
    assert explanation.steps[0].node == explanation.root.children[1] == work[1].node
    assert work[1].path == [("Points", "yes")]


@pytest.mark.parametrize(("name", "shown"), [(" x", '" x"'), ("x\u2028y", '"x\\u{2028}y"'), ("x\ny", '"x\\ny"')])
def test_a_name_that_would_hide_or_break_its_line_is_quoted_alike_everywhere(name, shown):
    tree = id3rs.fit({name: [1.5, 2.5]}, ["a", "b"], algorithm="cart")
    assert tree.to_text().startswith(f"[{shown}]")
    assert tree.rules()[0].premise == f"{shown} <= 2"
    assert tree.explain({name: None}).notes[0].startswith(f"{shown} is missing")


def test_text_that_reaches_python_in_pieces_is_whole():
    long, n_leaves = "漢" * 50_000, 500
    tree = id3rs.fit({long: list(range(n_leaves))}, np.arange(n_leaves), algorithm="cart", task="regression")
    rules = tree.rules()
    assert rules.to_text().split("\n") == list(map(str, rules))
