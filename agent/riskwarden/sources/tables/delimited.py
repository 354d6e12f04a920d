"""Rows from text whose cells are separated by commas, semicolons, tabs or bars."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice

import chardet

from riskwarden.errors import InputError, TooLargeError
from riskwarden.sources.tables.cells import quoted
from riskwarden.sources.tables.layout import HEAD_ROWS, HeaderTest, Row, TableLayout, find_layout
from riskwarden.sources.tables.limits import (
    MAX_CELL_CHARACTERS,
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_ROWS,
    check_limit,
)
from riskwarden.sources.values.numbers import DecimalMark, is_number

# What spreadsheets save. With more to choose from, short Western tables are taken for other scripts.
_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1251 cp1252 cp932 cp949 gb18030"
# Among equally good separators the first wins: commas are also found inside numbers and names.
_SEPARATORS = "\t;|,"
_SAMPLE_CHARACTERS = 2**20
# A code fence, and the line that tells Excel the separator.
_NO_ROW = re.compile(r"```\w*|sep=.?")

csv.field_size_limit(MAX_CELL_CHARACTERS)


def read_delimited(
    content: bytes, name: str, is_header: HeaderTest | None, decimal: DecimalMark | None
) -> tuple[str, list[Row], TableLayout]:
    """The separator, the rows that are not empty, and where the table starts among them."""
    text = _decode(content, name)
    check_limit(name, max(text.count("\n"), text.count("\r")), MAX_ROWS * 4, "lines")
    sample = text[:_SAMPLE_CHARACTERS]
    heads = {
        mark: list(islice(_rows(io.StringIO(sample, newline=""), name, mark, strict=False), HEAD_ROWS))
        for mark in _SEPARATORS
    }
    check_limit(
        name,
        max((len(row.cells) for head in heads.values() for row in head), default=0),
        MAX_COLUMNS,
        "columns",
    )
    layouts = {mark: find_layout(head, is_header) for mark, head in heads.items()}
    separator = max(_SEPARATORS, key=lambda mark: _fit(heads[mark], layouts[mark]))
    if separator == "," and layouts[","].header is None and decimal != ".":
        whole_lines = heads["\t"][layouts["\t"].body :]
        if whole_lines and all(is_number(row.cells[0]) and row.cells[0][-1] != "," for row in whole_lines):
            if decimal is None and layouts["\t"].header is None:
                line, cells = whole_lines[0]
                raise InputError(
                    f"{name}: line {line}: {quoted(cells[0])} could be one number or two cells; "
                    "add a header, or pass --decimal , for one number"
                )
            separator = "\t"
    check_limit(name, text.count(separator), MAX_CELLS, "cells")
    # StringIO would take four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")
    rows = list(islice(_rows(lines, name, separator, strict=True), MAX_ROWS + 1))
    return separator, rows, layouts[separator]


def _decode(content: bytes, name: str) -> str:
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS.split())
    try:
        return content.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError:
        raise InputError(
            f"{name}: it is not text in a known encoding; save it as CSV UTF-8 or xlsx"
        ) from None


def _rows(lines: Iterable[str], name: str, separator: str, *, strict: bool) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for record in reader:
            cells = list(map(str.strip, record))
            if any(cells) and (not _NO_ROW.fullmatch(cells[0]) or any(cells[1:])):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise TooLargeError(
                f"{name}: line {line}: a cell has more than {MAX_CELL_CHARACTERS:,} characters, "
                "or its quote is never closed"
            ) from None
        raise InputError(
            f"{name}: line {line}: a quote is not closed, or text follows it ({error})"
        ) from None


def _fit(head: list[Row], layout: TableLayout) -> tuple[bool, float, int]:
    """How well a separator splits the first rows: all into as many cells as the header has."""
    widths = [len(row.cells) for row in head[layout.body if layout.header is None else layout.header :]]
    if not widths:
        return False, 0, 0
    agreeing = widths.count(widths[0])
    is_split = widths[0] > 1 and (layout.header is not None or agreeing == len(widths))
    return layout.recognised, agreeing / len(head) if is_split else 0, -sum(w > widths[0] for w in widths)
