"""SQL gives the answer of `predict` whatever a column's declared type or collation, under names that hold."""

import contextlib
import datetime as dt
import functools
import sqlite3

import numpy as np
import pytest

import id3rs
from support.export_databases import connect


@pytest.fixture(scope="module")
def databases():
    """Each database is started when a test first asks for it."""
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda dialect: stack.enter_context(connect(dialect)))


def fill(connection, declared, literals):
    connection.execute("DROP TABLE IF EXISTS t")
    connection.execute(f"CREATE TABLE t (id int, x {declared})")
    connection.execute("INSERT INTO t VALUES " + ", ".join(f"({row}, {x})" for row, x in enumerate(literals)))


def scored(connection, dialect, tree):
    return [label for _, label in sorted(connection.execute(tree.to_sql("t", dialect, keep="id")).fetchall())]


def one_leaf_each(cells, **options):
    tree = id3rs.fit({"x": cells * 2}, list(range(len(cells))) * 2, pruning="none", **options)
    assert tree.predict({"x": cells}).tolist() == list(range(len(cells)))
    return tree


ZONED_CLOCKS = ["'01:00:00+05'", "'12:00:00+00'", "'23:00:00-03'", "'22:00:00+00'"]
LONG = [str(2**53 + step) for step in range(4)]
BYTES = {"postgres": ["'p'", r"'\xc3a9'", "'it''s'"], "duckdb": ["'p'", r"'\xC3\xA9'", r"'it\x27s'"]}


@pytest.mark.parametrize(
    ("dialect", "declared", "literals", "algorithm"),
    [
        ("postgres", "char(4)", ["'a'", "'b'", "'c'", "NULL"], "id3"),
        ("postgres", "real", ["0.1", "0.2", "0.7", "0.9"], "c45"),
        ("postgres", "real", ["0.1", "0.2", "0.7", "0.9"], "id3"),
        ("postgres", "bytea", BYTES["postgres"], "id3"),
        ("postgres", "text COLLATE any_case", ["'a'", "'A'", "'b'"], "id3"),
        ("duckdb", "blob", BYTES["duckdb"], "id3"),
        ("duckdb", "text COLLATE NOCASE", ["'a'", "'A'", "'b'"], "id3"),
        ("duckdb", "real", ["0.1", "0.2", "0.7", "0.9"], "c45"),
        ("sqlite", "text COLLATE NOCASE", ["'a'", "'A'", "'b'"], "id3"),
        ("sqlite", "text COLLATE RTRIM", ["'a'", "'a '", "'b'"], "id3"),
        ("sqlite", "blob", ["x'70'", "x'c3a9'"], "id3"),
        *[
            (dialect, *case)
            for dialect in ("postgres", "duckdb")
            for case in [
                ("timetz", ZONED_CLOCKS, "cart"),
                ("decimal(20, 2)", [*LONG, "0.5"], "id3"),
                ("decimal(20, 2)", LONG[::2], "id3"),
                ("float8", ["1e15", "1152921504606846976", "1e22", "0.25"], "id3"),
            ]
        ],
    ],
)
def test_a_tree_of_fetched_cells_scores_their_table(dialect, declared, literals, algorithm, databases):
    connection = databases(dialect)
    if "any_case" in declared:
        connection.execute(
            "CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )
    fill(connection, declared, literals)
    cells = [x for (x,) in connection.execute("SELECT x FROM t ORDER BY id").fetchall()]
    tree = one_leaf_each(cells, algorithm=algorithm, categorical="x" if algorithm == "id3" else None)
    assert scored(connection, dialect, tree) == list(range(len(cells)))
    module = {}
    exec(tree.to_code("python"), module)
    if not isinstance(cells[0], bytes):
        assert [module["predict"]({"x": x}) for x in cells] == list(range(len(cells)))


@pytest.mark.parametrize("algorithm", ["c45", "cart"])
def test_postgres_scores_true_single_precision_and_its_neighbours(algorithm, databases):
    singles = np.float32([0.1, 0.3, 0.7, 1.1, 2.6, 58.7])
    singles = np.sort([*singles, *np.nextafter(singles, np.float32(0)), *np.nextafter(singles, np.float32(99))])
    tree = id3rs.fit({"x": np.tile(singles, 2)}, [*range(18)] * 2, algorithm=algorithm, pruning="none")
    fill(databases("postgres"), "real", [repr(float(x)) for x in singles])
    assert scored(databases("postgres"), "postgres", tree) == tree.predict({"x": singles}).tolist()


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres"])
@pytest.mark.parametrize(
    ("categories", "declared", "literals", "cells"),
    [
        (["4", "1.10", "70"], "float8", ["4", "1.1", "70", "5"], [4.0, 1.1, 70.0, 5.0]),
        (["4", "1.10", "70"], "decimal(5, 2)", ["4", "1.1", "70"], [4.0, 1.1, 70.0]),
        (["4", "1.10", "70"], "text", ["'4.0'", "'1.1'", "'1.10'", "'x'"], ["4.0", "1.1", "1.10", "x"]),
        ([False, True], "text", ["'true'", "'False'"], ["true", "False"]),
        ([2**53, 2**53 + 2], "bigint", LONG, list(map(int, LONG))),
    ],
)
def test_a_cell_finds_a_category_of_another_type(dialect, categories, declared, literals, cells, databases):
    tree = one_leaf_each(categories, algorithm="id3", categorical="x")
    fill(databases(dialect), declared, literals)
    assert scored(databases(dialect), dialect, tree) == tree.predict({"x": cells}, on_unseen="ignore").tolist()


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_text_may_have_a_zone_in_any_form(dialect, databases):
    tree = one_leaf_each([dt.datetime(2024, 1, 1, 2), dt.datetime(2024, 1, 1, 6)], algorithm="cart")
    ends = ["08:30:00+0500", "08:30:00.25+05", "08:30+05:00", "01:30:00-0300", "04:00:00.000001Z", "03:59:00"]
    fill(databases(dialect), "text", [f"'2024-01-01 {end}'" for end in ends])
    assert scored(databases(dialect), dialect, tree) == [0, 0, 0, 1, 1, 0]


TREE = id3rs.fit({"x": [1, 2]}, ["a.b", "c"], algorithm="cart")


def test_duckdb_replaces_old_results(databases):
    table = """WITH t AS (SELECT 'old' AS Prediction, 2 AS x, 9 AS "probability_a.b", 7 AS probability_axb) """
    cursor = databases("duckdb").execute(table + TREE.to_sql("t", probabilities=True))
    found = zip([column[0] for column in cursor.description], cursor.fetchone(), strict=True)
    assert list(found) == [
        ("x", 2),
        ("probability_axb", 7),
        ("prediction", "c"),
        ("probability_a.b", 0),
        ("probability_c", 1),
    ]


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres"])
def test_keep_names_the_columns_that_are_passed_on(dialect, databases):
    table = """WITH t AS (SELECT 'old' AS prediction, 2 AS x, 7 AS "a ""b") """
    for keep, row in [(['a "b', "x"], (7, 2, "c")), ("x", (2, "c")), ([], ("c",))]:
        assert databases(dialect).execute(table + TREE.to_sql("t", dialect, keep=keep)).fetchall() == [row]
    with pytest.raises(id3rs.Error, match="two columns of this name; take it out of keep="):
        TREE.to_sql("t", dialect, keep="prediction")


def test_an_absent_kept_column_is_an_error_in_sqlite(databases):
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        databases("sqlite").execute("WITH t AS (SELECT 2 AS x) " + TREE.to_sql("t", "sqlite", keep="id"))


def test_names_that_an_engine_would_confuse_are_refused():
    def query(labels, dialect):
        return id3rs.fit({"x": [1, 2]}, labels, algorithm="cart").to_sql("t", dialect, probabilities=True)

    long = ["é" * 26 + "1", "é" * 26 + "2"]
    for dialect in ("duckdb", "sqlite"):
        assert query(long, dialect)
        with pytest.raises(id3rs.Error, match='"probability_a": it differs from "probability_A" only in case'):
            query(["a", "A"], dialect)
    assert query(["a", "A"], "postgres")
    with pytest.raises(id3rs.Error, match="63 bytes"):
        query(long, "postgres")
    with pytest.raises(id3rs.Error, match="keep="):
        id3rs.fit({"prediction": [1, 2]}, ["a", "b"], algorithm="cart").to_sql("t", "sqlite")
