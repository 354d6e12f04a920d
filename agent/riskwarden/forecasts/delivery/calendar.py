"""Working time, counted in days."""

from bisect import bisect_left
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import accumulate
from math import ceil
from typing import get_args
from zoneinfo import ZoneInfo

from riskwarden.errors import InputError
from riskwarden_schemas.config.success import Calendar, Weekday

# A due date of 9999-12-31 means "some day", and must not overflow in any zone.
_FIRST_DAY, _LAST_DAY = date(2, 1, 1), date(9998, 12, 31)
_EARLIEST, _LATEST = datetime(2, 1, 1, tzinfo=UTC), datetime(9998, 12, 31, tzinfo=UTC)
_REMEMBERED = 16384
_TICKS_A_DAY = 96
_SECOND = timedelta(seconds=1)


class WorkingTime:
    def __init__(self, calendar: Calendar) -> None:
        try:
            self.zone = UTC if calendar.timezone == "UTC" else ZoneInfo(calendar.timezone)
        except (KeyError, ValueError, OSError):
            raise InputError(
                f"calendar.timezone: {calendar.timezone!r} is not a zone name such as Europe/Berlin"
            ) from None
        self._works = [day not in calendar.weekends for day in get_args(Weekday)]
        self._weekdays = [index for index, works in enumerate(self._works) if works]
        if not self._weekdays:
            raise InputError("calendar.weekends: at least one day of the week must be a working day")
        self.week = len(self._weekdays)
        self._earlier_in_week = list(accumulate(self._works, initial=0))
        # Days are numbered from 1 January of year 1, a Monday.
        self._holidays = sorted(
            {day.toordinal() - 1 for day in calendar.holidays if self._works[day.weekday()]}
        )
        self._holiday_positions = [self._before(day) for day in self._holidays]
        # Projects are scored at one moment, and their milestones often share dates.
        self.position = lru_cache(_REMEMBERED)(self._position)
        self.time = lru_cache(_REMEMBERED)(self.time_of)
        self.tick = lru_cache(_REMEMBERED)(self._tick)
        self.week_start = lru_cache(_REMEMBERED)(self._week_start)
        self._midnight = lru_cache(_REMEMBERED)(self._start_of)

    def _position(self, time: datetime) -> float:
        """The working days from a fixed origin to `time`."""
        local = time.astimezone(self.zone)
        day = local.toordinal() - 1
        position = self._before(day)
        if self._before(day + 1) == position:
            return position
        return position + (local.hour * 3600 + local.minute * 60 + local.second) / 86400

    def time_of(self, position: float) -> datetime:
        """The first time at which `position` is reached. `time` remembers its answers."""
        whole = ceil(position) - 1
        return (self._midnight(whole) + _SECOND * round((position - whole) * 86400)).astimezone(UTC)

    def _start_of(self, working_day: int) -> datetime:
        weeks, rest = divmod(working_day + bisect_left(self._holiday_positions, working_day + 1), self.week)
        day = date.fromordinal(min(max(weeks * 7 + self._weekdays[rest] + 1, 2), _LAST_DAY.toordinal()))
        return datetime(day.year, day.month, day.day, tzinfo=self.zone)

    def _tick(self, time: datetime) -> float:
        """The position rounded up to a quarter of an hour, so that a quiet project is seldom scored again."""
        return ceil(round(self.position(time) * _TICKS_A_DAY, 3)) / _TICKS_A_DAY

    def week_of(self, time: datetime) -> int:
        return int(self.position(time) // self.week)

    def _week_start(self, week: int) -> datetime:
        return self.time(week * self.week)

    def instant(self, moment: date | datetime, *, end_of_day: bool = False) -> datetime:
        if not isinstance(moment, datetime):
            day = min(max(moment, _FIRST_DAY), _LAST_DAY) + timedelta(days=end_of_day)
            moment = datetime(day.year, day.month, day.day, tzinfo=self.zone)
        return min(max(moment, _EARLIEST), _LATEST).astimezone(UTC)

    def _before(self, day: int) -> int:
        weeks, weekday = divmod(day, 7)
        return weeks * len(self._weekdays) + self._earlier_in_week[weekday] - bisect_left(self._holidays, day)


EVERY_DAY = WorkingTime(Calendar(weekends=()))
