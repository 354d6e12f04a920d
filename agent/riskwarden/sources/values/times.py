"""The one parser of dates and times."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache

from riskwarden.errors import InputError
from riskwarden.sources.values.names import fold, plain
from riskwarden.sources.values.numbers import parse_number

# Those that Jira is translated into. They are loaded only when English does not do.
LANGUAGES = tuple("en de fr es pt it nl pl ru cs sk sv da nb fi hu ro et is tr uk ja ko zh".split())  # noqa: SIM905
_ENGLISH = ("en",)
_MAX_LENGTH = 64
_CLOCK = (
    r"(?:(?:t|,? +(?:at )?)(?:(?P<early_half>[^\W\d]+) ?)?"
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" *(?:(?!z|utc|gmt)(?P<half>[^\W\d]+(?:\. ?[^\W\d])?)\.?)? *(?P<utc>z|utc|gmt)?"
    r" *(?P<offset>[-+]\d\d(?::?\d\d)?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>[^\d\s/.,-]+|\d\d?[月월])"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_NUMERIC = re.compile(rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark){_YEAR}{_CLOCK}")
_FORMATS = (
    re.compile(rf"{_WEEKDAY}{_DAY}[-/. ]+(?:de )?{_MONTH}[-/., ]+(?:de )?{_YEAR}{_CLOCK}"),
    re.compile(rf"(?P<year>\d{{4}})[-/.年](?P<month>\d\d?|[^\W\d]+)[-/.月](?P<day>\d\d?)日?{_CLOCK}"),
    _NUMERIC,
    re.compile(rf"{_WEEKDAY}{_MONTH}[-/. ]+{_DAY}[-/, ]+{_YEAR}{_CLOCK}"),
)
# Python's own parser takes any character between the day and the hour, so it would read `2026-03-31-14`.
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:|\Z)|\d{8}(?:T|\Z)")
_ZONE_NAME = re.compile(r"(?<=[-+]\d{4}) \(.*")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The ranges are narrow, about 1970 to 2100, so that an ordinary number is not taken for a date.
_SERIAL_DAYS = (25_569, 73_051)
_EPOCH_SECONDS = (1e8, 4.2e9)


def parse_time(value: str | float, zone: tzinfo = UTC, day_first: bool | None = None) -> datetime:
    """In UTC. `zone` is that of a time which names none, and a JSON number is Unix milliseconds."""
    try:
        if not isinstance(value, str):
            return _EPOCH + timedelta(milliseconds=value)
        moment = _parse(value, day_first)
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{str(value)[:40]!r} cannot be read as a date: {error}") from None


def optional_time(value: str | float | None) -> datetime | None:
    return parse_time(value) if value else None


def day_of(value: str | None) -> str | None:
    """A due or start day, which some trackers write as a time."""
    if not value:
        return None
    return parse_time(value[: len("2026-01-31")] if _ISO.match(value) else value).date().isoformat()


def proven_day_first(texts: Iterable[str]) -> bool | None:
    """The order of the first date that can be read in only one way. Dates with dots put the day first."""
    dotted = None
    for text in texts:
        if text[:1].isdigit() and (match := _NUMERIC.fullmatch(_tidy(text))):
            first, other = int(match["first"]), int(match["other"])
            if (first > 12) != (other > 12):
                return first > 12
            if match["mark"] == ".":
                dotted = True
    return dotted


def _tidy(text: str) -> str:
    # JavaScript, and so Linear's export, adds the zone's name after its offset.
    return _ZONE_NAME.sub("", plain(text[: _MAX_LENGTH + 1]).strip().lower())


def _parse(text: str, day_first: bool | None) -> datetime:
    """Without a zone, unless the text names one."""
    if _ISO.match(text):
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass  # Such as `UTC` or `PM` after the time.
    text = _tidy(text)
    for pattern in _FORMATS:
        if match := pattern.fullmatch(text):
            return _assemble(match, day_first)
    number = parse_number(text, ".") or parse_number(text, ",") or 0
    if _SERIAL_DAYS[0] <= number < _SERIAL_DAYS[1]:
        return datetime.fromisoformat("1899-12-30") + timedelta(seconds=round(number * 86400))
    for seconds in (number, number / 1000):
        if _EPOCH_SECONDS[0] <= seconds < _EPOCH_SECONDS[1]:
            return datetime.fromtimestamp(seconds, UTC)
    raise ValueError("write it like 2026-03-31 14:00 or 2026-03-31T14:00:00+01:00")


def _assemble(match: re.Match[str], day_first: bool | None) -> datetime:
    if match.re is _NUMERIC:
        first, other = int(match["first"]), int(match["other"])
        day_first = True if day_first is None and match["mark"] == "." else day_first
        if day_first is None and first != other and max(first, other) <= 12:
            raise ValueError("the day or the month could be first; pass --day-first or --month-first")
        day, month = (first, other) if day_first or (day_first is None and first > 12) else (other, first)
        if month > 12:
            raise ValueError(f"with the {'day' if day_first else 'month'} first, its month is {month}")
    else:
        day, month = int(match["day"]), int(name) if (name := match["month"]).isdigit() else _month(name)
    year = int(match["year"])
    if len(match["year"]) == 2:
        year += 2000 if year < 69 else 1900
    hour = int(match["hour"] or 0)
    if half := match["half"] or match["early_half"]:
        afternoon = _is_afternoon(half)
        hour = hour % 12 + 12 * (afternoon or hour > 12)
    second, _, fraction = (match["second"] or "0").replace(",", ".").partition(".")
    clock = hour, int(match["minute"] or 0), int(second), int(fraction[:6].ljust(6, "0"))
    return datetime(year, month, day, *clock, tzinfo=_zone(match))


def _zone(match: re.Match[str]) -> tzinfo | None:
    if offset := match["offset"]:
        span = timedelta(hours=int(offset[1:3]), minutes=int(offset[3:].lstrip(":") or 0))
        return timezone(-span if offset[0] == "-" else span)
    return UTC if match["utc"] else None


def _month(name: str) -> int:
    if month := _months(_ENGLISH).get(fold(name)) or _months(LANGUAGES).get(fold(name)):
        return month
    raise ValueError(f"{name!r} is not the name of a month")


@cache
def _months(languages: tuple[str, ...]) -> dict[str, int]:
    """By their names, and by the starts of three letters or more that only one month has."""
    from babel.dates import get_month_names

    names = {
        fold(name): month
        for language in languages
        for context in ("format", "stand-alone")
        for width in ("abbreviated", "wide")
        for month, name in get_month_names(width, context, language).items()
    }
    starts = {(name[:length], month) for name, month in names.items() for length in range(3, len(name))}
    counts = Counter(start for start, _ in starts)
    return {start: month for start, month in starts if counts[start] == 1} | names


def _is_afternoon(half: str) -> bool:
    for languages in (_ENGLISH, LANGUAGES):
        if (found := _halves(languages).get(fold(half))) is not None:
            return found
    raise ValueError(f"{half.upper()!r} is neither AM nor PM; write a zone as an offset, such as +01:00")


@cache
def _halves(languages: tuple[str, ...]) -> dict[str, bool]:
    from babel.dates import get_period_names

    names = [get_period_names("abbreviated", "format", language) for language in languages]
    return {fold(each[half]): half == "pm" for each in names for half in ("am", "pm")}
