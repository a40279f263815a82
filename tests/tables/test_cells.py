"""Rare types and layouts give the cells that they hold."""

import datetime as dt
import gc
import uuid
import weakref
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import id3rs
from id3rs._input import as_column, as_table

LARGE = 12345678901234567891
HALVES = [0] * 50 + [1] * 50


def shifted(array):
    """Return an Arrow buffer that starts at an odd address."""
    return pa.py_buffer(b"\0" + array.tobytes())[1:]


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        (pc.run_end_encode(pa.array(["a", "a", None, "b", "b"]))[1:4], ["a", None, "b"]),
        (pc.run_end_encode(pa.array([1.5, 1.5, None, 2.5]), run_end_type=pa.int16())[1:], [1.5, None, 2.5]),
        (pa.array([Decimal("1.1"), None], pa.decimal256(76, 38)), [1.1, None]),
        (pa.array([LARGE, Decimal("0.1")], pa.decimal128(38, 2)), [LARGE, 0.1]),
        ([Decimal(f"{LARGE}.00"), Decimal("0.1"), Decimal("NaN")], [LARGE, 0.1, None]),
        ([1, -(2**70), 2**64 + 1], [1, -(2**70), 2**64 + 1]),
        (pa.array([b"caf\xe9", b"caf\xe8", "café".encode()]).view(pa.string()), ["caf\\xe9", "caf\\xe8", "café"]),
        (pa.array(["a" * 20, None, "b" * 13], pa.string_view())[1:], [None, "b" * 13]),
        (pa.array([True, None, False, True] * 3)[9:], [None, False, True]),
        (pa.DictionaryArray.from_arrays(pa.array([0, 1, None, 2]), ["a", None, "a"]), ["a", None, None, "a"]),
        (pa.Array.from_buffers(pa.float64(), 2, [None, shifted(np.array([1.5, 2.5]))]), [1.5, 2.5]),
        (np.array([0, 1, 255], "u1").view(bool), [False, True, True]),
        (np.ma.array([1, 2], mask=np.array([0, 255], "u1").view(bool))[::-1], [None, 1]),
        (np.array([1, "NaT"], ">M8[10s]"), [dt.datetime(1970, 1, 1, 0, 0, 10), None]),
        (pd.arrays.SparseArray([1.5, np.nan, 0]), [1.5, None, 0]),
        (pd.arrays.SparseArray(np.array(["2024-01-02", "NaT"], "M8[ns]")), [dt.datetime(2024, 1, 2), None]),
        ([dt.time(0, 30, tzinfo=dt.timezone(dt.timedelta(hours=1)))], [dt.time(23, 30)]),
    ],
)
def test_a_column_gives_its_cells(column, cells):
    assert as_column(column, "x").to_list() == cells


def test_runs_of_numbers_stay_ordered():
    tree = id3rs.fit({"x": pc.run_end_encode(pa.array([1.5, 1.5, 2.5]))}, [0, 0, 1], algorithm="cart")
    assert tree.root.threshold == 2


def test_a_difference_of_times_in_sql_is_a_duration():
    table = as_table(duckdb.sql("select timestamp '2024-03-01 01:00' - timestamp '2024-01-01' as x"))
    assert table.column("x").to_list() == [dt.timedelta(days=60, hours=1)]


def test_a_null_row_is_missing_in_every_column():
    rows = pa.StructArray.from_arrays([pa.array(range(12))], ["x"], mask=pa.array([False, True, False] * 4))
    assert as_table(rows[9:]).column("x").to_list() == [9, None, 11]


def test_text_that_is_not_utf8_is_scored_and_reported():
    table = {"x": pa.array([b"\xe9", b"\xf0"] * 20).view(pa.string())}
    assert id3rs.fit(table, [0, 1] * 20).predict(table).tolist() == [0, 1] * 20
    with pytest.warns(id3rs.UnseenCategoryWarning, match="xe9"):
        id3rs.fit({"x": ["a", "b"]}, [0, 1], algorithm="id3").predict(table)


def test_integers_past_64_bits_are_numbers_unless_declared_categories():
    tree = id3rs.fit({"x": [1, 2 * 10**20, 4 * 10**20]}, [0, 0, 1], algorithm="cart")
    assert (tree.root.threshold, tree.predict_one({"x": 10**21})) == (3e20, 1)
    close = {"x": [10**20, 10**20 + 1, 5]}
    with pytest.raises(id3rs.Error, match="tell apart"):
        id3rs.fit(close, [0, 1, 2])
    tree = id3rs.Tree.from_json(id3rs.fit(close, [0, 1, 2], algorithm="id3", categorical="x").to_json())
    assert tree.predict(close).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*range(99), "lost"], 'row 99: "lost" is not a number'),
        (["tbd", *(str(row // 3 + 0.5) for row in range(99))], 'row 0: "tbd" is not a number'),
    ],
)
def test_auto_refuses_a_stray_word_in_a_quantity_that_it_would_test(cells, message):
    with pytest.raises(id3rs.Error, match=message):
        id3rs.fit({"x": cells}, HALVES)
    assert "Categories:      x" in id3rs.fit({"x": cells}, HALVES, categorical="x").summary()


@pytest.mark.parametrize(
    ("cells", "line"),
    [
        ([*map(str, range(1000, 1099)), "C1099"], "Left out:        x"),
        ([*(f"{row:04}" for row in range(99)), "none"], "Left out:        x"),
        ([*(str(10000 + row // 3) for row in range(99)), "none"], "Categories:      x"),
        ([*(f"{250 + row // 3}.1" for row in range(99)), "V57"], "Categories:      x"),
    ],
)
def test_auto_takes_codes_made_of_digits_as_text(cells, line):
    assert line in id3rs.fit({"x": cells, "z": [0.5, 1.5] * 50}, HALVES).summary()


def test_borrowed_memory_is_given_back_after_a_call_and_after_an_error():
    numbers = np.arange(100.0)
    numbers.flags.writeable = False
    alive, tree = weakref.ref(numbers), id3rs.fit({"x": numbers}, HALVES)
    table = pa.table({"x": numbers, "unread": numbers})
    assert tree.predict(table).tolist() == HALVES
    with pytest.raises(id3rs.Error, match="1 labels"):
        id3rs.fit(table.to_reader(7), [0])
    del numbers, table
    gc.collect()
    assert alive() is None


def lossless(expression):
    """Return a DuckDB expression as a column of the extension type that keeps all of it."""
    database = duckdb.connect(config={"arrow_lossless_conversion": True})
    return pa.table(database.sql(f"select unnest([null, {expression}]) as x"))["x"]


KEY = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")
BYTES = [b"tea", None, b"caf\xe9 and something long", b""]
BANDS = pd.cut([1, 5, 20, 1], [0, 3, 10, 30], right=False)
DAYS = pd.date_range("2024-03-30", periods=3, tz="Europe/Paris")


@pytest.mark.parametrize(
    ("column", "objects"),
    [
        *[(pa.array(BYTES, kind)[1:], BYTES[1:]) for kind in (pa.binary(), pa.large_binary(), pa.binary_view())],
        (pa.array([b"abc", None, b"xyz"], pa.binary(3))[1:], [None, bytearray(b"xyz")]),
        (pa.array(BYTES).dictionary_encode(), BYTES),
        (pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, 2, None], pa.int8())), [False, True, None]),
        (pa.array([None, KEY.bytes], pa.uuid()), [None, KEY]),
        (pa.DictionaryArray.from_arrays([0, None, 0], pa.array([KEY.bytes], pa.uuid())), [KEY, None, KEY]),
        (pl.Series([7, 1, None, -(2**100)], dtype=pl.Int128)[1:], [1, None, -(2**100)]),
        (pl.Series([2**127 - 1, None], dtype=pl.UInt128), [2**127 - 1, None]),
        (pl.Series([KEY, None], dtype=pl.Object), [KEY, None]),
        (lossless(f"(-{2**100})::hugeint"), [None, -(2**100)]),
        (lossless("'01:00:00+05:30'::timetz"), [None, dt.time(19, 30)]),
        (
            pa.UnionArray.from_sparse(pa.array([0, 0, 1], "i1"), [pa.array([1, 2, 3]), pa.array(list("abc"))])[1:],
            [2, "c"],
        ),
        (
            pa.UnionArray.from_dense(
                pa.array([0, 1, 0], "i1"), pa.array([0, 0, 1], "i4"), [pa.array([1, None]), pa.array(["a"])]
            )[1:],
            ["a", None],
        ),
        (pa.array(pd.Series(BANDS)), ["[0, 3)", "[3, 10)", "[10, 30)", "[0, 3)"]),
        (pa.array(pd.arrays.IntervalArray.from_tuples([(0.5, 1), None])), ["(0.5, 1.0]", None]),
        (pa.array(pd.arrays.IntervalArray.from_breaks(DAYS)), list(pd.arrays.IntervalArray.from_breaks(DAYS))),
        (
            pa.array(pd.arrays.IntervalArray.from_breaks(DAYS - DAYS[0])),
            list(pd.IntervalIndex.from_breaks(DAYS - DAYS[0])),
        ),
        (pa.array(pd.array(["2024Q3", None], "period[Q]")), ["2024Q3", None]),
    ],
)
def test_arrow_gives_the_cells_that_python_objects_do(column, objects):
    found, expected = as_column(column, "x").to_list(), as_column(objects, "x").to_list()
    assert (found, list(map(type, found))) == (expected, list(map(type, expected)))


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        (pl.Series([1, 2**127], dtype=pl.UInt128), "row 1: the integer needs over 127 bits"),
        (lossless("1::bignum"), "cannot test the type bignum"),
    ],
)
def test_bytes_that_stand_for_something_else_are_not_taken_for_text(column, reason):
    with pytest.raises(id3rs.Error, match=reason):
        as_column(column, "x").to_list()


def test_polars_objects_are_never_read_as_their_addresses():
    frame = pl.DataFrame({"x": pl.Series([KEY, uuid.UUID(int=1)], dtype=pl.Object)})
    tree = id3rs.fit(frame, ["a", "b"], algorithm="id3")
    assert tree.predict({"x": [str(KEY)]}).tolist() == ["a"]
    with pytest.raises(id3rs.Error, match="addresses"):
        tree.predict(next(id3rs._core.ArrowBatches(frame)))


@pytest.mark.parametrize(
    "spellings", [("(0, 3]", "(0.0, 3.0]"), ("[-2, 0.5)", "[-2.0, 0.5)"), ("(-inf, 3]", "(-inf, 3.0]")]
)
def test_a_band_matches_with_or_without_its_points(spellings):
    for trained, scored in (spellings, spellings[::-1]):
        tree = id3rs.fit({"x": [trained, "(3, 30]", "(3, 30]"]}, ["in", "out", "out"], algorithm="id3")
        assert tree.predict({"x": [scored]}).tolist() == tree.predict(pa.table({"x": [scored]})).tolist() == ["in"]
        database = duckdb.connect()
        database.execute("CREATE TABLE t AS SELECT ? AS x", [scored])
        assert database.sql(tree.to_sql("t")).df().prediction.tolist() == ["in"]


def test_chunks_that_share_a_long_dictionary_give_the_same_model():
    codes = np.arange(600) * 7 % 11 * 400
    entries = pa.array([Decimal(entry) / 4 for entry in range(5000)])
    column = pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes == 0), entries)
    chunks = pa.table({"x": pa.chunked_array([*(column[start : start + 50] for start in range(0, 600, 50))])})
    expected = id3rs.fit({"x": column.to_pylist()}, codes % 3, algorithm="id3", categorical="x")
    assert id3rs.fit(chunks, codes % 3, algorithm="id3").to_json() == expected.to_json()
