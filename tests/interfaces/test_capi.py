"""The C library, its header, and the examples for C and Rust."""

import ctypes as c
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import id3rs
from support import ROOT
from support.c_library import CONSTANTS, HEADER, Column, Feature, Handle, Memory, Results, Value, build, open_library
from support.export_runners import STRICT_C, run
from support.export_trees import BUILDERS, case

BAD_ARGUMENT, BAD_MODEL, BAD_DATA, IO_ERROR = (
    CONSTANTS[s] for s in ("BAD_ARGUMENT", "BAD_MODEL", "BAD_DATA", "IO_ERROR")
)


@pytest.fixture(scope="module")
def library_path():
    return build()


@pytest.fixture(scope="module")
def library(library_path):
    return open_library(library_path)


@pytest.fixture
def handle(library):
    """A tree that tests `sky`, and `wind` only under the sun."""
    days = {"sky": ["sun", "sun", "rain", "rain"], "id": [7.0] * 4, "wind": [1.5, 9.5, 1.5, 9.5]}
    return Handle(library, id3rs.fit(days, [5, 3, 8, 8], algorithm="id3"))


def assert_agrees(probed, classes, outputs):
    np.testing.assert_array_equal(outputs, probed.expected()[1])
    if probed.tree.classes is not None:
        np.testing.assert_array_equal(classes, probed.tree.predict_index(probed.columns, on_unseen="ignore"))


def test_the_header_is_what_cbindgen_writes():
    assert run("cbindgen", "--quiet", "--config", "cbindgen.toml", "src/capi/mod.rs", cwd=ROOT) == HEADER


def test_the_abi_version_is_the_headers(library):
    assert library.id3rs_abi_version() == CONSTANTS["ABI_VERSION"]


def test_the_c_example_scores_what_the_rust_example_trains(library_path, tmp_path):
    model, folder = tmp_path / "model.json", library_path.parent
    options = ["--quiet", "--features", "capi", "--target-dir", folder.parent, "--example", "train_and_score"]
    trained = run("cargo", "run", *options, "--", model, cwd=ROOT)
    assert trained.endswith("day 0: yes\nday 1: no\nday 2: no\nin a gale: no\n")
    linking = [f"-L{folder}", f"-Wl,-rpath,{folder}", "-lid3rs"]
    run("gcc", *STRICT_C, "examples/score.c", "-Iinclude", *linking, "-o", tmp_path / "score", cwd=ROOT)
    # The third day's sky is missing, so it stops at the root, where 5 of 9 rows say no.
    expected = (
        "sky: 3 categories\nwind: 0 categories\nin a gale: no\nday 0: yes (1.00)\nday 1: no (1.00)\nday 2: no (0.56)\n"
    )
    assert run(tmp_path / "score", model) == expected
    checks = ["--error-exitcode=1", "--leak-check=full", "--errors-for-leak-kinds=definite"]
    assert run("valgrind", *checks, tmp_path / "score", model) == expected


@pytest.mark.parametrize("name", [name for name in BUILDERS if name != "depth 4999"])
def test_rows_and_batches_agree_with_predict(library, name):
    probed, memory = case(name), Memory()
    handle = Handle(library, probed.tree)
    classes, outputs, unseen = zip(*map(handle.row, probed.rows), strict=True)
    assert_agrees(probed, np.concatenate(classes), np.concatenate(outputs))
    for text_kind in ("TEXT", "PACKED_TEXT", "CODES"):
        columns = {column: memory.column(cells, text_kind) for column, cells in probed.tested.items()}
        *found, n_unseen = handle.batch(columns, probed.n_rows)
        assert_agrees(probed, *found)
        assert n_unseen == sum(unseen)


@pytest.mark.parametrize(("kind", "dtype"), [("DOUBLE", "f8"), ("FLOAT", "f4"), ("INT32", "i4"), ("UINT64", "u8")])
def test_threads_share_a_tree_and_read_a_matrix_in_place(library, kind, dtype):
    matrix = np.random.default_rng(0).integers(0, 10, (30_000, 2)).astype(dtype)
    truth = (matrix[:, 0] > 4) & (matrix[:, 1] > 2)
    handle = Handle(library, id3rs.fit(matrix[:2000], truth[:2000], algorithm="cart"))
    columns = {f"x{i}": Column(CONSTANTS[kind], matrix[:, i:].ctypes.data, stride=2) for i in range(2)}
    with ThreadPoolExecutor(4) as pool:
        for classes, _, _ in pool.map(lambda n_threads: handle.batch(columns, len(matrix), n_threads), [0, 1, 2, 1]):
            np.testing.assert_array_equal(classes, truth)


def test_a_tree_lists_its_columns_categories_and_classes(handle):
    assert [handle.get(what, c.c_size_t).value for what in ("n_features", "n_classes")] == [3, 3]
    features = [handle.get("feature", Feature, position) for position in range(3)]
    text, double = CONSTANTS["TEXT"], CONSTANTS["DOUBLE"]
    assert [(c.string_at(f.name), f.name_length, f.kind, f.is_tested, f.n_categories) for f in features] == [
        (b"sky", 3, text, True, 2),
        (b"id", 2, text, False, 0),
        (b"wind", 4, double, True, 0),
    ]
    category, label = handle.get("category", Value, 0, 1), handle.get("class", Value, 2)
    assert (category.kind, c.string_at(category.text), category.length) == (text, b"sun", 3)
    assert (label.kind, label.integer, c.string_at(label.text)) == (CONSTANTS["INT64"], 8, b"8")
    for what, kind, *positions in [("feature", Feature, 3), ("class", Value, 3), ("category", Value, 0, 2)]:
        with pytest.raises(ValueError, match=f"status {BAD_ARGUMENT}: there is no {what}"):
            handle.get(what, kind, *positions)


def test_only_tested_cells_are_judged(handle):
    assert handle.row({"sky": "rain", "wind": "strong"})[::2] == (2, 0)
    assert handle.row({"sky": "fog", "id": "new"})[::2] == (2, 1)
    with pytest.raises(ValueError, match=f'status {BAD_DATA}: column "wind".*"strong" is not a number'):
        handle.row({"sky": "sun", "wind": "strong"})


def test_every_null_pointer_gets_a_status(library, handle):
    memory = Memory()
    room, text = memory.address(np.zeros(16)), handle.tree.to_json().encode()
    results = c.byref(Results(classes=room))
    columns = (Column * 3)(memory.column(["sun"]), Column(), memory.column([1.0]))
    made = c.c_void_p()
    calls = {
        "tree_from_json": [text, len(text), c.byref(made)],
        "tree_load": [bytes(ROOT / "tests" / "fixtures" / "v1" / "cart.json"), c.byref(made)],
        "tree_n_features": [handle.pointer, c.c_void_p(room)],
        "tree_n_classes": [handle.pointer, c.c_void_p(room)],
        "tree_feature": [handle.pointer, 0, c.c_void_p(room)],
        "tree_category": [handle.pointer, 0, 0, c.c_void_p(room)],
        "tree_class": [handle.pointer, 0, c.c_void_p(room)],
        "predict_row": [handle.pointer, c.c_void_p(memory.values([None] * 3)), 3, results],
        "predict_batch": [handle.pointer, columns, 3, 1, 1, results],
    }
    assert set(calls) == set(re.findall(r"id3rs_status id3rs_(\w+)", HEADER))
    for name, arguments in calls.items():
        function = getattr(library, f"id3rs_{name}")
        assert function(*arguments) == CONSTANTS["OK"]
        library.id3rs_tree_free(made)
        made.value = None
        for position in (position for position, argument in enumerate(arguments) if not isinstance(argument, int)):
            assert function(*arguments[:position], None, *arguments[position + 1 :]) == BAD_ARGUMENT
            assert library.id3rs_last_error().endswith(b"is null")


def test_a_bad_model_gets_a_status_and_no_tree(library, handle, tmp_path):
    for text in (b"", b"\xff", b"[]", handle.tree.to_json().encode()[:-9]):
        made = c.c_void_p(8)
        assert library.id3rs_tree_from_json(text, len(text), c.byref(made)) == BAD_MODEL
        assert made.value is None
    assert library.id3rs_tree_load(bytes(tmp_path / "absent.json"), c.byref(made)) == IO_ERROR
    assert b"absent.json" in library.id3rs_last_error()
    with ThreadPoolExecutor(1) as other_thread:
        assert other_thread.submit(library.id3rs_last_error).result() == b""


def test_a_bad_column_gets_a_status(handle):
    memory = Memory()
    wind, packed = memory.column([1.0, 2.0]), CONSTANTS["PACKED_TEXT"]
    for sky, message in [
        (Column(), f'status {BAD_DATA}: column "sky": the tree tests it'),
        (Column(99, wind.cells), f"status {BAD_ARGUMENT}: 99 is not a kind"),
        (Column(wind.kind), "`cells` is null"),
        (Column(wind.kind, wind.cells + 1), "`cells` is not aligned"),
        (Column(wind.kind, wind.cells, stride=2**63), "`cells` has an impossible length"),
        (Column(packed, memory.address(b"ab"), offsets=memory.address(np.array([0, 2, 1]))), "offsets"),
        (Column(packed, memory.address(b"a\xff"), offsets=memory.address(np.array([0, 1, 2]))), "not UTF-8"),
    ]:
        with pytest.raises(ValueError, match=message):
            handle.batch({"sky": sky, "wind": wind}, 2)
    assert handle.batch({"sky": Column(CONSTANTS["TEXT"]), "wind": Column(wind.kind)}, 0)[1].shape == (0, 3)
    with pytest.raises(ValueError, match="give all 3 training columns"):
        handle.score(handle.library.id3rs_predict_row, 1, memory.values([None]), 1)
