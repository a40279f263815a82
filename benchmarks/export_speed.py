"""Times the C library, the generated code, the SQL and ONNX, each beside the same job through Python.

It needs cargo, gcc, javac and node. ID3RS_PROFILE names the cargo profile of the C library.
"""

from __future__ import annotations

import ctypes
import os
import sqlite3
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import onnxruntime
from skl2onnx import to_onnx
from sklearn.tree import DecisionTreeClassifier

import id3rs
import workloads
from harness import ROOT, Bench, best_time

sys.path.append(str(ROOT / "tests"))
from c_library import CONSTANTS, Column, Memory, Results, build, open_library
from c_library import Handle as LibraryTree
from export_runners import run

LOOPS = Path(__file__).parent / "export_loops"
N_ROWS, N_SINGLE_ROWS, DEPTH = 1_000_000, 2000, 8


def library_batch(bench: Bench, job: str, library: ctypes.CDLL, tree: id3rs.Tree, frame) -> None:
    handle, memory, columns = LibraryTree(library, tree), Memory(), []
    for _, cells in frame.items():
        if cells.dtype == "category":
            codes, names = memory.address(cells.cat.codes.to_numpy(np.int32)), list(cells.cat.categories)
            columns.append(
                Column(CONSTANTS["CODES"], codes, dictionary=memory.values(names), dictionary_length=len(names))
            )
        else:
            array = cells.to_numpy()
            kind = CONSTANTS["DOUBLE" if array.dtype.kind == "f" else "INT64"]
            columns.append(Column(kind, memory.address(array), stride=array.strides[0] // array.itemsize))
    classes = np.empty(len(frame), np.uint32)
    results = ctypes.byref(Results(classes=classes.ctypes.data))
    arguments = (handle.pointer, (Column * len(columns))(*columns), len(columns), len(frame), 0, results)
    handle.check(library.id3rs_predict_batch(*arguments))
    assert (classes == tree.predict_index(frame)).all()
    bench.compare(job, lambda: library.id3rs_predict_batch(*arguments), {"predict": lambda: tree.predict(frame)})


def single_rows(bench: Bench, library: Path, tree: id3rs.Tree, frame, folder: Path) -> None:
    """Each loop prints its best time for a row, and the sum of the labels."""
    rows = frame.to_dict("records")
    tree.save(folder / "model.json")
    frame.to_numpy().tofile(folder / "rows.bin")
    frame[tree.used_features].to_numpy().tofile(folder / "tested.bin")
    for language, file in [("c", "model.h"), ("java", "Model.java"), ("javascript", "model.mjs")]:
        (folder / file).write_text(tree.to_code(language))
    shape = [str(size) for size in frame.shape]
    gcc = ["gcc", "-O2", f"-DN_ROWS={shape[0]}", f"-DN_COLUMNS={shape[1]}", "-I.", LOOPS / "loop.c", "-o", "loop"]
    linking = [f"-I{ROOT / 'include'}", f"-L{library.parent}", f"-Wl,-rpath,{library.parent}", "-lid3rs"]
    commands = {
        "C library": [[*gcc, "-DLIBRARY", *linking], [folder / "loop"]],
        "C code": [gcc, [folder / "loop"]],
        "Java code": [["javac", "-d", ".", "Model.java", LOOPS / "Loop.java"], ["java", "-cp", ".", "Loop", *shape]],
        "JavaScript code": [["node", LOOPS / "loop.mjs", *shape]],
    }
    peers = {"predict_one": best_time(lambda: list(map(tree.predict_one, rows))) / len(rows)}
    for name, steps in commands.items():
        if bench.wants(f"{name}, one row"):
            seconds, total = [run(*step, cwd=folder) for step in steps][-1].split()
            assert int(total) == tree.predict(frame).sum()
            bench.compare(f"{name}, one row", float(seconds), peers)
    model: dict = {}
    exec(tree.to_code("python"), model)
    bench.compare("Python code, one row", best_time(lambda: list(map(model["predict"], rows))) / len(rows), peers)


def sql(bench: Bench, name: str, tree: id3rs.Tree, frame) -> None:
    """The peer reads the tested columns out of the database, and scores them in Python."""
    fetch = f"SELECT {', '.join(tree.used_features)} FROM data"
    duck, lite = duckdb.connect(), sqlite3.connect(":memory:")
    duck.from_df(frame).create("data")
    frame.to_sql("data", lite, index=False)
    for dialect, connection, pull in [
        ("duckdb", duck, lambda: duck.execute(fetch).df()),
        ("sqlite", lite, lambda: dict(zip(tree.used_features, zip(*lite.execute(fetch), strict=True), strict=True))),
    ]:
        query = f"SELECT sum(prediction) FROM ({tree.to_sql('data', dialect)})"
        assert connection.execute(query).fetchone()[0] == tree.predict(frame).sum()
        bench.compare(
            f"SQL, {dialect}, {name}, {len(frame):,} rows",
            lambda connection=connection, query=query: connection.execute(query).fetchone(),
            {"fetch and predict": lambda pull=pull: tree.predict(pull())},
        )


def onnx(bench: Bench, tree: id3rs.Tree, frame, labels: np.ndarray) -> None:
    matrix = frame.to_numpy(np.float32)
    peer = DecisionTreeClassifier(max_depth=DEPTH).fit(matrix[:100_000], labels[:100_000])
    theirs = onnxruntime.InferenceSession(to_onnx(peer, matrix[:1], options={"zipmap": False}).SerializeToString())
    ours = onnxruntime.InferenceSession(tree.to_onnx())
    feed, matrix = {name: frame[[name]].to_numpy().copy() for name in tree.used_features}, np.ascontiguousarray(matrix)
    peers = {"skl2onnx, in float32": lambda: theirs.run(None, {"X": matrix})}
    bench.compare(f"ONNX, {len(frame):,} rows", lambda: ours.run(None, feed), peers)


def main() -> None:
    bench, library = Bench(), build(os.environ.get("ID3RS_PROFILE", "release"))
    tables = {"numeric": workloads.numeric(N_ROWS), "mixed": workloads.mixed(N_ROWS)}
    for name, (frame, labels) in tables.items():
        training = frame[:100_000], labels[:100_000]
        tree = id3rs.fit(*training, algorithm="cart", max_depth=DEPTH)
        library_batch(bench, f"C library, {name}, {N_ROWS:,} rows", open_library(library), tree, frame)
        if bench.wants("SQL"):
            sql(bench, name, tree, frame[:100_000])
        if name == "mixed" and bench.wants("SQL"):
            sql(bench, "blended", id3rs.fit(*training, algorithm="cart", max_depth=6, missing="blend"), frame[:100_000])
        if name == "numeric":
            with tempfile.TemporaryDirectory() as folder:
                single_rows(bench, library, tree, frame[:N_SINGLE_ROWS], Path(folder))
            if bench.wants("ONNX"):
                onnx(bench, tree, frame, labels)


if __name__ == "__main__":
    main()
