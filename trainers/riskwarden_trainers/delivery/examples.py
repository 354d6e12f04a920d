"""Moments in past milestones, with their outcomes, read through the agent's own core."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from typing import Self

import numpy as np

from riskwarden.forecasts.delivery import networks
from riskwarden.forecasts.delivery.backtest.schedules import concluded
from riskwarden.forecasts.delivery.calendar import WorkingTime
from riskwarden.forecasts.delivery.flow import past_periods
from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.inputs.columns import Array
from riskwarden.forecasts.delivery.inputs.finish import FinishInputs
from riskwarden.forecasts.delivery.inputs.flow import flow_inputs
from riskwarden.forecasts.delivery.inputs.hours import HoursInputs
from riskwarden.forecasts.delivery.inputs.quality import quality_inputs
from riskwarden.forecasts.delivery.inputs.sprints import SprintInputs
from riskwarden.forecasts.delivery.learning import checkpoints, was_cut_short
from riskwarden.forecasts.delivery.progress import Progress, read_progress
from riskwarden.forecasts.delivery.snapshots import Moment, Snapshot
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


def histories(events: Sequence[Event], calendar: WorkingTime) -> Iterator[tuple[MilestoneHistory, datetime]]:
    """Each project, with its last event's time."""
    for _, project in sorted(fold_until(events, max(event.time for event in events)).projects.items()):
        history = MilestoneHistory(project.backlog, calendar)
        history.refresh()
        if last := project.last_event.get("tracker"):
            yield history, last


def read_examples(
    projects: Iterable[tuple[MilestoneHistory, datetime]],
    shares: Callable[[], Sequence[float]],
    now: datetime,
) -> dict[str, Examples]:
    """By network. `shares` gives each sprint's moments in turn."""
    found: defaultdict[str, list[Examples]] = defaultdict(list)
    for history, last in projects:
        sprints = [
            (snapshot, final)
            for final in concluded(history, last, now)
            if final.version.is_timeboxed
            for _, snapshot in checkpoints(history, final, shares(), in_full=True)
            if snapshot.sprint
        ]
        for name, examples in (
            *_of_milestones(sprints),
            *_of_milestones(_releases(history, last, now)),
            *_of_flow(history, last),
        ):
            found[name].append(examples)
    return {name: Examples.join(parts) for name, parts in found.items()}


def _releases(history: MilestoneHistory, last: datetime, now: datetime) -> list[tuple[Snapshot, Progress]]:
    found = []
    for first, _, key in history.spans():
        version = history.version_at(key, last)
        final = version and read_progress(history, key, version, max(last, now))
        if not final or not final.finish or final.state != "finished" or was_cut_short(history, final):
            continue
        for age in _AGES:
            time = first + timedelta(days=age, hours=5)
            snapshot = Moment(history, time).snapshot(key) if time < final.finish else None
            if snapshot and len(snapshot.parts) == 1:
                found.append((snapshot, final))
    return found


def _of_milestones(pairs: Sequence[tuple[Snapshot, Progress]]) -> Iterator[tuple[str, Examples]]:
    """The pairs are all of sprints, or all of other milestones."""
    if not pairs:
        return
    snapshots, finals = zip(*pairs, strict=True)
    ends = [it.version.deadline if it.version.is_timeboxed else it.finish or it.time for it in finals]
    times = np.array(
        [[it.progress.time.timestamp(), end.timestamp()] for it, end in zip(snapshots, ends, strict=True)]
    )

    def examples(rows: Array, outcomes: Sequence[float], chosen: Sequence[int]) -> Examples:
        return Examples(rows, np.array(outcomes, dtype=float), np.ones(len(rows)), *times[list(chosen)].T)

    every = range(len(pairs))
    if snapshots[0].sprint:
        sprints = SprintInputs(*zip(*[it.sprint for it in snapshots if it.sprint], strict=True))
        needed, reach = sprints.days_at_pace(), sprints.reach()
        yield networks.SPRINT, examples(sprints.rows(sprints.left)[:, 0], [it.met for it in finals], every)
    else:
        inputs, position = (
            FinishInputs([it.parts[0] for it in snapshots]),
            snapshots[0].moment.history.calendar.position,
        )
        needed, reach = inputs.days, np.full(len(pairs), np.inf)
        days = np.array(
            [position(end) - position(it.progress.time) for it, end in zip(snapshots, ends, strict=True)]
        )
        yield networks.FINISH, examples(inputs.rows, (days - inputs.wait).clip(0).tolist(), every)
    if paid := [(index, it.costs) for index, it in enumerate(snapshots) if it.costs and finals[index].spent]:
        hours = HoursInputs([costs for _, costs in paid], reach[[index for index, _ in paid]])
        rest = (np.array([finals[index].spent for index, _ in paid]) - hours.spent).clip(0) / hours.base
        yield networks.HOURS, examples(hours.rows, rest.tolist(), [index for index, _ in paid])
    # Being on time settles a scope goal's bugs, so the classifier is asked only about the others.
    settled = [it.met and it.version.due and not it.version.is_timeboxed for it in finals]
    if limited := [(index, it.bugs) for index, it in enumerate(snapshots) if it.bugs and not settled[index]]:
        chosen = [index for index, _ in limited]
        met = [(finals[index].bugs_at_deadline or 0) <= bugs.limit for index, bugs in limited]
        yield (
            networks.QUALITY,
            examples(quality_inputs([bugs for _, bugs in limited], needed[chosen]), met, chosen),
        )


def _of_flow(history: MilestoneHistory, last: datetime) -> Iterator[tuple[str, Examples]]:
    calendar = history.calendar
    weeks = range(calendar.week_of(min(history.backlog.first_event, last)) + 1, calendar.week_of(last))
    periods = [
        (week, *period)
        for week in weeks
        if week + (length := _FLOW_WEEKS[week % len(_FLOW_WEEKS)]) <= weeks.stop
        for period in past_periods(history, [week], length)
    ]
    if periods:
        firsts, throughputs, days, done = zip(*periods, strict=True)
        times = np.array([calendar.week_start(week).timestamp() for week in firsts])
        ends = times + np.array(days) / calendar.week * 7 * 86400
        yield (
            networks.FLOW,
            Examples(
                flow_inputs(throughputs, np.array(days)),
                np.array(done, dtype=float),
                np.ones(len(days)),
                times,
                ends,
            ),
        )
