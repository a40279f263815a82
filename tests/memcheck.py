"""Runs all `unsafe` code under valgrind, and fails on an invalid read, write or free in it.

python tests/memcheck.py [kernels] [c] [python]

The kernels run from Rust and C, as mimalloc hides the Python extension's own heap from valgrind.
Python's input is the memory of NumPy and Arrow, which it does see.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

import id3rs

ROOT = Path(__file__).resolve().parent.parent
LENGTHS = (1, 7, 9, 63, 65, 257)


def read_from_python():
    import pyarrow as pa

    for n_rows in LENGTHS:
        x, labels = np.arange(n_rows * 3).reshape(n_rows, 3) * 7 % 23, np.arange(n_rows) % 3
        arrays = [x.astype(dtype) for dtype in ("f8", "f4", ">f8", "i1", "?", "M8[s]", "U3", object)]
        tables = [view for array in arrays for view in (array, np.asfortranarray(array), array[::-1, ::2])]
        tables += [np.ma.masked_less(x, 4), [{f"k{cell % 3}": cell / 2, "t": str(cell)} for cell in x[:, 0].tolist()]]
        texts = [None if cell < 4 else "t" * cell for cell in [9, 9, 9, *x[:, 0].tolist()]]
        columns = [pa.array(texts, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())]
        columns += [columns[0].dictionary_encode(), pa.array([text and len(text) for text in texts], pa.int16())]
        for column in columns:
            rows = pa.StructArray.from_arrays([column], ["x"], mask=columns[0].is_null())
            tables += [{"x": column[3:]}, pa.table({"x": column})[3:], rows[3:]]
        for table in tables:
            tree = id3rs.fit(table, labels, algorithm="cart", max_depth=3)
            tree.predict_proba(table)
            if isinstance(table, np.ndarray):
                tree.predict_one(table[-1].copy())


def score_from_c(path):
    from support.c_library import Handle, Memory, open_library

    library = open_library(path)
    for n_rows in LENGTHS:
        table = {
            "number": [row * 7 % 23 / 2 for row in range(n_rows)],
            "whole": [None if row % 5 == 4 else row % 4 for row in range(n_rows)],
            "flag": [row % 7 < 3 for row in range(n_rows)],
            "text": [None if row % 9 == 8 else "t" * (row % 19) for row in range(n_rows)],
        }
        for name, cells in table.items():
            handle = Handle(library, id3rs.fit({name: cells}, [str(cell) for cell in cells], algorithm="cart"))
            handle.row({name: cells[-1]})
            for text_kind in ("TEXT", "PACKED_TEXT", "CODES"):
                memory = Memory()
                handle.batch({name: memory.column(cells, text_kind)}, n_rows)


def command_for(part):
    if part == "kernels":
        build = ["cargo", "test", "--features", "capi", "--test", "kernels", "--no-run", "--message-format=json"]
        messages = subprocess.run(build, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout.splitlines()
        return [next(filter(None, (json.loads(message).get("executable") for message in messages))), "--quiet"]
    if part == "c":
        from support.c_library import build

        return [sys.executable, "-c", f"import memcheck; memcheck.score_from_c({str(build())!r})"]
    return [sys.executable, "-c", "import memcheck; memcheck.read_from_python()"]


def is_ours(error):
    """Python and the loader have reports of their own, which pass through none of our functions."""
    functions = (function.text for function in error.find("stack").iter("fn"))
    return error.findtext("kind").startswith("Invalid") and any("id3rs" in function for function in functions)


def is_clean(part):
    paths = os.pathsep.join([str(ROOT / "tests"), str(Path(id3rs.__file__).parent.parent)])
    environment = {**os.environ, "PYTHONPATH": paths, "PYTHONMALLOC": "malloc", "ARROW_DEFAULT_MEMORY_POOL": "system"}
    with tempfile.NamedTemporaryFile() as report:
        # By default a vector load that only starts inside a block is let through.
        checks = ["--partial-loads-ok=no", "--undef-value-errors=no", "--leak-check=no", "--redzone-size=128"]
        output = ["--xml=yes", f"--xml-file={report.name}", "--child-silent-after-fork=yes"]
        status = subprocess.run(["valgrind", "-q", *checks, *output, *command_for(part)], env=environment).returncode
        errors = list(filter(is_ours, ElementTree.parse(report).iter("error")))
    for error in errors:
        print(error.findtext("what"), *(function.text for function in error.find("stack").iter("fn")), sep="\n    ")
    print(f"{part}: {len(errors)} invalid accesses, exit status {status}")
    return not errors and not status


if __name__ == "__main__":
    results = [is_clean(part) for part in sys.argv[1:] or ("kernels", "c", "python")]
    sys.exit(not all(results))
