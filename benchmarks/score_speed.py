"""Scoring, beside ONNX Runtime, TL2cgen, XGBoost and scikit-learn."""

from __future__ import annotations

import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn.tree import DecisionTreeClassifier

import id3rs
import peers
import workloads
from harness import Bench, Call, best_time, show_time

ROWS, TRAINING_ROWS = 1_000_000, 100_000


def read_once(n_bytes: int) -> str:
    """Return a note with the time that all cores take to read this many bytes."""
    parts = np.array_split(np.ones(n_bytes // 8, np.uint64), peers.CORES)
    with ThreadPoolExecutor(peers.CORES) as pool:
        seconds = best_time(lambda: list(pool.map(np.bitwise_or.reduce, parts)), 0.3)
    return f"reading the {n_bytes / 1e6:.0f} MB once {show_time(seconds)}"


def compiled(tree: DecisionTreeClassifier, x: np.ndarray) -> Call:
    import tl2cgen
    import treelite
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(1, max_depth=1).fit(x[:100], np.arange(100) % 2)
    forest.estimators_ = [tree]
    with tempfile.TemporaryDirectory() as folder:
        tl2cgen.export_lib(treelite.sklearn.import_model(forest), toolchain="gcc", libpath=f"{folder}/tree.so")
        predictor = tl2cgen.Predictor(f"{folder}/tree.so", nthread=peers.CORES)
    return partial(predictor.predict, tl2cgen.DMatrix(x))


def time_matrices(bench: Bench) -> None:
    frame, y = workloads.numeric(ROWS)
    x = np.ascontiguousarray(frame, np.float32)
    for depth in (8, None):
        if bench.wants(job := f"predict, float32, {'depth 8' if depth else 'full tree'}"):
            train = x[:TRAINING_ROWS], y[:TRAINING_ROWS]
            tree, other = (
                id3rs.fit(*train, algorithm="cart", max_depth=depth),
                DecisionTreeClassifier(max_depth=depth).fit(*train),
            )
            runtime = peers.onnx_runtime(other)
            calls = {
                "ONNX Runtime": partial(runtime, x),
                "TL2cgen": compiled(other, x),
                "scikit-learn": partial(other.predict, x),
            }
            bench.compare(job, partial(tree.predict, x), calls, f"{tree.n_nodes} nodes; {read_once(x.nbytes)}")
            for rows in (100, 10_000):
                bench.compare(
                    f"{job}, {rows:,} rows",
                    partial(tree.predict, x[:rows]),
                    {"ONNX Runtime": partial(runtime, x[:rows])},
                )
            by_column = np.asfortranarray(x)
            bench.compare(
                f"{job}, column-major",
                partial(tree.predict, by_column),
                {"scikit-learn": partial(other.predict, by_column)},
            )
            for ours, theirs in (("predict_proba", "predict_proba"), ("apply", "apply")):
                name = job.replace("predict", ours)
                bench.compare(
                    name, partial(getattr(tree, ours), x), {"scikit-learn": partial(getattr(other, theirs), x)}
                )


def time_frames(bench: Bench) -> None:
    if not any(map(bench.wants, ("predict, mixed", "predict_one"))):
        return
    x, y = workloads.mixed(ROWS)
    train, text = (x[:TRAINING_ROWS], y[:TRAINING_ROWS]), workloads.as_strings(x)
    tree, booster = id3rs.fit(*train, algorithm="cart", max_depth=8), peers.xgboost_tree(*train, 8)
    containers = {
        "pandas categories": x,
        "Polars categories": pl.from_pandas(x),
        "pandas text": text,
        "Polars text": pl.from_pandas(text),
        "Arrow text": pa.Table.from_pandas(text),
        "pandas objects": x.astype(dict.fromkeys(x.select_dtypes("category"), object)),
    }
    for rows in (ROWS, 10_000, 100):
        peer = {"XGBoost": best_time(partial(booster.inplace_predict, x[:rows]))}
        for name, data in containers.items():
            size = data.memory_usage().sum() if isinstance(data, pd.DataFrame) else pa.table(data).nbytes
            note = read_once(size) if rows == ROWS and "objects" not in name else ""
            bench.compare(
                f"predict, mixed({rows:,}), {name}", partial(tree.predict, data[:rows], on_unseen="ignore"), peer, note
            )
    records = pl.from_pandas(text[:10_000]).to_dicts()
    peer_call = lambda: booster.inplace_predict(pd.DataFrame(records).astype(x.dtypes))  # noqa: E731
    bench.compare("predict, mixed(10,000), list of dicts", partial(tree.predict, records), {"XGBoost": peer_call})
    peer = {"XGBoost, full tree": best_time(partial(peers.xgboost_tree(*train, None).inplace_predict, x))}
    for algorithm in ("id3", "c45", "cart"):
        full = id3rs.fit(*train, algorithm=algorithm)
        bench.compare(
            f"predict, mixed({ROWS:,}), full {algorithm} tree", partial(full.predict, x), peer, f"{full.n_nodes} nodes"
        )

    matrix = peers.codes(x[:TRAINING_ROWS])
    runtime = peers.onnx_runtime(DecisionTreeClassifier(max_depth=8).fit(np.nan_to_num(matrix), train[1]))
    ready, dicts = [matrix[row : row + 1] for row in range(200)], records[:200]
    peer = {"ONNX Runtime": best_time(lambda: [runtime(row) for row in ready]) / 200}
    for name, rows in (("dict", dicts), ("tuple", [tuple(row.values()) for row in dicts])):
        for method in (tree.predict_one, tree.predict_proba_one):
            bench.compare(
                f"{method.__name__}, {name}", best_time(lambda m=method, r=rows: [m(row) for row in r]) / 200, peer
            )
    numeric, arrays = id3rs.fit(matrix, train[1], algorithm="cart", max_depth=8), list(matrix[:200])
    bench.compare("predict_one, array", best_time(lambda: [numeric.predict_one(row) for row in arrays]) / 200, peer)


def main(bench: Bench) -> None:
    time_matrices(bench)
    time_frames(bench)


if __name__ == "__main__":
    main(Bench())
