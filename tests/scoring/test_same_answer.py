"""A tree that is fitted on a messy file scores that file the same by every route."""

import datetime as dt
import functools
import json
import os

import numpy as np
import pandas as pd
import pyarrow.csv
import pytest

import id3rs
from support import c_library, module
from support.export_databases import TABLE, connect, quoted, run_sql
from support.export_runners import run_c, run_java, run_javascript, run_onnx, run_python
from support.export_trees import Case, kind_of
from support.messy_tables import N_ROWS, STYLES, messy_table

SEEDS = range(int(os.environ.get("ID3RS_SEEDS", len(STYLES))))
RULES = {"markers", "cleaning"}
every_seed = pytest.mark.parametrize("seed", SEEDS)


class Fitted:
    def __init__(self, seed, folder):
        self.table = messy_table(seed)
        self.path = self.table.write(folder / f"{seed}.csv")
        options = {"algorithm": ["cart", "c45", "id3"][seed % 3], "missing": ["route", "route", "blend"][seed // 2 % 3]}
        tree = id3rs.fit(self.path, "y", pruning="none", max_depth=5, **options, **self.table.options)
        self.tree, self.blends = id3rs.Tree.from_json(tree.to_json()), options["missing"] == "blend"
        self.as_written = Case(self.tree, self.table.texts)
        # The values that the cells stand for, which owe nothing to the reader.
        self.labels, self.probabilities = Case(self.tree, self.table.values).expected()

    @property
    def in_fixed_types(self):
        """For C and ONNX, which take text only for categories, and a numeric marker as a number."""

        def cells(name):
            texts, values = self.table.texts[name], self.table.values[name]
            if kind_of(values) is str:
                return texts
            is_number = kind_of(values) in (int, float, bool)
            return [-999 if is_number and text.strip() == "-999" else v for text, v in zip(texts, values, strict=True)]

        return Case(self.tree, {name: cells(name) for name in self.table.texts})

    def check(self, found):
        assert list(found[0]) == self.labels
        np.testing.assert_array_equal(found[1], self.probabilities)

    def check_data(self, data):
        self.check((self.tree.predict(data), self.tree.predict_proba(data)))


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    return functools.cache(functools.partial(Fitted, folder=tmp_path_factory.mktemp("messy")))


def test_every_style_is_tested(fitted):
    assert {name for seed in SEEDS for name in fitted(seed).tree.used_features} == set(STYLES)


@every_seed
def test_the_file_and_its_frames_agree(seed, fitted):
    each = fitted(seed)
    path, delimiter = each.path, each.table.delimiter
    each.check_data(path)
    each.check_data(each.table.texts)
    each.check_data(pd.read_csv(path, sep=delimiter))
    each.check_data(pd.read_csv(path, sep=delimiter, dtype="category", keep_default_na=False))
    each.check_data(module("polars").read_csv(path, separator=delimiter, infer_schema_length=None))
    each.check_data(pyarrow.csv.read_csv(path, parse_options=pyarrow.csv.ParseOptions(delimiter=delimiter)))
    assert [each.tree.predict_one(row) for row in each.as_written.rows] == each.labels
    # Enough rows for the compiled kernels.
    many = pd.concat([pd.read_csv(path, sep=delimiter)] * 40)
    assert each.tree.predict(many).tolist() == each.labels * 40


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres"])
def database(request):
    with connect(request.param) as connection:
        if request.param != "sqlite":
            connection.execute("SET TimeZone = 'Asia/Tokyo'")
        yield connection, request.param


@every_seed
def test_sql_agrees_on_text_and_on_typed_columns(seed, fitted, database):
    each, (connection, dialect) = fitted(seed), database
    features = json.loads(each.tree.to_json())["features"]
    # PostgreSQL takes dates that were clean only in a type for dates.
    clean = [f["name"] for f in features if dialect == "postgres" and f["name"][:3] == "iso" and not f.keys() & RULES]
    each.check(
        run_sql(Case(each.tree, each.table.texts | {name: each.table.values[name] for name in clean}), *database)
    )
    each.check(run_sql(Case(each.tree, each.table.values), *database))
    if dialect == "duckdb":
        connection.execute(f"CREATE OR REPLACE TABLE {quoted(TABLE)} AS FROM read_csv(?)", [str(each.path)])
    elif dialect == "sqlite":
        pd.read_csv(each.path, sep=each.table.delimiter).to_sql(TABLE, connection, if_exists="replace")
    assert [
        label for (label,) in connection.execute(each.tree.to_sql(TABLE, dialect, keep=[])).fetchall()
    ] == each.labels


@every_seed
def test_generated_code_agrees(seed, fitted, tmp_path):
    each = fitted(seed)
    each.check(run_python(each.as_written, tmp_path))
    each.check(run_python(Case(each.tree, pd.read_csv(each.path, sep=each.table.delimiter).to_dict("list")), tmp_path))
    each.check(run_python(each.in_fixed_types, tmp_path, "array"))
    each.check(run_javascript(each.as_written, tmp_path))
    each.check(run_c(each.in_fixed_types, tmp_path))


def test_java_agrees(fitted, tmp_path):
    (results,) = run_java([fitted(seed).as_written for seed in SEEDS], tmp_path)
    for seed, found in zip(SEEDS, results, strict=True):
        fitted(seed).check(found)


@every_seed
def test_onnx_agrees_or_says_why_it_cannot(seed, fitted, tmp_path):
    each = fitted(seed)
    if each.blends or {"loose accents", "hard spaces", "any case"} & set(each.tree.used_features):
        with pytest.raises(id3rs.Error, match="use to_code or to_sql"):
            each.tree.to_onnx()
    else:
        each.check(run_onnx(each.in_fixed_types, tmp_path))


@pytest.fixture(scope="module")
def library():
    return c_library.open_library(c_library.build())


@every_seed
def test_the_c_library_agrees(seed, fitted, library):
    each, memory = fitted(seed), c_library.Memory()
    handle = c_library.Handle(library, each.tree)
    columns = {name: memory.column(cells) for name, cells in each.table.texts.items()}
    classes, probabilities, n_unseen = handle.batch(columns, N_ROWS)
    each.check((each.tree.classes[classes], probabilities))
    assert n_unseen == 0
    assert [each.tree.classes[handle.row(row)[0][0]] for row in each.as_written.rows] == each.labels


@functools.cache
def held_as_text():
    """A tree whose numbers and dates came from a frame's text, with such text."""
    values = {"n": [0.1, 12.5, None, 1e3, np.inf], "t": [*(dt.datetime(2024, 1, 1, hour) for hour in range(4)), None]}
    texts = {
        "n": ["0.1", " 12.5 ", " ", "1e3", "inf"],
        "t": ["2024-01-01", "2024-01-01 06:00:00+0500", "2024-01-01T02:00", "2024-01-01 03:00:00 UTC", "?"],
    }

    def crossed(columns):
        return {"n": [n for n in columns["n"] for _ in range(5)], "t": columns["t"] * 5}

    model = json.loads(id3rs.fit(crossed(values), list(range(25)), algorithm="cart").to_json())
    for feature in model["features"]:
        feature |= {"from_text": True, "markers": ["", "?"]}
    case = Case(id3rs.Tree.from_json(json.dumps(model)), crossed(texts))
    assert case.expected()[0] == list(map(str, range(25)))
    return case


def test_sql_takes_numbers_and_dates_that_a_frame_held_as_text(database):
    assert run_sql(held_as_text(), *database)[0] == held_as_text().expected()[0]


def test_code_takes_numbers_and_dates_that_a_frame_held_as_text(tmp_path):
    case = held_as_text()
    for found in (run_python(case, tmp_path), run_javascript(case, tmp_path), run_java([case], tmp_path)[0][0]):
        assert found[0] == case.expected()[0]
