"""How well the finish dates and the hours would have held."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from riskwarden.forecasts.delivery.backtest.amounts import QuantileScores, compare
from riskwarden.forecasts.delivery.backtest.peers import earned_value, monte_carlo_days
from riskwarden.forecasts.delivery.calendar import DAY, NEVER, datetimes
from riskwarden.forecasts.delivery.columns import Array, Indexes, known, pieces, records
from riskwarden.forecasts.delivery.histories import Histories
from riskwarden.forecasts.delivery.learning import CHECKPOINTS
from riskwarden.forecasts.delivery.predictor import Predictor
from riskwarden.forecasts.delivery.progress import Progress, progress_at
from riskwarden.forecasts.delivery.scores import Scores, score_forecasts
from riskwarden.forecasts.delivery.snapshots import Snapshots
from riskwarden.forecasts.delivery.statuses import finish_times
from riskwarden.forecasts.delivery.terms import KINDS

DATE_LEVELS, HOUR_LEVELS = (0.15, 0.5, 0.85), (0.5, 0.85)
# A release is scored at midnight, so many days after it first held work.
_AGES = (3, 7, 14, 28, 56, 112, 224)
_DAY = timedelta(days=1)


class PastFinish(Struct, kw_only=True):
    """What was said at `time`, and then how it turned out, where the history shows that."""

    project: str
    milestone: str
    time: datetime
    finish_p15: datetime | None = None
    finish_p50: datetime | None = None
    finish_p85: datetime | None = None
    hours_p50: float | None = None
    hours_p85: float | None = None
    budget: float | None = None
    quality: float | None = None
    kind: str | None = None
    finish: datetime | None = None
    # For one that had not finished: the end of the history, or of a sprint.
    unfinished_at: datetime | None = None
    hours: float | None = None
    within_budget: bool | None = None
    within_bug_limit: bool | None = None


class FinishTrial(NamedTuple):
    row: PastFinish
    has_forecast: bool
    is_timeboxed: bool
    # By earned value: the days still needed, the hours at the end, and whether those are within budget.
    earned_days: float | None
    earned_hours: float | None
    earns_its_budget: bool
    # Where its limit of open bugs was still open, whether it was within it.
    has_few_bugs: bool | None
    monte_carlo: Callable[[], list[float] | None]


class DatesHeld(Struct):
    """Of the forecasts whose P85 has passed, or whose milestone finished."""

    milestones: int
    forecasts: int
    by_p50: float
    by_p85: float


class FinishScores(Struct, kw_only=True):
    """For one kind of milestone. All but `held` are by method, on finished milestones."""

    held: DatesHeld | None
    dates: dict[str, QuantileScores]
    hours: dict[str, QuantileScores]
    budget: dict[str, Scores]
    quality: dict[str, Scores]


def usual_moments(histories: Histories, until: Array) -> tuple[Indexes, Array]:
    """Milestones and times. Each project's history is known up to `until`."""
    _, terms = histories.version_at(histories.by_start, until[histories.project[histories.by_start]])
    terms = terms[(terms.first_held <= until[terms.project]).nonzero()[0]]
    times = (np.floor(np.maximum(terms.first_held, terms.first_known) / DAY)[:, None] + _AGES + 1) * DAY
    (sprints,) = terms.is_timeboxed.nonzero()
    times[sprints] = NEVER
    times[sprints, : len(CHECKPOINTS)] = terms[sprints].at_share(np.array(CHECKPOINTS)[:, None]).T
    row, age = (times <= until[terms.project, None]).nonzero()
    _, progress = progress_at(histories, terms.milestone[row], times[row, age])
    goes_on = progress.is_open & ~progress.is_dormant
    return progress.terms.milestone[goes_on], progress.time[goes_on]


def past_finishes(
    predictor: Predictor, histories: Histories, milestone: Indexes, time: Array, until: Array
) -> dict[int, FinishTrial]:
    """By row, for the milestones that were known at their times."""
    chosen, progress = progress_at(histories, milestone, time)
    trials = [trial for each in pieces(len(chosen)) for trial in _trials(predictor, progress[each])]
    ended, finals = progress_at(histories, progress.terms.milestone, until[progress.terms.project])
    terms, is_spent = finals.terms, finals.is_finished & (finals.spent > 0)
    end = np.minimum(finals.time, np.where(terms.is_timeboxed, terms.deadline, NEVER))
    within_budget = np.where(is_spent & ~np.isnan(terms.budget), finals.spent <= terms.budget, np.nan)
    is_settled = ~np.isnan(terms.bug_limit) & (finals.is_finished | finals.is_past_deadline)
    within_limit = np.where(is_settled, ~(finals.bugs_at_deadline > terms.bug_limit), np.nan)
    for index, finish, unfinished_at, hours, budget, limit in zip(
        ended.tolist(),
        datetimes(finals.finish),
        datetimes(np.where((finals.finish == NEVER) & finals.has_work, end, NEVER)),
        *known(np.array([np.where(is_spent, finals.spent, np.nan), within_budget, within_limit])),
        strict=True,
    ):
        row = trials[index].row
        row.finish, row.unfinished_at, row.hours = finish, unfinished_at, hours
        row.within_budget, row.within_bug_limit = _flag(budget), _flag(limit)
    return dict(zip(chosen.tolist(), trials, strict=True))


def _trials(predictor: Predictor, progress: Progress) -> list[FinishTrial]:
    forecasts, terms = predictor.forecast(snapshots := Snapshots(progress)), progress.terms
    p15, p50, p85 = (datetimes(each, terms.calendar.zone) for each in finish_times(snapshots, forecasts).T)
    events = [progress.histories.events[each] for each in terms.version.tolist()]
    rows = records(
        PastFinish,
        project=[each.project for each in events],
        milestone=[each.id for each in events],
        time=datetimes(progress.time),
        finish_p15=p15,
        finish_p50=p50,
        finish_p85=p85,
        hours_p50=known(forecasts.hours[:, 0]),
        hours_p85=known(forecasts.hours[:, 1]),
        budget=known(forecasts.budget),
        quality=known(forecasts.quality),
        kind=map(KINDS.__getitem__, terms.kind.tolist()),
    )
    days, cost = earned_value(progress)
    few_bugs = np.full(len(rows), None)
    few_bugs[snapshots.limited] = (progress.totals.open_bugs <= terms.bug_limit)[snapshots.limited]
    drawn = [partial(monte_carlo_days, progress, index, DATE_LEVELS) for index in range(len(rows))]
    flags = snapshots.has_forecast.tolist(), terms.is_timeboxed.tolist()
    earned = known(days), known(cost), (np.nan_to_num(cost) <= np.nan_to_num(terms.budget)).tolist()
    return list(map(FinishTrial, rows, *flags, *earned, few_bugs.tolist(), drawn))


def _flag(number: float | None) -> bool | None:
    return None if number is None else bool(number)


def dates_held(rows: Iterable[PastFinish]) -> DatesHeld | None:
    """An unfinished milestone counts once its P85 has passed."""
    judged = []
    for row in rows:
        end = row.finish or row.unfinished_at
        if (
            end
            and row.finish_p50
            and row.finish_p85
            and end > row.time
            and (row.finish or row.finish_p85 < end)
        ):
            judged.append((row.project, row.milestone, end <= row.finish_p50, end <= row.finish_p85))
    if not judged:
        return None
    by_p50, by_p85 = (round(sum(each[column] for each in judged) / len(judged), 4) for column in (2, 3))  # type: ignore[misc]
    return DatesHeld(len({each[:2] for each in judged}), len(judged), by_p50, by_p85)


def score_finishes(trials: Iterable[FinishTrial]) -> dict[str, FinishScores]:
    by_kind = defaultdict(list)
    for each in trials:
        if each.has_forecast and each.row.kind:
            by_kind[each.row.kind].append(each)
    return {kind: _score(each) for kind, each in sorted(by_kind.items())}


def _score(trials: Sequence[FinishTrial]) -> FinishScores:
    dates: list[tuple[float, dict[str, Sequence[float] | None]]] = []
    hours: list[tuple[float, dict[str, Sequence[float] | None]]] = []
    budget, quality = [], []
    for row, _, is_timeboxed, days, cost, earns_its_budget, has_few_bugs, monte_carlo in trials:
        # Only a sprint that met its goal has a finish, so scoring those alone would flatter.
        if row.finish and not is_timeboxed:
            ours = [(it - row.time) / _DAY for it in (row.finish_p15, row.finish_p50, row.finish_p85) if it]
            peers = {"monte_carlo": monte_carlo(), "earned_value": None if days is None else [days] * 3}
            dates.append(((row.finish - row.time) / _DAY, {"riskwarden": ours, **peers}))
        if row.hours and row.hours_p50 is not None and row.hours_p85 is not None:
            hours.append(
                (
                    row.hours,
                    {
                        "riskwarden": (row.hours_p50, row.hours_p85),
                        "earned_value": [cost] * 2 if cost else None,
                    },
                )
            )
        if row.within_budget is not None and row.budget is not None:
            budget.append((row.within_budget, row.budget, earns_its_budget))
        if row.within_bug_limit is not None and row.quality is not None and has_few_bugs is not None:
            quality.append((row.within_bug_limit, row.quality, has_few_bugs))
    return FinishScores(
        held=dates_held(each.row for each in trials if not each.is_timeboxed),
        dates=compare(dates, DATE_LEVELS),
        hours=compare(hours, HOUR_LEVELS),
        budget=_beside("earned_value", budget),
        quality=_beside("as_it_stands", quality),
    )


def _beside(rule: str, rows: Sequence[tuple[bool, float, bool]]) -> dict[str, Scores]:
    if not rows:
        return {}
    outcomes, ours, theirs = zip(*rows, strict=True)
    return {"riskwarden": score_forecasts(ours, outcomes), rule: score_forecasts(theirs, outcomes)}
