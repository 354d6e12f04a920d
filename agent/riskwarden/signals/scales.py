"""How a signal's values are written, and how far one must come back before a plan resolves."""

import math
from dataclasses import dataclass

import msgspec

from riskwarden_schemas.config.base import Duration, seconds


@dataclass(frozen=True)
class Scale:
    low: float = 0
    high: float = math.inf
    margin: float = 0
    relative_margin: float = 0
    # Words that flip with a number behind them have no margin, so they must stay clear for this long.
    clear_seconds: float = 0

    def parse(self, threshold: float | str) -> float:
        """Raises ValueError with what was expected."""
        try:
            number = self._number(threshold) if isinstance(threshold, str) else threshold
        except ValueError:
            number = math.nan
        if not (math.isfinite(number) and self.low <= number <= self.high):
            raise ValueError(self._expected())
        return number

    def show(self, value: float, digits: int = 3) -> str:
        return f"{value:,.0f}" if abs(value) >= 10**digits else f"{value:.{digits}g}"

    def publish(self, value: float) -> float | str | bool:
        return value

    def retreat(self, threshold: float, upwards: bool) -> float:
        """The default clear threshold. It goes at most half way to the scale's end, to stay in reach."""
        step = self.margin + self.relative_margin * abs(threshold)
        room = self.high - threshold if upwards else threshold - self.low
        return float(f"{threshold + min(step, room / 2) * (1 if upwards else -1):.15g}")

    def _number(self, text: str) -> float:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)

    def _expected(self) -> str:
        if self.high == 1:
            return "a number from 0 to 1, or a percentage such as 50%"
        return "a number" if self.low < 0 else "a number that is not negative"


class Rate(Scale):
    """Events a second, written as 3/h."""

    def show(self, value: float, digits: int = 3) -> str:
        unit = "h" if value * 3600 >= 1 else "d"
        return f"{super().show(value * seconds('1' + unit), digits)}/{unit}"

    def _number(self, text: str) -> float:
        count, _, unit = text.partition("/")
        return float(count) / seconds(msgspec.convert(f"1{unit or 's'}", Duration))

    def _expected(self) -> str:
        return "failures a second, or a rate such as 2/h, 5/d or 1/w"


class Seconds(Scale):
    def show(self, value: float, digits: int = 3) -> str:
        units = (("d", 86400), ("h", 3600), ("min", 60))
        unit, size = next((each for each in units if value >= each[1]), ("s", 1))
        return f"{super().show(value / size, digits)} {unit}"

    def _number(self, text: str) -> float:
        return float(text) if text[-1:].isdigit() else seconds(msgspec.convert(text, Duration))

    def _expected(self) -> str:
        return "seconds, or a duration such as 90s, 12h or 3d"


@dataclass(frozen=True)
class Words(Scale):
    words: tuple[str, ...] = ()

    def parse(self, threshold: float | str) -> float:
        for rank, word in enumerate(self.words):
            if word.lower() == str(threshold).lower():
                return rank
        raise ValueError(f"one of {', '.join(self.words)}")

    def show(self, value: float, digits: int = 3) -> str:
        return self.words[int(value)]

    def publish(self, value: float) -> str:
        return self.show(value)


class Flag(Scale):
    """True or false, so a condition on it has no threshold."""

    def publish(self, value: float) -> bool:
        return bool(value)
