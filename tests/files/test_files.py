"""A file as people save it gives the tree of the same table in memory, or a message with the cause."""

import datetime as dt
import gzip
import os
import sys
import threading
import unicodedata

import numpy as np
import pandas as pd
import pytest

import id3rs
from id3rs._input import as_table
from support import REGRESSION_TARGETS, TARGETS, data_path, read_table, require, without_reading

pytestmark = pytest.mark.filterwarnings("error::id3rs.FileWarning")

TABLE = {
    "Shop": ["café", "tea, hot", "café", "crêpes à emporter", "tea, hot", "café"],
    "Price": [1.5, 1234.25, None, -7.0, 2.0, 30.5],
    "Sold": ["yes", "no", "no", "yes", "yes", "no"],
}
CLEAN = (
    'Shop,Price,Sold\ncafé,1.5,yes\n"tea, hot",1234.25,no\ncafé,,no\n'
    'crêpes à emporter,-7,yes\n"tea, hot",2,yes\ncafé,30.5,no\n'
)


def delimited(mark):
    return CLEAN.replace('"', "").replace(",", mark).replace(f"tea{mark}", "tea,")


@pytest.fixture
def saved(tmp_path):
    def save(contents, name="table.csv"):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tmp_path / name

    return save


def model(data, target="Sold", **options):
    return without_reading(id3rs.fit(data, target, algorithm="cart", **options))


def cells(path, column="x", **options):
    return as_table(id3rs.File(path, **options)).column(column).to_list()


def one_column(texts, mark="\t"):
    return f"x{mark}y\n" + "".join(f"{text}{mark}a\n" for text in texts)


SAVED_FORMS = {
    "clean": CLEAN,
    "semicolons": delimited(";"),
    "tabs": delimited("\t"),
    "bars": delimited("|"),
    "decimal commas": delimited(";").replace(".", ","),
    "thousands points": delimited(";").replace(".", ",").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.25", '"1,234.25"'),
    "accounting": CLEAN.replace("-7", "($7.00)"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": delimited("\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "decomposed accents": CLEAN.replace("café", unicodedata.normalize("NFD", "café"), 1),
    "gzip": gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
    "padded gzip": gzip.compress(CLEAN[:30].encode()) + bytes(7) + gzip.compress(CLEAN[30:].encode()) + bytes(70_000),
    "single quotes": CLEAN.replace('"', "'"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Sales\n\n" + CLEAN,
    "padded title": "Sold,,\nExported,today,\n,,\n" + CLEAN,
    "sep line": "sep=:\n" + delimited(":"),
    "empty rows": CLEAN.replace("no\n", "no\n\n  \n,,\n"),
    "spaces": CLEAN.replace(",", " , ").replace("tea ,  ", "tea, ").replace("\n", "\n "),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "target in capitals": CLEAN.replace("Sold", "SOLD"),
    "other markers": CLEAN.replace(",,", ",NULL,"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_every_way_of_saving_gives_the_model_of_the_table(saved, form):
    path = saved(SAVED_FORMS[form])
    assert model(path) == model(TABLE)
    assert id3rs.fit(TABLE, "Sold", algorithm="cart").evaluate(path, "Sold").error == 0


@pytest.mark.parametrize("name", TARGETS | REGRESSION_TARGETS)
def test_public_tables_give_the_same_model_from_a_path_and_a_frame(name):
    task = "classification" if name in TARGETS else "regression"
    target, frame, path = (TARGETS | REGRESSION_TARGETS)[name], read_table(name), data_path(name)
    frame = frame.apply(lambda column: column if column.dtype.kind in "if" else column.str.strip())
    tree = id3rs.fit(path, target, algorithm="cart", task=task, max_depth=5)
    assert without_reading(tree) == model(frame, target, task=task, max_depth=5)
    assert np.array_equal(tree.predict(path), tree.predict(frame))


JAN_2, MAR_25 = dt.datetime(2024, 1, 2), dt.datetime(2024, 3, 25)


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        *[(texts, texts) for texts in (["t", "f"], ["F"], ["007", "12"], ["1-2-3", "4-5-16"], ["2", "5more"])],
        (["TRUE", "false", ""], [True, False, None]),
        (["1e3", "-inf", ".5", "nan", "5%"], [1000, -np.inf, 0.5, None, 0.05]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["100000000000000000001", "1"], [10**20 + 1, 1]),
        (["Na", "NA", "None"], ["Na", None, "None"]),
        (["1.234", "2"], [1.234, 2]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "1,000,000"], [1234, 1000000]),
        (["2024-01-02", "2024/3/25"], [JAN_2, MAR_25]),
        (["02/01/2024", "25/03/2024"], [JAN_2, MAR_25]),
        (["1/2/24", "3/25/24"], [JAN_2, MAR_25]),
        (["02.01.2024", "?"], [JAN_2, None]),
        (["2-Jan-24", "Monday, March 25th, 2024"], [JAN_2, MAR_25]),
        (["2024-01-02T01:30:00+01:30", "3/25/2024 12:00 AM"], [JAN_2, MAR_25]),
        (["9:05", "1:00:01.25 pm"], [dt.time(9, 5), dt.time(13, 0, 1, 250000)]),
        (["1 days 02:00:00", "-1 days +23:00:00"], [dt.timedelta(hours=26), dt.timedelta(hours=-1)]),
    ],
)
def test_a_column_gets_the_type_that_all_its_cells_have(saved, texts, values):
    assert cells(saved(one_column(texts))) == values


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_late_cells_count_as_much_as_early_ones(saved, n_jobs):
    n = 60_000
    table = {
        "fraction": [i % 9 for i in range(n)] + [1.7],
        "word": ["1.50", "2"] * (n // 2) + ["more"],
        "note": ['two\nlines, and a "quote" in a long cell', "plain"] * (n // 2) + ["déjà vu à côté"],
        "y": [i % 9 > 4 for i in range(n + 1)],
    }
    path = saved(pd.DataFrame(table, dtype=object).to_csv(index=False, lineterminator="\r\n").encode("cp1252"))
    with pytest.warns(id3rs.FileWarning) as caught:
        read = as_table(path)
    assert 'line 90002 has "déjà vu à côté"' in str(caught[0].message)
    assert 'line 90002: "more"' in str(caught[1].message)
    assert {name: read.column(name).to_list() for name in table} == table
    assert model(path, "y", n_jobs=n_jobs, categorical="word", encoding="cp1252") == model(table, "y")


@pytest.mark.parametrize(
    ("contents", "message", "option", "values"),
    [
        (one_column(["01/02/2024"]), 'line 2: "01/02/2024".*date_order=', {"date_order": "mdy"}, [JAN_2]),
        (one_column(["02/01/2024"]), "day or its month", {"date_order": "dmy"}, [JAN_2]),
        (one_column(["5", "1,234"]), 'line 3: "1,234".*decimal=', {"decimal": "."}, [5, 1234]),
        (one_column(["5", "1.234"], ";"), 'line 3: "1.234".*decimal=', {"decimal": ","}, [5, 1234]),
        (one_column(["Red", "red", "red."]), 'line 3: "red".*line 2.*case=', {"case": "keep"}, ["Red", "red", "red."]),
        (one_column(["Red", "red", "red"]), "case=", {"case": "fold"}, ["red"] * 3),
        ("1.5,a\n2.5,a\n", "line 1.*looks like data.*names=", {"names": ["x", "y"]}, [1.5, 2.5]),
        (one_column("12").encode("utf-16-le"), "encoding=", {"encoding": "utf_16_le"}, [1, 2]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(saved, contents, message, option, values):
    with pytest.raises(id3rs.Error, match=message):
        id3rs.fit(saved(contents), "y")
    assert cells(saved(contents), **option) == values


def test_other_columns_settle_what_one_leaves_open(saved):
    path = saved("x;a;when;b\n1.234;0,5;02/01/2024;25/03/2024\n")
    assert (cells(path), cells(path, "when")) == ([1234], [JAN_2])


def test_an_ambiguous_column_is_no_obstacle_if_it_is_left_out_or_categorical(saved):
    path = saved("day,code,y\n01/02/2024,1.1,a\n02/01/2024,1.10,b\n")
    tree = id3rs.fit(path, "y", algorithm="id3", ignore="DAY", categorical="code")
    assert [child.condition for child in tree.root.children] == ["1.1", "1.10"]
    assert list(tree.predict(path)) == ["a", "b"]
    assert id3rs.fit(path, "y", algorithm="id3", features=[0], categorical="day").n_leaves == 2


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("x,y\n1,a\n\n2\n3,b\n", "line 4: .* has 1 cell, but the table has 2"),
        ('x,y\n"1\n",a\n2,b,c\n3,b\n', "line 4: .* has 3 cells"),
        ("x,y,z\n1,a,\nSmith, J,b,\n3,b,\n", "line 3: .* has 4 cells"),
        ('x,y\n1,a\n2,"b\n3,c\n', "line 3: a quote .* never closed"),
        ('x,y\n1,"a\n2,b\n3,"c"\n', "line 2: a quote .* never closed"),
        ('x,"y\n1,a\n', "line 1: a quote .* never closed"),
        ("x,y\n1,0\n2,1\nTotal,1\n", "line 4: the last row looks like totals"),
        ("x,x,y\n1,2,a\n", "used twice"),
        ("x,y\n", "no rows"),
        ("", "empty"),
        (gzip.compress(CLEAN.encode())[:-12], "gzip data is damaged"),
        (b"\xef\xbb\xbfx,y\n1,a\n2,\xff\n", "line 3: the text is not valid UTF-8"),
        ("x,y\n9007199254740993,a\n9007199254740992,b\n", "float64"),
    ],
)
def test_a_broken_file_is_refused_with_its_line_and_cause(saved, contents, message):
    with pytest.raises(id3rs.Error, match=message):
        id3rs.fit(saved(contents), "y")


def test_auto_does_not_drop_a_quantity_for_one_word(saved):
    path = saved("x,y\n" + "".join(f"{n},{n < 15}\n" for n in range(30)) + "unknown,True\n")
    message = r'line 32, column "x": "unknown" is not a number.*missing_values='
    with pytest.warns(id3rs.FileWarning), pytest.raises(id3rs.Error, match=message):
        id3rs.fit(path, "y")
    assert "Numbers:         x" in id3rs.fit(path, "y", missing_values="unknown").summary()


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([*range(30), "about 5"], 'line 32: "about 5" is not a number'),
        (["years", *[1, 2] * 10], 'line 2: "years" is not a number'),
        ([1.5, "2,5", 3], 'line 3: "2,5" is written unlike other numbers'),
        (["1/25/2024", "25/1/2024"], 'line 3: "25/1/2024" is written unlike other dates'),
        ([1, "#DIV/0!", 2], 'line 3: "#DIV/0!" is not a number'),
        ([f"2024-02-{day}" for day in range(1, 31)], 'line 31: "2024-02-30" is not a date'),
        ([f"{n} kg" for n in range(30)], 'line 2: "0 kg" has a unit'),
    ],
)
def test_numbers_that_turn_out_as_categories_raise_a_warning(saved, texts, message):
    with pytest.warns(id3rs.FileWarning, match=message) as caught:
        tree = id3rs.fit(saved(one_column(texts)), "y")
    assert caught[0].filename == __file__
    assert message in tree.summary()
    assert "Warning" not in id3rs.fit(saved(one_column(texts)), "y", categorical="x").summary()


def test_the_summary_says_what_was_found_in_the_file(saved):
    summary = id3rs.fit(saved("Title\na,b,y\n?,1,p\n\nu,?,q\n,,\nv,,p\n"), "y").summary()
    for fact in ('2 "?" cells (a, b)', "1 empty cell (b)", "1 line above the column names", "1 empty row"):
        assert fact in summary


def test_skip_rows_passes_over_what_looks_like_a_table(saved):
    path = saved("made,today\n" * 20_000 + "x   y\n1 a\n 2  b\n")
    assert cells(path, "y", skip_rows=20_000, delimiter=" ") == ["a", "b"]


def test_missing_values_replaces_the_usual_markers(saved):
    path = saved("x,z\n-999,NA\n5,-\n")
    assert [cells(path, name, missing_values=[-999, "-"]) for name in "xz"] == [[None, 5], ["NA", None]]


@pytest.mark.parametrize(
    ("texts", "mark"), [(["1.5", "-999.0"], ","), (["$1.5", "-999.00"], ","), (["1,5", "-999,0"], ";")]
)
def test_a_numeric_marker_matches_by_value(saved, texts, mark):
    assert cells(saved(one_column(texts, mark)), missing_values=[-999]) == [1.5, None]


def test_a_file_to_score_is_read_with_the_models_types(saved):
    table = {"land": ["NA", "007", "7", " pad", None], "y": ["NA", "01", "1", "?", "gap"]}
    tree = id3rs.fit(table, "y", algorithm="id3")
    path = saved("Y,LAND,other\nNA,NA,1/2/24\n01,007,\n1,7.0,\n?,pad,\ngap,?,\n")
    assert list(tree.predict(path)) == table["y"]
    assert tree.evaluate(path, "y").error == 0
    assert tree.prune(path, "y").n_leaves == 5


def test_only_cells_that_a_path_tests_are_judged(saved):
    tree = id3rs.fit({"k": list("aaabb"), "x": [0.5, 0.5, 2.5, 0.5, 2.5], "y": list("pppqr")}, "y", algorithm="id3")
    assert list(tree.predict(saved("k;x\na;junk\nb;2,5\nb;0,5\n"))) == ["p", "r", "q"]
    with pytest.raises(id3rs.Error, match='"junk" is not a number'):
        tree.predict(saved("k;x\nb;junk\n"))
    with pytest.warns(id3rs.UnseenCategoryWarning, match='"B"'):
        tree.predict(saved("k,x\nB,3\n"))
    assert list(tree.predict(id3rs.File(saved("k,x\nB,3\n"), case="fold"))) == ["r"]


def test_a_row_that_gets_no_prediction_is_reported(saved):
    tree = id3rs.fit({"x": [1, 2, None], "y": list("abc")}, "y", algorithm="cart")
    assert list(tree.predict(saved('x\n1\n""\n2\n'))) == ["a", "c", "b"]
    with pytest.warns(id3rs.FileWarning, match="1 row with only empty cells"):
        assert list(tree.predict(saved("x,z\n1,\n,\n2,\n"))) == ["a", "b"]


def test_every_call_that_takes_data_takes_a_path_and_its_options(saved):
    path, names = saved(CLEAN.partition("\n")[2], "table.data"), list(TABLE)
    assert model(str(path), names=names) == model(id3rs.File(path, names=names)) == model(TABLE)
    assert model(path, -1, header=False) == model(dict(zip(["x0", "x1", "x2"], TABLE.values(), strict=True)), "x2")
    assert model(saved(CLEAN), TABLE["Sold"], ignore="Sold") == model(TABLE)
    for call in (id3rs.cross_validate, id3rs.learning_curve):
        assert call(path, "Sold", k=2, names=names) == call(TABLE, "Sold", k=2)
    assert id3rs.gain_table(path, "Sold", names=names) == id3rs.gain_table(TABLE, "Sold")
    file = id3rs.File(path, names=names)
    assert id3rs.information_gain(file, "Shop", "Sold") == id3rs.information_gain(TABLE, "Shop", "Sold")


@pytest.mark.parametrize(
    "option",
    [{"encoding": "runes"}, {"delimiter": ";;"}, {"case": "lower"}, {"sheet": 1}, {"format": "doc"}, {"skip_rows": -1}],
)
def test_a_bad_option_is_misuse(saved, option):
    with pytest.raises(id3rs.OptionError, match=next(iter(option))):
        id3rs.fit(saved(CLEAN), "Sold", **option)
    with pytest.raises(id3rs.OptionError, match="not a path"):
        id3rs.fit(TABLE, "Sold", **option)


@pytest.mark.parametrize("name", ["absent.csv", "absent.parquet", "absent.xlsx"])
def test_an_absent_file_is_the_usual_error(tmp_path, name):
    with pytest.raises(FileNotFoundError, match=name):
        id3rs.fit(tmp_path / name, "y")


@pytest.mark.parametrize(("name", "package"), [("t.parquet", "pyarrow.parquet"), ("t.xlsx", "python_calamine")])
def test_a_missing_extra_gives_the_install_command(saved, monkeypatch, name, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=rf'pip install "id3rs\[{name[2:]}\]"'):
        id3rs.fit(saved("", name), "y")


def test_a_named_pipe_is_read_once(tmp_path):
    require(hasattr(os, "mkfifo"), "named pipes")
    os.mkfifo(path := tmp_path / "pipe")
    threading.Thread(target=path.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert model(path) == model(TABLE)
