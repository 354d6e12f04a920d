"""The milestones that share a team at one moment, and how quickly such milestones have been moving."""

from collections import defaultdict
from datetime import datetime
from math import log1p
from operator import add
from typing import NamedTuple

from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.progress import is_dormant, is_under_way
from riskwarden.forecasts.delivery.throughput import RECENT, YEAR, Teams
from riskwarden.forecasts.delivery.versions import MilestoneVersion
from riskwarden.state.backlog import DAWN, NEVER
from riskwarden.state.ledger import count


class Queue(NamedTuple):
    """The other milestones of one's kind and team, in issues."""

    # Open in those that are due earlier.
    ahead: int
    # Open in those that are due at the same time or, like this one, never; and how many those are.
    level: int
    level_milestones: int
    milestones: int
    # Done lately in those that are due no later, and in any.
    rivals_done: int
    others_done: int


class Turnover(NamedTuple):
    """Of a project's milestones of one kind. Time is in working days."""

    issue_days: float = 0
    issues_done: float = 0
    milestone_days: float = 0
    finishes: float = 0
    # The sum of log(1 + open bugs) at those finishes.
    bugs_left: float = 0


class _Share(NamedTuple):
    key: str
    due: datetime
    open: int
    done: int
    has_started: bool


class Queues:
    """Epics share their issues with releases, so each kind of milestone has a queue of its own."""

    def __init__(self, history: MilestoneHistory, teams: Teams, time: datetime) -> None:
        self._history, self._time = history, time
        calendar = history.calendar
        self._week = calendar.week_of(time)
        position, week_start = calendar.tick(time), calendar.week_start(self._week)
        since = min(max(calendar.time(position - RECENT * calendar.week), teams.whole().watched_from), time)
        self._shares: defaultdict[tuple[str, str | None], dict[str, _Share]] = defaultdict(dict)
        self._turnovers: dict[str, Turnover] = {}
        days = position - self._week * calendar.week
        for key, version in _running(history, min(since, week_start), time):
            until, kind = min(time, version.closed), version.kind
            is_awake, after = None, 0
            for team, ledger in history.ledgers(key):
                now = ledger.at(until)
                after += now
                if (left := count(now, "open_issues")) and is_awake is None:
                    is_awake = _is_awake(history, key, version, time)
                done = max(count(now, "done_issues") - count(ledger.at(min(since, until)), "done_issues"), 0)
                shares = self._shares[kind, team if teams.are_several else None]
                if other := shares.get(key):
                    left, done = left + other.open, done + other.done
                shares[key] = _Share(
                    key, version.due or NEVER, left if is_awake else 0, done, version.start <= time
                )
            if until > week_start:
                lately = _turnover(history, key, version, week_start, time, days, after)
                self._turnovers[kind] = Turnover(*map(add, self.turnover(kind), lately))

    def of(self, key: str, version: MilestoneVersion, team: str | None) -> Queue:
        due = version.due or NEVER
        ahead = level = level_milestones = milestones = rivals_done = others_done = 0
        shares = self._shares[version.kind, team].values()
        # A team that has left a late milestone lying while it worked on a later one does not go back to them.
        worked_on = min(max([each.due for each in shares if each.done], default=DAWN), self._time)
        moves_on = any(
            each.open and not each.done and each.due < worked_on for each in shares if each.key != key
        )
        for other, other_due, left, done, has_started in shares:
            if other == key:
                continue
            others_done += done
            rivals_done += done if other_due <= due else 0
            if not left or (moves_on and other_due <= self._time and other_due < due):
                continue
            milestones += 1
            if other_due < due:
                ahead += left
            elif other_due == due and (has_started or version.start > self._time):
                level += left
                level_milestones += 1
        return Queue(ahead, level, level_milestones, milestones, rivals_done, others_done)

    def turnover(self, kind: str) -> Turnover:
        """Over the last year."""
        return self._turnovers.get(kind) or _year_before(self._history, self._week, kind)


def _running(
    history: MilestoneHistory, since: datetime, until: datetime
) -> list[tuple[str, MilestoneVersion]]:
    """At least those that held open work between these times, in a fixed order."""
    keys = [key for first, last, key in history.spans() if last >= since and first <= until]
    return [(key, it) for key in keys if (it := history.version_at(key, until)) and not it.is_timeboxed]


def _is_awake(history: MilestoneHistory, key: str, version: MilestoneVersion, time: datetime) -> bool:
    return time < version.closed and not is_dormant(history, version, history.last_change(key, time), time)


def _turnover(
    history: MilestoneHistory,
    key: str,
    version: MilestoneVersion,
    since: datetime,
    until: datetime,
    days: float,
    after: int,
) -> Turnover:
    before = history.totals(key, min(since, version.closed))
    held = count(before, "open_issues") * (since < version.closed)
    if held and not (is_under_way(before) and _is_awake(history, key, version, since)):
        held = 0
    # What it holds now is left out, so that cutting work today does not rewrite how the team has moved.
    has_ended = held > 0 and (until >= version.closed or not count(after, "open_issues"))
    return Turnover(
        held * days,
        max(count(after, "done_issues") - count(before, "done_issues"), 0),
        (held > 0) * days,
        has_ended,
        has_ended * log1p(count(after, "open_bugs")),
    )


def _year_before(history: MilestoneHistory, week: int, kind: str) -> Turnover:
    year: Turnover | None = history.recall(("year", week, kind))
    if year is None:
        calendar = history.calendar
        end = calendar.week_start(week)
        known, spans = history.briefly(_weekly_turnovers)[kind], history.spans()
        weeks = range(max(week - YEAR, calendar.week_of(min(spans[0][0], end) if spans else end)), week)
        for each in weeks:
            if each not in known:
                known[each] = _in_week(history, each, kind)
        year = history.remember(("year", week, kind), end, _sum([known[each] for each in weeks]))
    return year


def _weekly_turnovers(_: MilestoneHistory) -> defaultdict[str, dict[int, Turnover]]:
    return defaultdict(dict)


def _in_week(history: MilestoneHistory, week: int, kind: str) -> Turnover:
    calendar = history.calendar
    since, until = calendar.week_start(week), calendar.week_start(week + 1)
    parts = [
        _turnover(history, key, it, since, until, calendar.week, history.totals(key, min(until, it.closed)))
        for key, it in _running(history, since, until)
        if it.kind == kind
    ]
    return parts[0] if len(parts) == 1 else _sum(parts)


def _sum(parts: list[Turnover]) -> Turnover:
    return Turnover(*map(sum, zip(*parts, strict=True)))
