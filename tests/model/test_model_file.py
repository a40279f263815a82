"""The model file: its schema, files from earlier releases, and files that are not what they should be.

Never change a released file under fixtures/. A new format version gets a folder of its own.
"""

import copy
import json
import pickle

import numpy as np
import pytest

import id3rs
from support import PRESETS, ROOT, module
from support.export_trees import EPOCH, MICROSECOND, case
from support.model_reference import number, read, score

SCHEMA = json.loads((ROOT / "docs" / "model.schema.json").read_text())
NODES = {
    "first_child": [1, 0, 3, 0, 0],
    "feature": [0, 1],
    "test": [0, 4],
    "gain": [0.1, 0.4],
    "threshold": [0.5],
    "n_codes": [1, 2],
    "code": [0, 1, -1],
    "weight": [2, 2, 1, 0, 1, 2, 1, 0, 0, 2],
}
SPARSE_NODES = {
    **NODES,
    "n_classes": [2, 1, 2, 1, 1],
    "class": [0, 1, 0, 0, 1, 0, 1],
    "weight": [2, 2, 1, 1, 2, 1, 2],
    "rows": [8, 2, 6, 2, 4],
    "probability": [0.5, 0.5, 0.75, 0.25, 0.25, 0.75, 1, 0, 0, 1],
}
MODEL = {
    "format": "id3rs",
    "format_version": 2,
    "training": {"algorithm": "cart", "criterion": "gini"},
    "task": "classification",
    "classes": ["no", "yes"],
    "missing": "route",
    "features": [{"name": "x", "type": "number"}, {"name": "c", "type": "category", "categories": ["a", "b"]}],
    "combine": "single",
    "trees": [NODES],
}
SPARSE = {**MODEL, "trees": [SPARSE_NODES]}
INHERITED = {**MODEL, "trees": [{**NODES, "inherited": [0, 0.5, 0.25, 0.9, 0]}]}
ABSENT = object()


@pytest.fixture(scope="module")
def validator():
    validators = module("jsonschema").Draft202012Validator
    validators.check_schema(SCHEMA)
    return validators(SCHEMA)


def fixtures(version):
    return sorted((ROOT / "tests" / "fixtures").glob(f"{version}/*.json"))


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


@pytest.mark.parametrize("path", fixtures("v*"), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_model_predicts_what_it_always_has(path, validator):
    tree, model = id3rs.load(path), read(path.read_text("utf-8"))
    validator.validate(json.loads(tree.to_json()))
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


@pytest.mark.parametrize("path", fixtures("v1"), ids=lambda path: path.stem)
def test_a_version_1_file_opens_whole(path):
    old, new = json.loads(path.read_text("utf-8")), json.loads(id3rs.load(path).to_json())
    assert ("estimate_method" in new["training"]) == ("estimate" in old["training"])
    new["training"].pop("estimate_method", None)
    for position, feature in enumerate(new["features"]):
        is_tested = position in old["nodes"].get("feature", [])
        assert feature.pop("zoned", False) == (is_tested and '"timestamp"' in json.dumps(feature))
    task = "classification" if old["classes"] else "regression"
    trees = [old.pop("nodes")]
    assert {"classes": None, **new} == {**old, "format_version": 2, "task": task, "combine": "single", "trees": trees}


@pytest.mark.parametrize("path", fixtures("v2"), ids=lambda path: path.stem)
def test_a_version_2_file_is_saved_again_unchanged(path):
    assert id3rs.load(path).to_json() == path.read_text("utf-8")


def test_the_fixtures_and_the_manual_cover_every_field():
    models = [json.loads(path.read_text("utf-8")) for path in fixtures("v2")]
    used = {keys[-1] for model in models for keys in paths(model) if "reading" not in keys[:-1]}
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
        (("format_version",), 3, "format version 3.*upgrade"),
        (("format_version",), 1, "unknown field `task`"),
        (("task",), "survival", "is unknown"),
        (("task",), "regression", "has no classes"),
        (("combine",), "vote", "unknown variant"),
        (("trees",), [], "0 trees, and needs 1"),
        (("trees",), [NODES, NODES], "2 trees, and needs 1"),
        (("classes",), ["yes", "no"], "not sorted"),
        (("classes",), list(range(10_001)), "1 to 10000 classes"),
        (("features", 1, "name"), "x", "same name"),
        (("trees", 0), {}, "no nodes"),
        (("trees", 0, "first_child", 2), 1, "cycle"),
        (("trees", 0, "first_child", 2), 2, "cycle"),
        (("trees", 0, "first_child", 2), 4, "past the last node"),
        (("trees", 0, "first_child", 0), 2, "no earlier node leads to it"),
        (("trees", 0, "first_child"), [1, 2, 0, 0, 0], "another parent"),
        (("trees", 0, "first_child", 1), 3, "`feature` has 2 entries, and needs 3"),
        (("trees", 0, "feature", 0), 2, "column that is not listed"),
        (("trees", 0, "feature", 0), 1, "does not fit the type"),
        (("trees", 0, "code"), [0, 2, -1], "does not fit the categories"),
        (("trees", 0, "code"), [0, 1, -2], "does not fit the categories"),
        (("trees", 0, "code"), [0, -1, 1], "not sorted"),
        (("trees", 0, "code"), [0, 0, 1], "overlap"),
        (("trees", 0, "code"), [-1, 0, -1], "overlap"),
        (("trees", 0, "class", 2), 2, "class that is not listed"),
        (("trees", 0, "class", 1), 0, "classes are not sorted"),
        (("trees", 0, "weight", 2), 0, "one must be positive"),
        (("trees", 0, "weight", 0), -1, "must not be negative"),
        (("trees", 0, "rows", 0), 0, "rows must be a positive"),
        (("trees", 0, "probability", 0), 0.6, "do not add up to 1"),
        (("trees", 0, "value"), [1, 2, 3, 4, 5], "`value` has 5 entries, and needs 0"),
        (("trees", 0, "threshold", 0), float("nan"), "line 1"),
        (("trees", 0, "script"), "import os", "unknown field"),
    ],
)
def test_a_malformed_model_is_refused_with_the_reason(path, value, reason):
    with pytest.raises(id3rs.Error, match=f"not a valid id3rs model: .*{reason}"):
        id3rs.Tree.from_json(json.dumps(edited(path, value, SPARSE)))


def test_a_node_inherits_a_share_of_its_parents_probabilities():
    tree, rows = id3rs.Tree.from_json(json.dumps(INHERITED)), {"x": [0, 1, 1], "c": ["a", "a", "b"]}
    # The second row's parent has 0.25 * 1/2 + 0.75 * 1/3 = 0.375 for "no".
    expected = [[0.75, 0.25], [0.9 * 0.375 + 0.1, 0.9 * 0.625], [0, 1]]
    np.testing.assert_allclose(tree.predict_proba(rows), expected)
    assert tree.predict(rows).tolist() == ["no", "yes", "yes"]
    pruned = tree.prune(rows, ["no", "yes", "yes"])
    np.testing.assert_allclose(pruned.predict_proba(rows), [[0.75, 0.25], [0.375, 0.625], [0.375, 0.625]])
    assert json.loads(pruned.to_json())["trees"][0]["inherited"] == [0, 0.5, 0.25]


@pytest.mark.parametrize(
    ("path", "value", "reason"),
    [
        (("trees", 0, "inherited", 0), 0.5, "be 0 at the root"),
        (("trees", 0, "inherited", 1), 1.5, "from 0 to 1"),
        (("trees", 0, "weight", 0), 0, "lacks one of its classes"),
        (("trees", 0, "probability"), SPARSE_NODES["probability"], "`inherited` has 5 entries, and needs 0"),
    ],
)
def test_shares_that_cannot_be_inherited_are_refused(path, value, reason):
    with pytest.raises(id3rs.Error, match=reason):
        id3rs.Tree.from_json(json.dumps(edited(path, value, INHERITED)))


def test_numbers_read_back_as_the_same_double():
    for threshold in (-0.0, 5e-324, 2.0**31, -(2.0**31), 2.0**53 + 2, 0.1 + 0.2, 1.7976931348623157e308):
        saved = id3rs.Tree.from_json(json.dumps(edited(("trees", 0, "threshold"), [threshold]))).to_json()
        assert float(json.loads(saved)["trees"][0]["threshold"][0]).hex() == threshold.hex()


def test_a_file_of_many_lines_holds_its_numbers_in_order():
    x = np.random.default_rng(0).normal(size=20_000)
    text = id3rs.fit({"x": x}, x, algorithm="cart", task="regression").to_json()
    assert text.count("\n") > 50
    assert [score(model, {"x": cell})[1][0] for model in [read(text)] for cell in x[:200]] == x[:200].tolist()
    for spaced in (text, text.replace("\n", "\r\n"), json.dumps(json.loads(text), indent=0)):
        assert id3rs.Tree.from_json(spaced).to_json() == text


@pytest.mark.parametrize(
    "entries",
    ["1,0,\n3,0,0\n", "1,0\n,3,0,0\n", "1,0,3,0,0", "1,0,\n3,0,\n0\n\n", "1,0\n3,0,0\n", "1,0,3,0,0,\n",
     "1,0,3,0,0,\n\n", "1,0,\n,\n3,0,0\n", "1,0,3,0,\n0 ,\n \n", '1,0,3,0,0],"rows":[\n', "1,0,3,0,0.5\n", "\n"],
)  # fmt: skip
def test_line_breaks_do_not_change_what_a_file_means(entries):
    def outcome(text):
        try:
            return id3rs.Tree.from_json(text).to_json()
        except id3rs.Error as error:
            return str(error).split(" at line")[0]

    text = json.dumps(MODEL).replace('"first_child": [1, 0, 3, 0, 0', f'\n"first_child":[\n{entries}') + "\n"
    assert outcome(text) == outcome(text.replace("\n", " "))


def test_a_later_version_is_named_even_if_its_fields_are_unknown():
    with pytest.raises(id3rs.Error, match="format version 7"):
        id3rs.Tree.from_json(json.dumps({"forest": [], **MODEL, "format_version": 7}))


@pytest.mark.parametrize("text", [json.dumps(MODEL), fixtures("v1")[0].read_text("utf-8").strip()], ids=["v2", "v1"])
def test_a_file_cut_anywhere_is_called_cut_short(text):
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


@pytest.mark.parametrize("whole", [MODEL, SPARSE], ids=["dense", "sparse"])
def test_any_single_edit_is_refused_or_gives_a_tree_that_works(whole, validator):
    rows = [{"x": x, "c": c} for x in (0.0, 1.0, None) for c in ("a", "b", "z", None)]
    n_accepted = 0
    for path in paths(whole):
        for value in (ABSENT, None, -1, 0, 1, 3, 0.5, 2**32 - 1, 2**64, 1e308, True, "blend", [], [[]], {}):
            model = edited(path, value, whole)
            try:
                tree = id3rs.Tree.from_json(json.dumps(model))
            except id3rs.Error:
                continue
            n_accepted += 1
            validator.validate(model)
            if tree.features == ["x", "c"]:
                expected = [score(read(json.dumps(model)), row)[1] for row in rows]
                assert tree.predict_proba(rows, on_unseen="ignore").tolist() == expected
            assert all([str(tree), tree.summary(), tree.to_code("c"), tree.to_sql("t")])
    assert n_accepted > 50
