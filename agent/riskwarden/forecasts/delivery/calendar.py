"""Working time, counted in days. A time is a number of microseconds since 1970."""

from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache
from math import inf
from typing import Any, get_args
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import ArrayLike

from riskwarden.errors import InputError
from riskwarden.forecasts.delivery.columns import Array, Indexes, between
from riskwarden_schemas.config.success import Calendar, Weekday

SECOND, HOUR, DAY = 1e6, 3600e6, 86400e6
DAWN, NEVER = -inf, inf
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_DAY_SECONDS = 86400
# Days are numbered from 1 January of year 1, a Monday.
_EPOCH_DAY = _EPOCH.toordinal() - 1
# A due date of 9999-12-31 means "some day", and must not overflow in any zone.
_FIRST_DAY, _LAST_DAY = date(2, 1, 1), date(9998, 12, 31)
_REMEMBERED = 16384
_TICKS_A_DAY = 96


def micros(moment: datetime) -> float:
    return (moment - _EPOCH) / _MICROSECOND


def from_seconds(seconds: ArrayLike) -> Array:
    return np.asarray(np.rint(np.multiply(seconds, SECOND)))


EARLIEST, LATEST = (micros(datetime(it.year, it.month, it.day, tzinfo=UTC)) for it in (_FIRST_DAY, _LAST_DAY))


def datetimes(times: Array, zone: tzinfo = UTC) -> list[Any]:
    """A flat list, with None for what is not finite."""
    spans = np.where(np.isfinite(times), times, np.nan).ravel().astype("timedelta64[us]").tolist()
    moments = [None if each is None else _EPOCH + each for each in spans]
    return moments if zone is UTC else [each and each.astimezone(zone) for each in moments]


class WorkingTime:
    def __init__(self, calendar: Calendar) -> None:
        try:
            self.zone = UTC if calendar.timezone == "UTC" else ZoneInfo(calendar.timezone)
        except (KeyError, ValueError, OSError):
            raise InputError(
                f"calendar.timezone: {calendar.timezone!r} is not a zone name such as Europe/Berlin"
            ) from None
        works = np.array([day not in calendar.weekends for day in get_args(Weekday)])
        (self._weekdays,) = works.nonzero()
        self.week = len(self._weekdays)
        if not self.week:
            raise InputError("calendar.weekends: at least one day of the week must be a working day")
        self._works, self._earlier_in_week = works, works.cumsum() - works
        days_off = {day.toordinal() - 1 for day in calendar.holidays if works[day.weekday()]}
        self._holidays = np.array(sorted(days_off), np.intp)
        self._holiday_positions = self._day(self._holidays)[0]
        self._offset_at = lru_cache(_REMEMBERED)(self._offset)

    def position(self, time: Array) -> Array:
        """The working days from a fixed origin to `time`."""
        seconds = self._on_the_wall(time)
        day = seconds // _DAY_SECONDS
        before, works = self._day(day + _EPOCH_DAY)
        return np.asarray(before + works * (seconds - day * _DAY_SECONDS) / _DAY_SECONDS)

    def time(self, position: Array) -> Array:
        """The first time at which `position` is reached."""
        whole = np.ceil(position) - 1
        number = whole.astype(np.intp)
        if len(self._holidays):
            number += self._holiday_positions.searchsorted(number + 1)
        weeks = number // self.week
        day = weeks * 7 + self._weekdays[number - weeks * self.week]
        day = np.minimum(np.maximum(day, 1), _LAST_DAY.toordinal() - 1) - _EPOCH_DAY
        seconds = day * _DAY_SECONDS + np.rint((position - whole) * _DAY_SECONDS).astype(np.intp)
        return self._from_the_wall(seconds)

    def tick(self, time: Array) -> Array:
        """The position rounded up to a quarter of an hour, so that a quiet project is seldom scored again."""
        return np.asarray(np.ceil(self.position(time) * _TICKS_A_DAY - 0.0005) / _TICKS_A_DAY)

    def week_of(self, time: Array) -> Indexes:
        return (self.position(time) / self.week).astype(np.intp)

    def week_start(self, week: Indexes) -> Array:
        if week.size and (last := week.max()) - (first := week.min()) < week.size:
            return np.asarray(self.time(np.arange(first, last + 1.0) * self.week)[week - first])
        return self.time(week * float(self.week))

    def day_of(self, time: Array) -> Indexes:
        """The day in the calendar's zone, since 1970."""
        return self._on_the_wall(time) // _DAY_SECONDS

    def midnight(self, day: Indexes) -> Array:
        return self._from_the_wall(day * _DAY_SECONDS)

    def instant(self, moment: date | datetime, *, end_of_day: bool = False) -> float:
        if not isinstance(moment, datetime):
            day = min(max(moment, _FIRST_DAY), _LAST_DAY) + timedelta(days=end_of_day)
            moment = datetime(day.year, day.month, day.day, tzinfo=self.zone)
        return min(max(micros(moment), EARLIEST), LATEST)

    def _day(self, day: Indexes) -> tuple[Indexes, Any]:
        """The working days before each day, and whether it is one."""
        weeks = day // 7
        weekday = day - weeks * 7
        before, works = weeks * self.week + self._earlier_in_week[weekday], self._works[weekday]
        if not len(self._holidays):
            return before, works
        passed = self._holidays.searchsorted(day)
        return before - passed, works & (self._holidays.searchsorted(day, "right") == passed)

    def _on_the_wall(self, time: Array) -> Indexes:
        seconds = np.floor(between(time, EARLIEST, LATEST) / SECOND).astype(np.intp)
        return np.asarray(
            seconds if self.zone is UTC else seconds + _offsets(seconds, self._offset_at, False)
        )

    def _from_the_wall(self, seconds: Indexes) -> Array:
        return (seconds if self.zone is UTC else seconds - _offsets(seconds, self._offset_at, True)) * SECOND

    def _offset(self, second: int, is_local: bool) -> int:
        moment = _EPOCH + timedelta(seconds=max(second, EARLIEST / SECOND))
        offset = (moment.replace(tzinfo=self.zone) if is_local else moment.astimezone(self.zone)).utcoffset()
        return int(offset.total_seconds()) if offset else 0


def _offsets(seconds: Indexes, offset_at: Callable[[int, bool], int], is_local: bool) -> Indexes:
    """The zone is asked once for each day, except on the days when its clocks change."""
    days, place = np.unique(seconds // _DAY_SECONDS * _DAY_SECONDS, return_inverse=True)
    early, late = (
        np.array([offset_at(day, is_local) for day in each.tolist()], np.intp)[place].reshape(seconds.shape)
        for each in (days, days + _DAY_SECONDS)
    )
    changes = early != late
    early[changes] = [offset_at(second, is_local) for second in seconds[changes].tolist()]
    return np.asarray(early)


EVERY_DAY = WorkingTime(Calendar(weekends=()))
