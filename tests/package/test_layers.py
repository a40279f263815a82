"""The Python package's imports run one way."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import id3rs

# A module may import from its own part and from earlier layers. "" is the package's own `__init__`.
LAYERS = [
    ["_core"],
    ["_values", "_progress"],
    ["_files", "_results"],
    ["_input"],
    ["_tree"],
    ["_training"],
    [""],
    ["_cli", "sklearn", "dask", "spark"],
    ["__main__"],
]
DEPTHS = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}


def sources():
    """Each module's text, by its name within the package."""
    root = Path(id3rs.__file__).parent
    paths = {path: path.relative_to(root).with_suffix("").parts for path in [*root.rglob("*.py"), *root.rglob("*.pyi")]}
    return {".".join(p for p in parts if p != "__init__"): path.read_text("utf-8") for path, parts in paths.items()}


def imports(source, modules):
    """The modules of the package that `source` imports, within functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            parent = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for package, _, name in (f"{parent}{alias.name}".partition(".") for alias in node.names):
                if package == "id3rs":
                    yield name if name in modules else name.rpartition(".")[0]


def check(modules):
    graph = {name: set(imports(source, modules)) for name, source in modules.items()}
    for name, imported in graph.items():
        for other in imported:
            part, other_part = name.partition(".")[0], other.partition(".")[0]
            assert part == other_part or DEPTHS[other_part] < DEPTHS[part], f"{name} may not import {other or 'id3rs'}"
    TopologicalSorter(graph).prepare()


def test_imports_follow_the_layers():
    check(sources())


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("from id3rs._tree.base import TreeBase", AssertionError),
        ("from id3rs._results import node", AssertionError),
        ("def late(): import id3rs", AssertionError),
        ("from id3rs._files.reading import open_text", CycleError),
    ],
)
def test_a_wrong_import_is_caught(line, error):
    modules = sources()
    with pytest.raises(error):
        check(modules | {"_files.file": f"{modules['_files.file']}\n{line}"})
