"""Numbers as people write them. A whole column shares one decimal mark."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Literal

from riskwarden.sources.tables.cells import CellError, StoredNumber, is_missing, plain, quoted

DecimalMark = Literal[".", ","]

_MAX_LENGTH = 64
_CURRENCY = re.compile(r" ?([$€£¥]) ?")
_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"})


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} '][0-9]{{3}})+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?")


_PATTERNS: dict[DecimalMark, re.Pattern[str]] = {
    ".": _number_pattern(".", ","),
    ",": _number_pattern(",", "."),
}
_DIGITS_ONLY = {
    ".": str.maketrans("", "", ", '"),
    ",": str.maketrans(",", ".", ". '"),
}


def parse_number(text: str, decimal: DecimalMark) -> float | None:
    """None if the text is no finite number under this decimal mark. `80%` is 0.8 and `(5)` is -5."""
    if len(text) > _MAX_LENGTH:
        return None
    if isinstance(text, StoredNumber):
        decimal = "."
    if not text.isascii():
        text = plain(text).translate(_SIGNS)
    text = _CURRENCY.sub("", text, count=1)
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    divisor = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    if not _PATTERNS[decimal].fullmatch(text):
        return None
    value = float(text.translate(_DIGITS_ONLY[decimal])) / divisor
    return value if math.isfinite(value) else None


def is_number(text: str) -> bool:
    return any(parse_number(text, mark) is not None for mark in _PATTERNS)


def proven_mark(cells: Iterable[str]) -> DecimalMark | None:
    """The decimal mark of the first number that can be read in only one way."""
    for cell in cells:
        if ("." in cell or "," in cell or not cell.isascii()) and not isinstance(cell, StoredNumber):
            marks = [mark for mark in _PATTERNS if parse_number(cell, mark) is not None]
            if len(marks) == 1:
                return marks[0]
    return None


def read_numbers(cells: Sequence[str], decimal: DecimalMark | None) -> list[float | None]:
    """With no `decimal`, a number that depends on it is an error."""
    numbers: list[float | None] = []
    currencies = set()
    for index, cell in enumerate(cells):
        value = parse_number(cell, decimal or ".")
        if value is None and not is_missing(cell):
            cause = f"does not use the decimal mark {decimal!r}" if is_number(cell) else "is not a number"
            raise CellError(index, f"{quoted(cell)} {cause}")
        if decimal is None and value != (other := parse_number(cell, ",")):
            raise CellError(
                index, f"{quoted(cell)} could be {value:g} or {other:g}; pass --decimal . or --decimal ,"
            )
        if currency := _CURRENCY.search(cell):
            currencies.add(currency[1])
            if len(currencies) > 1:
                raise CellError(index, f"{quoted(cell)} is in another currency than the cells above it")
        numbers.append(value)
    return numbers
