"""Gathers the data and options of a fit for the extension."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from numbers import Integral
from typing import Any

from id3rs import _core
from id3rs._files.file import READING_OPTIONS, as_file, is_path
from id3rs._files.reading import (
    COLUMN_OPTIONS,
    PER_ROW_OPTIONS,
    as_keys,
    check_ambiguities,
    errors_by_line,
    is_name,
    names_among,
    read_to_train,
)
from id3rs._input import Data, Target, as_column, check_aligned, column_name, labelled, own_name, source_column
from id3rs._progress import Progress


def given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that are not None, with a list for each that names columns."""
    given = {name: value for name, value in options.items() if value is not None}
    return given | {name: as_keys(given[name]) for name in COLUMN_OPTIONS if name in given}


def levels_by_column(ordered: Any) -> list[tuple[object, _core.Column]]:
    """Return the option `ordered` as pairs of a column's key and its levels."""
    if not isinstance(ordered, Mapping):
        raise TypeError(f"ordered must be a dict from a column's name to its levels, not {ordered!r}")
    return [(key, as_column(levels, str(key))) for key, levels in ordered.items()]


def _named_for_source(
    labels: _core.Column, data: Data, target: Target, table: _core.Table, *, may_leak: bool
) -> _core.Column:
    """Return labels given apart under the name of the column that they came from, and under no other column's."""
    # A lone column is meant to be used.
    if may_leak and len(table.names) > 1 and (source := source_column(data, target)) in table.names:
        return labels.renamed(source)
    name = "target" if (own := own_name(target)) is None else str(own)
    is_taken = name in table.names and not labels.has_same_cells(table.column(name))
    return labels.renamed(f"{name} (given apart)") if is_taken else labels


def _per_row(given: Any, option: str, data: Data, target: Target, table: _core.Table) -> str | _core.Column:
    """Return an option with a value for each row as a column's name, or as a column."""
    # A lone number for a weight is a slip, and no position.
    if isinstance(given, str) or (is_name(given) and option != "sample_weight"):
        return column_name(given, table)
    check_aligned(data, target, given)
    return as_column(given, source_column(data, given) or option)


@contextmanager
def request(
    title: str,
    data: Data,
    target: Target,
    options: dict[str, Any],
    remarks: list[tuple[str, str]] | None = None,
    *,
    grows: bool = True,
) -> Iterator[_core._Request]:
    """Yield what the extension's training functions take, under a progress bar.

    What was noticed while reading a file is added to `remarks`. Unless the work `grows` trees, every column counts.
    """
    options = given_options(options)
    reading = {name: options.pop(name) for name in READING_OPTIONS if name in options}
    show = options.pop("progress", None)
    reader = None
    with ExitStack() as stack:
        if is_path(data):
            file = as_file(data, **reading)
            with Progress("Reading", show) as progress:
                data, reader = read_to_train(file, target, options, progress, allow_ambiguities=grows)
            if reader is not None:
                stack.enter_context(errors_by_line(file, reader))
                if remarks is not None:
                    remarks.extend(reader.remarks)
        elif reading:
            raise _core.OptionError(f"{next(iter(reading))}= is for reading a file, and the data is not a path")
        progress = stack.enter_context(Progress(title, show))
        table, labels = labelled(data, target)
        for option in options.keys() & COLUMN_OPTIONS:
            options[option] = names_among(options[option], table.names)
        if not is_name(target):
            labels = _named_for_source(labels, data, target, table, may_leak="features" not in options)
        if "ordered" in options:
            options["ordered"] = [
                (column_name(key, table), column) for key, column in levels_by_column(options["ordered"])
            ]
        for option in options.keys() & PER_ROW_OPTIONS:
            options[option] = _per_row(options[option], option, data, target, table)
        if isinstance(weights := options.get("sample_weight"), str):
            options.update(sample_weight=table.column(weights), ignore=[*options.get("ignore", ()), weights])
        if isinstance(options.get("class_weight"), Mapping):
            options["class_weight"] = dict(options["class_weight"])
        n_jobs = options.pop("n_jobs", None)
        if not isinstance(n_jobs, Integral | None):
            raise TypeError(f"n_jobs must be a whole number, not {n_jobs!r}")
        prepared = table, labels, options, None if n_jobs is None else int(n_jobs), progress
        if reader is not None:
            check_ambiguities(file, reader, prepared)
        yield prepared
