"""The default tree: its accuracy, its size and what it says of itself."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeRegressor

import id3rs
from support import REGRESSION_TARGETS, TARGETS, read_table
from support.random_tables import mixed_frame


def five_folds(rows):
    fold = np.empty(rows, int)
    fold[np.random.default_rng(0).permutation(rows)] = np.arange(rows) % 5
    return [fold == k for k in range(5)]


def test_it_beats_c50_and_rpart_on_sixteen_tables():
    """C5.0 has 10.10% error, a Brier score of 0.154 and 54 leaves on these folds; rpart 10.05%, 0.156 and 35."""
    results = []
    for name in TARGETS.keys() - {"bank.csv"}:
        frame = read_table(name).drop(columns=["PassengerId", "Name", "Ticket", "Cabin"], errors="ignore")
        folds = []
        for test in five_folds(len(frame)):
            tree, truth = id3rs.fit(frame[~test], TARGETS[name]), frame[TARGETS[name]][test].to_numpy()
            errors = tree.predict_proba(frame[test], on_unseen="ignore") - (truth[:, None] == tree.classes)
            folds.append(
                (
                    (tree.predict(frame[test], on_unseen="ignore") != truth).mean(),
                    (errors**2).sum(1).mean(),
                    tree.n_leaves,
                )
            )
        results.append(np.mean(folds, 0))
    errors, briers, leaves = np.transpose(results)
    assert errors.mean() <= 0.101
    assert briers.mean() <= 0.145
    assert np.exp(np.log(leaves).mean()) <= 50


@pytest.mark.parametrize(("name", "target"), REGRESSION_TARGETS.items())
def test_regression_beats_a_grid_searched_scikit_learn_tree(name, target):
    frame = read_table(name)
    x, y = pd.get_dummies(frame.drop(columns=target)).to_numpy(float), frame[target].to_numpy()
    ours, theirs = [], []
    for test in five_folds(len(frame)):
        grid = {"ccp_alpha": y.var() * np.geomspace(5e-5, 5e-3, 6)}
        search = GridSearchCV(DecisionTreeRegressor(random_state=0, min_samples_split=8), grid, cv=3, n_jobs=2)
        theirs.append(np.sqrt(np.mean((search.fit(x[~test], y[~test]).predict(x[test]) - y[test]) ** 2)))
        tree = id3rs.fit(frame[~test], target, task="regression")
        ours.append(tree.evaluate(frame[test], target, on_unseen="ignore").rmse)
    assert np.mean(ours) < np.mean(theirs)


def test_near_identifiers_do_not_spoil_the_tree():
    assert id3rs.cross_validate(read_table("titanic.csv"), "Survived").error < 0.21


@pytest.mark.parametrize("n_categories", [50, 500, 2500])
def test_a_column_of_many_meaningless_categories_does_no_harm(n_categories):
    frame, labels, _ = mixed_frame(8000, classes=2)
    noisy = frame.assign(noise=np.random.default_rng(1).integers(0, n_categories, 8000).astype(str))
    clean, spoiled = (
        id3rs.fit(f[:4000], labels[:4000]).evaluate(f[4000:], labels[4000:], on_unseen="ignore") for f in (frame, noisy)
    )
    assert spoiled.error < clean.error + 0.015


def test_noise_gives_a_small_tree_and_a_pattern_without_gain_is_found():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, (2000, 3))
    assert id3rs.fit(rng.normal(size=(2000, 5)), x[:, 0]).n_leaves <= 3
    assert id3rs.fit(x, x[:, 0] ^ x[:, 1]).evaluate(x, x[:, 0] ^ x[:, 1]).error == 0


def test_a_strong_signal_needs_fewer_rounds_than_noise():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3))
    assert "2 times" in id3rs.fit(x, x.sum(axis=1), task="regression").summary()
    assert "10 times" in id3rs.fit(x, rng.normal(size=400), task="regression").summary()


@pytest.mark.parametrize(("rows", "method"), [(5000, "5-fold cross-validation, 2 times"), (60_000, "held-back rows")])
def test_the_estimated_error_and_the_probabilities_are_honest(rows, method):
    frame, labels, _ = mixed_frame(rows + 30_000, classes=2)
    tree, test = id3rs.fit(frame[:rows], labels[:rows]), (frame[rows:], labels[rows:])
    error, baseline = map(
        float, re.search(rf"([\d.]+)% .. {method} \(majority baseline ([\d.]+)%", tree.summary()).groups()
    )
    assert error / 100 == pytest.approx(tree.evaluate(*test).error, abs=0.02)
    assert baseline == pytest.approx(50, abs=1.5)
    stated = tree.predict_proba(test[0])[:, 1]
    for group in np.array_split(np.argsort(stated, kind="stable"), 5):
        assert stated[group].mean() == pytest.approx(test[1][group].mean(), abs=0.06)
