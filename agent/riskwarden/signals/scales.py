"""How a signal's values are written, and how far one must come back before a plan resolves."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, time, tzinfo
from typing import Any

import msgspec

from riskwarden.formatting import percent
from riskwarden_schemas.config.base import Duration, seconds
from riskwarden_schemas.events import parse_day_or_time

HOUR, DAY = 3600, 86400


@dataclass(frozen=True)
class Scale:
    low: float = 0
    high: float = math.inf
    margin: float = 0
    relative_margin: float = 0
    # Words that flip with a number behind them have no margin, so they must stay clear for this long.
    clear_seconds: float = 0

    def number(self, known: Any) -> float:
        """What a reader gave, as thresholds are compared with it."""
        return known  # type: ignore[no-any-return]

    def sample(self, known: Any) -> float:
        """What a reader gave, as its series has it."""
        return self.number(known)

    def parse(self, threshold: float | str) -> float:
        """Raises ValueError with what was expected."""
        try:
            number = self._from_text(threshold) if isinstance(threshold, str) else threshold
        except ValueError:
            number = math.nan
        if not (math.isfinite(number) and self.low <= number <= self.high):
            raise ValueError(self.expected())
        return number

    def show(self, value: float, digits: int = 3) -> str:
        return f"{value:,.0f}" if abs(value) >= 10**digits else f"{value:.{digits}g}"

    def publish(self, value: float) -> float | str | bool:
        """As a transition has it."""
        return value

    def retreat(self, threshold: float, upwards: bool) -> float:
        """The default clear threshold. It goes at most half way to the scale's end, to stay in reach."""
        step = self.margin + self.relative_margin * abs(threshold)
        room = self.high - threshold if upwards else threshold - self.low
        return float(f"{threshold + min(step, room / 2) * (1 if upwards else -1):.15g}")

    def expected(self) -> str:
        return "a number" if self.low < 0 else "a number that is not negative"

    def _from_text(self, text: str) -> float:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)


@dataclass(frozen=True)
class Share(Scale):
    high: float = 1

    def show(self, value: float, digits: int = 3) -> str:
        return percent(value) if digits <= 3 else f"{value * 100:.{digits - 1}g}%"

    def expected(self) -> str:
        return "a number from 0 to 1, or a percentage such as 50%"


class Rate(Scale):
    """Events a second, written as 3/h."""

    def show(self, value: float, digits: int = 3) -> str:
        unit, length = ("an hour", HOUR) if value * HOUR >= 1 else ("a day", DAY)
        return f"{super().show(value * length, digits)} {unit}"

    def expected(self) -> str:
        return "failures a second, or a rate such as 2/h, 5/d or 1/w"

    def _from_text(self, text: str) -> float:
        count, _, unit = text.partition("/")
        return float(count) / seconds(msgspec.convert(f"1{unit or 's'}", Duration))


class Seconds(Scale):
    def show(self, value: float, digits: int = 3) -> str:
        units = (("days", 2 * DAY, DAY), ("h", HOUR, HOUR), ("min", 60, 60))
        unit, _, size = next((each for each in units if value >= each[1]), ("s", 0, 1))
        amount = value / size
        return f"{super().show(amount, digits - 1 if amount < 100 else digits)} {unit}"

    def expected(self) -> str:
        return "seconds, or a duration such as 90s, 12h or 3d"

    def _from_text(self, text: str) -> float:
        return float(text) if text[-1:].isdigit() else seconds(msgspec.convert(text, Duration))


class Days(Scale):
    """Calendar days. Their series is in seconds, as Prometheus's conventions ask."""

    def sample(self, known: Any) -> float:
        return round(self.number(known) * DAY)

    def show(self, value: float, digits: int = 3) -> str:
        amount = f"{abs(value):,.{max(digits - 3, 0)}f}"
        return f"{'-' if value < 0 else ''}{amount} day{'' if amount == '1' else 's'}"

    def expected(self) -> str:
        return "days, or a duration such as 10d or 1w"

    def _from_text(self, text: str) -> float:
        return float(text) if text[-1:].isdigit() else seconds(msgspec.convert(text, Duration)) / DAY


class Hours(Scale):
    """Hours of work. Their series is in seconds."""

    def sample(self, known: Any) -> float:
        return round(self.number(known) * HOUR)

    def expected(self) -> str:
        return "a number of hours"


@dataclass(frozen=True)
class Dates(Scale):
    zone: tzinfo = UTC

    def number(self, known: datetime) -> float:
        return known.timestamp()

    def parse(self, threshold: float | str) -> float:
        return super().parse(str(threshold))

    def show(self, value: float, digits: int = 3) -> str:
        return datetime.fromtimestamp(value, self.zone).strftime(
            "%Y-%m-%d" if digits <= 3 else "%Y-%m-%d %H:%M %Z"
        )

    def publish(self, value: float) -> str:
        return datetime.fromtimestamp(value, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def expected(self) -> str:
        return "a date such as 2026-06-30 (its end in `calendar.timezone`), or a time with its zone"

    def _from_text(self, text: str) -> float:
        moment = parse_day_or_time(text)
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time(23, 59, 59), self.zone)
        return moment.timestamp()


@dataclass(frozen=True)
class Words(Scale):
    """Words in rising order. In a series they count up from `first`."""

    words: tuple[str, ...] = ()
    first: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "high", len(self.words) - 1)

    def number(self, known: str) -> float:
        return self.words.index(known)

    def sample(self, known: str) -> float:
        return self.words.index(known) + self.first

    def parse(self, threshold: float | str) -> float:
        for rank, word in enumerate(self.words):
            if word.lower() == str(threshold).lower():
                return rank
        raise ValueError(self.expected())

    def show(self, value: float, digits: int = 3) -> str:
        return self.words[int(value)]

    def publish(self, value: float) -> str:
        return self.show(value)

    def expected(self) -> str:
        return f"one of {', '.join(self.words)}"


class Flag(Scale):
    """True or false, so a condition on it has no threshold."""

    def number(self, known: bool) -> float:
        return int(known)

    def publish(self, value: float) -> bool:
        return bool(value)

    def expected(self) -> str:
        return "none"


AMOUNT = Scale(relative_margin=0.1)
CHANCE = Share(margin=0.05)
FLAG = Flag()
MOMENT = Dates(margin=2 * DAY, high=datetime(9000, 1, 1, tzinfo=UTC).timestamp())
