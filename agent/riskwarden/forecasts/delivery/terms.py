"""What each version of a milestone asks for, and by when."""

from collections.abc import Sequence
from datetime import datetime
from math import nan
from struct import Struct
from typing import Any, Literal, Self

import numpy as np
from msgspec.structs import replace

from riskwarden.forecasts.delivery.calendar import DAY, EVERY_DAY, LATEST, NEVER, WorkingTime, micros
from riskwarden.forecasts.delivery.columns import Array, Indexes, Mask, Rows, between
from riskwarden.state.versions import time_of
from riskwarden_schemas.events import Milestone, parse_day_or_time

KINDS: tuple[Literal["sprint", "release", "epic"], ...] = ("sprint", "release", "epic")
# Progress moves in so many steps from start to due, so a quiet milestone is rarely scored again.
TICKS = 2000
# A sprint that is closed within so many working days of its due date ends when it is closed.
GRACE_DAYS = 2
# A due date that moves by more than this factor was a mistake, not a plan.
_LARGEST_MOVE = 6
# A date that moves longer than this before the start is the plan.
_PLANNING = 3 * DAY
_LEAST_DAYS = 1 / 86400
_FIELDS = 11
_pack = Struct(f"{_FIELDS}d").pack


def pack_terms(events: Sequence[Milestone], calendar: WorkingTime) -> bytes:
    """One milestone's versions, for `Terms`."""
    rows = []
    for index, event in enumerate(events):
        due = None if event.due is None else parse_day_or_time(event.due)
        is_commitment = event.goal == "commitment"
        rows.append(
            _pack(
                index,
                micros(event.time),
                nan if event.start is None else calendar.instant(parse_day_or_time(event.start)),
                NEVER if due is None else calendar.instant(due, end_of_day=True),
                not isinstance(due, datetime),
                NEVER if event.closed is None else calendar.instant(event.closed),
                bool(event.dropped),
                KINDS.index(event.kind or ("sprint" if is_commitment else "release")),
                is_commitment,
                nan if event.budget_hours is None else event.budget_hours,
                nan if event.max_open_bugs is None else event.max_open_bugs,
            )
        )
    return b"".join(rows)


class Terms(Rows):
    """Versions of milestones. Each holds from when it is `known`, until it is `superseded`.

    One that is not dated is due NEVER, and has 0 `days`. A budget or limit that is not set is NaN.
    """

    def __init__(self, packed: bytes, calendar: WorkingTime, project: Indexes, first_held: Array) -> None:
        """`project` and `first_held` are by milestone."""
        fields: Any = np.frombuffer(packed).reshape(-1, _FIELDS).T.copy()
        number, self.known, stated, self.due, day, self.closed, dropped, kind, commitment, *limits = fields
        self.budget, self.bug_limit = limits
        self.calendar, self.version = calendar, np.arange(len(number))
        self.milestone: Indexes = (number == 0).cumsum() - 1
        self.project: Indexes = project[self.milestone]
        self.superseded: Array = np.append(np.where(number[1:] > 0, self.known[1:], NEVER), NEVER)[
            : len(number)
        ]
        self.first_held: Array = first_held[self.milestone]
        self.first_known: Array = self.known[self.version - number.astype(np.intp)]
        self.has_start: Mask = ~np.isnan(stated)
        self.start: Array = np.where(self.has_start, stated, np.minimum(self.first_known, self.first_held))
        self.kind: Indexes = kind.astype(np.intp)
        self.is_dropped, self.is_dated, self._ends_with_day = dropped > 0, self.due < NEVER, day > 0
        # It ends at its deadline, whatever is left. Any other milestone goes on until it is finished.
        self.is_timeboxed: Mask = (commitment > 0) & self.is_dated
        self._count_days()
        # Working days from start to due, as they were first given and as they were planned at the start.
        earlier = self.version - 1
        goes_on = (number > 0) & self.is_dated & self.is_dated[earlier] & (self.start == self.start[earlier])
        self.first_days: Array = self.days[np.maximum.accumulate(self.version * ~goes_on)]
        self.planned_days = self.days.copy()
        is_moved = np.append(goes_on & (self.start - self.known < _PLANNING), False)
        (moved,) = is_moved.nonzero()
        while len(moved):
            planned = _as_planned(self.planned_days[moved - 1], self.days[moved])
            passes_on = (planned != self.planned_days[moved]) & is_moved[moved + 1]
            self.planned_days[moved], moved = planned, moved[passes_on] + 1

    def moved(self, days: Array, time: Array) -> Self:
        """The versions that moving the due dates by so many calendar days, at `time`, would make."""
        moved, calendar = self[:], self.calendar
        moved._ends_with_day = self._ends_with_day & (days % 1 == 0)
        due = np.where(
            moved._ends_with_day,
            calendar.midnight(calendar.day_of(self.due) + days.astype(np.intp)),
            self.due + np.rint(days * DAY),
        )
        moved.due = np.where(days != 0, np.minimum(due, LATEST), self.due)
        moved._count_days()
        is_plan = (self.start - time >= _PLANNING) & (days != 0)
        moved.planned_days = np.where(is_plan, moved.days, _as_planned(self.planned_days, moved.days))
        return moved

    def position(self, time: Array) -> Array:
        """A milestone that lies wholly in days off is worked in them."""
        return self._by_calendar(WorkingTime.position, time)

    def tick(self, time: Array) -> Array:
        return self._by_calendar(WorkingTime.tick, time)

    def time(self, position: Array) -> Array:
        return self._by_calendar(WorkingTime.time, position)

    def share_gone(self, time: Array) -> Array:
        """Of the working time from start to due."""
        ticks = np.rint((self.position(time) - self.origin) / np.maximum(self.days, _LEAST_DAYS) * TICKS)
        return np.where(self.is_dated & (time > self.start), np.minimum(ticks, TICKS) / TICKS, 0)

    def after(self, days: Array) -> Array:
        """The time so many working days after the start."""
        return np.where(days != 0, self.time(self.origin + days), self.start)

    def at_share(self, share: Array | float) -> Array:
        """The time at this share of calendar time from start to due, which must be set."""
        return np.asarray(self.start + np.rint((self.due - self.start) * share))

    def last_day(self) -> Array:
        """Work that leaves after this time was rolled over, not cut."""
        end = self.position(np.minimum(self.deadline, self.due) + 1)
        return np.maximum(self.time(end.round(4) - 1), self.start)

    def _count_days(self) -> None:
        start, due, closed = self.calendar.position(np.array([self.start, self.due, self.closed]))
        in_grace = (self.kind == KINDS.index("sprint")) & (self.closed < NEVER) & (closed - due <= GRACE_DAYS)
        # The last moment at which work is in time, and that from which no new event changes its status.
        self.deadline: Array = np.where(
            in_grace, self.closed, np.minimum(self.closed, self.due - self._ends_with_day)
        )
        self.over: Array = np.where(self.is_timeboxed, self.deadline, self.closed)
        # From when it counts among the milestones whose outcome is known.
        self.judged_from: Array = np.maximum(self.deadline, self.known)
        self._in_days_off: Mask = self.is_dated & (self.start < self.due) & (due <= start)
        if self._in_days_off.any():
            start, due = self.position(self.start), self.position(self.due)
        self.origin: Array = start * self.is_dated
        self.days: Array = np.maximum(due - start, _LEAST_DAYS) * self.is_dated

    def _by_calendar(self, convert: Any, values: Array) -> Array:
        converted: Array = convert(self.calendar, values)
        if self._in_days_off.any():
            converted[self._in_days_off] = convert(EVERY_DAY, values[self._in_days_off])
        return converted


def _as_planned(planned: Array, days: Array) -> Array:
    """A moved due date gives the team more or less time. It says nothing about how fast they are."""
    return between(planned, days / _LARGEST_MOVE, days * _LARGEST_MOVE)


def merged(releases: Sequence[Sequence[Milestone]]) -> list[Milestone]:
    """One release out of several teams' own: due with the first of them, and closed with the last."""
    latest: dict[str, Milestone] = {}
    versions: dict[datetime, Milestone] = {}
    for event in sorted((event for events in releases for event in events), key=time_of):
        latest[event.id] = event
        parts = [each for each in latest.values() if not each.dropped] or [event]
        closings = [each.closed for each in parts if each.closed]
        budgets = [each.budget_hours for each in parts if each.budget_hours is not None]
        limits = [each.max_open_bugs for each in parts if each.max_open_bugs is not None]
        versions[event.time] = replace(
            parts[0],
            id=releases[0][0].id,
            time=event.time,
            start=min((each.start for each in parts if each.start), default=None),
            due=min((each.due for each in parts if each.due), default=None),
            closed=max(closings) if len(closings) == len(parts) else None,
            budget_hours=sum(budgets) if budgets else None,
            max_open_bugs=sum(limits) if limits else None,
        )
    return list(versions.values())
