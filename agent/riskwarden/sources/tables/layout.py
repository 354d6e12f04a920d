"""Finds the table among what surrounds it: titles, export details, empty rows and totals."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from riskwarden.sources.tables.cells import is_missing
from riskwarden.sources.tables.units import is_unit
from riskwarden.sources.values import fold
from riskwarden.sources.values.numbers import is_number

HeaderTest = Callable[[list[str]], bool]

# The header must be among this many rows that are not empty.
HEAD_ROWS = 50
_TOTALS = frozenset({"total", "totals", "grandtotal", "sum"})
_SPOILED_NUMBER = re.compile(
    r"(about |approx\.? |[-+~<>])?\d[\d.,:]* ?\w{0,7}|#[A-Z/0]+[!?]|-?inf|nan|n/a", re.I
)
_COMMENT = re.compile(r"#.*: ")


class Row(NamedTuple):
    line: int
    cells: list[str]


class TableLayout(NamedTuple):
    """Positions among the rows that are not empty."""

    header: int | None
    body: int
    recognised: bool = False


def find_layout(head: Sequence[Row], is_header: HeaderTest | None) -> TableLayout:
    if is_header is not None:
        matches = [index for index, row in enumerate(head) if is_header(row.cells)]
        if matches:
            header = _likeliest_header(head, matches)
            return TableLayout(header, header + 1, recognised=True)
    widest = max(map(_filled, head), default=0)
    body = next((index for index, row in enumerate(head) if _is_data(row, widest)), len(head))
    names = [
        index
        for index in range(body)
        if 2 * _filled(head[index]) > widest and not _COMMENT.match(head[index].cells[0])
    ]
    if not names:
        return TableLayout(None, body)
    header = _likeliest_header(head, names if body < len(head) else names[:1])
    return TableLayout(header, header + 1)


def trim_body(rows: list[Row], header: list[str]) -> tuple[list[str], list[Row]]:
    """The row of units if there is one, and the data without repeats of the header or closing totals."""
    rows = [row for row in rows if row.cells != header]
    has_units = header and rows and all(map(is_unit, filter(None, rows[0].cells)))
    units = rows.pop(0).cells if has_units else []
    if rows and _is_totals(rows[-1].cells):
        del rows[-1]
    return units, rows


def _is_data(row: Row, widest: int) -> bool:
    # In a bare list, a first value such as `3 s` must cause a message, and not pass for a header.
    if widest == 1 and any(map(_SPOILED_NUMBER.fullmatch, row.cells)):
        return True
    return 2 * _filled(row) > widest and any(map(is_number, row.cells))


def _likeliest_header(head: Sequence[Row], candidates: Sequence[int]) -> int:
    """A title may look like a header, but it is narrower, or an empty row follows it."""
    best = candidates[0]
    for index in candidates[1:]:
        between = head[best + 1 : index]
        if head[index].cells == head[best].cells or any(any(map(is_number, row.cells)) for row in between):
            break
        set_apart = head[index].line - head[best].line > index - best
        if _filled(head[index]) + set_apart > _filled(head[best]):
            best = index
    return best


def _filled(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def _is_totals(cells: list[str]) -> bool:
    label, *rest = (cell for cell in cells if cell)
    return fold(label) in _TOTALS and all(is_number(cell) or is_missing(cell) for cell in rest)
