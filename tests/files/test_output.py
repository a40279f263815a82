"""What is written loses nothing, goes where it was sent, and is safe to show."""

import csv
import datetime as dt
import os
import subprocess
import sys
import warnings
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest

import id3rs
from id3rs._cli import main
from support import module, require

pytestmark = pytest.mark.filterwarnings("error::id3rs.FileWarning")

TREE = id3rs.fit({"x": [1, 2], "y": ["low", "high"]}, "y", algorithm="cart")
COMMAND = [sys.executable, "-m", "id3rs"]
ESCAPE = "\x1b[2J"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text("x\n1\n2\n")
    TREE.save("model.json")


def first_column(path):
    with open(path, newline="", encoding="utf-8") as file:
        return [row[0] for row in csv.reader(file)][1:]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_kept_text_is_copied_exactly(line_end):
    cells = [" a ", "  ", "007", "NA", "e\u0301", 'say "hi"', "b\r\nc\nd\re", "1.10"] * 3000
    with open("in.csv", "w", newline="", encoding="utf-8") as file:
        rows = [["first\r\nsecond", cell, 1] for cell in cells]
        csv.writer(file, lineterminator=line_end).writerows([["note", "id", "x"], *rows])
    TREE.predict_file("in.csv", "out.csv", keep="id")
    assert first_column("out.csv") == cells
    assert [cell for batch in TREE.predict_batches("in.csv", keep="id") for cell in batch["id"]] == cells


def test_kept_arrow_cells_keep_every_digit():
    arrow, parquet = module("pyarrow"), module("pyarrow.parquet")
    cases = [
        (arrow.array([Decimal("-98765432109.876543210")]), "-98765432109.876543210"),
        (arrow.array([Decimal("0.000000001")]), "0.000000001"),
        (arrow.array([0.1], arrow.float32()), "0.1"),
        (arrow.array([1], arrow.timestamp("ns")), "1970-01-01 00:00:00.000000001"),
        (arrow.array([0], arrow.timestamp("ms", "+05:00")), "1970-01-01 05:00:00.000+0500"),
        (arrow.array([dt.date(2024, 1, 2)]), "2024-01-02"),
        (arrow.array([{"é": 1}]), '{"é": 1}'),
        (arrow.array([2**63 + 1], arrow.uint64()), str(2**63 + 1)),
    ]
    for cells, text in cases:
        table = arrow.table({"k": cells, "x": [1]})
        parquet.write_table(table, "in.parquet")
        TREE.predict_file("in.parquet", "out.csv", keep="k")
        TREE.predict_file("in.parquet", "out.parquet", keep="k")
        assert (first_column("out.csv"), parquet.read_table("out.parquet")["k"]) == ([text], table["k"])
        for source in ("in.parquet", table, [table.to_pydict()], [table.to_pylist()]):
            assert next(TREE.predict_batches(source, keep="k"))["k"] == cells.to_pylist()


def test_frames_pass_on_their_own_cells():
    rows = {"k": [Decimal("0.1000000000000000001"), None], "x": [1, 2]}
    for frame in (pd.DataFrame(rows), module("polars").DataFrame(rows)):
        assert next(TREE.predict_batches(frame, keep="k"))["k"] == rows["k"]


def test_the_guard_against_formulas_says_what_it_did(capsys):
    Path("in.csv").write_text("id,x\n-5,1\n+1 555 0100,1\n=A1,2\n")
    with pytest.warns(id3rs.FileWarning, match=r'2 cells, such as "\+1 555 0100",.*raw=True'):
        TREE.predict_file("in.csv", "out.csv", keep="id")
    TREE.predict_file("in.csv", "out.csv", keep="id", raw=True)
    assert main(["predict", "model.json", "in.csv", "--keep", "id"]) == 0
    assert "pass --raw" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_standard_output_by_name_keeps_what_comes_before_and_after(name):
    require(os.path.exists(name), name)
    script = f"import id3rs; print('before'); id3rs.load('model.json').predict_file('in.csv', {name!r}); print('after')"
    with open("log", "w") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True)
    assert Path("log").read_text().split() == ["before", "prediction", "low", "high", "after"]


def test_standard_output_may_not_be_the_input():
    with open("in.csv", "a") as same:
        done = subprocess.run([*COMMAND, "predict", "model.json", "in.csv"], stdout=same, stderr=subprocess.PIPE)
    assert (done.returncode, Path("in.csv").read_text()) == (2, "x\n1\n2\n")


def test_links_of_both_kinds_survive():
    os.mkdir("links")
    os.symlink("../new.json", "links/first.json")
    os.symlink("links/first.json", "second.json")
    TREE.save("second.json")
    assert (os.path.islink("second.json"), Path("new.json").read_text()) == (True, TREE.to_json())
    Path("old.csv").write_text("longer than what replaces it " * 9)
    os.link("old.csv", "twin.csv")
    TREE.predict_file("in.csv", "old.csv")
    assert Path("twin.csv").read_text() == "prediction\nlow\nhigh\n"


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root can give a file away")
def test_a_replaced_file_keeps_its_owner_and_mode():
    os.chown("model.json", 4321, 8765)
    os.chmod("model.json", 0o640)
    TREE.save("model.json")
    facts = os.stat("model.json")
    assert (facts.st_uid, facts.st_gid, facts.st_mode & 0o777) == (4321, 8765, 0o640)


def test_a_name_never_promises_another_format():
    for name in ("o.parquet.gz", "o.csv.zst", "o.CSV.XZ", "o.jsonl.gz", "o.feather", "o.tar.gz"):
        with pytest.raises(id3rs.OptionError, match="format"):
            TREE.predict_file("in.csv", name)
    for name in ("o.json.gz", "o.onnx", "o.pkl"):
        with pytest.raises(id3rs.OptionError, match="format"):
            TREE.save(name)
    assert main(["export", "model.json", "--to", "c", "-o", "o.py"]) == 2
    assert sorted(os.listdir()) == ["in.csv", "model.json"]
    TREE.predict_file("in.csv", "o.psv", keep="x")
    assert Path("o.psv").read_text().startswith("x|prediction")


def test_reports_errors_and_warnings_spell_out_control_characters():
    name, gaps, target = f"x{ESCAPE}", f"gaps{ESCAPE}", f"y{ESCAPE}"
    table = {name: [f"a{ESCAPE}", "b"] * 10, gaps: [None, *[1.5] * 19], target: [f"p{ESCAPE}", "q"] * 10}
    pd.DataFrame(table).to_csv(path := f"t{ESCAPE}.csv", index=False)
    tree, new = id3rs.fit(path, target, algorithm="id3"), {name: [f"c{ESCAPE}"], gaps: [1], target: [f"r{ESCAPE}"]}
    calls = [
        lambda: tree.summary().partition("Read as missing")[2],
        *(tree.rules, tree.rules().to_text, tree.to_text, lambda: tree.root, lambda: tree.root.children),
        lambda: tree.evaluate(path, target),
        lambda: tree.evaluate(new, target),
        lambda: tree.show_work(table, target),
        lambda: tree.shap_values(table),
        lambda: tree.importances(),
        lambda: tree.explain({name: f"c{ESCAPE}"}),
        lambda: tree.predict(new, on_unseen="error"),
        lambda: tree.predict({f"z{ESCAPE}": [1]}),
        lambda: tree.predict_file(path, path),
        lambda: tree.predict_file(path, f"o{ESCAPE}.zip"),
        lambda: tree.draw(f"o{ESCAPE}.png"),
        lambda: id3rs.gain_table(path, target),
        lambda: id3rs.fit(path, f"absent{ESCAPE}"),
        lambda: id3rs.fit(path, target, format="parquet"),
        lambda: id3rs.fit(path, target, format="arff"),
        lambda: id3rs.fit(table, target, task="regression"),
        lambda: id3rs.fit(table, target, class_weight={f"r{ESCAPE}": 2}),
        lambda: id3rs.load(path),
        lambda: id3rs.Tree.from_json(tree.to_json().replace('"format', '"\\u001b": 1, "format', 1)),
    ]
    for number, call in enumerate(calls):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                said = call()
            except id3rs.Error as error:
                said = error
        assert "\x1b" not in " ".join([str(said), *(str(warning.message) for warning in caught)]), number


def test_a_terminal_gets_no_control_characters_and_a_pipe_gets_them_all():
    require(hasattr(os, "openpty"), "pseudo-terminals")
    id3rs.fit({"x": [1, 2], "y": [ESCAPE, "b"]}, "y", algorithm="cart").save("model.json")
    command = [*COMMAND, "predict", "model.json", "in.csv"]
    assert ESCAPE.encode() in subprocess.run(command, capture_output=True, check=True).stdout
    screen, terminal = os.openpty()
    subprocess.run(command, stdout=terminal, check=True)
    subprocess.run([*COMMAND, "show", f"absent{ESCAPE}"], stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError), open(screen, "rb", buffering=0) as stream:
        while part := stream.read(1000):
            shown += part
    assert (shown.count(b"\\x1b[2J"), b"\x1b" in shown) == (2, False)
