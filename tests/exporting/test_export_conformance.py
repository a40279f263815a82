"""Every export, run for real, gives the labels of `predict` and its probabilities to the last bit."""

import numpy as np
import pytest

import id3rs
from support import module
from support.export_databases import connect, run_sql
from support.export_runners import run_c, run_java, run_javascript, run_onnx, run_python
from support.export_trees import BUILDERS, case, fitted, many_categories

every_case = pytest.mark.parametrize("name", BUILDERS)
WAYS_IN = ["names", "array"]


def assert_agrees(probed, found):
    labels, outputs = probed.expected()
    assert found[0] == labels
    np.testing.assert_array_equal(found[1], outputs)


@every_case
def test_c_agrees(name, tmp_path):
    assert_agrees(case(name), run_c(case(name), tmp_path))


@every_case
@pytest.mark.parametrize("way", WAYS_IN)
@pytest.mark.parametrize("runner", [run_python, run_javascript])
def test_a_module_agrees(runner, way, name, tmp_path):
    assert_agrees(case(name), runner(case(name), tmp_path, way))


@pytest.fixture(scope="module")
def java_results(tmp_path_factory):
    results = run_java(list(map(case, BUILDERS)), tmp_path_factory.mktemp("java"), WAYS_IN)
    return dict(zip(BUILDERS, zip(*results, strict=True), strict=True))


@every_case
def test_java_agrees(name, java_results):
    for found in java_results[name]:
        assert_agrees(case(name), found)


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres"])
def database(request):
    with connect(request.param) as connection:
        yield connection, request.param


@every_case
def test_sql_agrees(name, database):
    if (name, database[1]) == ("durations", "sqlite"):
        with pytest.raises(id3rs.Error, match="no type for durations"):
            run_sql(case(name), *database)
    else:
        assert_agrees(case(name), run_sql(case(name), *database))


@every_case
def test_onnx_agrees_or_refuses_to_blend(name, tmp_path):
    if name == "c45" or "blended" in name:
        with pytest.raises(id3rs.Error, match='missing="route"'):
            case(name).tree.to_onnx()
    else:
        assert_agrees(case(name), run_onnx(case(name), tmp_path))


# The reference `LabelEncoder` never finds NaN, against its own specification, so no case has numbers as categories.
@pytest.mark.parametrize("name", ["few subsets", "wide multiway", "extreme numbers", "missing alone", "one leaf"])
def test_onnx_agrees_under_the_reference_implementation_of_its_operators(name, tmp_path):
    assert_agrees(case(name), run_onnx(case(name), tmp_path, module("onnx.reference").ReferenceEvaluator))


def test_the_cases_are_not_trivial():
    assert all(case(name).tree.n_leaves > 1 for name in BUILDERS if name != "one leaf")
    assert case("depth 4999").tree.depth == 4999
    assert case("awkward text").tree.used_features == case("awkward text").tree.features


def test_trees_past_the_limits_of_a_java_method_and_class_compile(tmp_path):
    x = np.arange(50_000) / 7
    leafy = fitted({"x": x.tolist()}, x, algorithm="cart", task="regression")
    wide = many_categories(70_000, algorithm="cart")
    # Each leaf has probabilities of its own, for as many classes as a table of outcomes takes.
    weights = np.random.default_rng(0).random(16 * 600)
    columns, labels = {"x": (np.arange(16 * 600) // 16).tolist()}, np.arange(16 * 600) % 16
    varied = fitted(columns, labels, algorithm="cart", sample_weight=weights)
    assert (leafy.tree.n_leaves, varied.tree.n_leaves) == (50_000, 600)
    cases = [leafy, wide, varied]
    for large, by_name, by_position in zip(cases, *run_java(cases, tmp_path, WAYS_IN), strict=True):
        assert_agrees(large, by_name)
        assert_agrees(large, by_position)
        assert_agrees(large, run_c(large, tmp_path, flags=["-O0"]))
        assert_agrees(large, run_onnx(large, tmp_path))
