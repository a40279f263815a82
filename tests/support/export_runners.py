"""Runs each export for real. A runner takes a case and a folder, and returns what `Case.expected` does."""

import datetime as dt
import json
import math
import subprocess
from pathlib import Path

import numpy as np

from support import module, program
from support.export_trees import kind_of, microseconds

DRIVERS = Path(__file__).parent / "drivers"
STRICT_C = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-Wno-overlength-strings"]
TIMES = (dt.date, dt.time, dt.timedelta)


def run(name, *arguments, **options):
    command = [name if isinstance(name, Path) else program(name), *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]
    return done.stdout


def results(case, labels, outputs):
    return (None if case.tree.classes is None else list(map(str, labels))), np.array(outputs, float)


def parse_lines(case, text):
    """Read lines of a label's UTF-8 in hexadecimal, a colon, and the outputs."""
    lines = [line.split(":") for line in text.splitlines()]
    labels = [bytes.fromhex(label).decode() for label, _ in lines]
    if case.tree.classes is not None and case.tree.classes.dtype == bool:
        labels = [label.title() for label in labels]
    return results(case, labels, [outputs.split() for _, outputs in lines])


def is_spelled(cells):
    """Whether C and ONNX take the column as text."""
    return kind_of(cells) is str or any(isinstance(cell, int) and abs(cell) > 2**53 for cell in cells)


def as_double(cell):
    return math.nan if cell is None else float(microseconds(cell) if isinstance(cell, TIMES) else cell)


def fixed_rows(case):
    """The rows with each cell in its column's fixed type."""
    fixed = {name: cells if is_spelled(cells) else list(map(as_double, cells)) for name, cells in case.tested.items()}
    return [{name: cells[row] for name, cells in fixed.items()} for row in range(case.n_rows)]


def tagged_rows(case, way):
    """The rows as lines of `name=tag:value` cells, with text in hexadecimal and times in microseconds."""

    def tagged(cell):
        value = (
            cell.encode().hex() if isinstance(cell, str) else microseconds(cell) if isinstance(cell, TIMES) else cell
        )
        return f"{type(cell).__name__}:{str(value).replace('inf', 'Infinity').replace('nan', 'NaN')}"

    rows = fixed_rows(case) if way == "array" else case.rows
    return "".join(" ".join(f"{k.encode().hex()}={tagged(v)}" for k, v in row.items()) + "\n" for row in rows)


def run_python(case, _folder, way="names"):
    model, rows, suffix = {}, case.rows, ""
    exec(compile(case.tree.to_code("python"), "model.py", "exec"), model)
    if way == "array":
        assert model["FEATURES"] == case.tree.features
        rows, suffix = [list(map(row.get, case.tree.features)) for row in fixed_rows(case)], "_array"
    predictions = list(map(model[f"predict{suffix}"], rows))
    if case.tree.classes is None:
        return None, np.array(predictions)[:, None]
    return results(case, predictions, list(map(model[f"predict_proba{suffix}"], rows)))


def run_c(case, folder, flags=("-O1", "-march=native", "-ffp-contract=fast", "-fexpensive-optimizations")):
    def literals(cells):
        if is_spelled(cells):
            return ["NULL" if c is None else '"' + "".join(f"\\x{b:02x}" for b in str(c).encode()) + '"' for c in cells]
        return [as_double(cell).hex().replace("inf", "INFINITY").replace("nan", "NAN") for cell in cells]

    rows = zip(*([literals(cells) for cells in case.tested.values()] or [["0"] * case.n_rows]), strict=True)
    (folder / "rows.inc").write_text(",\n".join("{" + ", ".join(row) + "}" for row in rows) + "\n")
    (folder / "model.h").write_text(case.tree.to_code("c"), "utf-8")
    task = "-DREGRESSION" if case.tree.classes is None else "-DCLASSIFICATION"
    run("gcc", *STRICT_C, *flags, task, "-I.", DRIVERS / "generated.c", "-o", "driver", cwd=folder)
    return parse_lines(case, run(folder / "driver"))


def run_javascript(case, folder, way="names"):
    (folder / "model.mjs").write_text(case.tree.to_code("javascript"), "utf-8")
    return parse_lines(
        case, run("node", DRIVERS / "driver.mjs", folder / "model.mjs", way, input=tagged_rows(case, way))
    )


def run_java(cases, folder, ways=("names",)):
    """The compiler is slow to start, so this takes many cases, and returns a list of results for each way in."""
    for index, case in enumerate(cases):
        (folder / f"Model{index}.java").write_text(case.tree.to_code("java", name=f"trees.Model{index}"), "ascii")
        for way in ways:
            (folder / f"Model{index}.{way}").write_text(tagged_rows(case, way))
    sources = [DRIVERS / "Driver.java", *folder.glob("*.java")]
    run(
        "javac", "-J-XX:TieredStopAtLevel=1", "--release", "8", "-Xlint:all,-options", "-Werror", "-d", folder, *sources
    )
    run("java", "-cp", ".", "Driver", *(f"Model{i}.{way}" for i in range(len(cases)) for way in ways), cwd=folder)
    return [
        [parse_lines(case, (folder / f"Model{index}.{way}.out").read_text()) for index, case in enumerate(cases)]
        for way in ways
    ]


def run_onnx(case, _folder, runtime=None):
    """`runtime` runs the model in place of ONNX Runtime."""
    model = case.tree.to_onnx()
    module("onnx").checker.check_model(model, full_check=True)
    session = module("onnxruntime").InferenceSession(model)
    runner = runtime(model) if runtime else session
    feed = {}
    for port, cells in zip(session.get_inputs(), (case.tested or case.columns).values(), strict=True):
        spelled = [("" if cell is None else str(cell)) for cell in cells] if is_spelled(cells) else None
        feed[port.name] = (np.array(spelled, object) if spelled else np.array(list(map(as_double, cells))))[:, None]
    if case.tree.classes is None:
        return None, runner.run(["value"], feed)[0][:, None]
    labels, probabilities = runner.run(["label", "probabilities"], feed)
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == list(map(str, case.tree.classes))
    return results(case, labels.tolist(), probabilities)
