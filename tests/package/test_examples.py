"""Each example runs in an empty folder, and shows what it sets out to show."""

import json
import os
import re
import runpy
import sqlite3

import pandas as pd
import pytest

from support import ROOT, module


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda name: (runpy.run_path(str(ROOT / "examples" / name)), capsys.readouterr().out)


def test_the_classroom_tour_gives_the_textbook_figures(run):
    module("matplotlib").use("Agg")
    _, printed = run("classroom.py")
    for figure in ("0.7219 bits", "0.4000 bits", "Grown, 9 nodes", "Pruned, 4 nodes"):
        assert figure in printed
    full, pruned = map(float, re.findall(r"^mean +(\S+)", printed, re.MULTILINE))
    assert pruned < full
    assert sorted(os.listdir()) == ["learning_curve.png", "mushrooms.svg"]


def test_the_analyst_finds_the_planted_rule_and_the_sql_agrees_with_the_tree(run, tmp_path):
    names, printed = run("analyst.py")
    assert re.search(r"strongest rule: .*contract = monthly", printed)
    assert "Prediction: leaves" in printed
    table, database = pd.read_csv("customers.csv", sep=";"), sqlite3.connect(":memory:")
    table.to_sql("customers", database)
    scored = pd.read_sql((tmp_path / "churn.sql").read_text(), database)
    database.close()
    assert scored.prediction.tolist() == names["tree"].predict(table).tolist()
    assert {"churn.svg", "churn.html"} <= set(os.listdir())


def test_the_service_gives_decisions_reasons_and_errors(run):
    accepted, reviewed, unseen, incomplete = map(json.loads, run("service.py")[1].splitlines())
    assert accepted == {"decision": "accept"}
    assert reviewed == {"decision": "review", "reasons": ["amount > 750", "channel app, web"]}
    assert '"phone" was not seen in training' in unseen["error"]
    assert '"amount"' in incomplete["error"]
