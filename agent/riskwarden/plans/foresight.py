"""A dry run's milestones. Forecasts are cheaper in bulk, so they are made ahead, from what was known then."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from riskwarden.forecasts.delivery.calendar import DAWN, NEVER, micros
from riskwarden.forecasts.delivery.columns import Array, Indexes, distinct, pieces
from riskwarden.forecasts.delivery.forecaster import DeliveryForecaster
from riskwarden.forecasts.delivery.hindsight import unfinished_statuses
from riskwarden.forecasts.delivery.progress import progress_at
from riskwarden.forecasts.delivery.statuses import full_statuses
from riskwarden.plans.rules import Rule
from riskwarden.signals.delivery import MILESTONE
from riskwarden.state.portfolio import Portfolio
from riskwarden.state.project import Project
from riskwarden.state.versions import time_of
from riskwarden_schemas.events import Event, Retirement
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.milestones import MilestoneStatus
from riskwarden_schemas.status.plans import Transition

# So many looks at a project are prepared at once.
_LOOKS = 4096


class Foresight:
    """Stands in for the delivery forecaster, and leaves out the milestones that are finished.

    It expects a look at each project at `beats`; and with `moments`, at the next of those after each of its
    events, and when a milestone starts or is due. Any other look is only slower.
    """

    def __init__(
        self,
        delivery: DeliveryForecaster,
        events: Sequence[Event],
        beats: Sequence[datetime],
        moments: Sequence[datetime],
        *,
        in_full: bool,
    ) -> None:
        self._portfolio = Portfolio()
        self._delivery, self._events, self._in_full = delivery, events, in_full
        self._beats, self._moments = (np.array(list(map(micros, each))) for each in (beats, moments))
        self._retirements = [each.time for each in events if type(each) is Retirement]
        self._folded, self._folded_until, self._ready_until = 0, DAWN, DAWN
        self._numbers: dict[str, int] = {}
        self._unexplained: list[tuple[Transition, Rule]] = []
        self._ready: dict[tuple[int, float], dict[str, MilestoneStatus]] = {}

    def annotate(self, projects: Sequence[Project], statuses: Sequence[ProjectStatus], now: datetime) -> None:
        time = micros(now)
        if time >= self._folded_until:
            self._fold_ahead(now)
        if time >= self._ready_until:
            first = self._times.searchsorted(time)
            end = self._times.searchsorted(self._times[first : first + _LOOKS].max(initial=time), "right")
            self._ready, self._ready_until = {}, self._times.item(end) if end < len(self._times) else NEVER
            self._prepare(self._projects[first:end], self._times[first:end])
        numbers = [self._numbers.get(each.name) for each in projects]
        if missing := [it for it in numbers if it is not None and (it, time) not in self._ready]:
            self._prepare(np.array(missing), np.full(len(missing), time))
        for number, status in zip(numbers, statuses, strict=True):
            if number is not None:
                status.milestones = self._ready.pop((number, time))

    def explain(self, transition: Transition, rule: Rule) -> None:
        """Unless the statuses are `in_full`, a crossing's reasons are filled in later, with many others."""
        if not self._in_full and rule.subject is MILESTONE and transition.cause in ("crossed", "cleared"):
            self._unexplained.append((transition, rule))

    def at_the_end(self) -> Portfolio:
        self._fill_in_reasons()
        self._portfolio.apply(self._events[self._folded :])
        return self._portfolio

    def _fold_ahead(self, now: datetime) -> None:
        """Up to the next retirement, which would take away the past that is still to be read."""
        self._fill_in_reasons()
        coming = self._retirements[bisect_right(self._retirements, now) :]
        end = bisect_left(self._events, coming[0], key=time_of) if coming else len(self._events)
        events = self._events[self._folded : end]
        self._portfolio.apply(events)
        self._folded, self._folded_until, self._ready_until = (
            end,
            micros(coming[0]) if coming else NEVER,
            DAWN,
        )
        projects = [each for each in self._portfolio.projects.values() if each.backlog.milestones]
        self._numbers = {each.name: number for number, each in enumerate(projects)}
        self._histories = self._delivery.histories(projects)
        self._plan(events)

    def _plan(self, events: Sequence[Event]) -> None:
        count, terms, ledgers = len(self._numbers), self._histories.terms, self._histories.ledgers
        looks = [(np.arange(count).repeat(len(self._beats)), np.tile(self._beats, count))]
        if len(self._moments):
            own = [each for each in events if each.project in self._numbers]
            # The milestones show which projects an event for `*` has changed.
            (rows,) = ((ledgers.owner < len(self._histories.keys)) & (ledgers.times > DAWN)).nonzero()
            changes = (
                (
                    np.array([self._numbers[it.project] for it in own], np.intp),
                    [micros(it.time) for it in own],
                ),
                (self._histories.project[ledgers.owner[rows]], ledgers.times[rows]),
                (terms.project, terms.known),
            )
            looks += [(project, self._moments[self._moments.searchsorted(time)]) for project, time in changes]
            looks += (terms.project, terms.start), (terms.project, terms.due)
        project, time = map(np.concatenate, zip(*looks, strict=True))
        chosen, _ = distinct(time, project)
        chosen = chosen[time[chosen] < min(self._folded_until, self._beats[-1] + 1)]
        self._projects, self._times = project[chosen], time[chosen]

    def _fill_in_reasons(self) -> None:
        for piece in pieces(len(self._unexplained)):
            histories, own = self._histories, self._unexplained[piece]
            milestones = [histories.milestone(self._numbers[it.project], it.subject) for it, _ in own]
            _, progress = progress_at(
                histories, np.array(milestones), np.array([micros(it.time) for it, _ in own])
            )
            statuses = full_statuses(self._delivery.predictor, progress)
            for (transition, rule), status in zip(own, statuses, strict=True):
                transition.reasons[:] = rule.criterion.reasons(status)  # Its acknowledgement shares the list.
        self._unexplained = []

    def _prepare(self, project: Indexes, time: Array) -> None:
        found = unfinished_statuses(self._delivery.predictor, self._histories, project, time, self._in_full)
        self._ready.update(zip(zip(project.tolist(), time.tolist(), strict=True), found, strict=True))
