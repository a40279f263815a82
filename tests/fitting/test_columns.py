"""Columns are read for what they are: identifiers, copies of the labels, text that spells numbers, orders."""

import pickle
import sqlite3

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import id3rs
from id3rs.sklearn import TreeClassifier

pytestmark = pytest.mark.filterwarnings("error::id3rs.DataWarning")

RNG = np.random.default_rng(3)
KIND = np.repeat(["oat", "rye"], 50)
SEEDS = pd.DataFrame({"mass": RNG.normal(np.where(KIND == "oat", 5, 7), 0.8).round(2), "kind": KIND})
AMOUNTS = RNG.integers(40, 4000, 200)
SIZES = ["XS", "S", "M", "L", "XL"]


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("n", np.arange(100), "it numbers the rows"),
        ("x7", np.arange(1.0, 151, 1.5).round(), "it numbers the rows"),
        ("SeedID", np.arange(100) * 37 + 9000, "nearly every value is distinct"),
        ("lot_no", np.arange(100) + 2**60, "nearly every value is distinct"),
        ("tag", [f"s{row:03}" for row in range(100)], "nearly every value is distinct"),
    ],
)
def test_an_identifier_is_left_out_unless_it_is_asked_for(name, cells, reason):
    table = SEEDS.assign(**{name: cells})
    tree = id3rs.fit(table, "kind")
    assert tree.used_features == ["mass"]
    assert f"{name} ({reason})" in tree.summary()
    assert "Left out" not in id3rs.fit(table, "kind", categorical=name).summary()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("week", np.arange(100)),
        ("Age (years)", np.arange(100)),
        ("x1", np.arange(1900, 2000)),
        ("x2", np.r_[0, 0:99]),
        ("paid", np.arange(100) * 9),
    ],
)
def test_times_and_measures_are_no_identifiers(name, cells):
    assert id3rs.fit(SEEDS.assign(**{name: cells}), "kind").used_features == [name]


def test_the_last_usable_column_is_kept():
    table = {"name": [f"s{row}" for row in range(100)], "same": [1] * 100, "n": range(100)}
    assert id3rs.fit(table, KIND).used_features == ["n"]


@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart"])
def test_a_named_algorithm_warns_when_it_tests_an_identifier(algorithm):
    table = SEEDS.assign(id=range(100))
    with pytest.warns(id3rs.DataWarning, match='"id", an identifier'):
        assert id3rs.fit(table, "kind", algorithm=algorithm).used_features == ["id"]
    with pytest.warns(id3rs.DataWarning, match='"id", an identifier'):
        id3rs.cross_validate(table, "kind", algorithm=algorithm)
    assert id3rs.fit(table, "kind", algorithm=algorithm, features=["id", "mass"]).used_features == ["id"]


def test_a_column_that_equals_labels_given_apart_is_left_out():
    table = SEEDS.assign(kind=KIND == "oat")
    for data, labels in ((table, table["kind"].astype(int).tolist()), (table.to_numpy(float), KIND == "oat")):
        tree = id3rs.fit(data, labels)
        assert tree.used_features == tree.features[:1]
        assert "the labels come from it" in tree.summary()
    assert id3rs.fit(table[40:60], table["kind"][40:60].tolist()).used_features == ["kind"]


@pytest.mark.parametrize(
    ("make", "is_kept"),
    [
        (lambda table: table["sales"].shift(-7).ffill(), True),
        (lambda table: table.groupby("shop")["sales"].shift(-1).fillna(0), True),
        (lambda table: np.log(table["sales"]), False),
        (lambda table: table["sales"].clip(upper=3000), False),
        (lambda table: pd.Series(np.log(table["sales"].values)), True),
    ],
)
def test_the_column_that_labels_are_named_after_stays_only_if_they_are_its_shift(make, is_kept):
    table = pd.DataFrame({"sales": AMOUNTS, "shop": np.arange(200) % 5})
    tree = id3rs.fit(table, make(table), task="regression")
    assert ("sales" in tree.features, "sales (the labels come from it)" in tree.summary()) == (is_kept, not is_kept)


def test_a_column_that_mirrors_the_labels_stays_with_a_warning():
    table = SEEDS.assign(kind_code=np.where(KIND == "oat", 4, 9))
    with pytest.warns(id3rs.DataWarning, match='"kind_code" pair off'):
        assert id3rs.fit(table, "kind").used_features == ["kind_code"]
    assert id3rs.fit(table[["kind_code", "kind"]], "kind").n_leaves == 2


@pytest.mark.parametrize("algorithm", ["auto", "id3", "c45", "cart"])
@pytest.mark.parametrize(
    "spell",
    [
        lambda amount: "n/a" if amount % 25 == 0 else str(amount),
        lambda amount: "?" if amount % 25 == 0 else amount,
        lambda amount: f" {amount}.00",
        lambda amount: f"${amount:,}",
        lambda amount: f"{amount},0",
    ],
)
def test_a_quantity_held_as_text_is_read_and_scored_as_numbers(algorithm, spell):
    table = pd.DataFrame({"fee": [spell(amount) for amount in AMOUNTS.tolist()]})
    is_known = AMOUNTS % 25 > 0
    tree = pickle.loads(pickle.dumps(id3rs.fit(table, AMOUNTS > 2000, algorithm=algorithm)))
    assert 1900 < tree.root.threshold < 2100
    assert "Retyped:         fee (text that spells numbers" in tree.summary()
    assert (tree.predict(table) == (AMOUNTS > 2000))[is_known].all()
    assert tree.predict({"fee": [5, 9000]}).tolist() == [False, True]
    base = sqlite3.connect(":memory:")
    table.astype(str).to_sql("t", base)
    assert (pd.read_sql(tree.to_sql("t", "sqlite"), base)["prediction"] == tree.predict(table)).all()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("item", AMOUNTS.astype(str)),
        ("item", [f"0{amount}.5" for amount in AMOUNTS]),
        ("icd9", (AMOUNTS / 10).astype(str)),
        ("item", pd.Categorical((AMOUNTS / 10).astype(str))),
        ("item", [["1.5", "2.5", "?"][amount % 3] for amount in AMOUNTS]),
    ],
)
def test_codes_stay_categories(name, cells):
    assert f"Categories:      {name}" in id3rs.fit({name: cells}, AMOUNTS > 2000, features=name).summary()


def test_a_stray_word_in_a_column_that_the_tree_does_without_only_warns():
    table = SEEDS.assign(kind=SEEDS["mass"] > 6, depth=["unknown", *RNG.normal(size=99).round(3).astype(str)])
    with pytest.warns(id3rs.DataWarning, match='"depth": "unknown" is not a number'):
        assert id3rs.fit(table, "kind").used_features == ["mass"]


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_iso_dates_held_as_text_are_dates(container):
    days = pd.date_range("2030-01-01", periods=60, freq="11h")
    tree = id3rs.fit(container({"when": ["", *days.strftime("%Y-%m-%dT%H:%M:%S")[1:]]}), days >= "2030-01-15")
    assert tree.predict({"when": ["2029-01-01", "2031-01-01"]}).tolist() == [False, True]


@pytest.mark.parametrize("algorithm", ["auto", "cart"])
@pytest.mark.parametrize("route", ["pandas", "arrow", "option", "file"])
def test_ordered_categories_split_by_their_order(algorithm, route, tmp_path):
    plain = pd.DataFrame({"size": ["XS", "S", "M", "L"] * 20, "y": list("abba") * 20})
    typed = plain.astype({"size": pd.CategoricalDtype(SIZES, ordered=True)})
    plain.to_csv(tmp_path / "sizes.csv", index=False)
    data = {"pandas": typed, "arrow": pa.table(typed), "option": plain, "file": tmp_path / "sizes.csv"}[route]
    tree = id3rs.fit(data, "y", algorithm=algorithm, ordered={"size": SIZES} if route in ("option", "file") else None)
    tree = id3rs.Tree.from_json(tree.to_json())
    assert [rule.conditions[0] for rule in sorted(tree.rules(), key=lambda rule: rule.node)] == [
        "size <= XS",
        "XS < size <= M",
        "size > M",
    ]
    assert "(<= M)" in tree.to_text()
    assert tree.predict({"size": SIZES}, on_unseen="error").tolist() == list("abbaa")
    assert id3rs.fit(data, "y", algorithm=algorithm, categorical="size").n_leaves == 2


def test_a_declared_level_is_known_to_a_multiway_tree_and_an_undeclared_one_is_refused():
    table = {"size": ["S", "M", "M"], "y": list("abb")}
    tree = id3rs.fit(table, "y", algorithm="id3", ordered={"size": SIZES})
    assert tree.predict({"size": ["S", "XL"]}, on_unseen="error").tolist() == ["a", "b"]
    with pytest.raises(id3rs.Error, match='its order lacks the value "S"'):
        id3rs.fit(table, "y", ordered={"size": ["M", "L"]})


@pytest.mark.parametrize(
    "target",
    [
        [45_000, 50_000, 60_000, 80_000, 110_000] * 20,
        (18 + AMOUNTS[:100] % 60).tolist(),
        (AMOUNTS[:100] / 8).astype(str).tolist(),
        np.random.default_rng(0).poisson(9, 5000),
    ],
)
def test_amounts_are_no_classes(target):
    table = {"a": np.arange(len(target)) / 2}
    with pytest.raises(id3rs.Error, match='task="regression"'):
        id3rs.fit(table, target)
    assert id3rs.fit(table, target, task="regression").root.prediction == pytest.approx(np.array(target, float).mean())


@pytest.mark.parametrize(
    "codes", [[0, 1, 2], [-1, 1], [250, 9000], [3, 5, 9], [200, 404, 500], [2021, 2022, 2023], range(26)]
)
def test_class_codes_are_classes(codes):
    assert id3rs.fit({"a": np.arange(len(codes) * 5) / 2}, list(codes) * 5).classes.tolist() == list(codes)


@pytest.mark.parametrize(("target", "task"), [("kind", None), ("mass", "regression")])
def test_rows_with_no_label_are_passed_over(target, task):
    gappy = SEEDS.assign(**{target: SEEDS[target].mask(SEEDS.index % 10 == 3)})
    with pytest.warns(id3rs.DataWarning, match="10 rows have no label"):
        tree, folds = id3rs.fit(gappy, target, task=task), id3rs.cross_validate(gappy, target, task=task)
    assert tree.to_text() == id3rs.fit(gappy.dropna(), target, task=task).to_text()
    assert folds.folds == id3rs.cross_validate(gappy.dropna(), target, task=task).folds
    assert "Passed over:     10 rows with no label" in tree.summary()
    with pytest.warns(id3rs.DataWarning, match="10 rows have no label"):
        assert str(tree.evaluate(gappy, target)) == str(tree.evaluate(gappy.dropna(), target))


@pytest.mark.parametrize("rows", [1, 5000])
@pytest.mark.parametrize(
    "container", [lambda x: x, lambda x: x.astype("f4"), lambda x: pd.DataFrame(x).add_prefix("x")]
)
def test_a_gap_is_unseen_only_in_a_column_that_had_none(rows, container):
    x = np.random.default_rng(0).normal(size=(400, 2))
    labels = (x > 0).all(1)
    x[::9, 1] = np.nan
    tree = id3rs.fit(x, labels, algorithm="cart")
    tree.predict(container(np.tile([1, np.nan], (rows, 1))), on_unseen="error")
    with pytest.warns(id3rs.UnseenCategoryWarning, match=f'"x0" has {rows} missing'):
        tree.predict(container(np.tile([np.nan, 1], (rows, 1))))
    with pytest.raises(id3rs.Error, match="never was in training"):
        tree.predict_one([None, 1], on_unseen="error")


def test_evaluate_refuses_mostly_foreign_labels_and_warns_of_a_few():
    tree = id3rs.fit(SEEDS, "kind")
    with pytest.raises(id3rs.Error, match=r'60 of its 100 labels, such as "Oat", are not classes of the tree \("oat"'):
        tree.evaluate(SEEDS, ["Oat"] * 60 + ["rye"] * 40)
    with pytest.warns(id3rs.DataWarning, match="2 of its 100 labels"):
        assert tree.evaluate(SEEDS, ["corn"] * 2 + list(tree.predict(SEEDS)[2:])).error == 0.02


def test_an_estimator_keeps_its_own_order_of_classes():
    x = np.arange(30.0)[:, None]
    bands = pd.cut(x[:, 0], [-1, 4, 9, 19, 30])
    model = TreeClassifier("cart").fit(x, bands)
    assert model.predict(x).tolist() == model.classes_[model.predict_proba(x).argmax(1)].tolist() == bands.tolist()
