"""Turns a worksheet into delimited text, so that its cells are read as those of any other file."""

from __future__ import annotations

import csv
import datetime as dt
import io
import re
import sys
from collections.abc import Sequence
from typing import Any, BinaryIO

from id3rs import _core
from id3rs._files.file import STANDARD_STREAM, File, import_extra, name_of, warn
from id3rs._files.workbook_extent import check_corner, check_extent

_TOP_ROWS = 60
_NUMBER_START = re.compile(r"^ *[-+]?\d", re.MULTILINE)
_COMMA_IN_NUMBER = re.compile(r"\d,\d")


def _text(cell: object, decimal: str, has_commas: bool) -> str:
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 1e15:
            return str(int(cell))
        text = repr(cell)
        # Beside text with decimal commas, a fourth decimal keeps 1.234 from being taken for thousands.
        return (text + "0" if has_commas and text[-4:-3] == "." and "e" not in text else text).replace(".", decimal)
    if isinstance(cell, dt.timedelta):
        return f"{cell.days} days +{(dt.datetime.min + (cell - dt.timedelta(cell.days))).time()}"
    return str(cell)


def _choose_sheet(stream: BinaryIO, wanted: str | int | None, expected: Sequence[str], path: str) -> Any:
    is_xls, n_bytes = stream.read(4) == b"\xd0\xcf\x11\xe0", stream.seek(0, io.SEEK_END)
    # All sheets of .ods and .xls are loaded with the book. Those of .xls are too small to use up memory yet.
    check_extent(stream, None, path)
    stream.seek(0)
    book = import_extra("python_calamine", "xlsx").CalamineWorkbook.from_filelike(stream)
    names: list[str] = book.sheet_names

    def load(name: str) -> Any:
        check_extent(stream, name, path)
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if is_xls:
            check_corner([(sheet.total_height + 1, sheet.total_width + 1)], n_bytes, name, path)
        return sheet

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


def _load(file: File, expected: Sequence[str]) -> Any:
    calamine, name = import_extra("python_calamine", "xlsx"), name_of(file)
    with io.BytesIO(sys.stdin.buffer.read()) if file.path == STANDARD_STREAM else open(file.path, "rb") as stream:
        try:
            return _choose_sheet(stream, file.options.get("sheet"), expected, name)
        except calamine.CalamineError as error:
            raise _core.Error(f"{name}: it cannot be read as a workbook ({error}); save it again") from None


def _failed_formulas(file: File, rows: Sequence[Sequence[object]], first_line: int) -> list[str]:
    """Return the errors that cells hold, with a warning unless they are meant as missing values."""
    kind, meant = import_extra("python_calamine", "xlsx").CellError, file.options.get("missing_values", ["#N/A"])
    cells = [(line, str(cell)) for line, row in enumerate(rows, first_line) for cell in row if type(cell) is kind]
    if failed := [(line, error) for line, error in cells if error not in meant]:
        (line, error), others = failed[0], f", as {len(failed) - 1} more cells are" if len(failed) > 1 else ""
        warn(
            file,
            f"line {line}: the error {error} is read as missing{others}; correct it, or list it in missing_values=",
        )
    return sorted({error for _, error in failed})


def open_sheet(file: File, expected: Sequence[str]) -> _core.read.Reader:
    """Open the sheet that holds the `expected` columns."""
    options = {name: value for name, value in file.options.items() if name != "sheet"}
    for name in options.keys() & {"encoding", "delimiter", "quote"}:
        raise _core.OptionError(f"{name}= does not apply to a workbook; leave it out")
    sheet = _load(file, expected)
    rows, n_above = sheet.to_python(preserve_errors=True), sheet.start[0] if sheet.start else 0
    texts = ["\n".join([cell for cell in column if type(cell) is str]) for column in zip(*rows, strict=True)]
    decimal, has_commas = options.get("decimal", "."), any(map(_COMMA_IN_NUMBER.search, texts))
    out = io.StringIO()
    # Empty lines stand for the rows above the table, so that a line's number is its row's.
    out.write("\n" * n_above)
    lines = ([cell if type(cell) is str else _text(cell, decimal, has_commas) for cell in row] for row in rows)
    csv.writer(out, lineterminator="\n").writerows(lines)
    contents = out.getvalue().encode()
    errors = _failed_formulas(file, rows, n_above + 1) if b"#" in contents else []
    options |= {"format": "csv", "delimiter": ",", "quote": '"'}
    reader = _core.read.Reader(name_of(file), contents, options, expected)
    # A few numbers that were typed as text do not make their column text.
    are_text = [len(_NUMBER_START.findall(text)) * 10 > len(rows) for text in texts]
    reader.describe_sheet([position for position, is_text in enumerate(are_text) if is_text], errors)
    return reader
