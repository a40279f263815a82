"""What exports do beyond agreeing on well-typed rows: loose cells, limits, names and refusals."""

import datetime as dt
import decimal
import json
import sqlite3

import numpy as np
import pandas as pd
import pytest
from test_export_conformance import assert_agrees

import id3rs
from support import module
from support.export_databases import connect, run_sql
from support.export_runners import run, run_java, run_javascript, run_python
from support.export_trees import Case, case, fitted, one_column


def python_module(tree):
    model = {}
    exec(tree.to_code("python"), model)
    return model


def by_category(categories):
    """A tree that gives each category a label of its own."""
    return id3rs.fit({"x": categories}, list(range(len(categories))), algorithm="id3", categorical="x")


def test_code_matches_loosely_typed_cells_as_predict_does(tmp_path):
    cells = [
        4,
        4.0,
        "4",
        "4.00",
        "+4",
        "04",
        7,
        "007",
        2.5,
        "2.5",
        True,
        False,
        "TRUE",
        "false",
        0,
        1,
        "1",
        "a",
        "",
        None,
    ]
    categories = [["a", "4", "007", "2.5", "true"], [9, 4, 7, 2.5, 1], [False, True], [-1, True, 1, 4, "4", "a", ""]]
    cases = [Case(by_category(each), {"x": cells}) for each in categories]
    cases.append(Case(case("missing right").tree, {"x": ["0.5", " 3.5 ", "1e-3", True, 7]}))
    for loose, from_java in zip(cases, *run_java(cases, tmp_path), strict=True):
        for found in (from_java, run_python(loose, tmp_path), run_javascript(loose, tmp_path)):
            assert_agrees(loose, found)


def test_python_code_reads_the_cells_of_numpy_and_pandas():
    day = dt.datetime(2024, 1, 2)
    times = [np.datetime64("2024-01-03"), pd.Timestamp("2024-01-02 00:30+01:00"), "2024-01-02T12:00:01Z", "2024-01-01"]
    for tree, cells in [
        (one_column([day + dt.timedelta(days) for days in range(-2, 3)]).tree, [*times, pd.NaT, np.datetime64("NaT")]),
        (case("durations").tree, ["-3 days 00:00:00", "-40 days 01:00:00.5", "00:00:05", np.timedelta64(2, "D")]),
        (case("missing right").tree, [np.float32(0.5), np.int8(3), pd.NA, decimal.Decimal("1.25")]),
        (by_category([False, True, 2.5, 4, "a"]), [np.True_, np.int8(4), np.str_("a"), pd.NA, decimal.Decimal("2.5")]),
    ]:
        predict_proba = python_module(tree)["predict_proba"]
        for cell in cells:
            assert predict_proba({"x": cell}) == tree.predict_proba_one({"x": cell}, on_unseen="ignore").tolist()


@pytest.mark.parametrize(
    ("row", "problem"), [({}, "x"), ({"x": "many"}, "many.* is not a number"), ({"x": ""}, "number")]
)
def test_code_refuses_an_absent_key_and_text_that_is_no_number(row, problem, tmp_path):
    tree = case("missing right").tree
    with pytest.raises((KeyError, ValueError), match=problem):
        python_module(tree)["predict"](row)
    (tmp_path / "model.mjs").write_text(tree.to_code("javascript"))
    with pytest.raises(AssertionError, match=f'TypeError: column "x": {".*" + problem if row else "the row has no"}'):
        run("node", "-e", f"import('./model.mjs').then((model) => model.predict({json.dumps(row)}))", cwd=tmp_path)


def test_a_caller_may_change_the_probabilities_that_it_gets():
    model = python_module(by_category(["a", "b"]))
    model["predict_proba"]({"x": "b"}).clear()
    model["predict_proba_array"](["b"]).clear()
    assert model["predict_proba_array"](["b"]) == [0, 1]


def test_javascript_refuses_an_array_of_the_wrong_length(tmp_path):
    (tmp_path / "model.mjs").write_text(case("missing right").tree.to_code("javascript"))
    with pytest.raises(AssertionError, match="TypeError: the array needs 1 cells, not 0"):
        run("node", "-e", "import('./model.mjs').then((model) => model.predictArray([]))", cwd=tmp_path)


def test_javascript_can_be_pasted_into_a_page():
    assert "</" not in case("awkward text").tree.to_code("javascript")


def test_c_headers_with_like_column_names_share_a_program(tmp_path):
    names = ["Unit Price", "unit_price", "unit price 1", "2nd", "class", "年"]
    tree = id3rs.fit({name: np.eye(7)[:, i] for i, name in enumerate(names)}, list("abcdefg"), algorithm="cart")
    (tmp_path / "shop.h").write_text(tree.to_code("c", name="shop"), "utf-8")
    (tmp_path / "model.h").write_text(case("c45").tree.to_code("c"))
    (tmp_path / "main.cpp").write_text("""
        #include <cstdio>
        #include "shop.h"
        #include "model.h"
        int main() { shop_row row{}; row.class_ = 1; std::puts(shop_class(shop_predict(&row, nullptr))); }
    """)
    run("g++", "-Wall", "-Werror", "main.cpp", "-o", "main", cwd=tmp_path)
    assert run(tmp_path / "main") == "e\n"
    with pytest.raises(AssertionError, match="missing values are NaN"):
        run("g++", "-ffast-math", "-fsyntax-only", "main.cpp", cwd=tmp_path)


def test_onnx_names_inputs_after_columns_unless_an_output_has_the_name():
    columns = {"value": [0, 1, 0, 0], "value_": [0, 0, 1, 0], "Town name": list("aaab"), "unused": [0] * 4}
    tree = id3rs.fit(columns, [0.5, 1.5, 2.5, 9.5], algorithm="cart", task="regression")
    ports = module("onnxruntime").InferenceSession(tree.to_onnx()).get_inputs()
    assert [(port.name, port.type, port.shape) for port in ports] == [
        ("value__", "tensor(double)", ["N", 1]),
        ("value_", "tensor(double)", ["N", 1]),
        ("Town name", "tensor(string)", ["N", 1]),
    ]


@pytest.mark.parametrize("options", [{}, {"task": "regression"}, {"max_depth": 0}])
def test_onnx_takes_a_matrix_as_predict_does(options):
    rng = np.random.default_rng(0)
    x = np.where(rng.random((600, 4)) < 0.1, np.nan, rng.normal(size=(600, 4)))
    x[:300, 0] = 1
    tree = id3rs.fit(x[:300], rng.integers(0, 3, 300), algorithm="cart", **options)
    assert "x0" not in tree.used_features
    model = tree.to_onnx(input="matrix")
    module("onnx").checker.check_model(model, full_check=True)
    assert module("onnx").load_from_string(model).domain
    session = module("onnxruntime").InferenceSession(model)
    expected = [tree.predict(x)] + ([] if tree.classes is None else [tree.predict_proba(x)])
    for rows in (slice(None), slice(1), slice(0)):
        for found, whole in zip(session.run(None, {"X": x[rows]}), expected, strict=True):
            np.testing.assert_array_equal(found, whole[rows], strict=True)


def test_onnx_matches_minus_zero_to_the_category_zero():
    session = module("onnxruntime").InferenceSession(by_category([-1.5, 0.0, 2.5]).to_onnx())
    assert session.run(["label"], {"x": np.array([[-0.0], [0.0]])})[0].tolist() == [1, 1]


@pytest.mark.parametrize("missing", ["route", "blend"])
def test_duckdb_hides_its_helper_columns_and_matches_long_lists_exactly(missing):
    names = [*"abcdefgh", *"ABCDEFG", "", "it's"]
    tree = id3rs.fit({"x": names}, [0] * 8 + [1] * 9, algorithm="cart", missing=missing)
    cells = [*names, "H", "a ", None]
    query = "WITH t AS (SELECT 7 AS id, unnest(?) AS x) " + tree.to_sql("t")
    assert "get_bit" in query
    with connect("duckdb") as connection:
        found = connection.execute(query, [cells]).fetchall()
    assert found == [(7, x, tree.predict_one({"x": x}, on_unseen="ignore")) for x in cells]


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_sql_reads_floats_decimals_enums_and_zones_as_predict_does(dialect):
    # The float nearest 0.1 lies above the double, which is the threshold. PostgreSQL's clients see it as 0.1.
    numbers = id3rs.fit({"x": [0.0, 0.2]}, ["low", "high"], algorithm="cart")
    times = id3rs.fit(
        {"x": [dt.datetime(2024, 1, 1, 0), dt.datetime(2024, 1, 1, 2)]}, ["low", "high"], algorithm="cart"
    )
    with connect(dialect) as connection:
        connection.execute("CREATE SCHEMA lab; CREATE TYPE size AS ENUM ('b', 'z'); SET TimeZone = 'Asia/Tokyo'")
        for tree, cell, label in [
            (numbers, "0.1::float4", "high" if dialect == "duckdb" else "low"),
            (numbers, "0.1::decimal(9, 3)", "low"),
            (times, "'2024-01-01 02:30+02'::timestamptz", "low"),
            (times, "'2024-01-01 01:30'::timestamp", "high"),
            (by_category(["a", "b"]), "'b'::size", 1),
            (by_category(["3", "4"]), "4", 1),
        ]:
            connection.execute(f"DROP TABLE IF EXISTS lab.t; CREATE TABLE lab.t AS SELECT {cell} AS x")
            query = f"SELECT prediction FROM ({tree.to_sql('t', dialect, schema='lab')}) AS scored"
            assert connection.execute(query).fetchall() == [(label,)]


def test_sqlite_reads_text_as_numbers_and_times_and_misses_no_column():
    times = id3rs.fit({"x": [dt.datetime(2024, 1, 1, 0), dt.datetime(2024, 1, 1, 2)]}, [0, 1], algorithm="cart")
    with connect("sqlite") as connection:
        for tree, cells in [
            (case("missing left").tree, ["0.5", "10"]),
            (times, ["2024-01-01T03:00:00.000+02:00", "2024-01-01T01:00:00.000001Z"]),
        ]:
            query = "WITH t(x) AS (VALUES (?), (?)) " + tree.to_sql("t", "sqlite")
            assert [label for _, label in connection.execute(query, cells)] == [0, 1]
        with pytest.raises(sqlite3.OperationalError, match="no such column"):
            connection.execute("WITH t(y) AS (VALUES (1)) " + times.to_sql("t", "sqlite"))


@pytest.mark.parametrize(("depth", "unit"), [(15, 0.1), (11, dt.timedelta(seconds=1))])
def test_sqlite_takes_the_deepest_nesting_that_is_written_for_it(depth, unit):
    start = dt.datetime(2024, 1, 1) if isinstance(unit, dt.timedelta) else 0.0
    rank = np.arange(2 ** (depth + 1))
    columns = {"x": [start + position * unit for position in rank.tolist()]}
    options = {"algorithm": "cart", "task": "regression"}
    # Preparing so long a statement is slow, so the absent table stops it once it is parsed.
    with connect("sqlite") as connection, pytest.raises(sqlite3.OperationalError, match="no such table"):
        connection.execute(id3rs.fit(columns, rank, max_depth=depth, **options).to_sql("t", "sqlite"))
    with pytest.raises(id3rs.Error, match=f"needs {depth + 1} levels of CASE"):
        id3rs.fit(columns, rank, **options).to_sql("t", "sqlite")


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres"])
def test_sql_blends_through_many_levels_or_refuses(dialect):
    def chain(depth):
        return {"x": [x / 3 for x in range(depth + 1)]}, [x % 2 for x in range(depth + 1)]

    deep = fitted(*chain(24), algorithm="cart", missing="blend")
    with connect(dialect) as connection:
        assert_agrees(deep, run_sql(deep, connection, dialect))
    with pytest.raises(id3rs.Error, match="through 401 levels"):
        id3rs.fit(*chain(401), algorithm="cart", missing="blend").to_sql("t", dialect)


@pytest.mark.parametrize(
    ("categories", "export", "reason"),
    [
        (["", "a"], lambda tree: tree.to_onnx(), "in ONNX it means missing"),
        (["a", "b"], lambda tree: tree.to_onnx(input="matrix"), "a matrix holds only numbers"),
        (["a", "b"], lambda tree: tree.to_onnx(input="rows"), 'input must be .*"matrix"'),
        (["a\0b", "a"], lambda tree: tree.to_code("c"), "cannot hold the NUL"),
        (["a\0b", "a"], lambda tree: tree.to_sql("t"), "cannot hold the NUL"),
        ([dt.date(2024, 1, 1), "a"], lambda tree: tree.to_code("python"), "mix times with other values"),
        ([4, "4"], lambda tree: tree.to_sql("t"), "cannot tell them apart"),
        (["a", "b"], lambda tree: tree.to_code("cobol"), 'language must be .*"javascript"'),
        (["a", "b"], lambda tree: tree.to_code("c", name="a b"), "name must be"),
        (["a", "b"], lambda tree: tree.to_code("python", name="a"), "name is for C and Java"),
        (["a", "b"], lambda tree: tree.to_sql("t", "oracle"), 'dialect must be .*"postgres"'),
    ],
)
def test_an_export_that_cannot_agree_says_why(categories, export, reason):
    with pytest.raises(id3rs.Error, match=reason):
        export(by_category(categories))


def test_sql_refuses_names_that_it_would_confuse_and_probabilities_in_regression():
    tree = id3rs.fit({"x": [0, 1, 0], "X": [0, 0, 1]}, [0.5, 1.5, 2.5], algorithm="cart", task="regression")
    with pytest.raises(id3rs.Error, match="only in case"):
        tree.to_sql("t")
    with pytest.raises(id3rs.Error, match="no probabilities"):
        tree.to_sql("t", "postgres", probabilities=True)
