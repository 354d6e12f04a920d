"""Figures as people read them. Unknown is a dash, never a zero."""

from datetime import datetime

UNKNOWN = "\N{EN DASH}"
_UNITS = (("years", 365.25 * 86400), ("days", 86400), ("h", 3600), ("min", 60))


def percent(probability: float | None) -> str:
    """Only a certainty reads as 0% or 100%."""
    if probability is None:
        return UNKNOWN
    if 0 < probability < 0.01:
        return "<1%"
    return ">99%" if 0.99 < probability < 1 else f"{probability:.0%}"


def number(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    unit, length = next((each for each in _UNITS if seconds >= 2 * each[1]), ("s", 1))
    amount = seconds / length
    return f"{amount:,.0f} {unit}" if amount >= 10 else f"{amount:.2g} {unit}"


def day(moment: datetime | None) -> str:
    return UNKNOWN if moment is None else moment.date().isoformat()


def minute(moment: datetime | None) -> str:
    return UNKNOWN if moment is None else f"{moment:%Y-%m-%d %H:%M}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def some_of(names: list[str], shown: int = 3, total: int = 0) -> str:
    """`total` is for a list that was already cut short."""
    more = max(total, len(names)) - len(names[:shown])
    return ", ".join(names[:shown]) + (f" and {more:,} more" if more else "")
