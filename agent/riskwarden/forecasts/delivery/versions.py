"""What one version of a milestone asks for, and by when."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Literal

from msgspec.structs import replace

from riskwarden.errors import InputError
from riskwarden.forecasts.delivery.calendar import EVERY_DAY, WorkingTime
from riskwarden.state.backlog import NEVER
from riskwarden.state.versions import time_of
from riskwarden_schemas.events import Milestone, parse_day_or_time

# Progress moves in so many steps from start to due, so a quiet milestone is rarely scored again.
TICKS = 2000
# A sprint that is closed within so many working days of its due date ends when it is closed.
GRACE_DAYS = 2
# A due date that moves by more than this factor was a mistake, not a plan.
_LARGEST_MOVE = 6
# A date that moves longer than this before the start is the plan.
_PLANNING = timedelta(days=3)
_INSTANT = timedelta(microseconds=1)
_LEAST_DAYS = 1 / 86400


class MilestoneVersion:
    """It holds from the event's time on. Without a due date, `days` is 0."""

    __slots__ = (
        *("_team_calendar", "calendar", "closed", "days", "deadline", "due", "due_date", "event", "goal"),
        *("is_timeboxed", "kind", "first_days", "origin", "planned_days", "start"),
    )

    def __init__(
        self,
        event: Milestone,
        first_seen: datetime,
        calendar: WorkingTime,
        earlier: "MilestoneVersion | None",
    ) -> None:
        self.event = event
        self.goal: Literal["scope", "commitment"] = event.goal or "scope"
        self.kind = event.kind or ("release" if self.goal == "scope" else "sprint")
        # It ends at its deadline, whatever is left. Any other milestone goes on until it is finished.
        self.is_timeboxed = self.goal == "commitment" and event.due is not None
        self.start = calendar.instant(first_seen if event.start is None else parse_day_or_time(event.start))
        self.closed = NEVER if event.closed is None else calendar.instant(event.closed)
        # The last moment at which work is in time.
        self.deadline = self.closed
        self.due: datetime | None = None
        self.due_date: date | None = None
        self.calendar = self._team_calendar = calendar
        # Working days from start to due: now, as they were planned at the start, and as they were first
        # given.
        self.days = self.planned_days = self.first_days = self.origin = 0.0
        if event.due is None:
            return
        due = parse_day_or_time(event.due)
        self.due = calendar.instant(due, end_of_day=True)
        self.due_date = (self.due - _INSTANT).astimezone(calendar.zone).date()
        late = (
            calendar.position(self.closed) - calendar.position(self.due) if event.closed else GRACE_DAYS + 1
        )
        if self.kind != "sprint" or late > GRACE_DAYS:
            self.deadline = min(self.closed, self.due if isinstance(due, datetime) else self.due - _INSTANT)
        # A milestone that lies wholly in days off is worked in them.
        if self.start < self.due and calendar.position(self.due) <= calendar.position(self.start):
            self.calendar = EVERY_DAY
        self.origin = self.calendar.position(self.start)
        self.days = self.planned_days = max(self.calendar.position(self.due) - self.origin, _LEAST_DAYS)
        self.first_days = (
            earlier.first_days if earlier and earlier.days and earlier.start == self.start else self.days
        )
        # A moved due date gives the team more or less time. It says nothing about how fast they are.
        if (
            earlier is not None
            and earlier.days
            and earlier.start == self.start
            and self.start - event.time < _PLANNING
        ):
            self.planned_days = min(
                max(earlier.planned_days, self.days / _LARGEST_MOVE), self.days * _LARGEST_MOVE
            )

    @property
    def over(self) -> datetime:
        """From when on no new event changes its status."""
        return self.deadline if self.is_timeboxed else self.closed

    def moved(self, delay: timedelta, time: datetime) -> "MilestoneVersion":
        """The version that moving the due date at `time` would make."""
        if self.event.due is None:
            raise InputError(f"milestone {self.event.id!r} has no due date to move")
        due = parse_day_or_time(self.event.due)
        if not isinstance(due, datetime) and delay % timedelta(days=1):
            due = self._team_calendar.instant(due, end_of_day=True)
        try:
            event = replace(self.event, time=time, due=(due + delay).isoformat())
        except OverflowError:
            raise InputError(f"the due date of milestone {self.event.id!r} cannot move that far") from None
        version = MilestoneVersion(event, self.start, self._team_calendar, self)
        if version.deadline <= self.start:
            raise InputError(f"milestone {self.event.id!r} would be due before it starts")
        return version

    def share_gone(self, time: datetime) -> float:
        """Of the working time from start to due."""
        if not self.days or time <= self.start:
            return 0
        return min(round((self.calendar.position(time) - self.origin) / self.days * TICKS), TICKS) / TICKS

    def after(self, days: float) -> datetime:
        """The time so many working days after the start."""
        return self.calendar.time(self.origin + days) if days else self.start

    def at_share(self, progress: float) -> datetime:
        """The time at this share of calendar time from start to due."""
        return self.start + ((self.due or self.start) - self.start) * progress

    def last_day(self) -> datetime:
        """Work that leaves after this time was rolled over, not cut."""
        end = min(self.deadline, self.due or NEVER)
        return max(self.calendar.time(round(self.calendar.position(end + _INSTANT), 4) - 1), self.start)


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
