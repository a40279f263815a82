"""What each command does."""

import dataclasses
import json
import math
import os
import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

import numpy as np

import id3rs
from id3rs import _core
from id3rs._cli.arguments import GAINS, PROGRESS, READING, SCORING, TRAINING, WRITING
from id3rs._files.file import STANDARD_STREAM, File, check_distinct
from id3rs._files.writing import open_output
from id3rs._results.rules import FACTS

_LANGUAGES = {
    ".sql": "sql", ".py": "python", ".c": "c", ".h": "c", ".java": "java", ".js": "javascript", ".mjs": "javascript",
    ".onnx": "onnx", ".dot": "dot", ".gv": "dot",
}  # fmt: skip


def _given(arguments: Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _file(arguments: Namespace) -> File:
    return File(arguments.file, **_given(arguments, READING))


def _output(arguments: Namespace) -> str | None:
    """Return the path to write to, or None for standard output. It is checked before any work is done."""
    if arguments.output in (None, STANDARD_STREAM):
        return None
    path = File(arguments.output).path
    check_distinct(path, *(File(vars(arguments)[name]).path for name in ("model", "file") if name in arguments))
    if not os.path.isdir(folder := os.path.dirname(path) or "."):
        raise _core.OptionError(f"{path} cannot be written, as there is no folder {folder}; create it")
    return path


def _model_output(arguments: Namespace) -> str | None:
    if (path := _output(arguments)) is not None:
        _core.read.check_name(path, ["json"])
    return path


def _write(path: str | None, contents: bytes) -> None:
    """Write what another program will read, whatever the terminal's encoding."""
    with open_output(path or STANDARD_STREAM) as output:
        output.write(contents)


def _plain(value: Any) -> Any:
    """Return a result as what strict JSON holds: NaN and infinities are null, and times are text."""
    if isinstance(value, np.ndarray):
        return _plain(value.tolist())
    if hasattr(value, "_asdict"):
        return _plain(value._asdict())
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def _print_json(facts: object) -> None:
    print(json.dumps(_plain(facts)))


def _report(arguments: Namespace, result: Any, *extras: str) -> None:
    """Print a result's table, or as JSON its fields and any `extras` that it has."""
    if not arguments.json:
        return print(result)
    names = [*(field.name for field in dataclasses.fields(result)), *extras]
    _print_json({name: getattr(result, name) for name in names if hasattr(result, name)})


def _present(arguments: Namespace, tree: id3rs.Tree, path: str | None = None) -> None:
    """Save a tree if there is a path, and print it."""
    if path is not None:
        tree.save(path)
    if arguments.output == STANDARD_STREAM:
        _write(None, tree.to_json().encode())
    elif arguments.json:
        names = ("classes", "features", "used_features", "n_nodes", "n_leaves", "depth")
        _print_json({name: getattr(tree, name) for name in names} | {"summary": tree.summary(), "text": tree.to_text()})
    else:
        print(f"{tree.summary()}\n\n{tree.to_text() if arguments.command == 'show' else tree}")


def fit(arguments: Namespace) -> None:
    path = _model_output(arguments)
    _present(arguments, id3rs.fit(_file(arguments), arguments.target, **_given(arguments, TRAINING)), path)


def predict(arguments: Namespace) -> None:
    path, options = _output(arguments), _given(arguments, WRITING | SCORING | PROGRESS)
    if path is None and arguments.json:
        raise _core.OptionError("--json reports on a file of predictions; name that file with -o")
    if path is None and sys.stdout.isatty():
        options.setdefault("progress", False)
    n_rows = id3rs.load(arguments.model).predict_file(_file(arguments), path or STANDARD_STREAM, **options)
    if arguments.json:
        _print_json({"n_rows": n_rows, "output": path})


def evaluate(arguments: Namespace) -> None:
    result = id3rs.load(arguments.model).evaluate(_file(arguments), arguments.target, **_given(arguments, SCORING))
    _report(arguments, result, "accuracy", "precision", "recall")


def cv(arguments: Namespace) -> None:
    options = _given(arguments, TRAINING)
    _report(arguments, id3rs.cross_validate(_file(arguments), arguments.target, arguments.folds, **options), "error")


def prune(arguments: Namespace) -> None:
    path, tree = _model_output(arguments), id3rs.load(arguments.model)
    _present(arguments, tree.prune(_file(arguments), arguments.target, **_given(arguments, SCORING)), path)


def gains(arguments: Namespace) -> None:
    _report(arguments, id3rs.gain_table(_file(arguments), arguments.target, **_given(arguments, GAINS)))


def show(arguments: Namespace) -> None:
    path, tree = _output(arguments), id3rs.load(arguments.model)
    if arguments.output is not None:
        if path is None or arguments.rules or arguments.json:
            raise _core.OptionError("-o names a picture's file, and goes with neither --rules nor --json")
        tree.draw(path)
    elif not arguments.rules:
        _present(arguments, tree)
    elif arguments.json:
        _print_json([{name: getattr(rule, name) for name in FACTS} for rule in tree.rules()])
    else:
        print(tree.rules().to_text())


def _exported(tree: id3rs.Tree, language: Any, arguments: Namespace) -> bytes:
    for_sql = _given(arguments, ("table", "dialect", "keep"))
    if language == "sql" and "table" not in for_sql:
        raise _core.OptionError("SQL needs the table to select from; name it with --table")
    if language != "sql" and (for_sql or arguments.probabilities):
        raise _core.OptionError("--table, --dialect, --keep and --proba are for SQL alone; leave them out")
    if arguments.name is not None and language not in ("c", "java"):
        raise _core.OptionError("--name is for C and Java alone; leave it out")
    if language == "onnx":
        return tree.to_onnx()
    if language == "sql":
        text = tree.to_sql(**for_sql, probabilities=arguments.probabilities)
    else:
        text = tree.to_dot() if language == "dot" else tree.to_code(language, name=arguments.name)
    return (text.removesuffix("\n") + "\n").encode()


def export(arguments: Namespace) -> None:
    path = _output(arguments)
    language = arguments.to or _LANGUAGES.get(os.path.splitext(path or "")[1].lower())
    if language is None:
        raise _core.OptionError("say what to write with --to, or with an output name such as -o model.sql")
    if language == "onnx" and path is None and sys.stdout.isatty():
        raise _core.OptionError("ONNX is not text; name a file with -o")
    if path is not None:
        _core.read.check_name(path, [suffix[1:] for suffix, name in _LANGUAGES.items() if name == language])
    _write(path, _exported(id3rs.load(arguments.model), language, arguments))
