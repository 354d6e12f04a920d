"""The statuses of projects' milestones at present, and for how long they hold."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from riskwarden.forecasts.delivery.calendar import DAWN, NEVER, SECOND
from riskwarden.forecasts.delivery.columns import Array, highest, pieces
from riskwarden.forecasts.delivery.histories import Histories
from riskwarden.forecasts.delivery.progress import Progress, commitment_time
from riskwarden.forecasts.delivery.terms import TICKS, Terms
from riskwarden_schemas.status.findings import DataFinding
from riskwarden_schemas.status.milestones import MilestoneStatus, TrackRecord


@dataclass(slots=True)
class Standing:
    """One project's. It holds from `time` to just before `until`, while its backlog has this revision."""

    revision: int
    time: float
    until: float
    statuses: dict[str, MilestoneStatus] = field(default_factory=dict)
    findings: list[DataFinding] = field(default_factory=list)
    track_record: TrackRecord | None = None


def read_standings(
    histories: Histories, time: Array, describe: Callable[[Progress], list[MilestoneStatus]]
) -> list[Standing]:
    order, keys = histories.by_start, histories.keys
    _, terms = histories.version_at(order, time[histories.project[order]])
    now, revisions = time[terms.project], [each.backlog.revision for each in histories.each]
    standings = list(map(Standing, revisions, time.tolist(), _next_change(terms, time).tolist()))
    statuses = _statuses(histories, terms, now, describe)
    for project, milestone, status in zip(
        terms.project.tolist(), terms.milestone.tolist(), statuses, strict=True
    ):
        standings[project].statuses[keys[milestone]] = status
    (backwards,) = ((now < terms.over) & terms.has_start & (terms.due <= terms.start)).nonzero()
    for row in backwards.tolist():
        name, due = statuses[row].name or keys[terms.milestone[row]], statuses[row].due_date
        text = f"{name} is due on {due}, before it starts. Correct its dates."
        standings[terms.project[row]].findings.append(DataFinding("due-before-start", text))
    return standings


def _statuses(
    histories: Histories, terms: Terms, now: Array, describe: Callable[[Progress], list[MilestoneStatus]]
) -> list[MilestoneStatus]:
    """A finished milestone's is kept, while its version, its ledger and its being over stay the same."""
    each, keys, events, revisions = histories.each, histories.keys, histories.events, histories.revisions
    numbers = np.array([terms.project, terms.milestone, terms.version, now >= terms.over]).tolist()
    asked = [
        (each[project], keys[milestone], (events[version], revisions[milestone], is_over))
        for project, milestone, version, is_over in zip(*numbers, strict=True)
    ]
    statuses = [history.recall(key, basis) for history, key, basis in asked]
    missing = np.array([row for row, status in enumerate(statuses) if status is None], np.intp)
    for piece in pieces(len(missing)):
        rows = missing[piece]
        progress = Progress(histories, histories.terms[terms.version[rows]], now[rows])
        for row, status, until in zip(
            rows.tolist(), describe(progress), _final(progress).tolist(), strict=True
        ):
            statuses[row], (history, key, basis) = status, asked[row]
            if until < NEVER:
                history.remember(key, basis, until, status)
    return statuses


def _final(progress: Progress) -> Array:
    """For a finished milestone, the last moment that its status rests on."""
    terms = progress.terms
    ended = np.where(progress.time >= terms.over, terms.over, np.where(terms.is_dated, terms.deadline, DAWN))
    return np.where(progress.is_finished, np.maximum(np.maximum(ended, progress.touched), terms.known), NEVER)


def _next_change(terms: Terms, time: Array) -> Array:
    """For each project, a moment before which the clock alone changes none of its statuses."""
    calendar, now, second = terms.calendar, time[terms.project], 1 / 86400
    tick = np.minimum(terms.time(terms.tick(now) + second), calendar.time(calendar.tick(now) + second))
    share_tick = terms.after((terms.share_gone(now) + 0.5 / TICKS) * terms.days) - SECOND
    is_timed = terms.is_dated & (now < terms.deadline)
    ticks = np.minimum(np.where(now < terms.over, tick, NEVER), np.where(is_timed, share_tick, NEVER))
    ticks = np.maximum(ticks, now + 1)
    commits = commitment_time(terms)
    times = np.array(
        [ticks, terms.start, commits, commits + 1, terms.deadline, terms.closed, terms.superseded]
    )
    first = -highest(terms.project, -np.where(times > now, times, NEVER).min(axis=0), len(time), DAWN)
    return np.minimum(first, calendar.midnight(calendar.day_of(time) + 1))
