"""Rare types and layouts give the cells that they hold."""

import datetime as dt
import gc
import weakref
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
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
        ([*range(99), "?"], r'row 99: "\?" is not a number'),
        ([*map(str, range(99)), "n/a"], 'row 99: "n/a" is not a number'),
        (["?", *(str(row // 3 + 0.5) for row in range(99))], r'row 0: "\?" is not a number'),
        ([f"{row},5" for row in range(100)], 'row 0: "0,5" is a number held as text'),
    ],
)
def test_auto_refuses_a_quantity_held_as_text(cells, message):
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
    assert line in id3rs.fit({"x": cells}, HALVES).summary()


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
