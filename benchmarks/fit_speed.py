"""Fitting, beside scikit-learn, YDF, LightGBM, XGBoost and J48."""

from __future__ import annotations

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import id3rs
import peers
import workloads
from harness import DATA, ROOT, Bench, best_time
from weka import WEKA_JAR, write_arff

ALL_CATEGORICAL = ["car.csv", "mushroom.csv", "voting.csv", "chess.csv", "nursery.csv.gz", "connect-4.csv.gz",
                   "splice.csv", "soybean.csv", "tic-tac-toe.csv"]  # fmt: skip
TARGET_NAMES = ["Acceptable", "Edible?", "party", "outcome", "class"]


def time_id3(bench: Bench) -> None:
    for rows in (100_000, 1_000_000):
        if bench.wants(job := f"id3, categorical({rows:,})"):
            x, y = workloads.categorical(rows)
            peer = {
                "scikit-learn": best_time(partial(DecisionTreeClassifier(criterion="entropy").fit, peers.codes(x), y))
            }
            bench.compare(f"{job}, categories", partial(id3rs.fit, x, y, algorithm="id3"), peer)
            bench.compare(f"{job}, text", partial(id3rs.fit, workloads.as_strings(x), y, algorithm="id3"), peer)

    def encode_and_fit(frame: pd.DataFrame, target: str) -> object:
        return DecisionTreeClassifier(criterion="entropy").fit(
            OrdinalEncoder().fit_transform(frame.drop(columns=target)), frame[target]
        )

    for name in ALL_CATEGORICAL:
        if (DATA / name).exists() and bench.wants(job := f"id3, {name}"):
            frame = pd.read_csv(DATA / name)
            target = next(column for column in frame if column in TARGET_NAMES)
            peer_call = partial(encode_and_fit, frame, target)
            bench.compare(job, partial(id3rs.fit, frame, target, algorithm="id3"), {"scikit-learn": peer_call})


def time_cart_and_auto(bench: Bench) -> None:
    for rows in (100_000, 1_000_000):
        for make in (workloads.numeric, workloads.mixed):
            table = f"{make.__name__}({rows:,})"
            if not (bench.wants(f"cart, {table}") or bench.wants(f"auto, {table}")):
                continue
            x, y = make(rows)
            for depth, size in ((8, "depth 8"), (None, "full")):
                times = {name: best_time(call) for name, call in peers.one_tree(x, y, depth).items()}
                bench.compare(
                    f"cart, {table}, {size}", partial(id3rs.fit, x, y, algorithm="cart", max_depth=depth), times
                )
            bench.compare(f"auto, {table}", partial(id3rs.fit, x, y), {"scikit-learn": times["scikit-learn"]})


def time_other_targets(bench: Bench) -> None:
    for rows in (100_000, 1_000_000):
        rng = np.random.default_rng(1)
        if bench.wants(job := f"regression, mixed({rows:,})"):
            x, grade = workloads.mixed(rows, classes=50)
            y = grade + rng.normal(size=rows)
            peer = partial(DecisionTreeRegressor().fit, peers.codes(x), y)
            bench.compare(job, partial(id3rs.fit, x, y, algorithm="cart", task="regression"), {"scikit-learn": peer})
        if bench.wants(job := f"weighted, mixed({rows:,})"):
            (x, y), weights = workloads.mixed(rows), rng.uniform(0.1, 2, rows)
            peer = partial(DecisionTreeClassifier().fit, peers.codes(x), y, sample_weight=weights)
            bench.compare(
                job, partial(id3rs.fit, x, y, algorithm="cart", sample_weight=weights), {"scikit-learn": peer}
            )
    if bench.wants(job := "regression, numeric(100,000)"):
        x, grade = workloads.numeric(100_000, classes=50)
        y = grade + np.random.default_rng(1).normal(size=len(x))
        peer = partial(DecisionTreeRegressor().fit, peers.codes(x), y)
        bench.compare(job, partial(id3rs.fit, x, y, algorithm="cart", task="regression"), {"scikit-learn": peer})
    if bench.wants(job := "weighted, numeric(100,000)"):
        (x, y), weights = workloads.numeric(100_000), np.random.default_rng(1).uniform(0.1, 2, 100_000)
        peer = partial(DecisionTreeClassifier().fit, peers.codes(x), y, sample_weight=weights)
        bench.compare(job, partial(id3rs.fit, x, y, algorithm="cart", sample_weight=weights), {"scikit-learn": peer})
    if (DATA / "letter.csv.gz").exists() and bench.wants(job := "26 classes, letter.csv.gz"):
        frame = pd.read_csv(DATA / "letter.csv.gz")
        peer = partial(
            DecisionTreeClassifier().fit, peers.codes(frame.drop(columns="letter")), frame["letter"].to_numpy("U")
        )
        bench.compare(job, partial(id3rs.fit, frame, "letter", algorithm="cart"), {"scikit-learn": peer})


def time_c45(bench: Bench) -> None:
    if not (Path(WEKA_JAR).exists() and bench.wants(job := "c45, mixed(200,000)")):
        return
    x, y = workloads.mixed(200_000)
    with tempfile.TemporaryDirectory() as folder:
        frame, train, test = x.assign(y=y), Path(folder, "train.arff"), Path(folder, "test.arff")
        write_arff(train, frame, "y", frame)
        write_arff(test, frame[:1], "y", frame)
        command = ["java", "-cp", WEKA_JAR, ROOT / "benchmarks" / "RunJ48.java", train, test]
        seconds = float(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[0])
    bench.compare(job, partial(id3rs.fit, x, y, algorithm="c45"), {"J48": seconds})


def main(bench: Bench) -> None:
    for part in (time_id3, time_cart_and_auto, time_other_targets, time_c45):
        part(bench)


if __name__ == "__main__":
    main(Bench())
