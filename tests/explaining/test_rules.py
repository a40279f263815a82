"""Rules say exactly which rows reach each leaf, in the user's own values."""

import datetime as dt
import re

import numpy as np
import pandas as pd
import pytest

import id3rs
from support import PRESETS, read_table


def random_table(seed, n=300):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "few": rng.choice(list("abc"), n),
            "many": rng.choice([f"m{i}" for i in range(14)], n),
            "whole": rng.integers(0, 8, n).astype(float),
            "real": rng.normal(size=n),
        }
    )
    table[["many", "whole"]] = table[["many", "whole"]].mask(rng.random((n, 2)) < 0.15)
    return table, (table.few == "a") * 1 + table.whole.isna() + (table.real > 0) + (rng.random(n) < 0.3)


def by_attributes(condition, table):
    column = table[condition.feature]
    passes = column.notna()
    if condition.low is not None:
        passes &= column > condition.low
    if condition.high is not None:
        passes &= column <= condition.high
    if condition.categories is not None:
        passes &= column.isin(condition.categories)
    if condition.excluded is not None:
        passes &= ~column.isin(condition.excluded)
    return (passes | (column.isna() & condition.missing)).to_numpy()


def by_text(condition, table):
    """Reads a condition as a person would, with no help from its attributes."""
    text = condition.removesuffix(" or missing")
    low, name, sign, operand = re.fullmatch(r"(?:(\S+) < )?(\w+) (<=|>|=|!=|in|not in|is) (.*)", text).groups()
    column = table[name]
    if sign == "is":
        passes = column.isna() == (operand == "missing")
    elif sign in ("<=", ">"):
        passes = column.notna() & ((column <= float(operand)) == (sign == "<=")) & (column > float(low or "-inf"))
    else:
        passes = column.notna() & (column.isin(operand.strip("()").split(", ")) == (sign in ("=", "in")))
    return (passes | (column.isna() & (text != condition))).to_numpy()


def assert_rules_select_their_leaves(tree, table, read):
    nodes = tree.apply(table, on_unseen="ignore")
    for rule in tree.rules():
        selected = np.logical_and.reduce([read(condition, table) for condition in rule.conditions])
        assert (selected == (nodes == rule.node)).all(), rule


@pytest.mark.parametrize("algorithm", PRESETS)
@pytest.mark.parametrize("seed", range(2))
def test_rules_as_filters_select_exactly_the_rows_of_their_leaves(algorithm, seed):
    table, labels = random_table(seed)
    tree = id3rs.fit(table, labels, algorithm=algorithm, max_leaves=40)
    assert len(tree.rules()) == tree.n_leaves > 3
    assert_rules_select_their_leaves(tree, table, by_text)
    fresh = random_table(seed + 100, 2000)[0]
    fresh.loc[::9, ["few", "many"]] = "new"
    assert_rules_select_their_leaves(tree, fresh.mask(np.eye(11, dtype=bool)[np.arange(2000) % 11, :4]), by_attributes)


def test_rules_on_titanic_count_what_pandas_counts():
    table = read_table("titanic.csv")[["Survived", "Pclass", "Sex", "Age", "Embarked"]]
    tree = id3rs.fit(table, "Survived", algorithm="cart", max_leaves=25, class_weight={0: 1, 1: 5})
    for rule in tree.rules():
        labels = table.Survived[np.logical_and.reduce([by_text(condition, table) for condition in rule.conditions])]
        assert rule.support == len(labels)
        assert rule.confidence == pytest.approx((labels == rule.prediction).mean())
        assert rule.lift == pytest.approx(rule.confidence / (table.Survived == rule.prediction).mean())


def test_tests_of_one_column_merge_into_a_range():
    rules = id3rs.fit({"x": [0, 2, 4, 6, 8]}, list("abccd"), algorithm="cart").rules()
    assert [rule.premise for rule in rules] == ["x <= 1", "1 < x <= 3", "3 < x <= 7", "x > 7"]
    assert rules[2].conditions == ["3 < x <= 7"]
    assert str(rules[-2]) == "if 3 < x <= 7 then c (support 2, confidence 100.0%, lift 2.50)"
    assert rules.to_text().splitlines() == list(map(str, rules))
    assert str(rules).splitlines()[::3] == [
        "prediction  support  confidence    lift  conditions",
        "c                 2      1.0000  2.5000  3 < x <= 7",
    ]
    assert rules.to_frame().iloc[2].tolist() == [rules[2].node, "3 < x <= 7", "c", 2, 1, 2.5]


def test_missing_values_are_stated_and_bracketed():
    table = {"x": [None, None, 0, 1, 2, 3, 2, 3], "k": list("aaaaaabb")}
    rules = id3rs.fit(table, [1, 1, 0, 0, 1, 1, 2, 2], algorithm="cart").rules()
    assert [rule.premise for rule in rules] == ["x <= 1.5", *(f"(x > 1.5 or missing) and k = {k}" for k in "ab")]
    rules = id3rs.fit({"x": [None, None, 1, 1]}, [0, 0, 1, 1], algorithm="cart").rules()
    assert [rule.premise for rule in rules] == ["x is known", "x is missing"]


def test_a_long_list_is_put_as_its_exceptions():
    rules = id3rs.fit({"k": list("abcdefghijkl")}, [1, 1] + [0] * 10, algorithm="cart").rules()
    assert {rule.premise for rule in rules} == {"k in (a, b)", "k not in (a, b)"}


def test_bounds_on_dates_are_dates():
    days = [dt.date(2024, 1, 1), dt.date(2024, 1, 3)]
    (condition,) = id3rs.fit({"day": days}, [0, 1], algorithm="cart").rules()[0].conditions
    assert (condition, condition.high) == ("day <= 2024-01-02", dt.datetime(2024, 1, 2))


def test_categories_that_could_be_misread_are_quoted():
    names = ["a,b", "line\nbreak", "missing", "salt and pepper"]
    rules = id3rs.fit({"k": names}, range(4), algorithm="id3").rules()
    assert [r.premise for r in rules] == ['k = "a,b"', r'k = "line\nbreak"', 'k = "missing"', 'k = "salt and pepper"']
    assert [rule.conditions[0].categories for rule in rules] == [[name] for name in names]


def test_regression_rules_give_a_value_and_a_single_leaf_always_holds():
    rules = id3rs.fit({"x": [1, 1]}, [1.0, 2.0], task="regression", algorithm="cart").rules()
    assert (str(rules[0]), rules[0].conditions, rules[0].confidence) == ("always 1.5 (support 2)", [], None)
    assert list(rules.to_frame()) == ["node", "conditions", "prediction", "support"]


def test_a_tree_5000_deep_has_short_rules_and_prints_their_start():
    rules = id3rs.fit({"x": np.arange(5000)}, np.arange(5000) % 2, algorithm="cart").rules()
    assert rules[2500].premise == "2499.5 < x <= 2500.5"
    assert "showing 500 of 5000 rules" in str(rules)


def test_a_long_frame_has_every_rule_once_and_in_order():
    x = np.arange(45_000)
    frame = id3rs.fit({"x": x}, x / 2, algorithm="cart", task="regression").rules().to_frame()
    assert (frame.index.tolist(), frame["prediction"].tolist()) == (x.tolist(), (x / 2).tolist())
