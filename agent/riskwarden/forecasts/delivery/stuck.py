"""Issues that are blocked, or have been under way for unusually long."""

from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from riskwarden.forecasts.delivery.calendar import DAWN, NEVER, datetimes, from_seconds
from riskwarden.forecasts.delivery.columns import Array, Indexes, Rows, known, pair, spread, within
from riskwarden.forecasts.delivery.histories import SLOTS, Histories
from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.progress import Progress
from riskwarden.state.backlog import OPEN
from riskwarden.state.versions import time_of
from riskwarden_schemas.events import Issue
from riskwarden_schemas.status.milestones import StuckIssue

MOST_LISTED = 20
# An issue is stuck once it is older than this share of its team's latest issues were when they were done.
_UNUSUAL = 0.95
_LATEST, _FEWEST = 200, 10
# The longest so many of those tell whether it is.
_LONGEST = round(_LATEST * (1 - _UNUSUAL)) + 1
# In working days: the least age of a stuck issue, and that in a team with too few finished ones.
_LEAST_AGE, _AGE_WITHOUT_HISTORY = 4, 15
# In seconds: less than `_LEAST_AGE` can be, whatever the clocks do.
_SURELY_YOUNG = (_LEAST_AGE - 1) * 86400


@dataclass
class Stalls(Rows):
    """Issues that are unusually old. They are picked at the start of each day."""

    # The row of progress that it holds up.
    owner: Indexes
    # Its place in `issues`, which holds each one's versions.
    issue: Indexes
    issues: list[list[Issue]]
    team: Indexes
    since: Array
    # In working days.
    age: Array
    slower_than: Array


class _Spells:
    """The stretches of time that issues spent under way. A project is read when it is first asked about."""

    def __init__(self, histories: Histories) -> None:
        self._histories = histories
        self.issues: list[list[Issue]] = []
        self._read: dict[tuple[int, bool], tuple[array[float], array[float]]] = {}
        self._blocked: dict[tuple[int, bool], dict[int | None, list[list[Issue]]]] = {}

    def under_way(self, projects: Iterable[int], past: Container[int]) -> Array:
        """For each milestone and team that a spell went through: those two, the issue, and in seconds the
        start of the spell and the start and end of that part. Ended ones only for the `past` projects.
        """
        rows = [self._read.get((each, True)) or self._spells(each, each in past) for each in projects]
        return np.frombuffer(b"".join([each[0] for each in rows])).reshape(-1, 6).T

    def finished(self, projects: Iterable[int]) -> Array:
        """For each spell that ended in being done: the team, and its first and last second."""
        return np.frombuffer(b"".join([self._spells(each, True)[1] for each in projects])).reshape(-1, 3).T

    def blocked(self, project: int, is_past: bool) -> dict[int | None, list[list[Issue]]]:
        """Issues by the places of the milestones in which they have been blocked."""
        if (project, is_past) not in self._blocked:
            history = self._histories.each[project]
            found = self._blocked[project, is_past] = {}
            for key in history.backlog.issues if is_past else history.backlog.blocked:
                versions = history.backlog.issues[key]
                keys = {each for it in versions if it.blocked for each in it.milestones or ()}
                for place in set(map(history.places.get, keys)):
                    found.setdefault(place, []).append(versions)
        return self._blocked[project, is_past]

    def _spells(self, project: int, is_past: bool) -> "tuple[array[float], array[float]]":
        if (project, is_past) in self._read:
            return self._read[project, is_past]
        history, first = self._histories.each[project], self._histories.firsts.item(project)
        parts, finished = self._read[project, is_past] = array("d"), array("d")
        backlog, number, since = history.backlog, history.team_number, DAWN
        issues: Iterable[list[Issue]] = backlog.issues.values()
        if not is_past:
            issues = [backlog.issues[key] for key, it in backlog.open_issues.items() if it.state == "doing"]

        def add(part: Issue, until: float) -> None:
            for place in set(map(history.places.get, part.milestones or ())):
                if place is not None:
                    parts.fromlist([first + place, number(part.team), len(self.issues), since, began, until])
            self.issues.append(versions)

        for versions in issues:
            part = None
            for it in versions:
                if part is None:
                    if it.state == "doing":
                        part, since = it, (began := it.time.timestamp())
                elif it.state != "doing" or it.milestones != part.milestones or it.team != part.team:
                    if (until := it.time.timestamp()) - since > _SURELY_YOUNG:
                        add(part, until)
                    if it.state == "done":
                        finished.fromlist([project * SLOTS + number(it.team), since, until])
                    part, began = it if it.state == "doing" else None, until
            if part is not None:
                add(part, NEVER)
        return parts, finished


def read_stalls(progress: Progress) -> Stalls:
    histories, terms, time = progress.histories, progress.terms, progress.time
    calendar, spells = histories.calendar, histories.shared(_Spells)
    ones = np.ones(len(time))
    begun = progress.totals.points("doing", ones) + progress.totals.points("reopened", ones)
    (asked,) = (~progress.is_finished & (begun > 0)).nonzero()
    project = terms.project[asked]
    past = set(project[time[asked] < histories.last_event[project]].tolist())
    rows = spells.under_way(set(project.tolist()), past)
    (milestone, team, issue), (since, first, last) = rows[:3].astype(np.intp), from_seconds(rows[3:])
    owner, spell = within(
        pair(terms.milestone[asked], time[asked]), pair(milestone, first), pair(milestone, last)
    )
    day = np.floor(calendar.position(time[asked]))
    age = day[owner] - calendar.position(since)[spell]
    (old,) = (age > _LEAST_AGE).nonzero()
    owner, spell, age = owner[old], spell[old], age[old]
    stalls = Stalls(asked[owner], issue[spell], spells.issues, team[spell], since[spell], age, age)
    if not len(owner):
        return stalls
    project, morning = project[owner], calendar.time(day)[owner]
    usual = histories.recalled(
        "cycle times",
        *(project, stalls.team, morning, 1 + _LONGEST),
        lambda it: _longest(histories, project[it], stalls.team[it], morning[it]),
    )
    count = usual[:, 0]
    share = ((count - (usual[:, 1:] >= age[:, None]).sum(axis=1)) / np.maximum(count, 1)).round(3)
    stalls.slower_than = np.where(count >= _FEWEST, share, np.nan)
    is_stuck = np.where(count >= _FEWEST, share >= _UNUSUAL, age > _AGE_WITHOUT_HISTORY)
    if progress.cuts is not None:
        cuts = zip(progress.cuts[stalls.owner], stalls.issue.tolist(), strict=True)
        is_stuck &= np.array([spells.issues[each][0].id not in cut.issues for cut, each in cuts])
    return stalls[is_stuck.nonzero()[0]]


def _longest(histories: Histories, project: Indexes, team: Indexes, time: Array) -> Array:
    """For each team: how many latest issues it had finished before `time`, and the days of the longest."""
    rows = histories.shared(_Spells).finished(set(project.tolist()))
    teams, times = rows[0], from_seconds(rows[1:])
    began, ended = histories.calendar.position(times)
    order = np.lexsort((ended - began, times[1], teams))
    days, keys = (ended - began)[order], pair(teams[order], times[1][order])
    ends = keys.searchsorted(pair(project * SLOTS + team, time))
    firsts = np.maximum(keys.searchsorted(pair(project * SLOTS + team, DAWN)), ends - _LATEST)
    owner, spell = spread(firsts, np.where(ends - firsts >= _FEWEST, ends, firsts))
    longest, rank = np.sort(pair(owner, -days[spell])), spell - firsts[owner]
    found = np.full((len(time), 1 + _LONGEST), -1.0)
    found[:, 0] = ends - firsts
    found[owner[rank < _LONGEST], 1 + rank[rank < _LONGEST]] = -longest.imag[rank < _LONGEST]
    return found


def list_stuck(progress: Progress, stalls: Stalls, rows: Sequence[int]) -> dict[int, list[StuckIssue]]:
    """For those of these rows that have any: the stalls with the blocked issues, longest first."""
    histories, zone = progress.histories, progress.terms.calendar.zone
    found: defaultdict[int, dict[str, tuple[datetime, list[Issue], float | None]]] = defaultdict(dict)
    for row, issue, since, share in zip(
        stalls.owner.tolist(),
        stalls.issue.tolist(),
        datetimes(stalls.since),
        known(stalls.slower_than),
        strict=True,
    ):
        found[row][stalls.issues[issue][0].id] = since, stalls.issues[issue], share
    spells, project = histories.shared(_Spells), progress.terms.project
    lists: dict[int, list[StuckIssue]] = {}
    times, is_past = datetimes(progress.time), (progress.time < histories.last_event[project]).tolist()
    projects, places = project.tolist(), (progress.terms.milestone - histories.firsts[project]).tolist()
    for row in rows:
        time = times[row]
        for versions in spells.blocked(projects[row], is_past[row]).get(places[row], ()):
            since = _blocked_since(histories.each[projects[row]], places[row], versions, time)
            if since and (progress.cuts is None or versions[0].id not in progress.cuts[row].issues):
                found[row].setdefault(versions[0].id, (since, versions, None))
        if row in found:
            today, lists[row] = time.astimezone(zone).date(), []
            for key, (since, versions, share) in sorted(found[row].items(), key=_by_age)[:MOST_LISTED]:
                it = versions[bisect_right(versions, time, key=time_of) - 1]
                days = (today - since.astimezone(zone).date()).days
                lists[row].append(
                    StuckIssue(
                        id=key, key=it.key, url=it.url, days=days, blocked=bool(it.blocked), slower_than=share
                    )
                )
    return lists


def _by_age(item: tuple[str, tuple[datetime, list[Issue], float | None]]) -> tuple[datetime, str]:
    return item[1][0], item[0]


def _blocked_since(
    history: MilestoneHistory, place: int, versions: list[Issue], time: datetime
) -> datetime | None:
    so_far, since = versions[: bisect_right(versions, time, key=time_of)], None
    if so_far and place in map(history.places.get, so_far[-1].milestones or ()):
        for version in reversed(so_far):
            if not version.blocked or version.state not in OPEN:
                break
            since = version.time
    return since
