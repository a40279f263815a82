"""The command `id3rs`."""

import json
import os
import re
import runpy
import shutil
import signal
import sqlite3
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import pandas as pd
import pytest

import id3rs
from id3rs._cli import main
from id3rs._files.file import READING_OPTIONS
from support import ROOT, require

COMMAND = [sys.executable, "-m", "id3rs"]
PLAY = "sky,wind,play\nsun,3,yes\nsun,5,yes\nsun,4,yes\nrain,4,no\nrain,9,no\nsun,30,no\n"
LABELS = ["yes", "yes", "yes", "no", "no", "no"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(id3rs.__file__).resolve().parent.parent))
    monkeypatch.chdir(tmp_path)
    Path("play.csv").write_text(PLAY)
    id3rs.fit(pd.read_csv("play.csv"), "play", algorithm="cart").save("model.json")


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return run


def test_the_first_command_prints_a_summary_and_a_tree(run):
    shutil.copy(ROOT / "examples" / "trips.csv", ".")
    out, err = run("fit trips.csv --target travel")
    assert re.search(r"(?s)Rows: +200\n.*\[distance\].*label:bike", out)
    assert not err


def test_fit_saves_the_model_that_the_library_grows(run):
    facts = json.loads(run("fit play.csv -t play --algorithm cart -o new.json --json").out)
    assert Path("new.json").read_bytes() == Path("model.json").read_bytes()
    assert (facts["classes"], facts["n_leaves"]) == (["no", "yes"], 3)
    line = "fit play.csv -t play --algorithm id3 --ignore sky --max-depth 1 --class-weight yes=2,no=1 -o -"
    options = {"algorithm": "id3", "ignore": "sky", "max_depth": 1, "class_weight": {"yes": 2, "no": 1}}
    assert json.loads(run(line).out) == json.loads(id3rs.fit(pd.read_csv("play.csv"), "play", **options).to_json())


def test_every_option_of_fit_is_a_flag(run):
    flags = set(re.findall(r"--[\w-]+", run("fit --help").out))
    assert flags >= {f"--{name.replace('_', '-')}" for name in [*id3rs.fit.__kwdefaults__, *READING_OPTIONS]}
    # Both leaves need half of the rows, so the third leaf is gone.
    line = "fit play.csv -t play --algorithm cart --min-weight-fraction-leaf 0.5 --json"
    assert json.loads(run(line).out)["n_leaves"] == 2
    assert "{route,blend}" in run("fit play.csv -t play --missing drop", 2).err


def test_predict_writes_to_a_file_or_standard_output(run):
    assert run("predict model.json play.csv").out.split() == ["prediction", *LABELS]
    assert json.loads(run("predict model.json play.csv --keep wind --proba -o out.csv --json").out)["n_rows"] == 6
    assert Path("out.csv").read_text().split()[:2] == [
        "wind,prediction,probability_no,probability_yes",
        "3,yes,0.0,1.0",
    ]


def test_results_come_as_tables_or_strict_json(run):
    Path("test.csv").write_text("sky,wind,play\nsun,3,no\nsun,4,no\nrain,4,no\nrain,3,no\n")
    assert "Error 50.00% (2 of 4 rows)" in run("evaluate model.json test.csv -t play").out
    facts = json.loads(run("evaluate model.json test.csv -t play --json").out)
    assert (facts["error"], facts["confusion"], facts["recall"]) == (0.5, [[2, 2], [0, 0]], {"no": 0.5, "yes": None})
    assert [fold["n_test"] for fold in json.loads(run("cv play.csv -t play -k 3 --json").out)["folds"]] == [2, 2, 2]
    gains = {
        column["feature"]: column["gain"] for column in json.loads(run("gains play.csv -t play --json").out)["columns"]
    }
    # One bit, less 4/6 of the entropy of 3 to 1.
    assert gains["sky"] == pytest.approx(1 - 4 / 6 * 0.811278)
    run("prune model.json test.csv -t play -o small.json")
    assert id3rs.load("small.json").n_leaves == 1


def test_show_gives_text_rules_and_a_picture(run):
    assert "[wind]" in run("show model.json").out
    assert len(run("show model.json --rules").out.strip().splitlines()) == 3
    assert sorted(rule["support"] for rule in json.loads(run("show model.json --rules --json").out)) == [1, 2, 3]
    run("show model.json -o tree.svg")
    assert "wind" in "".join(ET.parse("tree.svg").getroot().itertext())


def test_exports_predict_what_the_tree_does(run):
    frame, database = pd.read_csv("play.csv"), sqlite3.connect(":memory:")
    frame.to_sql("days", database)
    query = run("export model.json --to sql --table days --dialect sqlite").out
    assert pd.read_sql(query, database).prediction.tolist() == LABELS
    database.close()
    run("export model.json -o exported.py")
    assert list(map(runpy.run_path("exported.py")["predict"], frame.to_dict("records"))) == LABELS
    run("export model.json -o model.onnx")
    assert Path("model.onnx").read_bytes() == id3rs.load("model.json").to_onnx()


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "required"),
        ("fit play.csv", 2, "--target"),
        ("fit play.csv -t play --confidence 7", 2, "confidence"),
        ("fit play.csv -t play -o play.csv", 2, "also an input"),
        ("fit play.csv -t play -o nowhere/m.json", 2, "no folder"),
        ("predict model.json play.csv -o ./model.json", 2, "also an input"),
        ("prune model.json play.csv -t play -o model.json", 2, "also an input"),
        ("export model.json --to sql", 2, "--table"),
        ("export model.json", 2, "--to"),
        ("fit absent.csv -t play", 1, "absent.csv: No such file"),
        ("fit play.csv -t pray", 1, "no such column"),
        ("show play.csv", 1, "not a valid id3rs model"),
        ("fit odd.csv -t y", 1, 'line 3: "CASE=" differs .* pass --case fold if'),
    ],
)
def test_failures_have_a_status_and_one_message(run, line, status, message):
    Path("odd.csv").write_text("x,y\ncase=,a\nCASE=,b\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    out, err = run(line, status)
    assert re.search(message, err)
    assert not out
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_warnings_and_progress_go_to_standard_error(run):
    Path("new.csv").write_text("sky,wind\nfog,1\n")
    out, err = run("predict model.json new.csv --progress")
    assert len(out.split()) == 2
    assert re.search(r'(?s)Scoring.*id3rs: warning: .*"fog"; pass --on-unseen ignore', err)


@pytest.mark.parametrize("command", ["", "fit", "predict", "evaluate", "cv", "prune", "gains", "show", "export"])
def test_help_shows_an_example(run, command):
    assert re.search(rf"examples?:\n  id3rs {command}", run(f"{command} --help").out)


def test_help_imports_no_other_package_than_numpy():
    report = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    assert "id3rs._cli" in report.stderr
    assert not re.search(r"\| +(pandas|pyarrow|polars|python_calamine|sklearn)\b", report.stderr)


def test_standard_input_is_a_file():
    fit = [*COMMAND, "fit", "-", "-t", "play", "--algorithm", "cart", "-o", "-"]
    fitted = subprocess.run(fit, input=PLAY.encode(), capture_output=True)
    assert json.loads(fitted.stdout) == json.loads(Path("model.json").read_text())
    scored = subprocess.run([*COMMAND, "predict", "model.json", "-"], input=PLAY.encode("utf-16"), capture_output=True)
    assert scored.stdout.decode().split() == ["prediction", *LABELS]


def test_a_terminal_without_accents_spoils_no_model(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    Path("menu.csv").write_bytes("x,y\n1,café\n".encode())
    fit = [*COMMAND, "fit", "menu.csv", "-t", "y"]
    assert rb"label:caf\xe9" in subprocess.check_output(fit)
    assert list(id3rs.Tree.from_json(subprocess.check_output([*fit, "-o", "-"])).classes) == ["café"]


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_ends_the_command_quietly(monkeypatch, unbuffered):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    Path("long.csv").write_text("sky,wind\n" + "sun,3\n" * 100_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "predict", "model.json", "long.csv"], **pipes) as process:
        assert process.stdout.readline() == b"prediction\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_ctrl_c_ends_the_command_quietly_and_leaves_no_output():
    require(os.name == "posix", "signals")
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-m", "id3rs", "predict", "model.json", "-", "-o", "out.csv"], **pipes
    ) as process:
        # This is more than a pipe holds, so the command is reading by the time it is written.
        process.stdin.write(b"sky,wind\n" + b"sun,3\n" * 100_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)
    assert sorted(os.listdir()) == ["model.json", "play.csv"]
