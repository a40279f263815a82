"""Awkward shapes and the features around fitting, beside scikit-learn."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn import model_selection
from sklearn.tree import DecisionTreeClassifier

import id3rs
import peers
import workloads
from harness import Bench, best_time, show_time


def many_categories(rows: int) -> workloads.Table:
    x, y = workloads.mixed(rows, seed=3)
    codes = np.random.default_rng(3).integers(0, 50_000, rows)
    return x.assign(wide=pd.Categorical(codes)), np.where(codes % 7 == 0, 1, y)


def half_missing(rows: int) -> workloads.Table:
    x, y = workloads.numeric(rows, seed=4)
    return x.mask(np.random.default_rng(4).random(x.shape) < 0.5), y


def sorted_rows(rows: int) -> workloads.Table:
    x, y = workloads.numeric(rows, columns=3, seed=5)
    order = x["x0"].argsort().to_numpy()
    return x.iloc[order], y[order]


def long_text(rows: int) -> workloads.Table:
    x, y = workloads.categorical(rows, seed=6)
    return x.apply(lambda column: column.cat.rename_categories(lambda name: f"Größenklasse für 配送センター {name}")), y


SHAPES: dict[str, Callable[[], workloads.Table]] = {
    "100 rows": lambda: workloads.mixed(100, seed=1),
    "10,000 rows": lambda: workloads.mixed(10_000, seed=1),
    "2,000 columns, 3,000 rows": lambda: workloads.numeric(3000, columns=2000, seed=2),
    "100 classes, 50,000 rows": lambda: workloads.numeric(50_000, classes=100, seed=2),
    "50,000 categories, 200,000 rows": lambda: many_categories(200_000),
    "half missing, 50,000 rows": lambda: half_missing(50_000),
    "sorted, 3 columns, 200,000 rows": lambda: sorted_rows(200_000),
    "depth 4,999": lambda: (pd.DataFrame({"x": np.arange(5000)}), np.arange(5000) % 2),
    "long non-ASCII text, 200,000 rows": lambda: long_text(200_000),
}


def time_shapes(bench: Bench) -> None:
    for shape, make in SHAPES.items():
        if not bench.wants(job := f"shape: {shape}"):
            continue
        x, y = make()
        matrix, other = peers.codes(x), DecisionTreeClassifier()
        data = workloads.as_strings(x) if "text" in shape else x
        peer = {"scikit-learn": best_time(partial(other.fit, matrix, y))}
        for algorithm in ("id3", "c45", "cart", "auto"):
            bench.compare(f"{job}, fit {algorithm}", partial(id3rs.fit, data, y, algorithm=algorithm), peer)
        tree = id3rs.fit(data, y, algorithm="cart")
        scoring, note = {"scikit-learn": partial(other.predict, matrix)}, ""
        if "text" in shape:
            note = f"from ready-made codes {show_time(best_time(scoring['scikit-learn']))}"
            table, encode = pa.Table.from_pandas(data), peers.text_encoder(x)
            scoring = {"scikit-learn": lambda o=other, e=encode, t=table: o.predict(e(t))}
        bench.compare(f"{job}, predict", partial(tree.predict, data), scoring, note)


def time_features(bench: Bench) -> None:
    for rows in (100, 10_000, 1_000_000):
        if not bench.wants(job := f"feature: {rows:,} rows"):
            continue
        x, y = workloads.mixed(rows, seed=8)
        matrix, learner = peers.codes(x), DecisionTreeClassifier()
        tree, other, sizes = id3rs.fit(x, y, algorithm="cart"), DecisionTreeClassifier().fit(matrix, y), [0.1, 0.5, 1.0]
        jobs = 1 if rows < 10_000 else peers.CORES
        calls = {
            "cross_validate": (
                partial(id3rs.cross_validate, x, y, algorithm="cart"),
                partial(model_selection.cross_val_score, learner, matrix, y, n_jobs=jobs),
            ),
            "learning_curve": (
                partial(id3rs.learning_curve, x, y, sizes, algorithm="cart"),
                partial(model_selection.learning_curve, learner, matrix, y, train_sizes=sizes, n_jobs=jobs),
            ),
            "ccp_alpha": (
                partial(id3rs.fit, x, y, algorithm="cart", ccp_alpha=1e-3),
                partial(DecisionTreeClassifier(ccp_alpha=1e-3).fit, matrix, y),
            ),
            "evaluate": (partial(tree.evaluate, x, y), partial(other.score, matrix, y)),
            "prune (peer: scoring alone)": (partial(tree.prune, x, y), partial(other.score, matrix, y)),
        }
        for name, (own, peer) in calls.items():
            bench.compare(f"{job}, {name}", own, {"scikit-learn": peer})


def main(bench: Bench) -> None:
    for part in (time_shapes, time_features):
        part(bench)


if __name__ == "__main__":
    main(Bench())
