"""How well the finish dates and the hours would have held."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

from msgspec import Struct

from riskwarden.forecasts.delivery.backtest.amounts import QuantileScores, compare
from riskwarden.forecasts.delivery.backtest.peers import earned_value, monte_carlo_days
from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.learning import CHECKPOINTS
from riskwarden.forecasts.delivery.predictor import Predictor
from riskwarden.forecasts.delivery.progress import read_progress
from riskwarden.forecasts.delivery.scores import Scores, score_forecasts
from riskwarden.forecasts.delivery.snapshots import Moment, Snapshot
from riskwarden.forecasts.delivery.statuses import milestone_status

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
    snapshot: Snapshot | None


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


def usual_moments(history: MilestoneHistory, until: datetime) -> Iterator[tuple[str, datetime]]:
    for key in history.versions:
        version, first = history.version_at(key, until), history.first_held(key)
        if version is None or first > until:
            continue
        if version.is_timeboxed:
            times = [version.at_share(share) for share in CHECKPOINTS]
        else:
            midnight = datetime.combine(
                max(first, history.versions[key][0].event.time).astimezone(UTC), time.min, UTC
            )
            times = [midnight + _DAY * (age + 1) for age in _AGES]
        for each in times:
            known = history.version_at(key, each) if each <= until else None
            if (
                known
                and (progress := read_progress(history, key, known, each)).is_open
                and progress.state != "dormant"
            ):
                yield key, each


def past_finishes(
    predictor: Predictor,
    project: str,
    history: MilestoneHistory,
    moments: Iterable[tuple[str, datetime]],
    until: datetime,
) -> list[FinishTrial]:
    """A row for each milestone and time. The history is known up to `until`."""
    shared: dict[datetime, Moment] = {}
    trials = [
        FinishTrial(
            PastFinish(project=project, milestone=key, time=at),
            shared.setdefault(at, Moment(history, at)).snapshot(key),
        )
        for key, at in moments
    ]
    known = [(row, snapshot) for row, snapshot in trials if snapshot]
    for (row, snapshot), forecast in zip(known, predictor.forecast([each for _, each in known]), strict=True):
        status = milestone_status(snapshot, forecast)
        row.finish_p15, row.finish_p50, row.finish_p85 = (
            status.finish_p15,
            status.finish_p50,
            status.finish_p85,
        )
        row.hours_p50, row.hours_p85, row.kind = status.hours_p50, status.hours_p85, status.kind
        row.budget, row.quality = status.success.budget, status.success.quality
        if version := history.version_at(row.milestone, until):
            final, event = read_progress(history, row.milestone, version, until), version.event
            row.finish = final.finish
            if final.finish is None and final.has_work:
                row.unfinished_at = min(until, version.deadline) if version.is_timeboxed else until
            if final.state == "finished" and final.spent:
                row.hours = final.spent
                row.within_budget = None if event.budget_hours is None else final.spent <= event.budget_hours
            if event.max_open_bugs is not None and (
                final.state == "finished" or final.bugs_at_deadline is not None
            ):
                row.within_bug_limit = (final.bugs_at_deadline or 0) <= event.max_open_bugs
    return trials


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
    for row, snapshot in trials:
        if snapshot and snapshot.has_forecast and row.kind:
            by_kind[row.kind].append((row, snapshot))
    return {kind: _score(each) for kind, each in sorted(by_kind.items())}


def _score(trials: Sequence[tuple[PastFinish, Snapshot]]) -> FinishScores:
    dates: list[tuple[float, dict[str, Sequence[float] | None]]] = []
    hours: list[tuple[float, dict[str, Sequence[float] | None]]] = []
    budget, quality = [], []
    for row, snapshot in trials:
        progress = snapshot.progress
        days, cost = earned_value(progress)
        # Only a sprint that met its goal has a finish, so scoring those alone would flatter.
        if row.finish and not progress.version.is_timeboxed:
            ours = [(it - row.time) / _DAY for it in (row.finish_p15, row.finish_p50, row.finish_p85) if it]
            drawn = monte_carlo_days(snapshot.moment.history, progress, DATE_LEVELS)
            peers = {
                "monte_carlo": None if drawn is None else drawn.tolist(),
                "earned_value": None if days is None else [days] * 3,
            }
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
            budget.append(
                (row.within_budget, row.budget, (cost or 0) <= (progress.version.event.budget_hours or 0))
            )
        if row.within_bug_limit is not None and row.quality is not None and snapshot.bugs:
            quality.append(
                (row.within_bug_limit, row.quality, snapshot.bugs.open_bugs <= snapshot.bugs.limit)
            )
    return FinishScores(
        held=dates_held(row for row, snapshot in trials if not snapshot.progress.version.is_timeboxed),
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
