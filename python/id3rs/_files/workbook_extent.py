"""Refuses a worksheet that is nearly all gaps, before it is loaded.

The reader of workbooks holds every cell between a sheet's corners, so one stray cell can cost gigabytes.
"""

from __future__ import annotations

import re
import zipfile
import zlib
from typing import BinaryIO
from xml.etree import ElementTree

from id3rs import _core

_ALWAYS_ALLOWED = 1 << 22
_DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
# A cell that has only a style closes its own tag.
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^<>/]*>')
_LONGEST_TAG = 200


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _part_of(archive: zipfile.ZipFile, sheet: str) -> zipfile.ZipInfo:
    book, links = (ElementTree.fromstring(archive.read(f"xl/{n}")) for n in ("workbook.xml", "_rels/workbook.xml.rels"))
    entries = {entry.get("name"): entry.attrib for entry in book.iterfind(".//{*}sheet")}
    link = {name.rpartition("}")[2]: value for name, value in entries[sheet].items()}["id"]
    target = {entry.get("Id"): entry.attrib["Target"] for entry in links}[link]
    return archive.getinfo(target[1:] if target.startswith("/") else f"xl/{target}")


def _far_corner(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> str | None:
    """Return the corner of a sheet that spans more cells than it has bytes, and otherwise None."""
    limit = max(_ALWAYS_ALLOWED, part.file_size)
    with archive.open(part) as xml:
        chunk = xml.read(1 << 12)
        if (declared := _DIMENSION.search(chunk)) and _column_number(declared[1]) * int(declared[2]) <= limit:
            return None
        # The declared size also counts cells that are only formatted.
        columns, last_row, text = {b"A"}, 0, b""
        while chunk:
            text = text[-_LONGEST_TAG:] + chunk
            cells = _FILLED_CELL.findall(text)
            columns.update(letters for letters, _ in cells)
            last_row = max([last_row, *(int(row) for _, row in cells[-1:])])
            chunk = xml.read(1 << 20)
    last_column = max(columns, key=_column_number)
    return f"{last_column.decode()}{last_row}" if _column_number(last_column) * last_row > limit else None


def check_extent(stream: BinaryIO, sheet: str, file_name: str) -> None:
    """Fail if `sheet` of an .xlsx file reaches far beyond its table."""
    try:
        with zipfile.ZipFile(stream) as archive:
            corner = _far_corner(archive, _part_of(archive, sheet))
    except (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError, EOFError, NotImplementedError):
        # It is another kind of workbook, or a damaged one, which the reader will report.
        return
    if corner is not None:
        raise _core.Error(
            f"{file_name}: the sheet {sheet!r} reaches to {corner} but is nearly empty; "
            "delete the stray cells that lie far from the table, or name another with sheet="
        )
