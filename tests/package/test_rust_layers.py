"""The crate's layers import one way, and no files import each other in a circle."""

import re
from graphlib import CycleError, TopologicalSorter

import pytest

from support import ROOT

# A module imports only from the lines above its own.
LAYERS = """
    limits random show vectors
    error
    job
    atomic_file
    table
    options
    tree
    kernel
    model
    score
    explain export read write
    encode
    stats
    histogram
    split
    grow
    prune
    fit
    validate cluster
    python capi
"""
RANKS = {name: rank for rank, line in enumerate(LAYERS.splitlines()) for name in line.split()}
COMMENTS_AND_TEXT = re.compile(r"""//[^\n]*|r(#+)".*?"\1|'(?:\\.|[^\\'])'|"(?:\\.|[^\\"])*\"""", re.DOTALL)
UNIT_TESTS = re.compile(r"^#\[cfg\(test\)\]\nmod \w+ \{.*?^\}", re.DOTALL | re.MULTILINE)
USE = re.compile(r"^( *)(pub(?:\([^)]*\))? )?use ([^;]+);", re.MULTILINE)


def expand(use):
    """Yield each path of a `use`, with the name that it gives: `a::{b, c as d}` has two."""
    prefixes, path, name = [[]], [], None
    words = iter(re.findall(r"\w+|[{},*]", use + ","))
    for word in words:
        if word == "{":
            prefixes.append(prefixes[-1] + path)
            path = []
        elif word in ",}":
            if path:
                whole = prefixes[-1] + ([] if path == ["self"] else path)
                yield whole, name or whole[-1]
            path, name = [], None
            if word == "}":
                prefixes.pop()
        elif word == "as":
            name = next(words)
        else:
            path.append(word)


def imports(sources):
    """For each module, the modules that define what it names. A re-export is followed, and is no import."""
    code = {}
    for file, text in sources.items():
        module = tuple(part for part in file.removesuffix(".rs").split("/") if part not in ("mod", "lib"))
        code[module] = UNIT_TESTS.sub("", COMMENTS_AND_TEXT.sub("", text))
    names = {
        module: {name: path for *_, use in USE.findall(text) for path, name in expand(use)}
        for module, text in code.items()
    }

    def definer(module, path):
        """The module that defines `path`, as `module` writes it; `module` itself for another crate's."""
        for word in path:
            if word in ("crate", "super", "self"):
                module = {"crate": (), "super": module[:-1], "self": module}[word]
            elif (*module, word) in code:
                module = (*module, word)
            elif names[module].get(word, [word])[0] != word:
                module = definer(module, names[module][word])
            else:
                break
        return module

    found = {}
    for module, text in code.items():
        # The `super` of a module inside a file is that file.
        uses = [use for indent, public, use in USE.findall(text) if not public and not (indent and "super" in use)]
        paths = [path for use in uses for path, _ in expand(use)]
        paths += [path.split("::") for path in re.findall(r"\b\w+(?:::\w+)+", USE.sub("", text))]
        found[module] = {definer(module, path) for path in paths} - {module, ()}
    return found


def faults(sources):
    graph = imports(sources)
    found = [f"{top} is in no layer" for top in sorted({module[0] for module in graph if module} - RANKS.keys())]
    for module, others in sorted(graph.items()):
        found += [
            f"{'::'.join(module)} imports {'::'.join(other)}, which is not in an earlier layer"
            for other in sorted(others)
            if module and module[0] != other[0] and RANKS.get(other[0], -1) >= RANKS.get(module[0], len(LAYERS))
        ]
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return found
        except CycleError as error:
            circle = error.args[1][::-1]
            found.append("a circle: " + " -> ".join(map("::".join, circle)))
            graph[circle[0]].remove(circle[1])


def test_imports_follow_the_layers_and_make_no_circle():
    source = ROOT / "src"
    found = faults({path.relative_to(source).as_posix(): path.read_text("utf-8") for path in source.rglob("*.rs")})
    assert not found, "\n".join(found)


SOUND = {
    "lib.rs": "pub use model::Tree;\npub use table::{Column, Value as Cell};",
    "model/mod.rs": "use crate::{Cell, table::Column};\npub struct Tree;",
    "table/mod.rs": "pub use column::Column;\npub use value::Value;",
    "table/column.rs": "use super::Value;\npub struct Column;",
    "table/value.rs": '/// See [`crate::Tree`].\npub struct Value;\nconst NAME: &str = "crate::Tree";',
}


@pytest.mark.parametrize(
    ("file", "text", "fault"),
    [
        ("tree.rs", "use crate::{\n    Cell, Tree,\n};", "tree imports model, which is not in an earlier layer"),
        ("tree.rs", "fn new() -> crate::Tree {}", "tree imports model, which is not in an earlier layer"),
        ("table/value.rs", "use super::column::{self, Column};", "a circle: table::"),
        ("table/value.rs", "use crate::Column;", "a circle: table::"),
        ("forest.rs", "", "forest is in no layer"),
    ],
)
def test_the_check_finds_a_fault(file, text, fault):
    assert faults(SOUND) == []
    (found,) = faults({**SOUND, file: text})
    assert found.startswith(fault)
