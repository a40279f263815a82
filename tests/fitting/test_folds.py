"""No row, copy, group or later time is on both sides of a fold.

Most tables here have labels that are random, so an honest error is about a half and a leak shows as far less.
"""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GroupKFold, TimeSeriesSplit, cross_val_score

import id3rs
from id3rs.sklearn import TreeClassifier


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def coin_flips(rng, rows):
    return pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd")).assign(y=rng.integers(2, size=rows))


def patients(rng):
    """Eight nearly equal visits by each of 150 patients."""
    visits = coin_flips(rng, 150).assign(patient=[f"p{i}" for i in range(150)]).loc[np.arange(150).repeat(8)]
    return visits.assign(a=visits["a"] + rng.normal(size=1200) / 100).reset_index(drop=True)


@pytest.mark.parametrize(
    "repeat",
    [
        lambda rows: pd.concat([rows] * 4),
        lambda rows: rows.sample(1500, replace=True, random_state=0),
        lambda rows: pd.concat([rows] * 4, ignore_index=True).reset_index(names="record_id"),
        lambda rows: pd.concat([rows.sort_values("y").assign(n=range(400))] * 3),
    ],
)
def test_copies_share_a_fold(rng, repeat):
    table = repeat(coin_flips(rng, 400))
    tree = id3rs.fit(table, "y")
    assert (tree.n_leaves, tree.estimate.error > 0.42) == (1, True)
    assert f"{len(table) - table['a'].nunique()} rows, beside {table['a'].nunique()} distinct" in tree.summary()
    options = {"algorithm": "cart", "features": list("abcd")}
    assert id3rs.cross_validate(table, "y", **options).error > 0.4
    assert min(id3rs.learning_curve(table, "y", sizes=[0.5, 1.0], **options).test_errors) > 0.4
    assert id3rs.cross_validate(table, "y", repeats="separate", **options).error < 0.15


def test_an_oversampled_class_is_not_memorised(rng):
    rows = coin_flips(rng, 1000).assign(y=np.arange(1000) < 50)
    assert id3rs.fit(pd.concat([rows, *[rows[:50]] * 18]), "y").n_leaves == 1


def test_rows_that_look_alike_stay_free_unless_called_copies(rng):
    cells = rng.integers(6, size=(2000, 2))
    labels = rng.integers(2, size=(6, 6))[cells[:, 0], cells[:, 1]]
    assert id3rs.fit(cells, labels).estimate.error == pytest.approx(0, abs=0.01)
    assert id3rs.cross_validate(cells, labels, repeats="copies").error > 0.25


def test_a_few_items_under_two_names_are_no_copies(rng):
    state = rng.integers(50, size=4000)
    table = {"code": np.char.add("s", state.astype(str)), "name": np.char.add("n", state.astype(str)), "y": state % 4}
    assert id3rs.fit(table, "y").evaluate(table, "y").error == 0


def test_folds_that_are_given_are_used_as_they_are(rng):
    table = pd.concat([coin_flips(rng, 100)] * 2)
    assert id3rs.cross_validate(table, "y", folds=np.arange(200) // 100, algorithm="cart").error == 0


def test_a_weighted_row_stays_whole_and_the_summary_says_so(rng):
    table = coin_flips(rng, 60).assign(people=rng.integers(100, 900, 60))
    assert id3rs.cross_validate(table, "y", sample_weight="people", algorithm="cart").error > 0.3
    assert "weighted" in id3rs.fit(table, "y", sample_weight="people").summary()
    assert "weighted" not in id3rs.fit(table, "y", counts="people").summary()


def test_counts_of_noise_give_no_tree(rng):
    cells = pd.DataFrame({"cell": np.arange(300).repeat(2) / 7, "y": [0, 1] * 300, "n": rng.poisson(10, 600)})
    tree = id3rs.fit(cells, "y", counts="n")
    assert (tree.features, tree.root.rows, tree.n_leaves) == (["cell"], cells["n"].sum(), 1)
    assert id3rs.cross_validate(cells, "y", counts=cells["n"], algorithm="cart").error > 0.45


@pytest.mark.parametrize("criterion", ["entropy", "gini"])
def test_a_count_is_so_many_rows(rng, criterion):
    x, y, counts = rng.integers([3, 9, 40], size=(150, 3)), rng.integers(6, size=150), rng.integers(1, 4, 150)
    options = {"criterion": criterion, "pruning": "none", "min_samples_leaf": 4}
    written_out = id3rs.fit(x.repeat(counts, 0), y.repeat(counts), repeats="separate", **options)
    assert id3rs.fit(x, y, counts=counts, **options).to_text() == written_out.to_text()


@pytest.mark.parametrize("give", [lambda table: "patient", lambda table: table["patient"]])
def test_a_group_stays_in_one_fold_and_is_no_feature(rng, give):
    table = patients(rng)
    tree = id3rs.fit(table, "y", groups=give(table))
    assert (tree.features, tree.estimate.error > 0.4) == (list("abcd"), True)
    assert "groups kept whole" in tree.summary()
    folds = id3rs.cross_validate(table, "y", groups=give(table), algorithm="cart")
    assert (folds.error > 0.35, [fold.n_test for fold in folds.folds]) == (True, [240] * 5)


def test_a_signal_is_found_within_few_groups(rng):
    table = coin_flips(rng, 3000)
    assert id3rs.fit(table.drop(columns="y"), table["a"].values > 0, groups=np.arange(3000) % 3).used_features == ["a"]


def test_the_estimators_take_groups_directly_and_by_routing(rng):
    table = patients(rng)
    x, y, groups = table[list("abcd")], table["y"], table["patient"].to_numpy()
    assert TreeClassifier().fit(x, y, groups=groups).tree_.estimate.error > 0.4
    with sklearn.config_context(enable_metadata_routing=True):
        errors = cross_val_score(
            TreeClassifier(), x, y, cv=GroupKFold(3), params={"groups": groups},
            scoring=lambda model, *_: model.tree_.estimate.error,
        )  # fmt: skip
    assert errors.min() > 0.35


@pytest.mark.parametrize(
    "times",
    [
        np.arange(603) / 2,
        pd.date_range("2021", periods=603),
        pd.date_range("2021", periods=603).strftime("%Y-%m-%d"),
        pd.period_range("1970", periods=603, freq="M"),
    ],
)
def test_time_is_cut_as_scikit_learn_cuts_it(rng, times):
    order = rng.permutation(603)
    folds = id3rs.cross_validate(coin_flips(rng, 603), "y", order_by=times[order], algorithm="cart").folds
    assert [fold[:2] for fold in folds] == [(len(a), len(b)) for a, b in TimeSeriesSplit(5).split(order)]


def test_a_later_row_is_never_known_to_an_earlier_tree(rng):
    weeks = pd.DataFrame({"n": np.arange(1200), "y": np.arange(1200) // 200 % 2}).sample(frac=1, random_state=0)
    assert id3rs.cross_validate(weeks, "y", order_by="n", algorithm="cart").error == 1
    tree = id3rs.fit(weeks.assign(noise=rng.normal(size=1200)), "y", order_by="n")
    assert tree.estimate.error > 0.5
    assert "Left out" not in tree.summary()


def test_groups_and_time_hold_together(rng):
    table = patients(rng).assign(day=np.arange(1200) // 8 + rng.integers(30, size=1200))
    assert id3rs.cross_validate(table, "y", groups="patient", order_by="day", algorithm="cart").error > 0.35


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"counts": [1.5] * 40}, "row 0: a count must be a whole number"),
        ({"counts": [1, 2]}, "counts has 2 values for 40 rows"),
        ({"groups": ["g"] * 40}, "only one group"),
        ({"groups": [1, 2, None, 3] * 10}, "row 2: groups needs a value"),
        ({"groups": [1, 2] * 20}, "5 folds need as many groups"),
        ({"groups": "nobody"}, "no such column"),
        ({"order_by": ["Jan", "Feb"] * 20}, "order_by needs numbers, times or ordered categories"),
        ({"order_by": [7] * 40}, "only one value"),
        ({"order_by": [1, 2] * 20}, "5 folds need 6 distinct times"),
        ({"order_by": np.arange(40) // 4, "groups": np.arange(40) % 4}, "every group starts at the first time"),
        ({"repeats": "twice"}, "repeats must be"),
    ],
)
def test_bad_links_are_named(rng, options, message):
    with pytest.raises(id3rs.Error, match=message):
        id3rs.cross_validate(coin_flips(rng, 40), "y", **options)
