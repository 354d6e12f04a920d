"""Corrects the networks for each project, by how their earlier forecasts for it turned out.

Those forecasts are made again from what was known at the time, so nothing has to be stored.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from math import inf, nan
from struct import Struct
from typing import NamedTuple

import numpy as np

from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.inputs.columns import Array
from riskwarden.forecasts.delivery.inputs.finish import FinishInputs
from riskwarden.forecasts.delivery.inputs.hours import HoursInputs
from riskwarden.forecasts.delivery.inputs.sprints import PRECEDENTS, SprintInputs, precedents
from riskwarden.forecasts.delivery.mixture import UNCORRECTED, WIDTH
from riskwarden.forecasts.delivery.networks import Networks, log_odds
from riskwarden.forecasts.delivery.posterior import Prior, fit_posterior
from riskwarden.forecasts.delivery.progress import Progress, is_under_way, read_progress
from riskwarden.forecasts.delivery.snapshots import Moment, Snapshot
from riskwarden.forecasts.delivery.versions import GRACE_DAYS

# The shares of calendar time at which a sprint's forecasts are scored.
CHECKPOINTS = (0.0, 0.3, 0.5, 0.8)
# Any other milestone's are scored at the start of these weeks after its first.
_WEEKS = (1, 2, 4, 8, 16, 32, 64)
_MILESTONES = 24
# One milestone's forecasts err together, so each counts as only part of an outcome.
_WEIGHT, _SPRINT_WEIGHT = 0.3, 0.4
_SPRINT_FADE = 0.9
_SPRINT_PRIOR = Prior(offset=0.5, scale=0.1)
# For the finish and then the hours: a network's outputs, and the bounds of the outcome.
_pack = Struct(f"{2 * (WIDTH + 2)}d").pack


class Corrections(NamedTuple):
    finish: Sequence[float] = UNCORRECTED
    hours: Sequence[float] = UNCORRECTED


class _Said(NamedTuple):
    """What the networks said of a milestone, and from where they counted."""

    position: float
    finish: list[float]
    spent: float = nan
    base: float = nan
    hours: Sequence[float] = (nan,) * WIDTH


def release_corrections(networks: Networks, snapshots: Sequence[Snapshot]) -> list[Corrections]:
    """They change at the start of each week."""
    asked = [
        (
            history := it.moment.history,
            ("corrections", history.calendar.week_of(it.moment.time), it.progress.version.kind),
        )
        for it in snapshots
    ]
    missing = {
        (history, key): _scored(history, *key[1:]) for history, key in set(asked) if not history.recall(key)
    }
    if missing:
        _recall_releases(
            networks, {(history, *it) for (history, _), each in missing.items() for it in _weeks(each)}
        )
        packed = [
            b"".join(_outcomes(history, key[1], *it) for it in each)
            for (history, key), each in missing.items()
        ]
        rows = np.frombuffer(b"".join(packed)).reshape(-1, 2, WIDTH + 2)
        group = np.repeat(np.arange(len(packed)), [len(each) // rows.strides[0] for each in packed])
        found = []
        for mixture, own in ((networks.finish, rows[:, 0]), (networks.hours, rows[:, 1])):
            known = ~np.isnan(own[:, WIDTH])
            outputs, (low, high) = own[known, :WIDTH], own[known, WIDTH:].T
            weights = np.full(len(low), _WEIGHT)
            found.append(mixture.corrections(group[known], len(packed), outputs, low, high, weights).tolist())
        for (history, key), finish, hours in zip(missing, *found, strict=True):
            history.remember(key, history.calendar.week_start(key[1]), Corrections(finish, hours))
    return [history.recall(key) for history, key in asked]


def sprint_corrections(networks: Networks, snapshots: Sequence[Snapshot]) -> Array:
    """The offset and scale of each snapshot's log odds. They change whenever a sprint ends."""
    asked = [
        (it.moment.history, ("sprint corrections", it.sprint[1].since, it.progress.version.is_timeboxed))
        for it in snapshots
        if it.sprint
    ]
    missing = {
        (history, key): list(islice(precedents(history, *key[1:]), PRECEDENTS))
        for history, key in set(asked)
        if not history.recall(key)
    }
    if missing:
        _recall_sprints(
            networks, {(history, it.version): it for (history, _), each in missing.items() for it in each}
        )
        rows = [
            (
                group,
                -inf if final.met else said,
                said if final.met else inf,
                _SPRINT_WEIGHT * _SPRINT_FADE**age,
            )
            for group, ((history, _), finals) in enumerate(missing.items())
            for age, final in enumerate(finals)
            for said in history.recall(("said", final.version))
        ]
        group, low, high, weights = np.array(rows).reshape(-1, 4).T
        posterior = fit_posterior(group.astype(np.intp), len(missing), low, high, weights, _SPRINT_PRIOR)
        for (history, key), offset, scale in zip(
            missing, posterior.offset.tolist(), posterior.scale.tolist(), strict=True
        ):
            history.remember(key, key[1], (offset, scale))
    return np.array([history.recall(key) for history, key in asked])


def checkpoints(
    history: MilestoneHistory, final: Progress, shares: Sequence[float], *, in_full: bool = False
) -> Iterator[tuple[float, Snapshot]]:
    """A finished milestone at those shares of its time at which it had work and a due date."""
    for share in shares:
        snapshot = Moment(history, final.version.at_share(share)).snapshot(final.key, in_full=in_full)
        if snapshot and snapshot.progress.has_work and snapshot.progress.version.due:
            yield share, snapshot


def _recall_sprints(networks: Networks, finals: dict[tuple[MilestoneHistory, object], Progress]) -> None:
    past = {
        (history, version): (
            final,
            [it.sprint for _, it in checkpoints(history, final, CHECKPOINTS) if it.sprint],
        )
        for (history, version), final in finals.items()
        if history.recall(("said", version)) is None
    }
    said: Iterator[float] = iter(())
    if readings := [each for _, own in past.values() for each in own]:
        inputs = SprintInputs(*zip(*readings, strict=True))
        said = iter(log_odds(networks.sprint, inputs.rows(inputs.left)).ravel().tolist())
    for (history, version), (final, own) in past.items():
        history.remember(
            ("said", version),
            max(final.time, final.version.due or final.time),
            list(islice(said, len(own))),
            lasting=True,
        )


def _scored(history: MilestoneHistory, week: int, kind: str) -> list[tuple[str, datetime, list[int]]]:
    """The latest milestones before a week: when each was last touched, and the weeks of its forecasts."""
    calendar = history.calendar
    start = calendar.week_start(week)
    found = []
    for first, last, key in reversed(history.spans()):
        if first < start and (version := history.version_at(key, start)) and version.kind == kind:
            began = calendar.week_of(first)
            if began + 1 < week:
                end = min(week, calendar.week_of(min(last, start)) + 1)
                found.append((key, last, [began + age for age in _WEEKS if began + age < end]))
                if len(found) == _MILESTONES:
                    break
    return found


def _weeks(scored: list[tuple[str, datetime, list[int]]]) -> Iterator[tuple[int, str]]:
    return ((week, key) for key, _, weeks in scored for week in weeks)


def _recall_releases(networks: Networks, wanted: set[tuple[MilestoneHistory, int, str]]) -> None:
    moments: dict[tuple[MilestoneHistory, int], Moment] = {}
    snapshots: list[tuple[int, Snapshot]] = []
    for history, week, key in wanted:
        if history.recall(("said", week, key)) is None:
            start = history.calendar.week_start(week)
            history.remember(("said", week, key), start, (), lasting=True)
            if not is_under_way(history.totals(key, start)):
                continue
            snapshot = moments.setdefault((history, week), Moment(history, start)).snapshot(key)
            if snapshot and snapshot.parts and snapshot.progress.state != "dormant":
                snapshots.append((week, snapshot))
    if not snapshots:
        return
    inputs = FinishInputs([part for _, it in snapshots for part in it.parts])
    outputs = iter(zip(networks.finish.run(inputs.rows).tolist(), inputs.wait.tolist(), strict=True))
    hours: Iterator[tuple[float, float, list[float]]] = iter(())
    if costs := [it.costs for _, it in snapshots if it.costs]:
        spending = HoursInputs(costs, np.full(len(costs), inf))
        hours = zip(
            spending.spent.tolist(),
            spending.base.tolist(),
            networks.hours.run(spending.rows).tolist(),
            strict=True,
        )
    for week, snapshot in snapshots:
        moment = snapshot.moment
        slowest, wait = max(islice(outputs, len(snapshot.parts)), key=lambda each: each[0][1] + each[0][3])
        said = _Said(
            week * moment.history.calendar.week + wait, slowest, *(next(hours) if snapshot.costs else ())
        )
        moment.history.remember(("said", week, snapshot.progress.key), moment.time, said, lasting=True)


def _outcomes(history: MilestoneHistory, week: int, key: str, last: datetime, weeks: list[int]) -> bytes:
    """A milestone's forecasts, with what was known of its outcome at the start of `week`."""
    calendar = history.calendar
    time = calendar.week_start(week)
    version = history.version_at(key, time)
    assert version is not None
    is_settled = last < time
    name = "outcomes", key, version, last if is_settled else week, len(weeks)
    packed: bytes | None = history.recall(name)
    if packed is not None:
        return packed
    progress = read_progress(history, key, version, time)
    # One that was abandoned, or closed only because its date came, would have taken longer than it was seen
    # to.
    is_whole = progress.finish is not None and not was_cut_short(history, progress)
    seen_until = progress.finish or (
        time if progress.is_open and progress.state != "dormant" else history.last_change(key, time)
    )
    rows = []
    for each in weeks:
        if said := history.recall(("said", each, key)):
            days = max(calendar.position(seen_until) - said.position, 0)
            hours = max((progress.spent or 0) - said.spent, 0) / said.base if said.base == said.base else nan
            rows.append(
                _pack(
                    *said.finish,
                    days,
                    days if is_whole else inf,
                    *said.hours,
                    hours,
                    hours if is_whole else inf,
                )
            )
    return history.remember(name, min(time, last) if is_settled else time, b"".join(rows))


def was_cut_short(history: MilestoneHistory, progress: Progress) -> bool:
    """Whether it ended because its date came, with work left."""
    due, position = progress.version.due, history.calendar.position
    assert progress.finish is not None
    is_undone = progress.rolled_over or progress.totals.open_issues
    return bool(due and is_undone and abs(position(progress.finish) - position(due)) <= GRACE_DAYS)
