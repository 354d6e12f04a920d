"""From a file's bytes to a table."""

from pathlib import Path

from riskwarden.errors import InputError
from riskwarden.sources.tables.delimited import read_delimited
from riskwarden.sources.tables.layout import HeaderTest, trim_body
from riskwarden.sources.tables.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, MAX_TABLE_BYTES, check_limit
from riskwarden.sources.tables.table import Table
from riskwarden.sources.values.numbers import DecimalMark

_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _OLD_OFFICE))


def read_table_file(
    path: Path, is_header: HeaderTest | None = None, *, decimal: DecimalMark | None = None
) -> Table:
    with path.open("rb") as file:
        return read_table(file.read(MAX_TABLE_BYTES + 1), str(path), is_header, decimal=decimal)


def read_table(
    content: bytes, name: str, is_header: HeaderTest | None = None, *, decimal: DecimalMark | None = None
) -> Table:
    """`is_header` picks the sheet, the separator and the header. If no row passes it, their shape does."""
    check_limit(name, len(content), MAX_TABLE_BYTES, "bytes")
    separator = sheet = None
    if content.startswith(_OLD_OFFICE):
        raise InputError(f"{name}: it is an xls workbook, or has a password; save it as xlsx without one")
    if is_workbook(content):
        from riskwarden.sources.tables.workbook import read_workbook

        sheet, rows, layout = read_workbook(content, name, is_header)
    else:
        separator, rows, layout = read_delimited(content, name, is_header, decimal)
    if not rows:
        raise InputError(f"{name}: it is empty")
    check_limit(name, len(rows), MAX_ROWS, "rows")
    check_limit(name, max(len(row.cells) for row in rows), MAX_COLUMNS, "columns")

    header = [] if layout.header is None else rows[layout.header].cells
    units, body = trim_body(rows[layout.body :], header)
    # In text, a cell past the header means that the row has slipped. In a workbook it is a note.
    width = (
        len(header) if header and sheet is None else max(map(_extent, [header, *(row.cells for row in body)]))
    )
    check_limit(name, width * len(body), MAX_CELLS, "cells")
    for line, cells in body:
        if any(cells[width:]):
            raise InputError(
                f"{name}: line {line} has {len(cells)} cells, but the header has {width}; "
                f"put quotes around a cell that holds {separator!r}"
            )
        cells[width:] = [""] * (width - len(cells))
    return Table(
        name=name,
        header=_padded(header, width),
        units=_padded(units, width),
        rows=[row.cells for row in body],
        lines=[row.line for row in body],
        above=[row.cells for row in rows[: layout.body if layout.header is None else layout.header]],
        separator=separator,
        sheet=sheet,
        decimal=decimal,
    )


def _extent(cells: list[str]) -> int:
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1]), 0)


def _padded(cells: list[str], width: int) -> list[str]:
    return (cells + [""] * width)[:width]
