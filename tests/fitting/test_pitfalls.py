"""Inputs that trip other tree libraries."""

import copy
import pickle
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

import id3rs
from support import PRESETS, all_nodes
from support.random_tables import mixed_frame

every_preset = pytest.mark.parametrize("algorithm", PRESETS)


def repeated(*groups):
    """Return a table of one column `x` and its labels, from (count, value, label) triples."""
    return {"x": [v for n, v, _ in groups for _ in range(n)]}, [label for n, _, label in groups for _ in range(n)]


@every_preset
def test_text_needs_no_encoding(algorithm):
    table, labels = repeated((10, "a", "x"), (10, "b", "y"), (10, "c", "z"), (10, "d", "x"))
    tree = id3rs.fit(table, labels, algorithm=algorithm)
    assert tree.predict(table).tolist() == labels
    assert "(b) -> label:y" in str(tree)


def test_categories_are_matched_by_value():
    tree = id3rs.fit(pd.DataFrame({"x": pd.Categorical(list("abc"))}), [0, 1, 2], algorithm="id3")
    for categories in (["c"], ["c", "b", "a"]):
        assert tree.predict(pd.DataFrame({"x": pd.Categorical(["c"] * 20, categories)})).tolist() == [2] * 20
    chunks = [pa.array(list(text * 9)).dictionary_encode() for text in ("ca", "bc")]
    assert tree.predict(pa.table({"x": pa.chunked_array(chunks)})).tolist() == [2, 0] * 9 + [1, 2] * 9


@pytest.mark.parametrize("learned", [["4", "5", "more"], [4, 5, 6], [4.0, 5.0, 6.0]])
def test_a_number_finds_its_spelling(learned):
    tree = id3rs.fit({"x": learned}, [0, 1, 2], algorithm="id3")
    for cell in (5, 5.0, np.int8(5), "5"):
        assert tree.predict_one({"x": cell}) == 1
        assert (
            set(tree.predict({"x": np.array([cell] * 2000)})) == set(tree.predict(pa.table({"x": [cell] * 20}))) == {1}
        )


def test_text_in_a_numeric_column_is_judged_only_where_it_is_tested():
    tree = id3rs.fit({"g": list("ppqqqq"), "x": [1.5, 5.5, 1.5, 1.5, 5.5, 5.5]}, [0, 1, 2, 2, 2, 2], algorithm="cart")
    for copies in (1, 300):
        assert (
            tree.predict({"g": list("ppq") * copies, "x": ["3.5", "4", "oops"] * copies}).tolist() == [0, 1, 2] * copies
        )
        with pytest.raises(id3rs.Error, match='column "x", row 1: "oops" is not a number'):
            tree.predict({"g": list("qp") * copies, "x": ["oops", "oops"] * copies})
    assert tree.predict_one({"g": "q"}) == 2
    with pytest.raises(id3rs.Error, match=r'column "x".*no such key'):
        tree.predict_one({"g": "p"})


def test_an_unseen_category_warns_once():
    tree = id3rs.fit(*repeated((10, "a", 0), (20, "b", 1)), algorithm="id3")
    with pytest.warns(id3rs.UnseenCategoryWarning, match='"x" has 50000 cells.*"z"') as caught:
        probabilities = tree.predict_proba({"x": ["z", "a"] * 50_000})
    assert (len(caught), caught[0].filename) == (1, __file__)
    assert probabilities[:2].tolist() == [[1 / 3, 2 / 3], [1, 0]]
    assert tree.predict_one({"x": "z"}, on_unseen="ignore") == tree.predict_one({"x": None}, on_unseen="ignore") == 1
    with pytest.raises(id3rs.Error, match='column "x", row 1: the category "z"'):
        tree.predict({"x": ["a", "z"]}, on_unseen="error")


def test_a_stranger_follows_the_heavier_branch():
    tree = id3rs.fit(*repeated((20, "a", 0), (10, "b", 1)), algorithm="cart")
    assert tree.predict_proba({"x": ["z", None]}, on_unseen="ignore").tolist() == [[1, 0], [1, 0]]


def test_columns_are_matched_by_name():
    frame = pd.DataFrame({"a": list("0011"), "b": list("0101"), "unused": "k"})
    tree = id3rs.fit(frame, [0, 1, 2, 3], algorithm="id3")
    assert tree.used_features == ["a", "b"]
    assert '"k"' not in tree.to_json()
    assert (
        tree.predict(frame[["b", "a"]]).tolist()
        == tree.predict(frame[["b", "a"]].assign(extra=1)).tolist()
        == [0, 1, 2, 3]
    )
    with pytest.raises(id3rs.Error, match='column "b"'):
        tree.predict(frame[["a"]])


@every_preset
@pytest.mark.parametrize(
    ("low", "high"),
    [(20240131, 20240132), (0.0, 1e-7), (0.3, np.nextafter(0.3, 1)), (0.0, 5e-324), (-np.inf, 2.5), (1e308, np.inf)],
)
def test_close_and_extreme_numbers_are_separated(algorithm, low, high):
    table, labels = repeated((10, low, 0), (20, high, 1))
    tree = id3rs.Tree.from_json(id3rs.fit(table, labels, algorithm=algorithm).to_json())
    assert tree.predict(table).tolist() == labels


@every_preset
@pytest.mark.parametrize("label", [0, 1])
def test_a_missing_number_goes_the_learned_way(algorithm, label):
    table = {"x": [np.nan, np.nan, 0, 1, 2, 3] * 5}
    tree = id3rs.fit(table, [label, label, 0, 0, 1, 1] * 5, algorithm=algorithm)
    if algorithm == "c45":
        assert tree.predict_proba_one({"x": None})[label] == pytest.approx(2 / 3)
    else:
        assert [tree.predict_one({"x": cell}) for cell in (None, np.nan, pd.NA, pd.NaT)] == [label] * 4
        assert tree.root.children[label].condition.endswith("1.5 or missing")


def test_known_against_missing_is_a_test_of_its_own():
    tree = id3rs.fit({"x": [0.5, 1.5, np.inf, None]}, [0, 0, 0, 1], algorithm="cart")
    assert str(tree) == "[x]\n  - (known) -> label:0\n  - (missing) -> label:1"


def test_text_that_could_be_misread_is_quoted():
    cells = ["", "?", "NA", "O'Brien", "a\nb", "a,b", "missing", "🌳", None]
    tree = id3rs.fit({"order": cells}, range(9), algorithm="id3")
    expected = ['""', "?", "NA", "O'Brien", '"a\\nb"', '"a,b"', '"missing"', "🌳", "missing"]
    assert str(tree).splitlines() == ["[order]", *(f"  - ({text}) -> label:{i}" for i, text in enumerate(expected))]


def test_a_very_deep_tree_works(tmp_path):
    x = np.arange(5000)
    tree = id3rs.fit({"x": x}, x % 2, algorithm="cart")
    assert (tree.depth, len(tree.to_text().splitlines())) == (4999, 9999)
    assert "showing the top" in str(tree).splitlines()[-1]
    assert max(map(len, tree.to_text().splitlines())) < 700
    tree.save(tmp_path / "deep.json")
    for twin in (
        id3rs.load(tmp_path / "deep.json"),
        pickle.loads(pickle.dumps(tree)),
        copy.deepcopy(tree),
        tree.prune({"x": x}, x % 2),
    ):
        np.testing.assert_array_equal(twin.predict({"x": x}), x % 2)


def test_ties_go_to_the_earlier_column_and_the_first_class():
    tree = id3rs.fit(
        {"b": ["p"] * 10 + ["q"] * 4, "a": ["p"] * 10 + ["q"] * 4}, list("yx") * 5 + ["y"] * 4, algorithm="id3"
    )
    assert str(tree) == "[b]\n  - (p) -> label:x\n  - (q) -> label:y"


@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart"])
def test_whole_weights_are_copies(algorithm):
    frame = pd.DataFrame({"a": list("ppqq"), "b": [0.5, 1.5, 0.5, 1.5], "y": [0, 1, 1, 0]})
    larger, labels, _ = mixed_frame(400, holes=0)
    for rows, weights in [(frame, [100, 900, 800, 200]), (larger.assign(y=labels), np.arange(400) % 4)]:
        weighted = id3rs.fit(rows, "y", algorithm=algorithm, sample_weight=weights, min_samples_leaf=3)
        copied = id3rs.fit(rows.loc[rows.index.repeat(weights)], "y", algorithm=algorithm, min_samples_leaf=3)
        assert weighted.to_text() == copied.to_text()
        assert [n.counts.tolist() for n in all_nodes(weighted)] == [n.counts.tolist() for n in all_nodes(copied)]


@every_preset
@pytest.mark.parametrize("weight", [1, 0.3])
def test_a_weight_of_zero_is_an_absent_row(algorithm, weight):
    frame, labels, _ = mixed_frame(3000)
    kept = (np.arange(3000) % 3 > 0) & (labels != 1)
    weighted = id3rs.fit(frame, labels, algorithm=algorithm, sample_weight=kept * weight)
    assert (
        weighted.to_json()
        == id3rs.fit(
            frame[kept], labels[kept], algorithm=algorithm, sample_weight=np.full(kept.sum(), weight)
        ).to_json()
    )


@pytest.mark.parametrize("algorithm", ["c45", "auto"])
def test_an_id_loses_to_a_real_column(algorithm):
    table = {"id": [f"r{row}" for row in range(20)], "real": ["p"] * 9 + ["q", "p"] + ["q"] * 9}
    tree = id3rs.fit(table, [0] * 10 + [1] * 10, algorithm=algorithm)
    assert tree.used_features == ["real"]
    assert ("id (nearly every value is distinct)" in tree.summary()) == (algorithm == "auto")


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        ([7, 3], "int64"),
        ([True, False], "bool"),
        (pd.array([7, 3], "Int64"), "int64"),
        (np.array([7, 3], "u1"), "int64"),
        ([2.0, 1.0], "float64"),
        (["b", "a"], "object"),
        (pd.Categorical([7, 3]), "int64"),
    ],
)
def test_labels_keep_their_type(labels, dtype):
    tree = pickle.loads(pickle.dumps(id3rs.fit({"x": ["p", "q"]}, labels, algorithm="id3")))
    predicted = tree.predict({"x": ["p", "q"]})
    assert (predicted.dtype, tree.classes.dtype, predicted.tolist()) == (dtype, dtype, list(labels))
    assert tree.predict_index({"x": ["p", "q"]}).tolist() == [1, 0]
    assert type(tree.predict_one(["p"])) is type(predicted.tolist()[0])
    with pytest.warns(id3rs.DataWarning, match="1 row has no label"):
        assert id3rs.fit({"x": ["p", "q"]}, [labels[0], None]).classes.tolist() == [labels[0]]


@every_preset
@pytest.mark.parametrize("n_categories", [256, 300, 70_000])
def test_many_categories_keep_their_codes(algorithm, n_categories):
    codes = np.tile(np.arange(n_categories), 4 if n_categories > 300 else 30)
    frame = pd.DataFrame({"x": pd.Categorical.from_codes(codes, [f"k{code}" for code in range(n_categories)])})
    tree = id3rs.fit(frame, codes % 3, algorithm=algorithm, pruning="none")
    np.testing.assert_array_equal(tree.predict(frame.astype(str)), codes % 3)


@every_preset
def test_degenerate_tables(algorithm):
    assert str(id3rs.fit({"x": [1.5]}, ["only"], algorithm=algorithm)) == "label:only"
    assert id3rs.fit({"x": range(9)}, [4] * 9, algorithm=algorithm).predict_proba({"other": [1, 2]}).tolist() == [
        [1],
        [1],
    ]
    assert id3rs.fit({"x": ["same"] * 9}, [0, 1, 1] * 3, algorithm=algorithm).n_nodes == 1
    tree = id3rs.fit({"void": [None] * 20, "x": list("pq") * 10}, [0, 1] * 10, algorithm=algorithm)
    assert tree.used_features == ["x"]
    assert "void (every cell is missing)" in tree.summary()
    assert tree.predict([]).shape == tree.predict({"x": []}).shape == (0,)
    for empty in ({"x": []}, pd.DataFrame({"x": []}), np.empty((0, 3)), []):
        with pytest.raises(id3rs.Error, match="no rows"):
            id3rs.fit(empty, [], algorithm=algorithm)


@pytest.mark.parametrize("seed", range(4))
def test_rare_positives_are_ranked(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(30_000, 8))
    y = rng.random(len(x)) < 1 / (1 + np.exp(3.1 - 0.5 * x[:, 0] - 0.3 * x[:, 1]))
    with warnings.catch_warnings(action="error"):
        tree = id3rs.fit(x[:8000], y[:8000])
    assert roc_auc_score(y[8000:], tree.predict_proba(x[8000:])[:, 1]) > 0.57
