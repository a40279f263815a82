"""One job through every container, the estimators and the Rust API, beside scikit-learn.

To fit, scikit-learn gets ready-made codes. To score, it starts from the same container as we do.
ID3RS_PROFILE names the cargo profile of the Rust program.
"""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import id3rs
import peers
import workloads
from harness import BUDGET, ROOT, Bench, best_time
from id3rs.sklearn import TreeClassifier, TreeRegressor

SIZES = (100, 10_000, 1_000_000)
DEPTH = 8


def containers(x: pd.DataFrame) -> Iterator[tuple[str, Any, Callable[[Any], np.ndarray]]]:
    """Yield each container's name and data, and the way from it to a matrix of codes."""
    text, matrix, encode = workloads.as_strings(x), peers.codes(x), peers.text_encoder(x)
    from_pandas = partial(pa.Table.from_pandas, preserve_index=False)
    yield "NumPy by row", matrix, np.asarray
    yield "NumPy by column", np.asfortranarray(matrix), np.asarray
    yield "pandas categories", x, peers.codes
    yield "pandas text", text, lambda data: encode(from_pandas(data))
    yield "pandas objects", text.astype(object), lambda data: encode(from_pandas(data))
    yield "Polars", pl.from_pandas(text), lambda data: encode(data.to_arrow())
    yield "Arrow", from_pandas(text), encode
    yield "list of dicts", pl.from_pandas(text).to_dicts(), lambda data: encode(pa.Table.from_pylist(data))


def time_rust(matrix: np.ndarray, y: np.ndarray) -> list[float]:
    """Return the times that benchmarks/api.rs takes to fit and to score."""
    with tempfile.TemporaryDirectory() as folder:
        np.vstack([matrix.T, y]).astype("<f4").tofile(columns := Path(folder, "columns.bin"))
        cargo = ["cargo", "bench", "--quiet", "--bench", "api", "--profile", os.environ.get("ID3RS_PROFILE", "release")]
        # With the C library's settings, the two share one build of the crate.
        cargo += ["--features", "capi", "--target-dir", "target/capi"]
        command = [*cargo, "--", *map(str, (columns, len(y), DEPTH, BUDGET))]
        return [*map(float, subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout.split())]


def time_interfaces(bench: Bench, job: str, rows: int) -> None:
    x, y = workloads.mixed(rows, seed=7)
    matrix, other = peers.codes(x), DecisionTreeClassifier(max_depth=DEPTH)
    fitting = {"scikit-learn": best_time(partial(other.fit, matrix, y))}
    for name, data, encode in containers(x):
        fit = partial(id3rs.fit, data, y, algorithm="cart", max_depth=DEPTH)
        bench.compare(f"{job}, {name}, fit", fit, fitting)
        scoring = {"scikit-learn": lambda data=data, encode=encode: other.predict(encode(data))}
        bench.compare(f"{job}, {name}, predict", partial(fit().predict, data), scoring)
    regressor = DecisionTreeRegressor(max_depth=DEPTH)
    for kind, peer, peer_fit in (
        (TreeClassifier, other, fitting),
        (TreeRegressor, regressor, {"scikit-learn": best_time(partial(regressor.fit, matrix, y))}),
    ):
        own = kind("cart", max_depth=DEPTH).fit(matrix, y)
        bench.compare(f"{job}, {kind.__name__}, fit", partial(own.fit, matrix, y), peer_fit, "one thread")
        scoring = {"scikit-learn": partial(peer.predict, matrix)}
        bench.compare(f"{job}, {kind.__name__}, predict", partial(own.predict, matrix), scoring, "one thread")
    if bench.wants(f"{job}, Rust"):
        fit_time, score_time = time_rust(matrix, y)
        bench.compare(f"{job}, Rust, fit", fit_time, fitting)
        bench.compare(f"{job}, Rust, predict", score_time, {"scikit-learn": partial(other.predict, matrix)})


def main(bench: Bench) -> None:
    for rows in SIZES:
        if bench.wants(job := f"interface: {rows:,} rows"):
            time_interfaces(bench, job, rows)


if __name__ == "__main__":
    main(Bench())
