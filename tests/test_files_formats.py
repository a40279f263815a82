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
from support import module, require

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
    assert tree.to_json() == id3rs.fit(TABLE, "y", algorithm="cart").to_json()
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
    with pytest.raises(id3rs.Error, match='line 3, column "z": the label is missing'):
        id3rs.fit(path, "z")
