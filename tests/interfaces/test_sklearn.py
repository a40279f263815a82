"""The estimators keep scikit-learn's conventions, and work inside its tools."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest

import id3rs
from support import PRESETS, ROOT, module

module("sklearn")

from sklearn.base import clone  # noqa: E402
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier  # noqa: E402
from sklearn.model_selection import GridSearchCV, cross_val_score  # noqa: E402
from sklearn.pipeline import Pipeline  # noqa: E402
from sklearn.preprocessing import FunctionTransformer  # noqa: E402
from sklearn.tree import DecisionTreeRegressor  # noqa: E402
from sklearn.utils.estimator_checks import check_estimator  # noqa: E402

from id3rs.sklearn import TreeClassifier, TreeRegressor  # noqa: E402


def loans(n=300, seed=0):
    """A raw table whose label needs two tests: an owner passes, and so does a high income."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "home": rng.choice(["own", "rent", "other"], n),
            "income": rng.integers(1, 10, n) * 10.0,
            "age": np.where(rng.random(n) < 0.1, np.nan, rng.integers(20, 70, n)),
        }
    )
    return X, np.where((X.home == "own") | (X.income > 60), "pass", "fail")


@pytest.mark.filterwarnings("ignore::id3rs.UnseenCategoryWarning", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator", [*map(TreeClassifier, PRESETS), TreeRegressor("cart"), TreeRegressor("auto")], ids=repr
)
def test_every_preset_passes_the_estimator_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(r["status"] == "passed" for r in results) > 45


def test_a_frame_with_text_gives_the_tree_that_fit_gives():
    X, y = loans()
    model = TreeClassifier(random_state=7).fit(X, y)
    assert model.tree_.to_json() == id3rs.fit(X, y, seed=7).to_json()
    assert list(model.feature_names_in_) == ["home", "income", "age"]
    assert list(model.classes_) == ["fail", "pass"]
    assert model.score(*loans(seed=1)) == 1


def test_the_estimators_take_every_option_of_fit():
    handled_otherwise = {
        "data",
        "target",
        "task",
        "progress",
        "reading",
        "seed",
        *inspect.signature(TreeClassifier.fit).parameters,
    }
    expected = set(inspect.signature(id3rs.fit).parameters) - handled_otherwise | {"random_state", "on_unseen"}
    assert set(TreeClassifier().get_params()) == expected
    assert set(TreeRegressor().get_params()) == expected - {"class_weight", "confidence"}


@pytest.mark.parametrize("container", ["polars", "pyarrow", "array", "list"])
def test_other_containers_keep_numbers_beside_text(container):
    X, y = loans()
    data = {
        "polars": lambda: module("polars").from_pandas(X),
        "pyarrow": lambda: module("pyarrow").table(X),
        "array": X.to_numpy,
        "list": lambda: X.to_numpy().tolist(),
    }[container]()
    model = TreeClassifier("cart").fit(data, y)
    assert (model.n_features_in_, model.get_n_leaves(), model.score(data, y)) == (3, 3, 1)
    assert "<= 65" in str(model.tree_)


@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_a_masked_cell_is_missing():
    x = np.ma.array([[1.0], [2.0], [1.0], [2.0]], mask=[[0], [0], [1], [1]])
    assert TreeClassifier("cart").fit(x, [0, 0, 1, 1]).predict([[1.0], [np.nan]]).tolist() == [0, 1]


def test_columns_go_by_position_when_only_one_side_has_names():
    X, y = loans()
    for options in ({}, {"features": [1, 0]}, {"ignore": 2}):
        assert TreeClassifier("cart", **options).fit(X, y).score(X.to_numpy(), y) == 1
        assert TreeClassifier("cart", **options).fit(X.to_numpy(), y).score(X, y) == 1


def test_importances_match_scikit_learn_and_cover_ignored_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 4)).astype(np.float32)
    y = X[:, 1] + 2 * np.sin(X[:, 2]) + X[:, 3] ** 2
    ours = TreeRegressor("cart", ignore=0, min_samples_leaf=0.05).fit(X, y)
    theirs = DecisionTreeRegressor(min_samples_leaf=0.05).fit(X[:, 1:], y)
    np.testing.assert_allclose(ours.feature_importances_, [0, *theirs.feature_importances_], atol=1e-9)


def test_a_floor_on_leaf_weight_gives_the_tree_of_scikit_learn():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(2000, 3)).astype(np.float32), rng.exponential(size=2000)
    y = X[:, 0] + rng.normal(size=2000)
    ours = TreeRegressor("cart", min_weight_fraction_leaf=0.004).fit(X, y, weights)
    theirs = DecisionTreeRegressor(min_weight_fraction_leaf=0.004).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))


def test_a_class_of_no_weight_keeps_its_column_of_probabilities():
    model = TreeClassifier("cart").fit([[0], [1], [2]], ["a", "b", "c"], sample_weight=[1, 0, 1])
    assert model.predict_proba([[0], [2]]).tolist() == [[1, 0, 0], [0, 0, 1]]
    assert model.predict([[0], [2]]).tolist() == ["a", "c"]


def test_a_missing_label_and_a_shuffled_index_are_errors():
    X, y = loans()
    with pytest.raises(id3rs.Error, match="row 1: the label is missing"):
        TreeClassifier().fit(X[:3], ["a", None, "b"])
    with pytest.raises(id3rs.Error, match="indexes differ"):
        TreeClassifier().fit(X, pd.Series(y)[::-1])


def test_a_grid_search_over_a_pipeline_finds_the_depth_that_the_label_needs():
    pipeline = Pipeline([("keep", FunctionTransformer()), ("tree", TreeClassifier("cart"))])
    search = GridSearchCV(pipeline, {"tree__max_depth": [1, 2]}, cv=3).fit(*loans())
    assert (search.best_params_, search.best_score_) == ({"tree__max_depth": 2}, 1)


def test_bagging_takes_a_raw_frame():
    assert cross_val_score(BaggingClassifier(TreeClassifier("c45"), 5, random_state=0), *loans(), cv=3).min() > 0.98


def test_boosted_stumps_learn_what_one_stump_cannot():
    X, y = loans()
    stump, X = TreeClassifier("cart", max_depth=1), X.drop(columns="age")
    assert clone(stump).fit(X, y).score(X, y) < 0.9
    assert AdaBoostClassifier(stump, n_estimators=10, random_state=0).fit(X, y).score(X, y) == 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_what_the_first_release_pickled_still_works():
    # Each was fitted by "cart" on x = 1, 2, 3, 4, with the labels a, a, b, b or the values 1, 1, 5, 5.
    old, X = pickle.loads((ROOT / "tests" / "fixtures" / "estimators-0.1.pickle").read_bytes()), [[2.4], [2.6]]
    assert old["tree"].predict(X).tolist() == old["classifier"].predict(X).tolist() == ["a", "b"]
    assert old["classifier"].predict_proba(X).tolist() == [[1, 0], [0, 1]]
    assert old["regressor"].predict(X).tolist() == [1, 5]
    assert clone(old["classifier"]).get_params() == TreeClassifier("cart").get_params()
