"""A table that has been read, and its columns as numbers or times."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from itertools import chain

from riskwarden.errors import InputError
from riskwarden.sources.tables.cells import CellError, is_missing, quoted
from riskwarden.sources.tables.numbers import proven_mark, read_numbers
from riskwarden.sources.values import fold, parse_time
from riskwarden.sources.values.numbers import DecimalMark
from riskwarden.sources.values.times import proven_day_first


@dataclass
class Table:
    """Cells are stripped text, and each row is as long as `header`, whose names are empty if it has none."""

    name: str
    header: list[str]
    units: list[str]
    rows: list[list[str]]
    lines: list[int]
    above: list[list[str]]
    separator: str | None = None
    sheet: str | None = None
    decimal: DecimalMark | None = None

    def column(self, *names: str) -> int | None:
        """The first column with the first of these names that the table has."""
        return next((column for name in names for column in self.columns(name)), None)

    def columns(self, name: str) -> list[int]:
        return list(self._positions.get(fold(name), ()))

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def numbers(self, column: int) -> list[float | None]:
        """None for an empty cell or a mark such as `n/a`."""
        cells = self.cells(column)
        with self._naming_cells(column):
            try:
                return read_numbers(cells, self.decimal or proven_mark(cells))
            except CellError:
                if self.decimal or proven_mark(cells):
                    raise
                return read_numbers(cells, self._decimal_elsewhere or self._usual_decimal(cells))

    def times(self, column: int, day_first: bool | None = None, zone: tzinfo = UTC) -> list[datetime | None]:
        """In UTC. `zone` is that of the times which name none, and a date alone is the start of its day."""
        return self.times_in(column, self.cells(column), day_first, zone)

    def times_in(
        self, column: int, texts: Sequence[str], day_first: bool | None = None, zone: tzinfo = UTC
    ) -> list[datetime | None]:
        """Like `times`, for dates that are only a part of their cells: one text for each row."""
        with self._naming_cells(column):
            if day_first is None:
                day_first = proven_day_first(texts)
            try:
                return _read_times(texts, day_first, zone)
            except CellError:
                if day_first is not None:
                    raise
                return _read_times(texts, self._day_first_elsewhere, zone)

    def place(self, row: int, column: int | None = None) -> str:
        """Where `rows[row][column]` is in the file, to start a message with."""
        line = self.lines[row]
        place = f"{self.name}: " if self.sheet is None else f"{self.name}: sheet {quoted(self.sheet)}, "
        if column is None:
            return f"{place}{'line' if self.sheet is None else 'row'} {line}"
        letters = _column_letters(column)
        place += f"line {line}, column {letters}" if self.sheet is None else f"cell {letters}{line}"
        return f"{place} ({quoted(self.header[column])})" if self.header[column] else place

    @contextmanager
    def _naming_cells(self, column: int) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            raise InputError(f"{self.place(error.index, column)}: {error}") from None

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for column, name in enumerate(self.header):
            positions.setdefault(fold(name), []).append(column)
        return positions

    @cached_property
    def _day_first_elsewhere(self) -> bool | None:
        return proven_day_first(chain.from_iterable(self.rows))

    @cached_property
    def _decimal_elsewhere(self) -> DecimalMark | None:
        # A column of versions or section numbers has points in any locale, so the columns must agree.
        marks = {proven_mark(self.cells(column)) for column in range(len(self.header))} - {None}
        return marks.pop() if len(marks) == 1 else None

    def _usual_decimal(self, cells: Sequence[str]) -> DecimalMark | None:
        """Where no number proves the mark: commas between cells, or a program's three decimals throughout."""
        fixed_decimals = self.separator != ";" and all("." in cell for cell in cells if cell)
        return "." if self.separator == "," or fixed_decimals else None


def _read_times(cells: Sequence[str], day_first: bool | None, zone: tzinfo) -> list[datetime | None]:
    times: list[datetime | None] = []
    for index, cell in enumerate(cells):
        try:
            times.append(None if is_missing(cell) else parse_time(cell, zone, day_first))
        except InputError as error:
            raise CellError(index, str(error)) from None
    return times


def _column_letters(column: int) -> str:
    rest, letter = divmod(column, 26)
    return (_column_letters(rest - 1) if rest else "") + chr(ord("A") + letter)
