"""Times training and scoring from files, and the start of the command.

Usage: python benchmarks/file_speed.py [word in a job's name ...]
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.compose import make_column_transformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

import id3rs
from harness import Bench, best_time, show_time
from peers import codes, onnx_runtime
from workloads import mixed

ROWS = 1_000_000
STREAM_COPIES = 100
# The size at which the peers are fastest.
PEER_BATCH_ROWS = 1 << 18
OPTIONS = {"algorithm": "cart", "max_depth": 8}
# A child's own high-water mark: getrusage would count the parent's memory from before the exec.
SCORE_IN_CHILD = """
import re, sys, time, id3rs
started = time.perf_counter()
id3rs.load(sys.argv[1]).predict_file(*sys.argv[2:])
print(time.perf_counter() - started, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def python(*arguments: object) -> bytes:
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, check=True).stdout


def score_in_child(*paths: Path) -> tuple[float, str]:
    """Return the time that scoring a file takes, and the peak memory of its process."""
    seconds, kilobytes = python("-c", SCORE_IN_CHILD, *paths).split()
    return float(seconds), f"peak memory {int(kilobytes) * 1024 / 1e6:.0f} MB"


def fit_sklearn(source: Path, output: Path) -> Pipeline:
    frame = pd.read_csv(source)
    texts = [name for name in frame if name.startswith("c")]
    encoder = make_column_transformer((OrdinalEncoder(), texts), remainder="passthrough")
    pipeline = make_pipeline(encoder, DecisionTreeClassifier(max_depth=8)).fit(frame.drop(columns="y"), frame["y"])
    joblib.dump(pipeline, output)
    return pipeline


def time_training(bench: Bench, frame: pd.DataFrame, source: Path) -> None:
    ours = best_time(lambda: id3rs.fit(source, "y", **OPTIONS).save(source.with_name("fitted.json")), 3)
    peer = {"pandas and scikit-learn": lambda: fit_sklearn(source, source.with_name("model.joblib"))}
    bench.compare("fit from CSV", ours, peer)
    reading, fitting = best_time(lambda: pl.read_csv(source), 3), best_time(lambda: id3rs.fit(frame, "y", **OPTIONS), 3)
    note = f"reading {show_time(reading)}, fitting {show_time(fitting)}"
    bench.compare("fit from CSV, against its parts", ours, {"Polars' reader and our fit": reading + fitting}, note)


def time_csv_scoring(bench: Bench, model: Path, source: Path) -> None:
    saved, output, tree = source.with_name("model.joblib"), source.with_name("scored.csv"), id3rs.load(model)
    pipeline = joblib.load(saved) if saved.exists() else fit_sklearn(source, saved)

    def peer() -> None:
        pd.DataFrame({"prediction": pipeline.predict(pd.read_csv(source))}).to_csv(output, index=False)

    memory = score_in_child(model, source, output)[1]
    bench.compare(
        "score CSV to CSV", lambda: tree.predict_file(source, output), {"pandas and scikit-learn": peer}, memory
    )


def score_with_peer(predict: Callable[[np.ndarray], Any], columns: list[str], source: Path, output: Path) -> None:
    """Score Parquet to Parquet. All row groups have the same dictionaries, so their codes need no look-up."""
    with pq.ParquetWriter(output, pa.schema({"prediction": pa.int64()})) as writer:
        for batch in pq.ParquetFile(source, pre_buffer=False).iter_batches(PEER_BATCH_ROWS, columns=columns):
            cells = [column.indices if pa.types.is_dictionary(column.type) else column for column in batch.columns]
            numbers = pa.record_batch([column.cast(pa.float32(), safe=False) for column in cells], names=columns)
            writer.write_batch(pa.record_batch({"prediction": predict(numbers.to_tensor(null_to_nan=True).to_numpy())}))


def time_parquet_scoring(bench: Bench, model: Path, frame: pd.DataFrame) -> None:
    source, table = model.with_name("long.parquet"), pa.table(frame)
    with pq.ParquetWriter(source, table.schema) as writer:
        for _ in range(STREAM_COPIES):
            writer.write_table(table)
    output, tree = model.with_name("scored.parquet"), id3rs.load(model)
    # The peers too read only the columns that our tree tests.
    columns = tree.used_features
    fitted = DecisionTreeClassifier(max_depth=8).fit(codes(frame[columns]), frame["y"])
    session = onnx_runtime(fitted)
    predictors = {"ONNX Runtime": lambda x: session(x)[0], "scikit-learn": fitted.predict}
    peers = {
        f"pyarrow and {name}": partial(score_with_peer, predict, columns, source, output)
        for name, predict in predictors.items()
    }
    reading = best_time(lambda: sum(map(len, pq.ParquetFile(source, pre_buffer=False).iter_batches(columns=columns))))
    note = f"pyarrow only reading {show_time(reading)}; {score_in_child(model, source, output)[1]}"
    job = f"score Parquet to Parquet, {ROWS * STREAM_COPIES:,} rows"
    bench.compare(job, lambda: tree.predict_file(source, output), peers, note)


def main() -> None:
    bench = Bench()
    bench.compare(
        "id3rs --help", lambda: python("-m", "id3rs", "--help"), {"import numpy": lambda: python("-c", "import numpy")}
    )
    X, y = mixed(ROWS)
    frame = X.assign(y=y)
    with tempfile.TemporaryDirectory() as folder:
        source, model = Path(folder, "mixed.csv"), Path(folder, "model.json")
        pl.from_pandas(frame).write_csv(source)
        id3rs.fit(frame, "y", **OPTIONS).save(model)
        if bench.wants("fit from CSV"):
            time_training(bench, frame, source)
        if bench.wants("score CSV to CSV"):
            time_csv_scoring(bench, model, source)
        if bench.wants("score Parquet to Parquet"):
            time_parquet_scoring(bench, model, frame)


if __name__ == "__main__":
    main()
