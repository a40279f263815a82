"""Training on Dask beside Spark MLlib, the bytes that travel, and a data set larger than memory."""

from __future__ import annotations

import os
import pickle
import re
import sys
import tempfile
import time
from pathlib import Path

import dask.dataframe
import distributed
import numpy as np
import pandas as pd

import id3rs
import id3rs.dask
import workloads
from harness import Bench, show_time
from peers import CORES

PARTITION_ROWS, COLUMNS, DEPTH = 500_000, 20, 8


def write_partitions(folder: str, n_partitions: int, columns: int) -> None:
    """Write partitions that differ by a little noise, so that no two hold the same rows."""
    x, y = workloads.numeric(4 * PARTITION_ROWS, columns)
    rng = np.random.default_rng(0)
    for number in range(n_partitions):
        rows = rng.integers(0, len(x), PARTITION_ROWS)
        part = x.iloc[rows].reset_index(drop=True) + rng.uniform(-0.05, 0.05, (PARTITION_ROWS, columns))
        part.assign(y=y[rows]).to_parquet(Path(folder, f"{number:04}.parquet"), compression=None, use_dictionary=False)


def cluster(memory_limit: str = "auto") -> distributed.LocalCluster:
    return distributed.LocalCluster(
        n_workers=CORES, threads_per_worker=1, memory_limit=memory_limit, host="127.0.0.1", dashboard_address=None
    )


def fit_on_dask(folder: str, through_pandas: bool = False) -> tuple[id3rs.Tree, float]:
    started = time.perf_counter()
    frame = dask.dataframe.read_parquet(folder)
    # Any step after the read makes Dask build pandas frames.
    frame = frame.map_partitions(lambda part: part) if through_pandas else frame
    tree = id3rs.dask.fit(frame, "y", algorithm="cart", max_depth=DEPTH)
    return tree, time.perf_counter() - started


def fit_on_spark(folder: str) -> float:
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.driver.memory": "10g",
        "spark.log.level": "ERROR",
    }
    with SparkSession.builder.master(f"local[{CORES}]").config(map=settings).getOrCreate() as spark:
        frame = spark.read.parquet(folder)
        rows = VectorAssembler(inputCols=frame.columns[:-1], outputCol="features").transform(frame)
        learner = DecisionTreeClassifier(labelCol="y", maxDepth=DEPTH)
        learner.fit(rows.limit(10_000))
        started = time.perf_counter()
        learner.fit(rows)
        return time.perf_counter() - started


def measure_messages(folder: str) -> None:
    """Print the passes and one partition's answers, beside the formula in docs/clusters.md."""
    table, options = (
        id3rs._input.as_table(pd.read_parquet(Path(folder, "0000.parquet"))),
        {"algorithm": "cart", "max_depth": DEPTH},
    )
    core = id3rs._core.cluster
    cuts = core.Cuts.of(sketch := core.Draft.of(table, "y", options, None, 0).sketch())
    plan, sizes = core.Plan.of(sketch, cuts, options), []
    shard = core.Shard.of(plan, core.Draft.of(table, "y", options, cuts, 0))
    coordinator = core.Coordinator(plan, options, 2**25)
    for request in iter(coordinator.request, None):
        coordinator.absorb(counts := shard.count(request))
        sizes.append((len(pickle.dumps(request)), len(pickle.dumps(counts))))
    requests, answers = map(sum, zip(*sizes, strict=True))
    predicted = 2 ** (DEPTH - 1) * 4 * 2 * 255 * COLUMNS
    print(
        f"{len(sizes)} passes; sketch {len(pickle.dumps(sketch)):,} B; requests {requests:,} B; "
        f"answers {answers:,} B, by formula {predicted:,} B"
    )


def time_against_spark(bench: Bench) -> None:
    if not bench.wants(job := "cluster: 10,000,000 rows, depth 8"):
        return
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as aside:
        write_partitions(folder, 21, COLUMNS)
        test = pd.read_parquet(Path(folder, "0020.parquet").rename(Path(aside, "test.parquet")))
        with cluster() as workers, distributed.Client(workers):
            tree, seconds = min((fit_on_dask(folder) for _ in range(2)), key=lambda result: result[1])
            by_pandas = min(fit_on_dask(folder, through_pandas=True)[1] for _ in range(2))
        exact = id3rs.fit(pd.read_parquet(folder), "y", algorithm="cart", max_depth=DEPTH)
        note = f"error {tree.evaluate(test, 'y').error:.2%}, exact tree {exact.evaluate(test, 'y').error:.2%}"
        note += f"; through pandas frames {show_time(by_pandas)}"
        bench.compare(job, seconds, {"Spark MLlib": fit_on_spark(folder)}, note)
        measure_messages(folder)


def peak_memory() -> int:
    """Return this process's own high-water mark. `getrusage` would count its parent's."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def train_past_memory(bench: Bench) -> None:
    if not bench.wants("cluster: 100,000,000 rows"):
        return
    with tempfile.TemporaryDirectory() as folder:
        write_partitions(folder, 200, 8)
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        with cluster("2GB") as workers, distributed.Client(workers) as client:
            tree, seconds = fit_on_dask(folder)
            peak = max(client.run(peak_memory).values())
    print(
        f"{tree.root.rows:,.0f} rows, {size / 1e9:.1f} GB: {show_time(seconds)} on {CORES} workers capped at 2 GB, "
        f"peak {peak / 1e9:.2f} GB each"
    )


def main(bench: Bench) -> None:
    time_against_spark(bench)
    train_past_memory(bench)


if __name__ == "__main__":
    main(Bench())
