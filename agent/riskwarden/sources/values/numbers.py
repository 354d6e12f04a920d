"""Numbers as people and programs write them."""

import math
import re
from typing import Literal

from riskwarden.sources.values.names import plain

DecimalMark = Literal[".", ","]

MAX_AMOUNT = 1e12
_MAX_LENGTH = 64
CURRENCY = re.compile(r" ?([$€£¥]) ?")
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


class StoredNumber(str):
    """A number that a workbook stored as one, so that its point is surely a decimal point."""

    __slots__ = ()


def parse_number(text: str, decimal: DecimalMark) -> float | None:
    """None if the text is no finite number under this decimal mark. `80%` is 0.8 and `(5)` is -5."""
    if len(text) > _MAX_LENGTH:
        return None
    if isinstance(text, StoredNumber):
        decimal = "."
    if not text.isascii():
        text = plain(text).translate(_SIGNS)
    text = CURRENCY.sub("", text, count=1)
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


def amount(value: object, least: float = 0) -> float | None:
    """None for anything but a number that an event can hold. A comma that could be a decimal mark is one."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number: float | None = float(value)
    except OverflowError:
        return None
    except ValueError:
        text = str(value).strip()
        number = parse_number(text, ".") if (number := parse_number(text, ",")) is None else number
    return number if number is not None and least <= number <= MAX_AMOUNT else None


def estimate(value: object) -> float | None:
    return amount(value, -MAX_AMOUNT)


def hours(seconds: object) -> float | None:
    number = amount(seconds)
    return None if number is None else number / 3600
