"""Writes the workbooks that openpyxl cannot: a column x of 1 and 2, and any stray cell at (row, column) from 0."""

import struct
import zipfile


def save_ods(path, stray, *, is_filled=True):
    def row(value, n_before=0):
        gap = f'<table:table-cell table:number-columns-repeated="{n_before}"/>' * bool(n_before)
        kind = 'string" office:string-value' if isinstance(value, str) else 'float" office:value'
        return f'<table:table-row>{gap}<table:table-cell office:value-type="{kind}="{value}"/></table:table-row>'

    rows = row("x") + row(1) + row(2)
    if stray:
        rows += f'<table:table-row table:number-rows-repeated="{stray[0] - 3}"><table:table-cell/></table:table-row>'
        rows += row(1, stray[1]) if is_filled else ""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        table = f'<table:table table:name="S">{rows}</table:table>'
        archive.writestr("content.xml", f"<office:document-content>{table}</office:document-content>")


def save_xlsb(path, stray, *, is_filled=True):
    def record(kind, body=b""):
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(body)]) + body

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16le")

    def cell(row, column, kind, value):
        return record(0, struct.pack("<I13x", row)) + record(kind, struct.pack("<I4x", column) + value)

    cells = cell(0, 0, 6, text("x")) + b"".join(cell(row, 0, 5, struct.pack("<d", row)) for row in (1, 2))
    if stray:
        cells += cell(*stray, 5, struct.pack("<d", 1)) if is_filled else cell(*stray, 1, b"")
    last_row, last_column = stray or (2, 0)
    size = record(148, struct.pack("<4I", 0, last_row, 0, last_column))
    with zipfile.ZipFile(path, "w") as archive:
        entry = record(156, struct.pack("<2I", 0, 1) + text("rId1") + text("S"))
        archive.writestr("xl/workbook.bin", record(131) + record(143) + entry + record(144) + record(157) + record(132))
        kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        link = f'<Relationship Id="rId1" Type="{kind}/worksheet" Target="worksheets/sheet1.bin"/>'
        archive.writestr("xl/_rels/workbook.bin.rels", f"<Relationships>{link}</Relationships>")
        link = f'<Relationship Id="rId1" Type="{kind}/officeDocument" Target="xl/workbook.bin"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{link}</Relationships>")
        archive.writestr(
            "xl/worksheets/sheet1.bin", record(129) + size + record(145) + cells + record(146) + record(130)
        )
