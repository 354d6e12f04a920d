"""Rows from the sheet of an xlsx workbook that holds the table."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from typing import IO, Any

from openpyxl.reader.excel import ExcelReader

from riskwarden.errors import InputError
from riskwarden.sources.tables.cells import quoted
from riskwarden.sources.tables.layout import HEAD_ROWS, HeaderTest, Row, TableLayout, find_layout
from riskwarden.sources.tables.limits import (
    MAX_ARCHIVE_MEMBERS,
    MAX_CELLS,
    MAX_ROWS,
    MAX_SHEETS,
    MAX_UNPACKED_BYTES,
    MAX_XML_TAGS,
    check_limit,
)
from riskwarden.sources.values.numbers import StoredNumber

_MEMBER_MARK = b"PK\x01\x02"
# To count its tags, and for a sheet's size, its head and its rows.
_READS_OF_A_PART = 4


def read_workbook(
    content: bytes, name: str, is_header: HeaderTest | None
) -> tuple[str, list[Row], TableLayout]:
    """The sheet's name, its rows that are not empty, and where the table starts among them."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _Workbook(content, name).table(is_header)
    except InputError:
        raise
    except Exception as error:  # A damaged file makes openpyxl raise almost any type.
        raise InputError(f"{name}: it is damaged, or not an xlsx workbook ({str(error)[:100]!r})") from None


class _Archive(zipfile.ZipFile):
    """Refuses a small file that would unpack into much work."""

    def __init__(self, content: bytes, name: str) -> None:
        check_limit(name, content.count(_MEMBER_MARK), MAX_ARCHIVE_MEMBERS, "parts")
        super().__init__(io.BytesIO(content))
        self._name = name
        self._opened_bytes = 0
        members = self.infolist()
        # zipfile never unpacks more of a deflated member than its stated size. Other methods have no bound.
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise zipfile.BadZipFile("unusual compression")
        check_limit(
            name, sum(member.file_size for member in members), MAX_UNPACKED_BYTES, "bytes once unpacked"
        )
        tags = 0
        for member in members:
            with self.open(member) as part:
                tags += part.read(member.file_size).count(b"<")
        check_limit(name, tags, MAX_XML_TAGS, "XML tags (about a million cells; CSV may be larger)")

    def open(self, name: str | zipfile.ZipInfo, *arguments: Any, **options: Any) -> IO[bytes]:
        # Many sheets can point at one part, which is then read again and again.
        self._opened_bytes += (name if isinstance(name, zipfile.ZipInfo) else self.getinfo(name)).file_size
        check_limit(
            self._name, self._opened_bytes // _READS_OF_A_PART, MAX_UNPACKED_BYTES, "bytes once unpacked"
        )
        return super().open(name, *arguments, **options)


class _Workbook:
    def __init__(self, content: bytes, name: str) -> None:
        self._name = name
        self._cells_read = 0
        archive = _Archive(content, name)
        reader = ExcelReader(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        reader.archive = archive
        reader.read()
        book = reader.wb
        check_limit(name, len(book.worksheets), MAX_SHEETS, "sheets")
        # Read-only sheets, whose class is private.
        self._sheets: list[Any] = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]

    def table(self, is_header: HeaderTest | None) -> tuple[str, list[Row], TableLayout]:
        heads = {sheet: list(islice(self._rows(sheet), HEAD_ROWS)) for sheet in self._sheets}
        layouts = {sheet: find_layout(head, is_header) for sheet, head in heads.items()}

        def promise(sheet: Any) -> tuple[bool, int]:
            body = heads[sheet][layouts[sheet].body :]
            return layouts[sheet].recognised, sum(bool(cell) for row in body for cell in row.cells)

        filled = [sheet.title for sheet in self._sheets if promise(sheet) > (True, 0)]
        if len(filled) > 1:
            raise InputError(
                f"{self._name}: the sheets {quoted(filled[0])} and {quoted(filled[1])} both hold a table; "
                "put all rows on one sheet, or hide those that should not be read"
            )
        sheet = max(self._sheets, key=promise)
        return sheet.title, list(self._rows(sheet)), layouts[sheet]

    def _rows(self, sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the table short.
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            self._cells_read += len(values) or 1
            check_limit(self._name, line, MAX_ROWS, "rows")
            check_limit(self._name, self._cells_read, MAX_CELLS, "cells")
            cells = ["" if value is None else _text(value) for value in values]
            if any(cells):
                yield Row(line, cells)


def _text(value: object) -> str:
    if isinstance(value, float):
        # A spreadsheet shows 15 digits, so 0.1 + 0.2 is 0.3 there.
        return StoredNumber(f"{value:.15g}")
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time.min else value.isoformat()
    return str(value).strip()
