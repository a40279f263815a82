"""The commands and their flags. A flag is named after the keyword that it sets."""

from __future__ import annotations

import argparse
from typing import Any, Literal, get_args, get_origin, get_type_hints

from id3rs._core import __version__
from id3rs._files.file import FORMATS
from id3rs._training.fit import fit

# For each keyword, what `add_argument` takes; or only the help, if its type in `fit` says the rest.
Options = dict[str, dict[str, Any] | str]

_EXAMPLES = """\
examples:
  id3rs fit train.csv --target Survived -o model.json
  id3rs predict model.json new.csv --keep PassengerId --proba -o scored.csv
  id3rs evaluate model.json test.csv --target Survived
  id3rs show model.json -o tree.svg

A file is CSV, TSV, JSON Lines or ARFF (gzip too), Parquet (or a folder) or xlsx; - is standard input.
Exit status: 0 for success, 1 for bad data, 2 for misuse. `id3rs COMMAND --help` says more."""


def alpha(text: str) -> float | str:
    return text if text == "cv" else float(text)


def delimiter(text: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)


def destination(text: str) -> str:
    return "-" if text == "/dev/stdout" else text


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def class_weight(text: str) -> str | dict[str, float]:
    if text == "balanced":
        return text
    return {label: float(factor) for label, _, factor in (pair.rpartition("=") for pair in text.split(","))}


class _Levels(argparse.Action):
    """Gathers each COLUMN=LOW,...,HIGH into one dict."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: Any, text: Any, option_string: str | None = None
    ) -> None:
        column, has_levels, levels = text.partition("=")
        if not has_levels:
            parser.error(f"{option_string} needs a column and its levels, as in size=S,M,L")
        setattr(namespace, self.dest, (getattr(namespace, self.dest) or {}) | {column: names(levels)})


def _choice(*choices: str, help: str) -> dict[str, Any]:
    return {"choices": choices, "help": help}


def _columns(help: str) -> dict[str, Any]:
    return {"action": "extend", "nargs": 1, "metavar": "COLUMN", "help": f"{help}; repeat it for more"}


def _value(kind: Any, metavar: str, help: str) -> dict[str, Any]:
    return {"type": kind, "metavar": metavar, "help": help}


def _switch(help: str) -> dict[str, Any]:
    return {"action": "store_true", "help": help}


READING: Options = {
    "format": _choice(*FORMATS, help="by default it follows the file's name"),
    "encoding": _value(str, "NAME", "such as windows-1252"),
    "delimiter": _value(delimiter, "CHAR", "one character, tab or space"),
    "quote": {"choices": ('"', "'"), "metavar": "MARK", "help": "a double or a single quote"},
    "sheet": _value(str, "NAME", "a worksheet's name, or its position from 0"),
    "skip_rows": _value(int, "N", "lines to pass over at the top"),
    "header": {"action": argparse.BooleanOptionalAction, "help": "whether the first row holds column names"},
    "names": _value(names, "A,B,...", "the columns of a file that has no header"),
    "missing_values": {"action": "append", "metavar": "TEXT", "help": "replaces the usual markers; repeat it for more"},
    "decimal": {"choices": (".", ","), "metavar": "MARK", "help": "a point or a comma"},
    "date_order": _choice("dmy", "mdy", help="how to read 01/02/2024"),
    "case": _choice("keep", "fold", help="for categories that differ only in letter case"),
}
COLUMNS: Options = {
    "algorithm": "the preset",
    "task": "classification by default",
    "features": _columns("use only this column"),
    "ignore": _columns("leave this column out"),
    "categorical": _columns("treat this column as categories"),
    "ordered": {"action": _Levels, "metavar": "COLUMN=LOW,...,HIGH", "help": "ordered categories; repeat it for more"},
    "criterion": "how splits are scored",
    "missing": "whether a missing value takes one branch or all",
    "sample_weight": "the weight of each row",
    "counts": "how many separate rows each row stands for",
    "class_weight": _value(class_weight, "WEIGHTS", "balanced, or LABEL=FACTOR,..."),
}
SIZE: Options = {
    "pruning": "by default the preset's",
    "confidence": "for error_based pruning",
    "ccp_alpha": _value(alpha, "ALPHA", "a number or cv, for cost_complexity pruning"),
    "max_depth": "the most tests on a path",
    "max_leaves": "the most leaves",
    "min_samples_split": "the fewest rows in a node that is split",
    "min_samples_leaf": "the fewest rows in a leaf",
    "min_weight_fraction_leaf": "the least share of the total weight in a leaf",
    "min_gain": "the gain that a split must exceed",
    "groups": "keep each group, such as a patient, in one fold",
    "order_by": "score each fold by a tree grown on earlier rows only",
    "repeats": "what equal rows are",
    "seed": "decides how rows are dealt to folds",
}
JOBS: Options = {"n_jobs": "threads; all cores by default"}
PROGRESS: Options = {"progress": {"action": argparse.BooleanOptionalAction, "help": "a bar on standard error"}}
SCORING: Options = {"on_unseen": _choice("warn", "ignore", "error", help="for a cell unlike any in training"), **JOBS}
WRITING: Options = {
    "keep": _columns("copy this column to the output"),
    "probabilities": _switch("add a column of probabilities for each class"),
    "raw": _switch("write text as it is, even if a spreadsheet would run it as a formula"),
}
GAINS = COLUMNS | JOBS | PROGRESS
TRAINING = COLUMNS | SIZE | JOBS | PROGRESS

FLAGS = {name: "--" + name.replace("_", "-") for name in READING | TRAINING | SCORING | WRITING}
FLAGS["probabilities"] = "--proba"


_FIT_TYPES = get_type_hints(fit)


def _as_in_fit(name: str, help: str) -> dict[str, Any]:
    kinds = (_FIT_TYPES[name], *get_args(_FIT_TYPES[name]))
    if choices := [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]:
        return _choice(*choices, help=help)
    if int in kinds or float in kinds:
        return _value(int, "N", help) if int in kinds else _value(float, "NUMBER", help)
    return _value(str, "COLUMN", help)


def _add_options(parser: argparse.ArgumentParser, title: str, options: Options) -> None:
    group = parser.add_argument_group(title)
    for name, details in options.items():
        settings = _as_in_fit(name, details) if isinstance(details, str) else details
        group.add_argument(FLAGS[name], dest=name, **settings)


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of the whole command line."""
    layout: dict[str, Any] = {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}
    parser = argparse.ArgumentParser("id3rs", description="Decision trees on raw tables.", epilog=_EXAMPLES, **layout)
    parser.add_argument("--version", action="version", version=f"id3rs {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def add(usage: str, job: str, example: str, output: str = "", options: Options | None = None) -> Any:
        name, *operands = usage.split()
        epilog = f"example:\n  id3rs {name} {example}"
        command = commands.add_parser(
            name, help=job, description=f"{job[0].upper()}{job[1:]}.", epilog=epilog, **layout
        )
        if "MODEL" in operands:
            command.add_argument("model", metavar="MODEL", help="a model file, from fit -o")
        if "FILE" in operands:
            command.add_argument("file", metavar="FILE", help="the table, or - for standard input")
        if "TARGET" in operands:
            command.add_argument("-t", "--target", required=True, metavar="COLUMN", help="the column to predict")
        if output:
            command.add_argument("-o", "--output", type=destination, metavar="PATH", help=output)
        if name != "export":
            command.add_argument("--json", **_switch("print the result as JSON"))
        if options:
            _add_options(command, "training" if "algorithm" in options else "scoring", options)
            _add_options(command, "reading (needed only where a file is ambiguous)", READING)
        return command

    add("fit FILE TARGET", "grow a tree, and print it", "train.csv -t Survived --algorithm c45 -o model.json",
        "save the model here", TRAINING)  # fmt: skip
    add("predict MODEL FILE", "score a file of any size", "model.json new.csv --keep id --proba -o scored.csv",
        "a .csv, .tsv or .parquet file; standard output by default", WRITING | SCORING | PROGRESS)  # fmt: skip
    add("evaluate MODEL FILE TARGET", "compare predictions with the truth", "model.json test.csv -t y", "", SCORING)
    cv = add("cv FILE TARGET", "estimate the error by cross-validation", "train.csv -t y -k 10", "", TRAINING)
    cv.add_argument("-k", "--folds", default=5, **_value(int, "N", "the number of folds; 5 by default"))
    add("prune MODEL FILE TARGET", "prune a tree on validation rows", "model.json held-back.csv -t y -o small.json",
        "save the pruned model here", SCORING)  # fmt: skip
    add("gains FILE TARGET", "print what a split on each column would gain", "train.csv -t y", "", GAINS)
    show = add("show MODEL", "print a tree or its rules, or draw it", "model.json --rules",
               "draw the tree in this .svg, .html or .dot file")  # fmt: skip
    show.add_argument("--rules", **_switch("print one rule for each leaf"))
    export = add("export MODEL", "write a tree as SQL, code or ONNX", "model.json --to sql --table passengers",
                 "standard output by default")  # fmt: skip
    languages = ("sql", "python", "c", "java", "javascript", "onnx", "dot")
    export.add_argument("--to", **_choice(*languages, help="by default it follows the output's name"))
    export.add_argument("--name", help="the prefix of the names in C, or the Java class")
    export.add_argument("--table", help="the table that SQL selects from")
    export.add_argument("--dialect", **_choice("duckdb", "sqlite", "postgres", help="of SQL; duckdb by default"))
    export.add_argument("--keep", **_columns("select this column in SQL, in place of all"))
    export.add_argument("--proba", dest="probabilities", **_switch("select probabilities in SQL too"))
    return parser
