"""Times the C library, the generated code, the SQL and ONNX, each beside a scikit-learn tree on a like route.

It needs cargo, gcc, javac and node. ID3RS_PROFILE names the cargo profile of the C library.
"""

from __future__ import annotations

import ctypes
import os
import sqlite3
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from pathlib import Path

import duckdb
import m2cgen
import numpy as np
import onnxruntime
import pandas as pd
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import id3rs
import peers
import workloads
from harness import ROOT, Bench, Call, best_time, show_time

sys.path.append(str(ROOT / "tests"))
from support.c_library import CONSTANTS, Column, Memory, Results, build, open_library
from support.c_library import Handle as LibraryTree
from support.export_runners import run

LOOPS = Path(__file__).parent / "export_loops"
N_ROWS, N_SINGLE_ROWS, DEPTH = 1_000_000, 2000, 8
Peer = DecisionTreeClassifier


def own(name: str, call: Call, n_rows: int = 1) -> str:
    """Return a note on the same job through our own Python call, which is no peer."""
    return f"our {name} {show_time(best_time(call) / n_rows)}"


def library_batch(bench: Bench, job: str, library: ctypes.CDLL, tree: id3rs.Tree, peer: Peer, frame) -> None:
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
    runtime, note = partial(peers.onnx_runtime(peer), peers.codes(frame)), own("predict", partial(tree.predict, frame))
    bench.compare(job, partial(library.id3rs_predict_batch, *arguments), {"ONNX Runtime": runtime}, note)


def single_rows(bench: Bench, library: Callable[[], Path], tree: id3rs.Tree, peer: Peer, frame, folder: Path) -> None:
    """Each loop prints its best time for a row, and the sum of the labels.

    m2cgen's code always takes cells by position, and its label is the greater of its two probabilities.
    """
    rows, matrix = frame.to_dict("records"), peers.codes(frame)
    tree.save(folder / "model.json")
    frame.to_numpy().tofile(folder / "rows.bin")
    frame[tree.used_features].to_numpy().tofile(folder / "tested.bin")
    for language, file in [("c", "model.h"), ("java", "Model.java"), ("javascript", "model.mjs")]:
        (folder / file).write_text(tree.to_code(language))
    (folder / "peer.h").write_text(m2cgen.export_to_c(peer))
    (folder / "Peer.java").write_text(m2cgen.export_to_java(peer, class_name="Peer"))
    (folder / "peer.mjs").write_text(m2cgen.export_to_javascript(peer) + "export { score };")
    shape = [str(size) for size in frame.shape]
    gcc = ["gcc", "-O2", f"-DN_ROWS={shape[0]}", f"-DN_COLUMNS={shape[1]}", "-I.", LOOPS / "loop.c", "-o", "loop"]
    javac = ["javac", "-d", ".", "Model.java", "Peer.java", LOOPS / "Loop.java"]
    java, node = ["java", "-cp", ".", "Loop", *shape], ["node", LOOPS / "loop.mjs", *shape]
    c_peer = [[*gcc, "-DPEER"], [folder / "loop"]]
    commands = {"C code, one row as a struct": ([gcc, [folder / "loop"]], c_peer)}
    for way in ("position", "name"):
        commands[f"Java code, one row by {way}"] = ([javac, [*java, way]], [[*java, "peer"]])
        commands[f"JavaScript code, one row by {way}"] = ([[*node, way]], [[*node, "peer"]])

    def loop(steps: list[list], labels: np.ndarray) -> float:
        seconds, total = [run(*step, cwd=folder) for step in steps][-1].split()
        assert int(total) == labels.sum()
        return float(seconds)

    labels, note = tree.predict(frame), own("predict_one", lambda: list(map(tree.predict_one, rows)), len(rows))
    if bench.wants(job := "C library, one row"):
        linking = [f"-I{ROOT / 'include'}", f"-L{library().parent}", f"-Wl,-rpath,{library().parent}", "-lid3rs"]
        runtime = {"ONNX Runtime, from Python": partial(peers.onnx_runtime(peer), matrix[:1].copy())}
        bench.compare(job, loop([[*gcc, "-DLIBRARY", *linking], [folder / "loop"]], labels), runtime, note)
    for job, (ours, theirs) in commands.items():
        if bench.wants(job):
            bench.compare(job, loop(ours, labels), {"m2cgen": loop(theirs, peer.predict(matrix))}, note)
    code: dict = {}
    exec(tree.to_code("python") + m2cgen.export_to_python(peer), code)
    lists, score = matrix.tolist(), code["score"]
    note += f"; scikit-learn {show_time(best_time(partial(peer.predict_proba, matrix[:1])))}"

    def per_row(call: Call) -> float:
        return best_time(call) / len(rows)

    def peer_labels() -> list[bool]:
        return [(probabilities := score(row))[1] > probabilities[0] for row in lists]

    def each(function: Callable, cells: list) -> Call:
        return lambda: [function(row) for row in cells]

    for job, function, cells, theirs in [
        ("Python code, one row by position", "predict_array", lists, peer_labels),
        ("Python code, one row by name", "predict", rows, peer_labels),
        ("Python code, one row's probabilities by position", "predict_proba_array", lists, each(score, lists)),
    ]:
        if bench.wants(job):
            bench.compare(job, per_row(each(code[function], cells)), {"m2cgen": per_row(theirs)}, note)


def sql(bench: Bench, job: str, dialect: str, tree: id3rs.Tree, peer: Peer, frame) -> None:
    """The peer reads the table out of the database, and scores it in Python."""
    if dialect == "duckdb":
        connection = duckdb.connect()
        connection.from_df(frame).create("data")
    else:
        connection = sqlite3.connect(":memory:")
        frame.to_sql("data", connection, index=False)

    def fetch(columns: str) -> pd.DataFrame:
        query = f"SELECT {columns} FROM data"
        return connection.execute(query).df() if dialect == "duckdb" else pd.read_sql(query, connection)

    query, types = f"SELECT sum(prediction) FROM ({tree.to_sql('data', dialect)})", frame.dtypes
    assert connection.execute(query).fetchone()[0] == tree.predict(frame).sum()
    bench.compare(
        job,
        lambda: connection.execute(query).fetchone(),
        {"fetch and scikit-learn": lambda: peer.predict(peers.codes(fetch("*").astype(types)))},
        own("fetch and predict", lambda: tree.predict(fetch(", ".join(tree.used_features)))),
    )


def onnx(bench: Bench, tree: id3rs.Tree, peer: Peer, frame) -> None:
    """Our models take doubles, and skl2onnx's floats."""
    doubles, floats = np.ascontiguousarray(frame), peers.codes(frame)
    join = ColumnTransformer([("all", "passthrough", list(frame))]).fit(frame[:1])
    by_name = [(name, FloatTensorType([None, 1])) for name in frame]
    options = {"options": {id(peer): {"zipmap": False}}}

    def scoring(model: bytes, matrix: np.ndarray) -> Call:
        session = onnxruntime.InferenceSession(model)
        names = [port.name for port in session.get_inputs()]
        feed = {name: matrix if name == "X" else matrix[:, [frame.columns.get_loc(name)]].copy() for name in names}
        return partial(session.run, None, feed)

    for form, theirs in {
        "matrix": to_onnx(peer, floats[:1], **options),
        "columns": to_onnx(make_pipeline(join, peer), initial_types=by_name, **options),
    }.items():
        other = {"skl2onnx": scoring(theirs.SerializeToString(), floats)}
        bench.compare(f"ONNX, {form}, {len(frame):,} rows", scoring(tree.to_onnx(input=form), doubles), other)


def main() -> None:
    bench, library = Bench(), cache(partial(build, os.environ.get("ID3RS_PROFILE", "release")))
    for name, (frame, labels) in {"numeric": workloads.numeric(N_ROWS), "mixed": workloads.mixed(N_ROWS)}.items():
        x, y = frame[:100_000], labels[:100_000]
        tree, peer = id3rs.fit(x, y, algorithm="cart", max_depth=DEPTH), Peer(max_depth=DEPTH).fit(peers.codes(x), y)
        if bench.wants(job := f"C library, {name}, {N_ROWS:,} rows"):
            library_batch(bench, job, open_library(library()), tree, peer, frame)
        trees = {name: tree}
        if name == "mixed":
            trees["blended"] = id3rs.fit(x, y, algorithm="cart", max_depth=6, missing="blend")
        for (kind, each), (dialect, rows) in product(trees.items(), [("duckdb", x), ("duckdb", frame), ("sqlite", x)]):
            if bench.wants(job := f"SQL, {dialect}, {kind}, {len(rows):,} rows"):
                sql(bench, job, dialect, each, peer, rows)
        if name == "numeric":
            with tempfile.TemporaryDirectory() as folder:
                single_rows(bench, library, tree, peer, frame[:N_SINGLE_ROWS], Path(folder))
            if bench.wants("ONNX"):
                onnx(bench, tree, peer, frame)


if __name__ == "__main__":
    main()
