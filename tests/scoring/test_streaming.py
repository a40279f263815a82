"""Scoring streams and files in constant memory."""

import csv
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import id3rs
from support import module, require

TREE = id3rs.fit({"kind": list("aaabb"), "x": [0.5, 0.5, 2.5, 0.5, 2.5], "y": list("pppqr")}, "y", algorithm="id3")


def rows(n):
    """Return a frame, and its labels by the rule that TREE learned."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"id": [f"{i:024}" for i in range(n)], "kind": rng.choice(["a", "b"], n), "x": rng.random(n) * 3}
    )
    return frame, np.where(frame.kind == "a", "p", np.where(frame.x <= 1.5, "q", "r")).tolist()


def write(frame, path):
    if path.suffix == ".parquet":
        module("pyarrow")
        frame.to_parquet(path, row_group_size=25_000)
    else:
        frame.to_csv(path, index=False)
    return path


def test_each_batch_of_a_stream_gives_one_array():
    arrow, (frame, labels) = module("pyarrow"), rows(25)
    parts, table = [frame[:10], frame[10:20], frame[20:]], arrow.table(frame)
    for source in (parts, iter(parts), table.to_reader(10), (part.to_dict("records") for part in parts)):
        assert [batch.tolist() for batch in TREE.predict_batches(source)] == [labels[:10], labels[10:20], labels[20:]]
    for source in (frame, module("polars").from_arrow(table).lazy()):
        assert np.concatenate(list(TREE.predict_batches(source))).tolist() == labels
    [probabilities] = TREE.predict_batches([{"kind": ["b"], "x": [9]}], probabilities=True)
    assert probabilities.tolist() == [[0, 0, 1]]


def test_batches_are_read_only_as_they_are_asked_for():
    source = iter([{"kind": ["a"], "x": [1]}, "never read"])
    assert next(TREE.predict_batches(source)).tolist() == ["p"]
    assert next(source) == "never read"


def test_a_stream_warns_once_and_counts_rows_from_its_start():
    source = [{"kind": kinds, "x": [1, 1]} for kinds in (["a", "a"], ["a", "z"], ["z", "z"])]
    with pytest.warns(id3rs.UnseenCategoryWarning, match="3 cells") as caught:
        list(TREE.predict_batches(source))
    assert len(caught) == 1
    with pytest.raises(id3rs.Error, match="row 3"):
        list(TREE.predict_batches(source, on_unseen="error"))


@pytest.mark.parametrize(
    ("source", "output"),
    [("in.csv", "out.csv"), ("in.csv", "out.parquet"), ("in.parquet", "out.tsv.gz"), ("in.parquet", "out.parquet")],
)
def test_a_file_is_scored_in_row_order_with_its_kept_columns(tmp_path, source, output):
    module("pyarrow")
    frame, labels = rows(60_000)
    n_rows = TREE.predict_file(
        write(frame, tmp_path / source), path := tmp_path / output, keep="id", probabilities=True
    )
    separator = "\t" if "tsv" in output else ","
    scored = pd.read_parquet(path) if "parquet" in output else pd.read_csv(path, sep=separator, dtype={"id": str})
    assert list(scored) == ["id", "prediction", "probability_p", "probability_q", "probability_r"]
    assert (n_rows, scored.id.tolist(), scored.prediction.tolist()) == (60_000, frame.id.tolist(), labels)
    assert scored.probability_q.tolist() == [label == "q" for label in labels]


@pytest.mark.parametrize("source", ["in.csv", "in.parquet"])
def test_a_file_warns_once_and_a_failure_leaves_the_old_output(tmp_path, source):
    frame, output = rows(60_000)[0], tmp_path / "out.csv"
    frame.loc[[59_000, 59_999], "kind"] = "z"
    path = write(frame, tmp_path / source)
    output.write_text("old")
    with pytest.raises(id3rs.Error, match="line 59002" if source == "in.csv" else "row 59000"):
        TREE.predict_file(path, output, on_unseen="error")
    assert (output.read_text(), sorted(tmp_path.iterdir())) == ("old", [path, output])
    with pytest.warns(id3rs.UnseenCategoryWarning, match="2 cells") as caught:
        TREE.predict_file(path, output)
    assert len(caught) == 1


@pytest.mark.parametrize("source", ["in.csv", "in.parquet"])
def test_a_file_with_no_rows_gives_a_header_and_still_needs_its_columns(tmp_path, source):
    empty, output = rows(1)[0][:0], tmp_path / "out.csv"
    assert TREE.predict_file(write(empty, tmp_path / source), output, keep=["x"]) == 0
    assert output.read_text() == "x,prediction\n"
    with pytest.raises(id3rs.Error, match='"name": the data has no such column'):
        TREE.predict_file(tmp_path / source, output, keep="name")
    with pytest.raises(id3rs.Error, match='"kind": the data has no such column'):
        TREE.predict_file(write(empty[["id", "x"]], tmp_path / source), output)


def test_regression_values_read_back_exactly_and_a_single_leaf_scores_every_row(tmp_path):
    table, output = {"x": [1, 2], "y": [0.1 + 0.2, -1e-30]}, tmp_path / "out.csv"
    for name in ("in.csv", "in.parquet"):
        path = write(pd.DataFrame(table), tmp_path / name)
        id3rs.fit(table, "y", task="regression", algorithm="cart").predict_file(path, output)
        assert list(map(float, output.read_text().split()[1:])) == table["y"]
        id3rs.fit({"x": [1], "y": [True]}, "y").predict_file(path, output)
        assert output.read_text() == "prediction\nTrue\nTrue\n"


@pytest.mark.filterwarnings("ignore::id3rs.FileWarning")
def test_text_that_a_spreadsheet_would_run_stays_text(tmp_path):
    formulas, harmless = ["=1+1", "@SUM(A1)", "+A1", "-2+3", '=A("x,y")'], ["+", "-", "-5", "+1.5e3", "a;=b", "007"]
    texts = formulas + harmless
    tree = id3rs.fit({"=x": texts, "y": texts}, "y", algorithm="id3")
    path, output = write(pd.DataFrame({"=x": texts}), tmp_path / "in.csv"), tmp_path / "out.csv"
    for raw, mark in ((False, "'"), (True, "")):
        tree.predict_file(path, output, keep="=x", raw=raw)
        expected = [[text, text] for text in [mark + formula for formula in formulas] + harmless]
        assert list(csv.reader(output.read_text().splitlines())) == [[mark + "=x", "prediction"], *expected]


def test_misuse_is_refused_before_anything_is_written(tmp_path):
    path = write(rows(3)[0], tmp_path / "in.csv")
    os.link(path, link := tmp_path / "link.csv")
    for output, keep, message in [(link, [], "also an input"), ("o.xlsx", [], "format"), ("o.csv", ["x", "x"], "two")]:
        with pytest.raises(id3rs.OptionError, match=message):
            TREE.predict_file(path, tmp_path / output, keep=keep)
    assert sorted(tmp_path.iterdir()) == [path, link]


def test_the_progress_bar_counts_rows(tmp_path, capsys):
    TREE.predict_file(write(rows(1200)[0], tmp_path / "in.csv"), tmp_path / "out.csv", progress=True)
    assert re.search(r"100% \d+s 1,200 rows", capsys.readouterr().err)


PEAK_MEMORY = """
import re, sys, id3rs
id3rs.load(sys.argv[1]).predict_file(*sys.argv[2:])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_memory_does_not_grow_with_the_file(tmp_path, suffix):
    require(os.path.exists("/proc/self/status"), "Linux")
    TREE.save(model := tmp_path / "model.json")

    def peak_megabytes(megabytes):
        path = tmp_path / f"{megabytes}.{suffix}"
        if suffix == "csv":
            path.write_text("kind,x,note\n" + f"b,1,{'.' * 995}\n" * (megabytes * 1000))
        else:
            # One row group, which must not be held whole either.
            x = np.random.default_rng(0).random(megabytes * 125_000)
            table = module("pyarrow").table({"kind": np.full(len(x), "b"), "x": x})
            module("pyarrow.parquet").write_table(table, path, row_group_size=len(x))
        command = [sys.executable, "-c", PEAK_MEMORY, model, path, tmp_path / f"out.{suffix}"]
        return int(subprocess.run(command, capture_output=True, check=True).stdout) / 1024

    assert peak_megabytes(120) < peak_megabytes(30) + 45


def test_batches_pass_columns_on(tmp_path):
    rows = {"id": ["r1", None], "x": [0.5, 9.5]}
    tree = id3rs.fit({"x": [1.5, 8.5]}, ["low", "high"], algorithm="cart")
    (tmp_path / "rows.csv").write_text("id,x\nr1,0.5\nr2,9.5\n")
    for source, ids in [
        ([rows], rows["id"]),
        (module("pyarrow").table(rows), rows["id"]),
        (tmp_path / "rows.csv", ["r1", "r2"]),
    ]:
        [batch] = tree.predict_batches(source, keep="id", probabilities=True)
        assert {name: list(column) for name, column in batch.items()} == {
            "id": ids, "prediction": ["low", "high"], "probability_high": [0, 1], "probability_low": [1, 0],
        }  # fmt: skip


def test_probabilities_take_one_walk_and_a_tie_goes_to_the_first_class(tmp_path, monkeypatch):
    tree = id3rs.fit({"x": list("aabbb")}, list("qpqqp"), algorithm="id3")
    (path := tmp_path / "in.csv").write_text("x\na\nb\n")
    walks, score = [], id3rs._core.score
    monkeypatch.setattr(id3rs._core, "score", lambda *arguments: (walks.append(1), score(*arguments))[1])
    [batch] = tree.predict_batches(path, keep="x", probabilities=True)
    tree.predict_file(path, tmp_path / "out.csv", probabilities=True)
    assert batch["prediction"].tolist() == pd.read_csv(tmp_path / "out.csv").prediction.tolist() == ["p", "q"]
    assert len(walks) == 2


def test_a_bad_cell_of_a_file_scored_whole_is_named_by_its_line(tmp_path):
    (path := tmp_path / "in.csv").write_text("kind,x,y\na,1,p\n\nb,oops,q\n")
    for call in (
        TREE.predict,
        TREE.predict_index,
        TREE.predict_proba,
        TREE.apply,
        lambda path: TREE.evaluate(path, "y"),
    ):
        with pytest.raises(id3rs.Error, match=r'in\.csv, line 4, column "x"'):
            call(path)
