"""The C library through ctypes, declared from include/id3rs.h. The benchmark uses it too."""

import ctypes as c
import datetime as dt
import json
import re
from pathlib import Path

import numpy as np

from support import ROOT
from support.export_runners import TIMES, as_double, run
from support.export_trees import kind_of, microseconds

HEADER = (ROOT / "include" / "id3rs.h").read_text()
CONSTANTS = {name: int(value) for name, value in re.findall(r"ID3RS_(\w+) (?:= )?(\d+)", HEADER)}
KINDS = {
    type(None): "MISSING", float: "DOUBLE", int: "INT64", bool: "BOOL", str: "TEXT", dt.date: "TIMESTAMP",
    dt.datetime: "TIMESTAMP", dt.time: "TIME", dt.timedelta: "DURATION",
}  # fmt: skip
SCALARS = {"uint32_t": c.c_uint32, "int64_t": c.c_int64, "size_t": c.c_size_t, "double": c.c_double, "bool": c.c_bool}


def declared(declaration):
    """The name and the type in one C declaration."""
    *words, name = declaration.replace("*", " * ").split()
    return name, c.c_void_p if "*" in words else SCALARS[words[-1]]


def structure(name):
    body = re.sub("//.*", "", re.search(rf"typedef struct {name} \{{(.*?)\}}", HEADER, re.DOTALL)[1])
    return type(name, (c.Structure,), {"_fields_": [declared(field) for field in body.split(";")[:-1]]})


Value, Column, Feature, Results = (structure(f"id3rs_{name}") for name in ("value", "column", "feature", "results"))


def build(profile="dev"):
    """Build the library, and return its path."""
    # An optimised build needs a folder of its own, or it would replace the Python extension, whose file has the
    # same name. The other is the one that the Rust tests have built.
    folder = [] if profile == "dev" else ["--target-dir", ROOT / "target" / "capi"]
    options = ["--profile", profile, "--features", "capi", *folder]
    messages = map(json.loads, run("cargo", "build", *options, "--message-format=json", cwd=ROOT).splitlines())
    files = [
        file
        for message in messages
        if "cdylib" in message.get("target", {}).get("kind", [])
        for file in message["filenames"]
    ]
    return next(Path(file) for file in files if file.endswith((".so", ".dylib", ".dll")))


def open_library(path):
    library = c.CDLL(str(path))
    for name, parameters in re.findall(r"(id3rs_\w+)\(([^)]*)\);", HEADER):
        getattr(library, name).argtypes = [declared(p)[1] for p in parameters.split(",") if p != "void"]
    library.id3rs_last_error.restype = c.c_char_p
    return library


class Memory(list):
    """Keeps alive all that C is pointed at."""

    def address(self, data):
        self.append(np.frombuffer(data + b"\0", np.uint8) if isinstance(data, bytes) else data)
        return self[-1].ctypes.data if isinstance(self[-1], np.ndarray) else c.addressof(data)

    def value(self, cell):
        kind = CONSTANTS[KINDS[type(cell)]]
        if isinstance(cell, str):
            return Value(kind, text=self.address(cell.encode()), length=len(cell.encode()))
        if isinstance(cell, float):
            return Value(kind, number=cell)
        return Value(kind, integer=microseconds(cell) if isinstance(cell, TIMES) else cell or 0)

    def values(self, cells):
        return self.address((Value * len(cells))(*map(self.value, cells)))

    def column(self, cells, text_kind="TEXT"):
        kind = KINDS[kind_of(cells)]
        validity = self.address(np.packbits([cell is not None for cell in cells], bitorder="little"))
        if kind == "DOUBLE":
            return Column(CONSTANTS[kind], self.address(np.array(list(map(as_double, cells)))))
        if kind != "TEXT":
            wholes = np.array([self.value(cell).integer for cell in cells], np.uint8 if kind == "BOOL" else np.int64)
            return Column(CONSTANTS[kind], self.address(wholes), validity=validity)
        if text_kind == "TEXT":
            addresses = {text: self.address(text.encode()) for text in set(cells) - {None}}
            return Column(CONSTANTS["TEXT"], self.address(np.array([addresses.get(t, 0) for t in cells], np.uintp)))
        if text_kind == "PACKED_TEXT":
            texts = [(cell or "").encode() for cell in cells]
            offsets = self.address(np.cumsum([0, *map(len, texts)], dtype=np.int64))
            return Column(CONSTANTS[text_kind], self.address(b"".join(texts)), validity=validity, offsets=offsets)
        codes = {text: code for code, text in enumerate(sorted(set(cells) - {None}, reverse=True))}
        positions = self.address(np.array([codes.get(cell, -1) for cell in cells], np.int32))
        return Column(CONSTANTS["CODES"], positions, dictionary=self.values(list(codes)), dictionary_length=len(codes))


class Handle:
    """A tree inside the library."""

    def __init__(self, library, tree):
        self.library, self.tree, self.pointer, text = library, tree, c.c_void_p(), tree.to_json().encode()
        self.n_features = len(tree.features)
        self.check(library.id3rs_tree_from_json(text, len(text), c.byref(self.pointer)))

    def __del__(self):
        self.library.id3rs_tree_free(self.pointer)

    def check(self, status):
        if status != CONSTANTS["OK"]:
            raise ValueError(f"status {status}: {self.library.id3rs_last_error().decode()}")

    def get(self, what, kind, *positions):
        out = kind()
        self.check(getattr(self.library, f"id3rs_tree_{what}")(self.pointer, *positions, c.byref(out)))
        return out

    def score(self, function, n_rows, *arguments):
        """Return the classes, the outputs and the count of unseen cells."""
        labels = self.tree.classes
        classes, unseen = np.zeros(n_rows, np.uint32), np.zeros(1, np.uintp)
        outputs = np.full((n_rows, 1 if labels is None else len(labels)), np.nan)
        results = Results(None if labels is None else classes.ctypes.data, outputs.ctypes.data, unseen.ctypes.data)
        self.check(function(self.pointer, *arguments, c.byref(results)))
        return classes, outputs, unseen[0]

    def row(self, row):
        memory = Memory()
        cells = memory.values([row.get(name) for name in self.tree.features])
        return self.score(self.library.id3rs_predict_row, 1, cells, self.n_features)

    def batch(self, columns, n_rows, n_threads=0):
        columns = (Column * self.n_features)(*(columns.get(name, Column()) for name in self.tree.features))
        return self.score(self.library.id3rs_predict_batch, n_rows, columns, self.n_features, n_rows, n_threads)
