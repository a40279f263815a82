"""Times saving and loading a full tree, beside scikit-learn's pickle and the text formats of XGBoost and LightGBM.

Pickle copies memory, and checks nothing. No peer syncs its file, as `save` does.
"""

from __future__ import annotations

import pickle
import tempfile
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import xgboost
from sklearn.tree import DecisionTreeClassifier

import id3rs
import peers
import workloads
from harness import Bench, best_time


def boosters(matrix: np.ndarray, n_leaves: int) -> tuple[xgboost.Booster, lightgbm.Booster]:
    """Return one tree of each, with this many leaves. A noisy target lets them grow so far."""
    noisy = np.random.default_rng(0).normal(size=len(matrix)) + np.nan_to_num(matrix[:, 0])
    settings = {"max_leaves": n_leaves, "max_depth": 0, "grow_policy": "lossguide", "min_child_weight": 0, "lambda": 0}
    first = xgboost.train(settings, xgboost.DMatrix(matrix, noisy), 1)
    settings = {"num_leaves": n_leaves, "min_data_in_leaf": 1, "min_data_in_bin": 1, "max_bin": 63, "verbose": -1}
    second = lightgbm.train(settings, lightgbm.Dataset(matrix, noisy), 1)
    assert first.get_dump()[0].count("leaf") == n_leaves
    assert f"num_leaves={n_leaves}\n" in second.model_to_string()
    return first, second


def time_tree(bench: Bench, job: str, table: workloads.Table, folder: Path) -> None:
    x, y = table
    matrix, tree = peers.codes(x), id3rs.fit(x, y, algorithm="cart")
    learner, (xgb, lgb) = DecisionTreeClassifier().fit(matrix, y), boosters(matrix, tree.n_leaves)
    ours, pickled, xgb_file, lgb_file = (folder / name for name in ("ours.json", "tree.pickle", "xgb.json", "lgb.txt"))
    # For each job: our call, pickle's, XGBoost's and LightGBM's. Saving comes first, and makes the files.
    calls = {
        "save": (
            partial(tree.save, ours),
            lambda: pickled.write_bytes(pickle.dumps(learner)),
            partial(xgb.save_model, xgb_file),
            partial(lgb.save_model, lgb_file),
        ),
        "load": (
            partial(id3rs.load, ours),
            lambda: pickle.loads(pickled.read_bytes()),
            partial(xgboost.Booster, model_file=xgb_file),
            partial(lightgbm.Booster, model_file=lgb_file),
        ),
        "to text": (tree.to_json, partial(pickle.dumps, learner), partial(xgb.save_raw, "json"), lgb.model_to_string),
        "from text": (
            partial(id3rs.Tree.from_json, tree.to_json()),
            partial(pickle.loads, pickle.dumps(learner)),
            partial(xgboost.Booster, model_file=xgb.save_raw("json")),
            partial(lightgbm.Booster, model_str=lgb.model_to_string()),
        ),
    }
    size = f"{tree.n_nodes:,} nodes, {len(tree.to_json()) / 1e3:,.0f} kB"
    for name, four in calls.items():
        own, by_pickle, by_xgboost, by_lightgbm = map(best_time, four)
        bench.compare(f"{job}, {name}, beside pickle", own, {"scikit-learn": by_pickle}, size)
        bench.compare(f"{job}, {name}, beside text formats", own, {"XGBoost": by_xgboost, "LightGBM": by_lightgbm})


def main(bench: Bench) -> None:
    tables = [(workloads.mixed, 100), (workloads.mixed, 10_000), (workloads.mixed, 100_000)]
    for make, rows in [*tables, (workloads.numeric, 100_000)]:
        if bench.wants(job := f"model file: {make.__name__}({rows:,})"):
            with tempfile.TemporaryDirectory() as folder:
                time_tree(bench, job, make(rows, seed=8), Path(folder))


if __name__ == "__main__":
    main(Bench())
