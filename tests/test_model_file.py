"""The model file: its schema, files from earlier releases, and files that are not what they should be.

Never change a file under fixtures/. A new format version gets a folder of its own.
"""

import copy
import json
import pickle

import numpy as np
import pytest

import id3rs
from export_cases import EPOCH, MICROSECOND, case
from model_reference import number, score
from support import PRESETS, ROOT, module

FIXTURES = sorted((ROOT / "tests" / "fixtures").glob("v*/*.json"))
SCHEMA = json.loads((ROOT / "docs" / "model.schema.json").read_text())
MODEL = {
    "format": "id3rs",
    "format_version": 1,
    "training": {"algorithm": "cart", "criterion": "gini"},
    "classes": ["no", "yes"],
    "missing": "route",
    "features": [{"name": "x", "type": "number"}, {"name": "c", "type": "category", "categories": ["a", "b"]}],
    "nodes": [
        {"rows": 4, "counts": [[0, 2], [1, 2]], "feature": 0, "threshold": 0.5, "first_child": 1, "gain": 0.1},
        {"rows": 1, "counts": [[0, 1]]},
        {
            "rows": 3,
            "counts": [[0, 1], [1, 2]],
            "feature": 1,
            "subsets": [[0], [1, None]],
            "first_child": 3,
            "gain": 0.4,
        },
        {"rows": 1, "counts": [[0, 1]]},
        {"rows": 2, "counts": [[1, 2]]},
    ],
}
ABSENT = object()


@pytest.fixture(scope="module")
def validator():
    validators = module("jsonschema").Draft202012Validator
    validators.check_schema(SCHEMA)
    return validators(SCHEMA)


def native(cell):
    """A value as the file spells it, in Python's own types."""
    if not isinstance(cell, dict) or "infinity" in cell:
        return number(cell)
    ((scale, micros),) = cell.items()
    length = micros * MICROSECOND
    return {"duration": length, "timestamp": EPOCH + length, "time": (EPOCH + length).time()}[scale]


def edited(path, value, model=MODEL):
    model = holder = copy.deepcopy(model)
    for key in path[:-1]:
        holder = holder[key]
    if value is ABSENT:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return model


def paths(holder):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield (key,)
        if isinstance(value, dict | list):
            yield from ((key, *rest) for rest in paths(value))


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_model_predicts_what_it_always_has(path, validator):
    tree, model = id3rs.load(path), json.loads(path.read_text("utf-8"))
    validator.validate(model)
    records = [json.loads(line) for line in path.with_suffix(".jsonl").read_text("utf-8").splitlines()]
    expected = [(record["class"], record["outputs"]) for record in records]
    assert [score(model, record["row"]) for record in records] == expected
    rows = [{name: native(cell) for name, cell in record["row"].items()} for record in records]
    if tree.classes is None:
        found = [(0, [value]) for value in tree.predict(rows, on_unseen="ignore").tolist()]
    else:
        assert tree.classes.tolist() == list(map(native, model["classes"]))
        classes, outputs = (call(rows, on_unseen="ignore") for call in (tree.predict_index, tree.predict_proba))
        found = list(zip(classes.tolist(), outputs.tolist(), strict=True))
    assert found == expected


def test_the_fixtures_and_the_manual_cover_every_field():
    used = {key for path in FIXTURES for keys in paths(json.loads(path.read_text("utf-8"))) for key in keys}
    fields = {keys[-1] for keys in paths(SCHEMA) if keys[-2:-1] == ("properties",)}
    manual = (ROOT / "docs" / "model-file.md").read_text("utf-8")
    assert fields == {key for key in used if isinstance(key, str)}
    assert [field for field in fields if f"`{field}`" not in manual and f'"{field}"' not in manual] == []


@pytest.mark.parametrize("name", [*PRESETS, "regression auto", "awkward text", "extreme numbers"])
def test_a_new_file_fits_the_schema_and_reads_back_unchanged(name, validator, tmp_path):
    probed = case(name)
    probed.tree.save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text("utf-8")
    validator.validate(json.loads(text, parse_constant=pytest.fail))
    for tree in (id3rs.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(probed.tree))):
        assert tree.to_json() == text
        found, expected = (each.predict(probed.columns, on_unseen="ignore") for each in (tree, probed.tree))
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("path", "value", "reason"),
    [
        (("format",), "other", "its format is not"),
        (("format_version",), 2, "format version 2.*upgrade"),
        (("classes",), ["yes", "no"], "not sorted"),
        (("classes",), list(range(10_001)), "1 to 10000 classes"),
        (("features", 1, "name"), "x", "same name"),
        (("nodes",), [], "no nodes"),
        (("nodes", 2, "first_child"), 0, "cycle"),
        (("nodes", 2, "first_child"), 2, "cycle"),
        (("nodes", 2, "first_child"), 4, "past the last node"),
        (("nodes", 0, "first_child"), 2, "no earlier node leads to it"),
        (("nodes", 1), {**MODEL["nodes"][2]}, "another parent"),
        (("nodes", 0, "feature"), 2, "column that is not listed"),
        (("nodes", 0, "feature"), 1, "does not fit the type"),
        (("nodes", 2, "subsets"), [[0], [2]], "does not fit"),
        (("nodes", 2, "subsets"), [[0], [0, 1]], "overlap"),
        (("nodes", 1, "counts"), [[2, 1]], "class that is not listed"),
        (("nodes", 1, "counts"), [[0, 0]], "must be positive"),
        (("nodes", 0, "threshold"), float("nan"), "line 1"),
        (("nodes", 0, "code"), "import os", "unknown field"),
    ],
)
def test_a_malformed_model_is_refused_with_the_reason(path, value, reason):
    with pytest.raises(id3rs.Error, match=f"not a valid id3rs model: .*{reason}"):
        id3rs.Tree.from_json(json.dumps(edited(path, value)))


def test_a_later_version_is_named_even_if_its_fields_are_unknown():
    with pytest.raises(id3rs.Error, match="format version 7"):
        id3rs.Tree.from_json(json.dumps({"forest": [], **MODEL, "format_version": 7}))


def test_a_file_cut_anywhere_is_called_cut_short():
    text = json.dumps(MODEL)
    for end in range(len(text)):
        with pytest.raises(id3rs.Error, match="cut short"):
            id3rs.Tree.from_json(text[:end])


def test_oversized_deeply_nested_and_binary_files_are_refused(tmp_path):
    path = tmp_path / "model.json"
    with path.open("wb") as sparse:
        sparse.truncate(2**31 + 1)
    with pytest.raises(id3rs.Error, match="larger than the limit"):
        id3rs.load(path)
    for content in (b'{"classes":' + b"[" * 1_000_000, pickle.dumps(MODEL), json.dumps(MODEL).encode("utf-16")):
        path.write_bytes(content)
        with pytest.raises(id3rs.Error, match="not a valid id3rs model"):
            id3rs.load(path)


def test_any_single_edit_is_refused_or_gives_a_tree_that_works(validator):
    rows = [{"x": x, "c": c} for x in (0.0, 1.0, None) for c in ("a", "b", "z", None)]
    n_accepted = 0
    for path in paths(MODEL):
        for value in (ABSENT, None, -1, 0, 1, 3, 0.5, 2**32 - 1, 2**64, 1e308, True, "blend", [], [[]], {}):
            model = edited(path, value)
            try:
                tree = id3rs.Tree.from_json(json.dumps(model))
            except id3rs.Error:
                continue
            n_accepted += 1
            validator.validate(model)
            if tree.features == ["x", "c"]:
                assert tree.predict_proba(rows, on_unseen="ignore").tolist() == [score(model, row)[1] for row in rows]
            assert all([str(tree), tree.summary(), tree.to_code("c"), tree.to_sql("t")])
    assert n_accepted > 50
