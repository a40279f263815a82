"""Turns a worksheet into delimited text, so that its cells are read as those of any other file."""

from __future__ import annotations

import csv
import datetime as dt
import functools
import io
import sys
from collections.abc import Sequence
from typing import Any

from id3rs import _core
from id3rs._file import STANDARD_STREAM, File, import_extra

_TOP_ROWS = 60
_MAX_CELLS = 1 << 29


def _text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 1e15:
            return str(int(cell))
        text = repr(cell)
        # A fourth decimal keeps 1.234 from being taken for thousands.
        return (text + "0" if text[-4:-3] == "." and "e" not in text else text).replace(".", decimal)
    if isinstance(cell, dt.timedelta):
        return f"{cell.days} days +{(dt.datetime.min + (cell - dt.timedelta(cell.days))).time()}"
    return str(cell)


def _choose_sheet(book: Any, wanted: str | int | None, expected: Sequence[str], path: str) -> Any:
    names: list[str] = book.sheet_names
    load = functools.partial(book.get_sheet_by_name, load_merged_cells=False)
    if wanted in names:
        return load(wanted)
    if wanted is not None:
        if not str(wanted).isdecimal() or int(wanted) >= len(names):
            raise _core.OptionError(f"{path} has no sheet {wanted!r}; give sheet= one of {names}")
        return load(names[int(wanted)])
    keys = {name.casefold() for name in expected}

    def n_expected(sheet: Any) -> int:
        rows = sheet.to_python(nrows=_TOP_ROWS)
        return max((len(keys & {str(cell).strip().casefold() for cell in row}) for row in rows), default=0)

    sheets = [sheet for sheet in map(load, names) if sheet.height]
    merits = [n_expected(sheet) for sheet in sheets]
    best = [sheet for sheet, merit in zip(sheets, merits, strict=True) if merit == max(merits)]
    if len(best) > 1:
        raise _core.Error(f"{path}: the table may be on any of {[sheet.name for sheet in best]}; name one with sheet=")
    return best[0] if best else load(names[0])


def sheet_as_text(file: File, expected: Sequence[str]) -> tuple[bytes, dict[str, Any]]:
    """Return the sheet that holds the `expected` columns, and the options with which to read it."""
    calamine = import_extra("python_calamine", "xlsx")
    options = dict(file.options)
    for name in options.keys() & {"encoding", "delimiter"}:
        raise _core.OptionError(f"{name}= does not apply to a workbook; leave it out")
    with io.BytesIO(sys.stdin.buffer.read()) if file.path == STANDARD_STREAM else open(file.path, "rb") as stream:
        try:
            book = calamine.CalamineWorkbook.from_filelike(stream)
            sheet = _choose_sheet(book, options.pop("sheet", None), expected, file.path)
        except calamine.CalamineError as error:
            raise _core.Error(f"{file.path}: it cannot be read as a workbook ({error}); save it again") from None
    if sheet.height * sheet.width > _MAX_CELLS:
        raise _core.Error(f"{file.path}: the sheet has more cells than the limit of {_MAX_CELLS}; save it as CSV")
    # Empty lines stand for the rows above the table, so that a line's number is its row's.
    text = io.StringIO()
    text.write("\n" * (sheet.start[0] if sheet.start else 0))
    decimal = options.get("decimal", ".")
    csv.writer(text, lineterminator="\n").writerows([_text(cell, decimal) for cell in row] for row in sheet.to_python())
    return text.getvalue().encode(), options | {"format": "csv", "delimiter": ","}
