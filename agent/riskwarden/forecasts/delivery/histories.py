"""Several projects' milestones as tables. Nothing that is read for a moment depends on a later event."""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import Any, TypeVar
from weakref import proxy

import numpy as np
from numpy.typing import NDArray

from riskwarden.forecasts.delivery.calendar import NEVER, WorkingTime, from_seconds
from riskwarden.forecasts.delivery.columns import Array, Indexes, Rows, distinct, pair, spread
from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.ledgers import Ledgers, Timelines
from riskwarden.forecasts.delivery.terms import Terms
from riskwarden.state.ledger import Ledger

T = TypeVar("T")
WHOLE = -1
# More than any project has of teams, or of anything else that is remembered under one name.
SLOTS = 2**24
_NO_MEDIAN = array("d", [nan]).tobytes()


@dataclass
class Shares(Rows):
    """Teams' parts of milestones."""

    # Its number in its project, or WHOLE; and its name.
    team: Indexes
    name: NDArray[np.object_]
    # The ledgers of the part, of its team's throughput, and of the throughput that names no team.
    ledger: Indexes
    throughput: Indexes
    unnamed: Indexes


@dataclass
class Spans(Rows):
    """From when, and until when at most, milestones that are not timeboxed held open work."""

    milestone: Indexes
    project: Indexes
    first: Array
    last: Array


class Histories:
    """Projects, milestones and their versions are numbered. A milestone's number is also its ledger's."""

    def __init__(self, each: Sequence[MilestoneHistory], calendar: WorkingTime) -> None:
        self.each, self.calendar = each, calendar
        for history in each:
            history.refresh()
        self.keys = [key for history in each for key in history.keys]
        self.events = [event for history in each for event in history.events]
        sizes = [len(history.keys) for history in each]
        # Each project's first milestone, and each milestone's project.
        self.firsts: Indexes = np.cumsum([0, *sizes])
        self.project: Indexes = np.arange(len(each)).repeat(sizes)
        self.first_event = from_seconds([history.backlog.first_event for history in each])
        self.last_event = from_seconds([history.backlog.last_event for history in each])
        self.throughput: Indexes = len(self.keys) + np.arange(len(each))
        ledgers = [ledger for history in each for ledger in history.ledgers]
        self.revisions = [ledger.settle().revision for ledger in ledgers]
        ledgers += [history.backlog.throughput for history in each]
        self._read_teams(ledgers)
        self.ledgers = Ledgers(ledgers)
        packed = b"".join([history.terms for history in each])
        self.terms = Terms(packed, self.calendar, self.project, self.ledgers.first_time)
        self._known = pair(self.terms.milestone, self.terms.known)
        self._has_medians = np.zeros(len(each), bool)
        self._shared: dict[object, Any] = {}

    def milestone(self, project: int, key: str) -> int:
        return self.firsts.item(project) + self.each[project].places[key]

    def version_at(self, milestone: Indexes, time: Array) -> tuple[Indexes, Terms]:
        """Which of these are known and not dropped at their times, and their versions then."""
        version = self._known.searchsorted(pair(milestone, time), "right") - 1
        terms = self.terms
        is_known = (version >= 0) & (terms.milestone[version] == milestone) & ~terms.is_dropped[version]
        (chosen,) = is_known.nonzero()
        return chosen, terms[version[chosen]]

    def shares(self, milestone: Indexes, time: Array) -> tuple[Indexes, Shares]:
        """Which row each part belongs to, and the parts. Teams count once two have finished issues."""
        first, end = self._share_firsts[milestone], self._share_firsts[milestone + 1]
        is_split = (time >= self._several_from[self.project[milestone]]) & (end > first)
        owner, share = spread(np.where(is_split, first, milestone), np.where(is_split, end, milestone + 1))
        return owner, self._shares[share]

    def median_estimate(self, project: Indexes, time: Array) -> Array:
        """NaN while nothing is estimated. Only the projects that are asked about are counted."""
        if not self._has_medians[project].all():
            self._has_medians[project] = True
            own = [
                self.each[index].backlog.estimates.settle()
                for index in self._has_medians.nonzero()[0].tolist()
            ]
            self._estimated = Timelines([each.times for each in own])
            self._medians = np.frombuffer(_NO_MEDIAN.join([b"", *[each.medians for each in own]]))
        return self._medians[self._estimated.row(self._has_medians.cumsum()[project] - 1, time)]

    @cached_property
    def last_terms(self) -> Terms:
        return self.terms[(self.terms.superseded == NEVER).nonzero()[0]]

    @cached_property
    def by_start(self) -> Indexes:
        """The milestones in the order in which they are shown."""
        return pair(self.project, self.last_terms.start).argsort(kind="stable")

    @cached_property
    def slot(self) -> Indexes:
        """A number for each milestone that stays the same while others come and go."""
        return np.array([number for history in self.each for number in history.numbers], np.intp)

    @cached_property
    def spans(self) -> Spans:
        """By project, and then by their first times."""
        terms, every = self.last_terms, np.arange(len(self.keys))
        rows = self.ledgers.row(every, np.full(len(every), NEVER))
        settled = np.where(self.ledgers.totals(rows).open_issues > 0, NEVER, self.ledgers.times[rows])
        last = np.maximum(terms.known, np.where(terms.closed < NEVER, terms.closed, settled))
        first = np.maximum(terms.first_known, terms.first_held)
        is_open_ended = np.bincount(self.terms.milestone, ~self.terms.is_timeboxed) > 0
        (chosen,) = (is_open_ended & (first < NEVER)).nonzero()
        chosen = chosen[pair(self.project[chosen], first[chosen]).argsort(kind="stable")]
        return Spans(every, self.project, first, np.where(terms.is_dropped, terms.known, last))[chosen]

    def shared(self, build: Callable[["Histories"], T]) -> T:
        """Something that is built once for these tables."""
        if build not in self._shared:
            self._shared[build] = build(proxy(self))  # A cycle would outlast the score.
        built: T = self._shared[build]
        return built

    def once(
        self, name: str, item: Indexes, shape: tuple[int, int], work_out: Callable[[Indexes], Array]
    ) -> Array:
        """Rows of a table of that shape, which is filled in as they are asked for."""
        if name not in self._shared:
            self._shared[name] = np.empty(shape), np.zeros(shape[0], bool)
        values, is_known = self._shared[name]
        if len(missing := item[~is_known[item]]):
            missing = np.bincount(missing).nonzero()[0]
            values[missing], is_known[missing] = work_out(missing), True
        return np.asarray(values[item])

    def recalled(
        self,
        name: str,
        project: Indexes,
        slot: Indexes,
        until: Array,
        width: int,
        work_out: Callable[[Indexes], Array],
    ) -> Array:
        """For each row, numbers that depend only on its project's events up to `until`, and on `slot`.

        `work_out` gets one row for each answer that is missing. A slot's latest is kept for the next score.
        """
        group = project * SLOTS + slot
        first, place = distinct(group, until)
        (last,) = (np.diff(group[first], append=-1) != 0).nonzero()
        asked = list(zip(*(each[first[last]].tolist() for each in (project, slot, until)), strict=True))
        kept = [self.each[number].recall((name, own), time) for number, own, time in asked]
        values, is_missing = np.empty((len(first), width)), np.ones(len(first), bool)
        found = last[[each is not None for each in kept]]
        values[found] = np.frombuffer(b"".join(filter(None, kept))).reshape(-1, width)
        is_missing[found] = False
        if len(found) < len(first):
            values[is_missing] = work_out(first[is_missing])
            for (number, own, time), row, old in zip(asked, values[last], kept, strict=True):
                if old is None:
                    self.each[number].remember((name, own), time, time, row.tobytes())
        return values[place]

    def _read_teams(self, ledgers: list[Ledger]) -> None:
        """Adds the teams' own ledgers, for the projects that have several."""
        count, nothing = len(self.keys), len(ledgers)
        ledgers.append(Ledger())
        self._several_from = np.full(len(self.each), NEVER)
        rows, names = [], []
        for project, history in enumerate(self.each):
            teams = history.backlog.throughput.teams()
            began = sorted([it.times[0] for name, it in teams.items() if name and it.settle().times])
            if len(began) < 2:
                continue
            self._several_from[project] = from_seconds(began[1])
            places = {name: len(ledgers) + index for index, name in enumerate(teams)}
            ledgers += teams.values()
            for milestone, whole in enumerate(history.ledgers, self.firsts[project]):
                for name, ledger in sorted(whole.teams().items(), key=lambda it: it[0] or ""):
                    own, unnamed = places.get(name, nothing), places.get(None, nothing)
                    rows.append((milestone, history.team_number(name), len(ledgers), own, unnamed))
                    ledgers.append(ledger)
                    names.append(name)
        # Each milestone as a whole comes first, and then the parts of those that have any.
        wholes = np.broadcast_arrays(WHOLE, np.arange(count), self.throughput[self.project], nothing)
        parts = np.array(rows, np.intp).reshape(-1, 5).T
        team, *numbers = np.hstack([wholes, parts[1:]])
        self._shares = Shares(team, np.array([None] * count + names, object), *numbers)
        self._share_firsts = count + parts[0].searchsorted(np.arange(count + 1))
