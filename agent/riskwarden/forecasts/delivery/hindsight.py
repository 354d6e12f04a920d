"""The forecasts that were due for past moments, made again from what was known then."""

from collections.abc import Sequence

import numpy as np

from riskwarden.forecasts.delivery.calendar import LATEST, NEVER, datetimes
from riskwarden.forecasts.delivery.columns import (
    Array,
    Indexes,
    Mask,
    distinct,
    known,
    pair,
    pieces,
    records,
    sums,
    within,
)
from riskwarden.forecasts.delivery.histories import Histories
from riskwarden.forecasts.delivery.inputs.precedents import PRECEDENTS
from riskwarden.forecasts.delivery.judged import Judged
from riskwarden.forecasts.delivery.learning import checkpoints
from riskwarden.forecasts.delivery.predictor import Predictor
from riskwarden.forecasts.delivery.progress import Progress, progress_at
from riskwarden.forecasts.delivery.statuses import full_statuses, progress_statuses
from riskwarden_schemas.status.milestones import BurnUpPoint, MilestoneStatus, PastForecast, Success

_STEPS = 60


class Checkpoints:
    """Judged versions of milestones at shares of their time, with the chance that each was given."""

    def __init__(
        self, predictor: Predictor, histories: Histories, versions: Indexes, shares: Sequence[float]
    ) -> None:
        self._histories = histories
        chosen, self.progress = checkpoints(histories, histories.terms[versions], shares)
        # Each one's place among the versions.
        self.owner: Indexes = chosen // len(shares)
        self.version, self.share = versions[self.owner], np.array(shares)[chosen % len(shares)]
        chances = [predictor.on_time(self.progress[each]) for each in pieces(len(chosen))]
        self.chance: Array = np.nan_to_num(np.concatenate([[], *chances]))
        self.met: Mask = histories.shared(Judged).met(self.version)
        self.is_decided: Mask = self.progress.is_past_deadline | (self.chance == 0)
        self.base_rate = _base_rate(histories, self.progress.terms.project, self.progress.time)

    def rows(self) -> list[PastForecast]:
        events = [self._histories.events[each] for each in self.version.tolist()]
        return records(
            PastForecast,
            project=[each.project for each in events],
            milestone=[each.id for each in events],
            progress=self.share.tolist(),
            time=datetimes(self.progress.time),
            probability=self.chance.tolist(),
            success=self.met.tolist(),
            decided=self.is_decided.tolist(),
            base_rate=self.base_rate.tolist(),
        )


def unfinished_statuses(
    predictor: Predictor, histories: Histories, project: Indexes, time: Array, in_full: bool
) -> list[dict[str, MilestoneStatus]]:
    """For each project and time, without rescues. Unless `in_full`, only the schedule is forecast."""
    terms, last = histories.terms, histories.last_terms
    # One that ends up empty, and past its date, stays finished.
    end = Progress(histories, last, np.full(len(last.version), LATEST))
    done = np.where(last.is_dated, np.maximum(end.touched, last.deadline), end.touched)
    until = np.minimum(
        terms.over, np.where(end.is_finished & (end.totals.open_issues == 0), done, NEVER)[terms.milestone]
    )
    until = np.where(terms.superseded < NEVER, np.minimum(terms.superseded, terms.over), until)
    since = np.where(terms.is_dropped, NEVER, terms.known)
    look, version = within(pair(project, time), pair(terms.project, since), pair(terms.project, until))
    order = pair(look, histories.by_start.argsort()[terms.milestone[version]]).argsort()
    found: list[dict[str, MilestoneStatus]] = [{} for _ in project]
    for piece in pieces(len(order)):
        looks = look[order[piece]]
        every = Progress(histories, terms[version[order[piece]]], time[looks])
        progress, looks = every[(~every.is_finished).nonzero()[0]], looks[~every.is_finished]
        if in_full:
            statuses = full_statuses(predictor, progress)
        else:
            statuses = progress_statuses(progress, list(map(Success, known(predictor.on_time(progress)))))
        for each, milestone, status in zip(
            looks.tolist(), progress.terms.milestone.tolist(), statuses, strict=True
        ):
            found[each][histories.keys[milestone]] = status
    return found


def burn_up(predictor: Predictor, present: Progress) -> list[BurnUpPoint]:
    """One milestone from its start until now, or until its end."""
    terms, last = present.terms, present.time
    if present.is_finished.item():
        finish = np.maximum(np.where(present.finish < NEVER, present.finish, terms.deadline), terms.start)
        last = np.minimum(last, np.where(terms.is_timeboxed, terms.deadline, finish))
    first = np.minimum(terms.start, last)
    times = np.unique(first + np.rint((last - first) * np.arange(_STEPS) / _STEPS))
    times = np.append(times[times < last], present.time)
    _, progress = progress_at(present.histories, terms.milestone.repeat(len(times)), times)
    statuses = full_statuses(predictor, progress)
    return [
        BurnUpPoint(time, it.success.schedule, it.scope_points, it.target_points, it.done_points, it.reasons)
        for time, it in zip(datetimes(np.minimum(progress.time, last)), statuses, strict=True)
    ]


def _base_rate(histories: Histories, project: Indexes, time: Array) -> Array:
    judged = histories.shared(Judged)
    first, place = distinct(project, judged.last_turn(project, time))
    owner, version, _ = judged.latest(project[first], time[first], PRECEDENTS)
    met, every = sums(owner, judged.met(version), len(first)), np.bincount(owner, minlength=len(first))
    return np.asarray(((met + 1) / (every + 2)).round(4)[place])
