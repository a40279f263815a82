"""Gathers the data and options of a fit for the extension."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from id3rs import _core
from id3rs._input import Data, Target, as_column, check_aligned, column_name, is_name, labelled
from id3rs._progress import Progress


@contextmanager
def request(title: str, data: Data, target: Target, options: dict[str, Any]) -> Iterator[_core._Request]:
    """Yield what the extension's training functions take, under a progress bar."""
    options = {name: value for name, value in options.items() if value is not None}
    with Progress(title, options.pop("progress", None)) as progress:
        table, labels = labelled(data, target)
        for option in options.keys() & {"features", "ignore", "categorical"}:
            keys = [options[option]] if is_name(options[option]) else options[option]
            options[option] = [column_name(key, table) for key in keys]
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
        yield table, labels, options, n_jobs, progress
