"""What the tests share: the public data sets, and programs that a user may not have."""

import importlib.util
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("ID3RS_DATA", ROOT.parent / "shared" / "data"))
PRESETS = ["id3", "c45", "cart", "auto"]
TARGETS = {
    "car.csv": "Acceptable", "mushroom.csv": "Edible?", "voting.csv": "party", "chess.csv": "outcome",
    "titanic.csv": "Survived", "adult.csv.gz": "income", "nursery.csv.gz": "class", "connect-4.csv.gz": "class",
    "splice.csv": "class", "soybean.csv": "class", "letter.csv.gz": "letter", "tic-tac-toe.csv": "class",
    "credit-g.csv": "class", "breast-cancer.csv": "class", "hypothyroid.csv": "class", "bank.csv": "y",
    "bank-full.csv.gz": "y",
}  # fmt: skip
REGRESSION_TARGETS = {"abalone.csv": "rings", "california-housing.csv.gz": "median_house_value"}


def require(present, what):
    """Skip without `what` on a user's machine. CI must have everything, so there it is a failure."""
    if not present:
        (pytest.fail if os.environ.get("ID3RS_REQUIRE_ALL") else pytest.skip)(f"needs {what}")
    return present


def program(name):
    return require(shutil.which(name), f"the program {name}")


def module(name):
    require(importlib.util.find_spec(name.partition(".")[0]), f"the Python package {name}")
    return importlib.import_module(name)


def data_path(name):
    require((DATA / name).exists(), f"the data set {name} in the folder that ID3RS_DATA names")
    return DATA / name


def read_table(name):
    separator = ";" if name.startswith("bank") else ","
    return pd.read_csv(data_path(name), sep=separator, na_values=["?", ""], keep_default_na=False)


def without_reading(tree):
    """The fields of a tree's file, less those that say how its training cells were written."""
    model = json.loads(tree.to_json())
    model["training"].pop("reading", None)
    for feature in model["features"]:
        for field in ("markers", "cleaning", "zoned"):
            feature.pop(field, None)
    return model


def all_nodes(tree):
    """Yield every node, parents first."""
    pending = [tree.root]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(node.children))
