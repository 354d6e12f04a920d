"""A register's own columns: status, owner, mitigation, its due date, delay and milestones."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, tzinfo
from typing import Any

from riskwarden.errors import InputError
from riskwarden.sources.tables import Table
from riskwarden.sources.tables.cells import is_missing, quoted
from riskwarden.sources.tables.units import SECONDS_IN, seconds_named
from riskwarden.sources.values import fold
from riskwarden.sources.values.names import plain
from riskwarden.sources.values.numbers import is_number
from riskwarden_schemas.events import MAX_DELAY_DAYS, MAX_NAME_LENGTH, MAX_TITLE_LENGTH, RiskState

_STATE_WORDS: dict[RiskState, str] = {
    "open": "open opened active new identified draft proposed assessed analysed analyzed inprogress ongoing "
    "pending planned onhold monitor monitored monitoring watch watching inreview underreview reviewed "
    "escalate escalated reopened live todo mitigate mitigating inmitigation mitigationplanned reduce "
    "treat avoid transfer share",
    "accepted": "accepted accept tolerate tolerated retain retained mitigated treated transferred",
    "occurred": "occurred occured realised realized materialised materialized happened triggered issue",
    "closed": "closed close resolved retired done complete completed cancelled canceled expired obsolete "
    "rejected withdrawn archived avoided duplicate inactive",
}
_STATES = {word: state for state, words in _STATE_WORDS.items() for word in words.split()}
_TREATMENTS = "treatment response responsestrategy strategy"
_TITLES = {
    "status": f"status state {_TREATMENTS}",
    "owner": "owner owners responsible assignee assignedto",
    "mitigation": "mitigation mitigations mitigationplan mitigationaction mitigationactions "
    "mitigatingaction mitigatingactions mitigationstrategy responseplan treatmentplan action actions "
    + _TREATMENTS,
    "mitigation_due": "mitigationdue mitigationduedate mitigationdate mitigationdeadline actiondue "
    "actionduedate duedate due deadline targetdate eta",
    "milestones": "milestones milestone threatens affectedmilestones releases release",
}
_NOTHING = frozenset({"tbd", "tbc", "none", "unknown"})
_NO_DATE = _NOTHING | {"ongoing", "asap", "done", "complete", "completed"}
_POINTS = (
    "lowest|low|minimum|min|optimistic|best",
    "mostlikely|likeliest|likely",
    "highest|high|maximum|max|pessimistic|worst",
)
_UNIT = r"(?:in)?(?:calendar|working|work|business)?(?:days?|weeks?|months?|d)"
_DELAY = re.compile(rf"(?:schedule)?delay(?:{_UNIT})?|{_UNIT}(?:of)?delay|(?:schedule|time)?impact{_UNIT}")
_WORKING_DAYS = re.compile(r"(?:work(?:ing)?|business) ?days?", re.I)
_BARE_NUMBER = re.compile(r"\d[\d.,'\s]*(?:[eE][-+]?\d+)?")
# Beside words or ranges, nothing says whether `1,200` is a thousand or a fraction.
_LENGTH = re.compile(r"(?![1-9]\d*[.,]\d{3}\b)(?P<number>\d*[.,]?\d+) ?(?P<unit>[a-z ]*)")
_BETWEEN = re.compile(r" ?(?:[-/;|\N{EN DASH}]|, | to ) ?")


class EntryColumns:
    """`names` are the folded titles, and `free` the columns that hold nothing else."""

    def __init__(self, table: Table, names: Sequence[str], free: Iterable[int]) -> None:
        self._table = table
        self.fields: dict[str, int] = {}
        titled = {names[column].removeprefix("risk").removeprefix("current"): column for column in free}
        self.delays = _delay_columns(table.header, titled.values())
        for field, titles in _TITLES.items():
            for column in (titled[title] for title in titles.split() if title in titled):
                # A `Status` of colours, or a `Treatment` of sentences, says nothing about closing.
                if column not in self.fields.values() and (field != "status" or self._holds_states(column)):
                    self.fields[field] = column
                    break

    def read(self, day_first: bool | None, zone: tzinfo) -> dict[str, list[Any]]:
        """For each of the sheet's fields, a value for each row. None is a blank."""
        readers: dict[str, Callable[[str], object]] = {"status": _read_state, "milestones": read_milestones}
        values = {
            field: self._dates(column, day_first, zone)
            if field == "mitigation_due"
            else self._values(column, readers.get(field, _read_text))
            for field, column in self.fields.items()
        }
        if self.delays:
            values["delay_days"] = list(self._delays())
        return values

    def _holds_states(self, column: int) -> bool:
        words = [fold(cell) for cell in self._table.cells(column) if not is_missing(cell)]
        if "status" in fold(self._table.header[column]):
            return not words or any(_state(cell) for cell in self._table.cells(column))
        return bool(words) and all(word in _STATES for word in words)

    def _values(self, column: int, read: Callable[[str], Any], cells: list[str] | None = None) -> list[Any]:
        values = []
        for row, cell in enumerate(cells or self._table.cells(column)):
            try:
                values.append(None if is_missing(cell) or fold(cell) in _NOTHING else read(cell))
            except ValueError as error:
                raise InputError(f"{self._table.place(row, column)}: {error}") from None
        return values

    def _dates(self, column: int, day_first: bool | None, zone: tzinfo) -> list[Any]:
        texts = ["" if fold(cell) in _NO_DATE else cell for cell in self._table.cells(column)]
        times: list[datetime | None] = self._table.times_in(column, texts, day_first, zone)
        return [time and time.astimezone(zone).date().isoformat() for time in times]

    def _lengths(self, column: int) -> list[Any]:
        table, cells = self._table, self._table.cells(column)
        if all(is_missing(cell) or (_BARE_NUMBER.fullmatch(cell) and is_number(cell)) for cell in cells):
            cells = ["" if number is None else f"{number:f}" for number in table.numbers(column)]
        unit = _days_in(f"{table.header[column]} {table.units[column]}") or 1
        return self._values(column, lambda cell: _lengths(cell, unit), cells)

    def _delays(self) -> Iterator[float | tuple[float, ...] | None]:
        table, columns = self._table, list(map(self._lengths, self.delays))
        for row, cells in enumerate(zip(*columns, strict=True)):
            try:
                lengths = [length for cell in cells for length in cell or ()]
                yield _delay(lengths) if lengths else None
            except ValueError as error:
                raise InputError(f"{table.place(row, self.delays[0])}: {error}") from None


def is_delay(title: str) -> bool:
    return _delay_point(title) is not None


def read_delay(text: str) -> float | tuple[float, ...]:
    """`20`, `3 weeks`, `10-30`, or `10/20/40` for lowest, likeliest and highest. Raises ValueError."""
    return _delay(_lengths(text, 1))


def delay_text(days: float | tuple[float, ...] | None) -> str:
    """As `read_delay` reads it."""
    lengths = () if days is None else days if isinstance(days, tuple) else (days,)
    return " / ".join(f"{length:g}" for length in lengths)


def read_milestones(text: str) -> tuple[str, ...]:
    """None at all stands for all of them."""
    names = tuple(dict.fromkeys(filter(None, (name.strip() for name in re.split(r"[,;|\n]", text)))))
    if any(len(name) > MAX_NAME_LENGTH for name in names):
        raise ValueError(f"a milestone's name may have at most {MAX_NAME_LENGTH} characters")
    return () if fold(text) == "all" else names


def _read_text(cell: str) -> str:
    return " ".join(cell.split())[:MAX_TITLE_LENGTH]


def _state(cell: str) -> RiskState | None:
    """`Closed (mitigated)` and `Open - escalated` go by their first word."""
    return _STATES.get(fold(cell)) or _STATES.get(fold(re.split(r" - |[(:,/\N{EN DASH}]", cell)[0]))


def _read_state(cell: str) -> RiskState:
    if state := _state(cell):
        return state
    raise ValueError(f"{quoted(cell)} is not a risk's status: use {', '.join(_STATE_WORDS)}")


def _delay_point(title: str) -> int | None:
    """0, 1 or 2 for the title of a lowest, likeliest or highest delay. A plain delay is the likeliest."""
    name = fold(title)
    for point, words in enumerate(_POINTS):
        if _DELAY.fullmatch(re.sub(f"(?:{words})(?:case)?", "", name, count=1)) and not _DELAY.fullmatch(
            name
        ):
            return point
    return 1 if _DELAY.fullmatch(name) else None


def _delay_columns(header: Sequence[str], free: Iterable[int]) -> list[int]:
    points = {_delay_point(header[column]): column for column in sorted(free, reverse=True)}
    return [points[point] for point in range(3) if point in points]


def _days_in(unit: str) -> float | None:
    if _WORKING_DAYS.search(unit):
        return 7 / 5
    seconds = seconds_named(re.sub(r"^(w|wks?)$", "weeks", unit.replace("_", " ")))
    return seconds / SECONDS_IN["day"] if seconds and seconds >= SECONDS_IN["day"] else None


def _lengths(text: str, unit: float) -> list[float]:
    """In days. In `2-4 weeks`, the last unit serves all."""
    tidy = " ".join(plain(text[:100]).lower().strip("~[]").split())
    lengths: list[float] = []
    for part in reversed(tidy.split(",") if re.fullmatch(r"\d+,\d+,\d+", tidy) else _BETWEEN.split(tidy)):
        match = _LENGTH.fullmatch(part)
        if not match or not (unit := (_days_in(match["unit"]) or 0) if match["unit"] else unit):
            raise ValueError(f"{quoted(text)} is not a delay: write it like 20, 3 weeks or 10/20/40")
        lengths.insert(0, round(float(match["number"].replace(",", ".")) * unit, 6))
    return lengths


def _delay(lengths: list[float]) -> float | tuple[float, ...]:
    if len(lengths) > 3 or lengths != sorted(lengths):
        raise ValueError("a delay is one number, or the lowest, likeliest and highest in that order")
    if lengths[-1] > MAX_DELAY_DAYS:
        raise ValueError(f"a delay may be at most {MAX_DELAY_DAYS} days")
    if len(lengths) == 2:
        lengths.insert(1, sum(lengths) / 2)
    return lengths[0] if len(lengths) == 1 else tuple(lengths)
