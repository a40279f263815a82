"""Gathers the data and options of a fit for the extension."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from numbers import Integral
from typing import Any

from id3rs import _core
from id3rs._file import READING_OPTIONS, as_file, is_path
from id3rs._input import Data, Target, as_column, check_aligned, is_name, labelled, source_column
from id3rs._progress import Progress
from id3rs._reading import check_ambiguities, errors_by_line, names_among, read_to_train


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
    options = {name: value for name, value in options.items() if value is not None}
    reading = {name: options.pop(name) for name in READING_OPTIONS if name in options}
    column_options = options.keys() & {"features", "ignore", "categorical"}
    for option in column_options:
        options[option] = [options[option]] if is_name(options[option]) else list(options[option])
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
        for option in column_options:
            options[option] = names_among(options[option], table.names)
        # The column that the labels came from would give them away. A lone column is meant to be used.
        may_leak = "features" not in options and not is_name(target) and len(table.names) > 1
        if may_leak and (name := source_column(data, target)) in table.names:
            options["ignore"] = [*options.get("ignore", ()), name]
        if (weights := options.get("sample_weight")) is not None:
            check_aligned(data, target, weights)
            if isinstance(weights, str):
                options["ignore"] = [*options.get("ignore", ()), weights]
            options["sample_weight"] = (
                table.column(weights) if isinstance(weights, str) else as_column(weights, "sample_weight")
            )
        if isinstance(options.get("class_weight"), Mapping):
            options["class_weight"] = dict(options["class_weight"])
        n_jobs = options.pop("n_jobs", None)
        if not isinstance(n_jobs, Integral | None):
            raise TypeError(f"n_jobs must be a whole number, not {n_jobs!r}")
        prepared = table, labels, options, None if n_jobs is None else int(n_jobs), progress
        if reader is not None:
            check_ambiguities(file, reader, prepared)
        yield prepared
