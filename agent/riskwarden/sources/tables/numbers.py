"""A column of numbers, which shares one decimal mark."""

from collections.abc import Iterable, Sequence
from typing import get_args

from riskwarden.sources.tables.cells import CellError, is_missing, quoted
from riskwarden.sources.values.numbers import CURRENCY, DecimalMark, StoredNumber, is_number, parse_number


def proven_mark(cells: Iterable[str]) -> DecimalMark | None:
    """The decimal mark of the first number that can be read in only one way."""
    for cell in cells:
        if ("." in cell or "," in cell or not cell.isascii()) and not isinstance(cell, StoredNumber):
            marks: list[DecimalMark] = [
                mark for mark in get_args(DecimalMark) if parse_number(cell, mark) is not None
            ]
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
        if currency := CURRENCY.search(cell):
            currencies.add(currency[1])
            if len(currencies) > 1:
                raise CellError(index, f"{quoted(cell)} is in another currency than the cells above it")
        numbers.append(value)
    return numbers
