"""What a model keeps of how its file was read, and what that may and may not settle later."""

import datetime as dt
import gzip
import io
import json
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import id3rs
from support import module

pytestmark = pytest.mark.filterwarnings("error::id3rs.FileWarning")


@pytest.fixture
def write(tmp_path):
    def write(contents, name="rows.csv"):
        (tmp_path / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return tmp_path / name

    return write


def saved(data, target="y", **options):
    return id3rs.Tree.from_json(id3rs.fit(data, target, algorithm="cart", **options).to_json())


def rules(tree):
    feature = json.loads(tree.to_json())["features"][0]
    return {name: feature[name] for name in ("markers", "cleaning") if name in feature}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["a", "b", "c"], {}),
        ([" 1", " 2", " 3"], {}),
        (["2024-01-01", "2024-01-02 08:00", "2024-01-03"], {}),
        ([" a", " b", " ?"], {"markers": ["?"], "cleaning": {"trim": " "}}),
        (["020", "060", "120"], {"cleaning": {"padded": True}}),
        (["$5", "$6", "NULL"], {"markers": ["NULL"], "cleaning": {"replace": [["$", ""]]}}),
    ],
)
def test_a_column_keeps_only_the_rules_that_it_needed(cells, expected, write):
    assert rules(saved(write("x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(cells, "pqr", strict=True))))) == expected


def test_rules_hold_for_spellings_that_training_never_met(write):
    tree = saved(write("x,y\n gold,p\n free,q\nFree.,q\n"), case="fold")
    assert tree.predict({"x": ["   GOLD.  ", "gold", "fREE"]}).tolist() == ["p", "p", "q"]


def test_a_clean_model_guesses_nothing():
    tree = saved({"x": ["020", "gold"], "y": ["p", "q"]})
    for cell in (20, " gold", "?"):
        with pytest.raises(id3rs.Error, match="not seen"):
            tree.predict_one({"x": cell}, on_unseen="error")


@pytest.mark.parametrize(("cells", "stray"), [(["1,200.5", "7"], "1,5"), (["1 Jan 2024", "9 Mar 2024"], "01/02/2024")])
def test_text_in_another_convention_is_refused(cells, stray, write):
    tree = saved(write(f'x,y\n"{cells[0]}",p\n"{cells[1]}",q\n'))
    assert tree.predict({"x": cells}).tolist() == ["p", "q"]
    with pytest.raises(id3rs.Error, match=f'"{stray}" is not a'):
        tree.predict({"x": [stray]})


def test_a_numeric_marker_is_missing_in_a_matrix(write):
    tree = saved(write("x,y\n-999,high\n1,low\n2,low\n5,high\n"), missing_values=-999)
    rows, expected = np.tile([[-999.0], [-998.0], [6.0]], (2000, 1)), ["high", "low", "high"] * 2000
    assert tree.predict(rows).tolist() == tree.predict(rows.astype(int)).tolist() == expected
    assert [tree.predict_one([x]) for x in (-999, -999.0, "-999.00", -998)] == ["high", "high", "high", "low"]
    session = module("onnxruntime").InferenceSession(tree.to_onnx(input="matrix"))
    assert session.run(["label"], {"X": rows})[0].tolist() == expected


def test_onnx_trims_a_batch_that_is_all_blank_or_empty(write):
    tree = saved(write("x,y\n a,p\n a,p\n ,q\n"))
    session = module("onnxruntime").InferenceSession(tree.to_onnx())
    for cells, labels in [(["  a ", " "], ["p", "q"]), ([" ", ""], ["q", "q"]), ([], [])]:
        assert session.run(["label"], {"x": np.array(cells, object)[:, None]})[0].tolist() == labels


def test_labels_match_as_another_program_reads_them(write):
    for labels in ([" yes", " no"], ["010", "020"]):
        path = write(f"x,y\n1,{labels[0]}\n2,{labels[1]}\n")
        assert saved(path).evaluate(pd.read_csv(path), "y").error == 0


def test_an_export_takes_a_band_in_both_spellings():
    tree, model = id3rs.fit({"x": ["(0, 3]", "(3, 9]", "(9, 20]"]}, list("abc"), algorithm="id3"), {}
    exec(tree.to_code("python"), model)
    assert model["predict"]({"x": "(3.0, 9.0]"}) == "b"


def test_pruning_keeps_the_rules_and_the_options(write):
    path = write("-9,p\n1,q\n5,p\n")
    pruned = saved(path, names=["x", "y"], missing_values="-9").prune(path, "y")
    assert pruned.predict(path).tolist() == ["p", "q", "p"]


def test_a_kept_convention_settles_only_what_a_file_leaves_open(write):
    numbers = saved(write("x;y\n1.000;low\n3.000;high\n"), decimal=",")
    assert numbers.predict(write("x;n\n2.500;1\n")).tolist() == ["high"]
    assert numbers.predict(write("x;n\n2.500;1\n0.5;1\n")).tolist() == ["low", "low"]
    # The training cells showed this order, with no option.
    dates = saved(write("x,y\n13/01/2024,early\n13/05/2024,late\n"))
    assert dates.predict(write("x\n01/06/2024\n")).tolist() == ["late"]
    assert dates.predict(write("x\n01/06/2024\n01/20/2024\n")).tolist() == ["early", "early"]


def test_a_kept_encoding_gives_way_to_utf_8(write):
    text = "x,y\n£5,p\n£6,q\n"
    tree = saved(write(text.encode("cp850")), encoding="cp850", categorical="x")
    for encoding in ("cp850", "utf-8", "utf-16"):
        assert tree.predict(write(text.encode(encoding))).tolist() == ["p", "q"]


ROWS = "a,1,p\nb,2,q\nc,3,r\n"


@pytest.mark.parametrize(
    ("top", "options"),
    [
        ("", {"names": ["k", "x", "y"]}),
        ("x,k,old\n", {"names": ["k", "x", "y"], "header": True}),
        ("made,by,hand\nin,a,hurry\n", {"names": ["k", "x", "y"], "skip_rows": 2}),
        ("made,by,hand\nk,x,y\n", {"skip_rows": 1}),
    ],
)
def test_a_kept_layout_finds_the_rows_and_drops_none(top, options, write, tmp_path):
    tree = saved(write(top + ROWS), **options)
    files = [top + ROWS, gzip.compress((top + ROWS).encode()), "x,k\n1,a\n2,b\n3,c\n"]
    if "names" in options:
        files += [ROWS, ROWS.replace(",", ";"), "a,1\nb,2\nc,3\n"]
    for contents in files:
        assert tree.predict(write(contents)).tolist() == ["p", "q", "r"]
        assert tree.predict_file(write(contents), tmp_path / "out.csv") == 3


def test_columns_with_no_names_keep_their_places_without_the_target(write):
    tree = saved(write("p,1,7\nq,2,7\n"), "x0", header=False)
    assert tree.predict(write("2,7\n1,7\n")).tolist() == ["q", "p"]


def test_a_header_that_lacks_a_column_is_not_taken_for_a_row(write):
    tree = saved(write("a,u,v,p\nb,u,v,q\n"), names=["k", "l", "m", "y"])
    with pytest.raises(id3rs.Error, match='"k": the data has no such column'):
        tree.predict(write("key,l,m,y\na,u,v,p\n"))


def test_a_kept_layout_reads_standard_input_once(write, monkeypatch):
    tree = saved(write(ROWS), names=["k", "x", "y"])
    for call in (tree.predict, lambda path: np.concatenate(list(tree.predict_batches(path)))):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(ROWS.encode() * 30_000)))
        assert call("-").tolist() == ["p", "q", "r"] * 30_000


def test_a_kept_format_and_sheet_open_the_same_file(tmp_path):
    frame = pd.DataFrame({"x": [1, 2], "y": ["p", "q"]})
    frame.to_parquet(tmp_path / "part-0")
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        frame[::-1].to_excel(book, sheet_name="old", index=False)
        frame.to_excel(book, sheet_name="new", index=False)
    for name, options in [("part-0", {"format": "parquet"}), ("book.xlsx", {"sheet": "new"})]:
        tree = saved(tmp_path / name, **options)
        assert tree.predict(tmp_path / name).tolist() == ["p", "q"]
        frame.to_csv(tmp_path / "plain", index=False)
        assert tree.predict(tmp_path / "plain").tolist() == ["p", "q"]


@pytest.mark.parametrize("zone", [None, dt.UTC])
def test_every_container_says_whether_its_times_had_a_zone(zone, write):
    columns = {"x": [dt.datetime(2024, 1, day, 8, tzinfo=zone) for day in (1, 2)], "y": ["p", "q"]}
    frame = pd.DataFrame(columns)
    records = [{"x": x, "y": y} for x, y in zip(*columns.values(), strict=True)]
    trees = [saved(data) for data in (columns, frame, records, pa.table(columns), write(frame.to_csv(index=False)))]
    trees.append(module("id3rs.dask").fit(module("dask.dataframe").from_pandas(frame, 1), "y", algorithm="cart"))
    assert [json.loads(tree.to_json())["features"][0].get("zoned", False) for tree in trees] == [zone is not None] * 6
