"""Axes, and the shapes placed on them. Positions are percentages, so a chart fits any width."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from math import ceil, floor, log10
from typing import NamedTuple

from riskwarden.formatting import number, percent

Point = tuple[float, float]
_MOST_TICKS = 5
_HOUR, _DAY = 3600, 86400
_TIME_STEPS = (_HOUR, 3 * _HOUR, 6 * _HOUR, 12 * _HOUR, _DAY, 2 * _DAY, 4 * _DAY, 7 * _DAY, 14 * _DAY)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[tuple[float, str]]

    def place(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)


class Shape(NamedTuple):
    style: str
    path: str


class Mark(NamedTuple):
    style: str
    x: float
    y: float
    text: str


class Tip(NamedTuple):
    """A strip of the chart, and what it says under the pointer."""

    x: float
    width: float
    text: str


@dataclass
class Chart:
    x: Axis
    y: Axis
    description: str
    shapes: list[Shape] = field(default_factory=list)
    dots: list[Mark] = field(default_factory=list)
    rules: list[Mark] = field(default_factory=list)
    tips: list[Tip] = field(default_factory=list)
    legend: dict[str, str] = field(default_factory=dict)

    def line(self, style: str, points: Iterable[Point], meaning: str | None = None) -> None:
        self.shapes.append(
            Shape(style, "M" + " ".join("{},{}".format(*self._place(each)) for each in points))
        )
        if meaning:
            self.legend[style] = meaning

    def dot(self, style: str, point: Point, text: str) -> None:
        self.dots.append(Mark(style, *self._place(point), text))

    def rule(self, x: float, text: str) -> None:
        self.rules.append(Mark("rule", self.x.place(x), 0, text))

    def explain(self, texts: list[tuple[float, str]]) -> None:
        """Each text holds for the strip that ends at its x."""
        start = 0.0
        for x, text in texts:
            end = self.x.place(x)
            self.tips.append(Tip(start, round(end - start, 2), text))
            start = end

    def _place(self, point: Point) -> Point:
        return self.x.place(point[0]), round(100 - self.y.place(point[1]), 2)


PROBABILITY = Axis(0, 1, [(quarter / 4, percent(quarter / 4)) for quarter in range(5)])


def count_axis(low: float, high: float) -> Axis:
    """Widened to round numbers."""
    step = max(_round_step(max(high - low, 1)), 1)
    low, high = floor(low / step) * step, ceil(max(high, low + 1) / step) * step
    return Axis(low, high, _ticks(low, high, step, number))


def unit_axis(low: float, high: float, unit: str, length: float) -> Axis:
    """Seconds, labelled in a unit of that length."""
    high = max(high, low + 1)
    step = _round_step((high - low) / length) * length
    return Axis(low, high, _ticks(low, high, step, lambda value: f"{number(value / length)} {unit}"))


def date_axis(low: float, high: float, zone: tzinfo) -> Axis:
    """Seconds since 1970, with ticks at the zone's whole hours or midnights."""
    high = max(high, low + _HOUR)
    span = high - low
    least = span / (_MOST_TICKS - 1)
    step = next((each for each in _TIME_STEPS if each >= least), ceil(least / (7 * _DAY)) * 7 * _DAY)
    offset = datetime.fromtimestamp(max(low, 0), zone).utcoffset()
    shift = offset.total_seconds() if offset else 0

    def spell(value: float) -> str:
        # The zone's offset may have changed by an hour since the first tick.
        moment = datetime.fromtimestamp(value - shift + (_DAY / 2 if step >= _DAY else 0), zone)
        if step < _DAY:
            return f"{moment:%a %H:%M}"
        return f"{moment:%b '%y}" if span > 365 * _DAY else f"{moment.day} {moment:%b}"

    return Axis(
        low, high, [(at - shift, text) for at, text in _ticks(low + shift, high + shift, step, spell)]
    )


def _round_step(span: float) -> float:
    least = span / _MOST_TICKS
    power = 10.0 ** floor(log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


def _ticks(low: float, high: float, step: float, spell: Callable[[float], str]) -> list[tuple[float, str]]:
    return [(index * step, spell(index * step)) for index in range(ceil(low / step), floor(high / step) + 1)]
