"""`c45` against the real J48."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import id3rs
from support import ROOT, TARGETS, program, read_table, require
from weka import WEKA_JAR, write_arff


@pytest.fixture(scope="module")
def j48(tmp_path_factory):
    """Return a function that gives J48's probabilities for held-out rows."""
    require(Path(WEKA_JAR).exists(), "Weka (Debian's package weka)")
    folder = tmp_path_factory.mktemp("j48")
    subprocess.run([program("javac"), "-cp", WEKA_JAR, "-d", folder, ROOT / "benchmarks" / "RunJ48.java"], check=True)

    def run(train, test, target, *flags):
        write_arff(folder / "train.arff", train, target, train)
        write_arff(folder / "test.arff", test, target, train)
        command = [
            program("java"),
            "-cp",
            f"{WEKA_JAR}:{folder}",
            "RunJ48",
            folder / "train.arff",
            folder / "test.arff",
        ]
        lines = subprocess.run([*command, *flags], check=True, capture_output=True, text=True).stdout.splitlines()
        return np.loadtxt(lines[1:], ndmin=2)

    return run


def held_out(name):
    """Return training rows, and the other rows whose categories Weka would accept."""
    frame = read_table(name)
    is_test = np.random.default_rng(0).random(len(frame)) < 0.25
    train, test = frame[~is_test], frame[is_test]
    for column in [*frame.select_dtypes(exclude="number"), TARGETS[name]]:
        known = test[column].isin(train[column])
        test = test.assign(**{column: test[column].where(known, train[column].iloc[0])})
    return train, test


@pytest.mark.parametrize("name", TARGETS)
def test_probabilities_are_those_of_j48(j48, name):
    train, test = held_out(name)
    tree = id3rs.fit(train, TARGETS[name], algorithm="c45")
    np.testing.assert_allclose(tree.predict_proba(test), j48(train, test, TARGETS[name]), atol=1e-9)


@pytest.mark.parametrize("name", ["titanic.csv", "soybean.csv", "credit-g.csv"])
@pytest.mark.parametrize(
    ("options", "flags"),
    [({"pruning": "none"}, ["-U"]), ({"confidence": 0.0625}, ["-C", "0.0625"]), ({"min_samples_leaf": 7}, ["-M", "7"])],
)
def test_options_are_those_of_j48(j48, name, options, flags):
    train, test = held_out(name)
    tree = id3rs.fit(train, TARGETS[name], algorithm="c45", **options)
    np.testing.assert_allclose(tree.predict_proba(test), j48(train, test, TARGETS[name], *flags), atol=1e-9)


def test_large_nodes_of_numbers_are_those_of_j48(j48):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(42_000, 3)).round(4), columns=["plain", "mostly_zero", "holes"])
    frame["y"] = (frame.sum(axis=1) + rng.normal(size=len(frame)) > 0).astype(int)
    frame["mostly_zero"] = frame["mostly_zero"].where(frame["mostly_zero"].abs() > 1, 0)
    frame["holes"] = frame["holes"].mask(rng.random(len(frame)) < 0.2)
    train, test = frame[2000:], frame[:2000]
    tree = id3rs.fit(train, "y", algorithm="c45")
    assert tree.n_leaves > 20
    np.testing.assert_allclose(tree.predict_proba(test), j48(train, test, "y"), atol=1e-9)


def test_unlike_j48_it_separates_close_numbers(j48):
    frame = pd.DataFrame({"x": [0.0] * 10 + [1e-7] * 10, "y": [0] * 10 + [1] * 10})
    assert j48(frame, frame, "y")[0].tolist() == [0.5, 0.5]
    assert id3rs.fit(frame, "y", algorithm="c45").predict_proba(frame)[0].tolist() == [1, 0]


def test_unknown_rows_are_shared_by_known_weight():
    tree = id3rs.fit({"x": ["a"] * 4 + ["b"] * 8 + [None] * 3}, [0] * 4 + [1] * 11, algorithm="c45")
    assert [child.rows for child in tree.root.children] == pytest.approx([5, 10])
    assert tree.predict_proba_one({"x": None}) == pytest.approx([4 / 15, 11 / 15])
    assert tree.apply({"x": [None, "b"]}).tolist() == [0, 2]


def test_a_threshold_is_lowered_to_a_value_from_any_branch():
    table = {"g": ["p"] * 8 + ["q"] * 12, "x": [1] * 4 + [9] * 4 + [0] * 4 + [4] * 4 + [10] * 4}
    tree = id3rs.fit(table, [0] * 4 + [1] * 4 + [2] * 12, algorithm="c45")
    assert tree.root.children[0].threshold == 4
