"""Issues that are blocked, or have been under way for unusually long."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from datetime import datetime
from math import floor
from typing import NamedTuple

from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.state.backlog import NEVER, OPEN
from riskwarden.state.versions import time_of
from riskwarden_schemas.events import Issue
from riskwarden_schemas.status.milestones import StuckIssue

MOST_LISTED = 20
# An issue is stuck once it is older than this share of its team's latest issues were when they were done.
_UNUSUAL = 0.95
_LATEST, _FEWEST = 200, 10
# In working days: the least age of a stuck issue, and that in a team with too few finished ones.
_LEAST_AGE, _AGE_WITHOUT_HISTORY = 4, 15


class Stall(NamedTuple):
    issue: Issue
    since: datetime
    # In working days.
    age: float
    slower_than: float | None


class _Spells:
    """Every stretch of time that an issue spent under way."""

    def __init__(self, history: MilestoneHistory) -> None:
        position = history.calendar.position
        self.long: list[tuple[datetime, datetime, str]] = []
        self.finished: defaultdict[str | None, list[tuple[datetime, float]]] = defaultdict(list)
        for key, versions in history.backlog.issues.items():
            since = None
            for version in versions:
                if version.state == "doing":
                    since = since or version.time
                elif since:
                    days = position(version.time) - position(since)
                    if version.state == "done":
                        self.finished[version.team].append((version.time, days))
                    if days > _LEAST_AGE:
                        self.long.append((since, version.time, key))
                    since = None
            if since:
                self.long.append((since, NEVER, key))
        for each in self.finished.values():
            each.sort()

    def cycle_times(self, team: str | None, time: datetime) -> list[float]:
        finished = self.finished.get(team, [])
        known = bisect_left(finished, (time,))
        return sorted(days for _, days in finished[max(known - _LATEST, 0) : known])


def stalls(history: MilestoneHistory, key: str, time: datetime) -> list[Stall]:
    """The milestone's issues that are unusually old, oldest first.

    They are picked at the start of each day.
    """
    day = floor(history.calendar.position(time))
    found = []
    for stall in _old_at(history, day):
        versions = history.backlog.issues[stall.issue.id]
        known = bisect_right(versions, time, key=time_of)
        issue = versions[known - 1]
        if any(each in (issue.milestones or ()) for each in history.ids(key)) and all(
            each.state == "doing"
            for each in versions[bisect_left(versions, stall.since, key=time_of) : known]
        ):
            found.append(stall._replace(issue=issue))
    return found


def list_stuck(
    history: MilestoneHistory, key: str, time: datetime, found: list[Stall], cut: frozenset[str]
) -> list[StuckIssue]:
    """`found` with the blocked issues, longest first."""
    backlog = history.backlog
    entries = {each.issue.id: each for each in found}
    for name, issue in backlog.blocked.items():
        if name not in entries and name not in cut and set(issue.milestones or ()) & set(history.ids(key)):
            since = issue.time
            for version in reversed(backlog.issues[name]):
                if not version.blocked or version.state not in OPEN:
                    break
                since = version.time
            if issue.time <= time:
                entries[name] = Stall(issue, since, 0, None)
    zone = history.calendar.zone
    today = time.astimezone(zone).date()
    return [
        StuckIssue(
            id=issue.id,
            key=issue.key,
            url=issue.url,
            days=(today - since.astimezone(zone).date()).days,
            blocked=bool(issue.blocked),
            slower_than=slower_than,
        )
        for issue, since, _, slower_than in sorted(entries.values(), key=lambda it: (it.since, it.issue.id))[
            :MOST_LISTED
        ]
    ]


def _old_at(history: MilestoneHistory, day: int) -> list[Stall]:
    old: list[Stall] | None = history.recall(("old issues", day))
    if old is not None:
        return old
    calendar = history.calendar
    start = calendar.time(day)
    spells, cycle_times, old = history.briefly(_Spells), {}, []
    for since, key in sorted((since, key) for since, until, key in spells.long if since < start < until):
        versions = history.backlog.issues[key]
        issue, age = versions[bisect_right(versions, start, key=time_of) - 1], day - calendar.position(since)
        if age <= _LEAST_AGE:
            continue
        if issue.team not in cycle_times:
            cycle_times[issue.team] = spells.cycle_times(issue.team, start)
        usual = cycle_times[issue.team]
        share = round(bisect_left(usual, age) / len(usual), 3) if len(usual) >= _FEWEST else None
        if age > _AGE_WITHOUT_HISTORY if share is None else share >= _UNUSUAL:
            old.append(Stall(issue, since, age, share))
    history.remember(("old issues", day), start, old)
    return old
