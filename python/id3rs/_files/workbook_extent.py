"""Refuses a worksheet that is nearly all gaps, before it is loaded.

The reader of workbooks holds every cell between a sheet's corners, so one stray cell can cost gigabytes.
"""

import re
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO
from xml.etree import ElementTree

from id3rs import _core

_ALWAYS_ALLOWED = 1 << 22
_DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
# A cell that has only a style closes its own tag.
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^<>/]*>')
_LONGEST_TAG = 200
_ODS_TAG = re.compile(rb'<table:(?:covered-)?table-(row|cell)(?=[ />])(?:[^>]*?-repeated="(\d{1,9})")?')
# Only a long run of rows, or of cells before a filled one, spans many cells in few bytes.
_ODS_LONG_GAP = re.compile(rb'rows-repeated="\d{3}|columns-repeated="\d{3}[^<]*<table:table-cell[^>]*value-type')
# The kinds of record in .xlsb.
_ROW, _FILLED_CELLS, _SIZE, _SHEET = 0, range(2, 12), 148, 156


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _column_letters(number: int) -> str:
    return _column_letters((number - 1) // 26) + chr(ord("A") + (number - 1) % 26) if number else ""


def _records(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    def number() -> int:
        byte = stream.read(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * number()

    with suppress(IndexError):
        while True:
            yield number(), stream.read(number())


def _xlsx_cells(xml: IO[bytes], limit: int) -> Iterator[tuple[int, int]]:
    chunk, text = xml.read(1 << 12), b""
    # The declared size also counts cells that are only formatted.
    if (declared := _DIMENSION.search(chunk)) and _column_number(declared[1]) * int(declared[2]) <= limit:
        return
    while chunk:
        text = text[-_LONGEST_TAG:] + chunk
        yield from ((int(row), _column_number(letters)) for letters, row in dict(_FILLED_CELL.findall(text)).items())
        chunk = xml.read(1 << 20)


def _xlsb_cells(stream: IO[bytes], limit: int) -> Iterator[tuple[int, int]]:
    row = 0
    for kind, body in _records(stream):
        position = int.from_bytes(body[:4], "little") + 1
        if kind == _SIZE and (last := struct.unpack("<4xI4xI", body)) and (last[0] + 1) * (last[1] + 1) <= limit:
            return
        row = position if kind == _ROW else row
        if kind in _FILLED_CELLS:
            yield row, position


def _ods_cells(table: bytes) -> Iterator[tuple[int, int]]:
    row, column, end = 0, 0, table.rfind(b"office:value-type") + len("office:value-type")
    for tag in _ODS_TAG.finditer(table) if _ODS_LONG_GAP.search(table, 0, end) else ():
        count = int(tag[2] or 1)
        row, column = (row + count, 0) if tag[1] == b"row" else (row, column + count)
        if b"office:value-type" in table[tag.start() : table.find(b">", tag.start())]:
            yield row, column


def _part_of(archive: zipfile.ZipFile, sheet: str) -> zipfile.ZipInfo:
    kind = "bin" if "xl/workbook.bin" in archive.namelist() else "xml"
    stream = archive.open(f"xl/workbook.{kind}")
    if kind == "bin":
        # Each entry ends in a link and a name, both after their lengths.
        entries = (body[12:].decode("utf-16le") for record, body in _records(stream) if record == _SHEET)
        link = {name: link[:-1] for link, _, name in (entry.partition("\0") for entry in entries)}[sheet]
    else:
        entry = {entry.get("name"): entry.attrib for entry in ElementTree.parse(stream).iterfind(".//{*}sheet")}[sheet]
        link = {name.rpartition("}")[2]: value for name, value in entry.items()}["id"]
    links = ElementTree.fromstring(archive.read(f"xl/_rels/workbook.{kind}.rels"))
    target = {entry.get("Id"): entry.attrib["Target"] for entry in links}[link]
    return archive.getinfo(target[1:] if target.startswith("/") else f"xl/{target}")


def check_corner(cells: Iterable[tuple[int, int]], n_bytes: int, sheet: str | None, file_name: str) -> None:
    """Fail if filled cells, each a row and a column from 1, span more cells than their sheet has bytes."""
    last_row, last_column = 0, 0
    for row, column in cells:
        last_row, last_column = max(last_row, row), max(last_column, column)
    if last_row * last_column > max(_ALWAYS_ALLOWED, n_bytes):
        which, other = ("a sheet", "") if sheet is None else (f"the sheet {sheet!r}", ", or name another with sheet=")
        raise _core.Error(
            f"{file_name}: {which} reaches to {_column_letters(last_column)}{last_row} but is nearly empty; "
            f"delete the stray cells that lie far from the table{other}"
        )


def check_extent(stream: IO[bytes], sheet: str | None, file_name: str) -> None:
    """Fail if `sheet` of an .xlsx or .xlsb file reaches far beyond its table; or with None, any of an .ods file."""
    # Another kind of workbook has no such parts, and the reader will report a damaged one.
    damage = (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, struct.error, UnicodeError, EOFError)
    with suppress(*damage, KeyError, OverflowError, RuntimeError), zipfile.ZipFile(stream) as archive:
        if sheet is None:
            for table in archive.read("content.xml").split(b"</table:table>"):
                check_corner(_ods_cells(table), len(table), None, file_name)
            return
        part = _part_of(archive, sheet)
        find_cells = _xlsb_cells if part.filename.endswith(".bin") else _xlsx_cells
        cells = find_cells(archive.open(part), max(_ALWAYS_ALLOWED, part.file_size))
        check_corner(cells, part.file_size, sheet, file_name)
