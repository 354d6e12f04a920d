"""Moments in past milestones, with their outcomes, read through the agent's own core."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import NamedTuple, Self

import numpy as np

from riskwarden.forecasts.delivery import networks
from riskwarden.forecasts.delivery.backtest.schedules import concluded
from riskwarden.forecasts.delivery.calendar import DAY, HOUR, NEVER, SECOND, WorkingTime, micros
from riskwarden.forecasts.delivery.columns import Array, Indexes, spread
from riskwarden.forecasts.delivery.flow import past_periods
from riskwarden.forecasts.delivery.histories import Histories
from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.judged import Judged
from riskwarden.forecasts.delivery.learning import checkpoints, was_cut_short
from riskwarden.forecasts.delivery.progress import Progress, progress_at
from riskwarden.forecasts.delivery.snapshots import Snapshots
from riskwarden.replay import fold_until
from riskwarden_schemas.events import Event

# Days after a milestone first held work. They thin out, or long milestones would drown the short ones.
_AGES = (0, 2, 3, 5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 224, 320, 448)
_FLOW_WEEKS = (1, 4, 2, 4, 8, 4, 16, 4, 0.4, 32)


@dataclass(frozen=True)
class Examples:
    """One network's inputs and outcomes."""

    rows: Array
    outcomes: Array
    weights: Array = field(repr=False)
    # In seconds: when each forecast was made, and when its outcome was known.
    times: Array
    ends: Array

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(each, it.name) for each in parts]) for it in fields(cls)))

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, chosen: np.ndarray) -> Self:
        return type(self)(*(getattr(self, it.name)[chosen] for it in fields(self)))

    def weighing(self, total: float) -> Self:
        return type(self)(
            self.rows, self.outcomes, self.weights * total / self.weights.sum(), self.times, self.ends
        )


class Past(NamedTuple):
    """Projects that have a tracker, with their last events' times."""

    histories: Histories
    names: list[str]
    last: Array


def read_past(organisations: Iterable[Sequence[Event]], calendar: WorkingTime) -> Past:
    projects = [
        project
        for events in organisations
        for _, project in sorted(fold_until(events, max(event.time for event in events)).projects.items())
        if "tracker" in project.last_event
    ]
    histories = Histories([MilestoneHistory(each.backlog, calendar) for each in projects], calendar)
    last = np.array([micros(each.last_event["tracker"]) for each in projects])
    return Past(histories, [each.name for each in projects], last)


def read_examples(past: Past, shares: Callable[[], Sequence[float]], now: datetime) -> dict[str, Examples]:
    """By network. `shares` gives each sprint's moments in turn."""
    found: defaultdict[str, list[Examples]] = defaultdict(list)
    for name, examples in (
        *_of_sprints(past, shares, micros(now)),
        *_of_releases(past, micros(now)),
        _of_flow(past),
    ):
        if len(examples):
            found[name].append(examples)
    return {name: Examples.join(parts) for name, parts in found.items()}


def _of_sprints(
    past: Past, shares: Callable[[], Sequence[float]], now: float
) -> Iterator[tuple[str, Examples]]:
    histories = past.histories
    versions = concluded(histories, past.last, now)
    finals = histories.shared(Judged).finals(versions[histories.terms.is_timeboxed[versions]])
    if not len(finals.time):
        return
    moments = np.array([shares() for _ in finals.time])
    chosen, progress = checkpoints(histories, finals.terms, moments)
    kept = Snapshots(progress).sprints
    if len(kept):
        snapshots, finals = Snapshots(progress[kept]), finals[chosen[kept] // moments.shape[1]]
        rows, every = snapshots.sprint_inputs.as_due[:, 0], np.arange(len(kept))
        yield networks.SPRINT, _examples(rows, finals.met * 1.0, snapshots.progress, finals, every)
        yield from _of_other_aims(snapshots, finals)


def _of_releases(past: Past, now: float) -> Iterator[tuple[str, Examples]]:
    histories, spans = past.histories, past.histories.spans
    known, terms = histories.version_at(spans.milestone, past.last[spans.project])
    finals = Progress(histories, terms, np.maximum(past.last[terms.project], now))
    is_whole = finals.is_finished & (finals.finish < NEVER) & ~was_cut_short(finals)
    times = spans.first[known, None] + np.array(_AGES) * DAY + 5 * HOUR
    owner, age = (is_whole[:, None] & (times < finals.finish[:, None])).nonzero()
    chosen, progress = progress_at(histories, terms.milestone[owner], times[owner, age])
    every = Snapshots(progress)
    if len(every.releases) and len(kept := every.releases[np.bincount(every.parts.owner) == 1]):
        snapshots, finals = Snapshots(progress[kept]), finals[owner[chosen[kept]]]
        start, end = histories.calendar.position(np.array([snapshots.progress.time, finals.finish]))
        inputs, days = snapshots.finish_inputs, (end - start - snapshots.finish_inputs.wait).clip(0)
        yield networks.FINISH, _examples(inputs.rows, days, snapshots.progress, finals, snapshots.releases)
        yield from _of_other_aims(snapshots, finals)


def _of_other_aims(snapshots: Snapshots, finals: Progress) -> Iterator[tuple[str, Examples]]:
    progress, terms, limited = snapshots.progress, finals.terms, snapshots.limited
    if len(paid := snapshots.spending[finals.spent[snapshots.spending] > 0]):
        hours = snapshots.hours_inputs(paid)
        rest = (finals.spent[paid] - hours.spent).clip(0) / hours.base
        yield networks.HOURS, _examples(hours.rows, rest, progress, finals, paid)
    # Being on time settles a scope goal's bugs, so the classifier is asked only about the others.
    is_asked = ~(finals.met & terms.is_dated & ~terms.is_timeboxed)[limited]
    if is_asked.any():
        met = 1.0 - (finals.bugs_at_deadline > progress.terms.bug_limit)[limited[is_asked]]
        yield (
            networks.QUALITY,
            _examples(snapshots.quality_inputs()[is_asked], met, progress, finals, limited[is_asked]),
        )


def _examples(
    rows: Array, outcomes: Array, progress: Progress, finals: Progress, chosen: Indexes
) -> Examples:
    ends = np.where(finals.terms.is_timeboxed, finals.terms.deadline, finals.finish)
    return Examples(rows, outcomes, np.ones(len(rows)), progress.time[chosen] / SECOND, ends[chosen] / SECOND)


def _of_flow(past: Past) -> tuple[str, Examples]:
    histories, calendar = past.histories, past.histories.calendar
    first, last = calendar.week_of(np.array([np.minimum(histories.first_event, past.last), past.last]))
    project, week = spread(first + 1, last)
    length = np.array(_FLOW_WEEKS)[week % len(_FLOW_WEEKS)]
    project, week, length = (each[week + length <= last[project]] for each in (project, week, length))
    chosen, rows, done = past_periods(histories, project, week, length)
    times = calendar.week_start(week[chosen]) / SECOND
    return networks.FLOW, Examples(rows, done, np.ones(len(done)), times, times + length[chosen] * 7 * 86400)
