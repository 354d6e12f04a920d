"""Dates and times as people and trackers write them. A whole table shares one order of day and month."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from riskwarden.sources.tables.cells import CellError, is_missing, plain, quoted
from riskwarden.sources.tables.numbers import parse_number

_MAX_LENGTH = 64
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)
}
_CLOCK = (
    r"(?:(?:t|,? +(?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" *(?:(?P<half>[ap])\.?m\.?)? *(?P<utc>z|utc|gmt)? *(?P<offset>[-+]\d\d(?::?\d\d)?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_NUMERIC = re.compile(rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark){_YEAR}{_CLOCK}")
_SPELLINGS = (
    re.compile(rf"{_WEEKDAY}{_DAY}[-/. ]+(?P<month>[a-z]+)[-/., ]+{_YEAR}{_CLOCK}"),
    re.compile(rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?|[a-z]+)[-/.](?P<day>\d\d?){_CLOCK}"),
    _NUMERIC,
    re.compile(rf"{_WEEKDAY}(?P<month>[a-z]+)[-/. ]+{_DAY}[-/, ]+{_YEAR}{_CLOCK}"),
)
_COMPACT = re.compile(r"\d{8}(t\d{6}z?)?")
# The ranges are narrow, about 1970 to 2100, so that an ordinary number is not taken for a date.
_SERIAL_DAYS = (25_569, 73_051)
_EPOCH_SECONDS = (1e8, 4.2e9)


def proven_day_first(cells: Iterable[str]) -> bool | None:
    """The order of the first date that can be read in only one way. Dates with dots put the day first."""
    dotted = None
    for cell in cells:
        if cell[:1].isdigit() and (match := _NUMERIC.fullmatch(_tidy(cell))):
            first, other = int(match["first"]), int(match["other"])
            if (first > 12) != (other > 12):
                return first > 12
            if match["mark"] == ".":
                dotted = True
    return dotted


def read_times(cells: Sequence[str], day_first: bool | None, zone: tzinfo) -> list[datetime | None]:
    times: list[datetime | None] = []
    for index, cell in enumerate(cells):
        try:
            times.append(None if is_missing(cell) else _parse(_tidy(cell), day_first, zone).astimezone(UTC))
        except (ValueError, OverflowError) as error:
            raise CellError(index, f"{quoted(cell)} cannot be read as a date: {error}") from None
    return times


def _tidy(cell: str) -> str:
    return plain(cell[: _MAX_LENGTH + 1]).lower()


def _parse(text: str, day_first: bool | None, zone: tzinfo) -> datetime:
    for spelling in _SPELLINGS:
        if match := spelling.fullmatch(text):
            return _assemble(match, day_first, zone)
    if _COMPACT.fullmatch(text):
        moment = datetime.fromisoformat(text.upper())
        return moment.replace(tzinfo=moment.tzinfo or zone)
    number = parse_number(text, ".") or parse_number(text, ",") or 0
    if _SERIAL_DAYS[0] <= number < _SERIAL_DAYS[1]:
        return datetime(1899, 12, 30, tzinfo=zone) + timedelta(seconds=round(number * 86400))
    for seconds in (number, number / 1000):
        if _EPOCH_SECONDS[0] <= seconds < _EPOCH_SECONDS[1]:
            return datetime.fromtimestamp(seconds, UTC)
    raise ValueError("write it like 2026-03-31 14:00 or 2026-03-31T14:00:00+01:00")


def _assemble(match: re.Match[str], day_first: bool | None, zone: tzinfo) -> datetime:
    if match.re is _NUMERIC:
        first, other = int(match["first"]), int(match["other"])
        if day_first is None and first != other and max(first, other) <= 12:
            raise ValueError("the day or the month could be first; pass --day-first or --month-first")
        day, month = (first, other) if day_first else (other, first)
        if month > 12:
            raise ValueError(f"with the {'day' if day_first else 'month'} first, its month is {month}")
    elif match["month"].isdigit():
        day, month = int(match["day"]), int(match["month"])
    elif match["month"] in _MONTHS:
        day, month = int(match["day"]), _MONTHS[match["month"]]
    else:
        raise ValueError("month names must be English")
    year = int(match["year"])
    if len(match["year"]) == 2:
        year += 2000 if year < 69 else 1900
    hour = int(match["hour"] or 0)
    if match["half"] and hour <= 12:
        hour = hour % 12 + (12 if match["half"] == "p" else 0)
    second, _, fraction = (match["second"] or "0").replace(",", ".").partition(".")
    clock = hour, int(match["minute"] or 0), int(second), int(fraction[:6].ljust(6, "0"))
    return datetime(year, month, day, *clock, tzinfo=_zone(match) or zone)


def _zone(match: re.Match[str]) -> tzinfo | None:
    if offset := match["offset"]:
        span = timedelta(hours=int(offset[1:3]), minutes=int(offset[3:].lstrip(":") or 0))
        return timezone(-span if offset[0] == "-" else span)
    return UTC if match["utc"] else None
