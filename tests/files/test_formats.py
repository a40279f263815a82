"""JSON Lines, ARFF, workbooks and Parquet."""

import datetime as dt
import json
import os
import re
from pathlib import Path

import pandas as pd
import pytest

import id3rs
from id3rs._input import as_table
from support import ROOT, module, require, without_reading
from support.workbooks import save_ods, save_xlsb

WEKA_EXAMPLES = Path(os.environ.get("ID3RS_WEKA_EXAMPLES", "/usr/share/doc/weka/examples"))
TABLE = {
    "code": ["007", "010", 'a "b",\nc', None],
    "amount": [1.234, 1e-7, None, 12.0],
    "when": [dt.datetime(2024, 1, 2), dt.datetime(2024, 2, 1, 9, 30), None, dt.datetime(1999, 5, 5)],
    "flag": [True, False, True, False],
    "y": [0, 1, 2, 3],
}


def columns(data):
    table = as_table(data)
    return {name: table.column(name).to_list() for name in table.names}


WRITERS = {
    "t.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "t.ndjson.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "t.json": lambda frame, path: frame.to_json(path, orient="records", indent=2, date_format="iso"),
    "t.tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "t.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "t.PARQUET": lambda frame, path: frame.to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_cells_and_model(tmp_path, name):
    for package in ("pyarrow", "openpyxl", "python_calamine"):
        module(package)
    WRITERS[name](pd.DataFrame(TABLE), path := tmp_path / name)
    assert columns(path) == TABLE
    tree = id3rs.fit(path, "y", algorithm="cart")
    assert without_reading(tree) == without_reading(id3rs.fit(TABLE, "y", algorithm="cart"))
    assert [batch.tolist() for batch in tree.predict_batches(path)] == [TABLE["y"]]


def test_a_json_key_may_first_appear_on_the_last_line(tmp_path):
    rows = [{"a": "}{"}] * 20_000 + [{"b": [1, {"c": 2}], "a": None}]
    (path := tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert columns(path) == {"a": ["}{"] * 20_000 + [None], "b": [None] * 20_000 + ['[1, {"c": 2}]']}


def test_json_may_hold_the_nan_and_infinity_that_python_writes(tmp_path):
    rows = [{"x": x, "word": 'a "NaN" Infinity'} for x in (float("nan"), float("-inf"), 2)]
    (path := tmp_path / "t.json").write_text(json.dumps(rows))
    assert columns(path) == {"x": [None, float("-inf"), 2], "word": ['a "NaN" Infinity'] * 3}


ARFF = """% A comment
@RELATION 'odd one'
@attribute 'the size' REAL
@attribute grade{3, 1,
   2}
@attribute note string
@attribute day date "dd/MM/yyyy"
@DATA
007, 1, 'it\\'s, fine', 02/01/2024 % trailing
?\t2\tNA\t?

{2 "x y", 3 '01/02/2024'}
"""


def test_arff_follows_its_declarations(tmp_path):
    (path := tmp_path / "t.arff").write_text(ARFF)
    assert columns(path) == {
        "the size": [7, None, 0],
        "grade": [1, 2, 3],
        "note": ["it's, fine", "NA", "x y"],
        "day": [dt.datetime(2024, 1, 2), None, dt.datetime(2024, 2, 1)],
    }
    assert id3rs.fit(path, "note", algorithm="cart", features="grade").root.threshold is None


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("t.jsonl", '{"y": 1}\n{"y": 2,\n{"y": 3}\n', "line 3: the JSON is not valid"),
        ("t.jsonl", '{"y": 1}\n\n[1, 2]\n', "line 3: the JSON is not valid"),
        ("t.jsonl", '{"y": 1, "y": 2}', 'line 1: the key "y" is used twice'),
        ("t.json", '{"x": {"0": 1, "1": 2}, "y": {"0": 3, "1": 4}}', "line 1: the object holds whole columns"),
        ("t.json", '{"rows": [{"y": 1}, {"y": 2}]}', "line 1: the object holds whole columns or tables"),
        ("t.arff", "@attribute bag relational\n", 'line 1: .* type "relational"'),
        ("t.arff", "@attribute y {a}\n", "no @data line"),
        ("t.arff", "@attribute y {a}\n@data\na,{5}\n", "line 3: weights"),
        ("t.arff", "@attribute y {a}\n@data\na\na,a\n", "line 4: the row has 2 values for 1 attribute"),
        ("t.arff", "@attribute y {a}\n@data\n{1 a}\n", 'line 3: "1" is not the position'),
        ("t.arff", "@attribute x real\n@attribute y {a}\n@data\n1,a\nten,a\n", 'line 5: "ten" is not a number'),
        ("t.parquet", "y\n1\n", "cannot be read as Parquet"),
        ("t.xlsx", "y\n1\n", "cannot be read as a workbook"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(tmp_path, name, contents, message):
    module("pyarrow"), module("python_calamine")
    (path := tmp_path / name).write_text(contents)
    with pytest.raises(id3rs.Error, match=message):
        id3rs.fit(path, "y")


def test_wekas_examples_load_with_every_row_and_column():
    for path in require(sorted(WEKA_EXAMPLES.glob("*.arff")), "Weka's example files"):
        header, rows = re.split(r"(?im)^@data", path.read_text(encoding="latin-1"))
        tree = id3rs.fit(
            path, -1, algorithm="cart", max_depth=1, task="regression" if path.name.startswith("cpu") else None
        )
        assert len(tree.features) + 1 == len(re.findall(r"(?im)^@attribute", header)), path
        assert len(tree.predict(path, on_unseen="error")) == len(re.findall(r"(?m)^[^%\s]", rows)), path


def test_the_weather_file_gives_the_textbook_gain():
    require((path := WEKA_EXAMPLES / "weather.nominal.arff").exists(), "Weka's example files")
    assert id3rs.information_gain(path, "outlook", "play") == pytest.approx(0.247, abs=5e-4)


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    module("python_calamine")
    book = module("openpyxl").Workbook()
    book.active.append(["Some notes"])
    for title, rows in {"2023": [["x", "y"], [1, "a"], ["2", "b"]], "2024": [[], ["x", "z"], [1, None]]}.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path := tmp_path / "t.xlsx")
    assert id3rs.fit(path, "y", algorithm="cart").root.threshold == 1.5
    assert (
        columns(id3rs.File(path, sheet=1)) == columns(id3rs.File(path, sheet="2023")) == {"x": [1, 2], "y": ["a", "b"]}
    )
    with pytest.raises(id3rs.Error, match=r"any of \['2023', '2024'\].*sheet="):
        id3rs.fit(path, "x")
    with pytest.raises(id3rs.Error, match='column "z": every label is missing'):
        id3rs.fit(path, "z")


def workbook(path, *rows):
    module("python_calamine")
    book = module("openpyxl").Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return book


def test_a_failed_formula_is_missing_with_a_warning_and_is_kept_as_it_is(tmp_path):
    workbook(path := tmp_path / "t.xlsx", ["x", "k"], [1, 1.234], ["#DIV/0!", "#N/A"], [2, "#REF!"])
    with pytest.warns(id3rs.FileWarning, match="line 3: the error #DIV/0! is read as missing, as 1 more"):
        assert columns(path) == {"x": [1, None, 2], "k": [1.234, None, None]}
    tree = id3rs.fit({"x": [1, 2]}, ["a", "b"], algorithm="cart")
    with pytest.warns(id3rs.FileWarning):
        assert next(tree.predict_batches(path, keep="k"))["k"] == ["1.234", "#N/A", "#REF!"]


def test_a_workbook_keeps_spellings_in_text_apart(tmp_path):
    workbook(path := tmp_path / "t.xlsx", ["version", "n", "pair"], ["1.10", 1.234, "0,5"], ["1.1", 2, "2,5"])
    with pytest.warns(id3rs.FileWarning, match='"pair"'):
        assert columns(path) == {"version": ["1.10", "1.1"], "n": [1.234, 2], "pair": ["0,5", "2,5"]}


def test_one_number_typed_as_text_leaves_a_column_numbers(tmp_path):
    workbook(path := tmp_path / "t.xlsx", ["x"], ["0.50"], *[[0.5]] * 20)
    assert columns(path) == {"x": [0.5] * 21}


def test_a_stray_cell_far_from_the_table_is_named_and_a_mere_style_is_harmless(tmp_path):
    book = workbook(path := tmp_path / "t.xlsx", ["x"], [1], [2])
    book.active["XFD1000000"].number_format = "0.0"
    book.save(path)
    assert columns(path) == {"x": [1, 2]}
    book.active["XFD1000000"] = 1
    book.save(path)
    with pytest.raises(id3rs.Error, match="reaches to XFD1000000"):
        columns(path)


@pytest.mark.parametrize(("name", "save"), [("t.ods", save_ods), ("t.xlsb", save_xlsb)])
def test_a_stray_cell_is_named_in_other_workbooks(name, save, tmp_path):
    module("python_calamine")
    save(path := tmp_path / name, (999_999, 25), is_filled=False)
    assert columns(path) == {"x": [1, 2]}
    save(path, (999_999, 25))
    with pytest.raises(id3rs.Error, match="reaches to Z1000000"):
        columns(path)


def test_a_stray_cell_is_named_in_an_xls_file():
    module("python_calamine")
    # It holds x, 1 and 2 in column A, and a 1 in the cell that the message names.
    with pytest.raises(id3rs.Error, match="'S' reaches to BZ65536"):
        columns(ROOT / "tests" / "fixtures" / "stray.xls")


def test_a_stored_index_is_read_only_by_name(tmp_path):
    module("pyarrow")
    frame = pd.DataFrame({"x": [1, 2], "y": ["a", "b"]}, pd.Index([7, 3], name="key"))
    frame.to_parquet(path := tmp_path / "t.parquet")
    tree = id3rs.fit(path, -1, algorithm="cart")
    assert tree.to_json() == id3rs.fit(frame, "y", algorithm="cart").to_json()
    assert next(tree.predict_batches(path, keep="key"))["key"] == [7, 3]
    assert id3rs.fit(path, "y", algorithm="cart", features="key").evaluate(path, "y").error == 0


def test_periods_are_scored_and_kept_as_pandas_writes_them(tmp_path):
    module("pyarrow")
    frame = pd.DataFrame({"month": pd.period_range("2024-01", periods=2, freq="M"), "y": ["a", "b"]})
    frame.to_parquet(path := tmp_path / "t.parquet")
    tree = id3rs.fit(frame, "y", algorithm="cart")
    tree.predict_file(path, tmp_path / "out.csv", keep="month")
    tree.predict_file(path, tmp_path / "out.parquet", keep="month")
    assert (tmp_path / "out.csv").read_text() == "month,prediction\n2024-01,a\n2024-02,b\n"
    assert pd.read_parquet(tmp_path / "out.parquet").month.equals(frame.month)


def test_int96_timestamps_hold_any_year(tmp_path):
    rows = {"when": [dt.datetime(1, 1, 1), dt.datetime(9999, 12, 31, 23, 59, 59, 999999)]}
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    module("pyarrow.parquet").write_table(module("pyarrow").table(rows), path := tmp_path / "t.parquet", **options)
    assert columns(path) == rows


def test_a_folder_is_one_table_with_the_columns_of_its_paths(tmp_path):
    arrow, parquet, folder = module("pyarrow"), module("pyarrow.parquet"), tmp_path / "sales"
    parts = {
        "year=2023/zip=007": {"x": [1, 2], "note": ["a", "b"]},
        "year=2024/zip=12": {"x": [2.5], "note": [None]},
        "year=2024/zip=__HIVE_DEFAULT_PARTITION__": {"x": [4]},
        "_temporary": {"x": [0]},
    }
    for name, rows in parts.items():
        (folder / name).mkdir(parents=True)
        parquet.write_table(arrow.table(rows), folder / name / "part-0.parquet")
    (folder / "_SUCCESS").touch()
    zips = ["007", "007", "12", None]
    expected = {"x": [1, 2, 2.5, 4], "note": ["a", "b", None, None], "year": [2023, 2023, 2024, 2024], "zip": zips}
    assert columns(folder) == expected
    for features in (["year"], ["note"], []):
        tree = id3rs.fit(folder, list("ppqq"), algorithm="cart", features=features)
        labels = list("ppqq" if features else "pppp")
        tree.predict_file(folder, tmp_path / "out.parquet", keep="zip")
        assert parquet.read_table(tmp_path / "out.parquet").to_pydict() == {"zip": zips, "prediction": labels}
        assert tree.predict(folder).tolist() == [label for batch in tree.predict_batches(folder) for label in batch]
    with pytest.raises(id3rs.OptionError, match="part of the input"):
        tree.predict_file(folder, folder / "scored.parquet")
    (folder / "_delta_log").mkdir()
    with pytest.raises(id3rs.Error, match="Delta"):
        columns(folder)
