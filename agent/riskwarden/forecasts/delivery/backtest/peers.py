"""The forecasts that teams use today, for a backtest to compare with."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from math import ceil

import numpy as np

from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.inputs.columns import Array
from riskwarden.forecasts.delivery.progress import Progress, done_points, judged
from riskwarden.state.ledger import count, unpack

LEAST_PRECEDENTS = 3
_MOST_PRECEDENTS = 10
_MOST_DAYS = 120
_SAMPLED_DAYS = 60
_TRIALS = 1000
_DAY = timedelta(days=1)


def spi_rule(progress: Progress) -> float:
    return float(progress.done >= progress.target * progress.version.share_gone(progress.time))


def monte_carlo_chances(history: MilestoneHistory, progress: Progress) -> tuple[float, float] | None:
    """By drawing one recent milestone's rate for all the time left, and by drawing each day."""
    long_enough = (it for it in judged(history, progress.time) if it.version.share_gone(it.time) >= 0.1)
    past = list(islice(long_enough, _MOST_PRECEDENTS))
    if len(past) < LEAST_PRECEDENTS:
        return None
    if progress.met:
        return 1, 1
    version = progress.version
    left, remaining = version.days * (1 - version.share_gone(progress.time)), progress.target - progress.done
    rates = np.array([it.done / (it.version.days * it.version.share_gone(it.time)) for it in past])
    amounts, days = np.unique(
        np.concatenate([_daily_points(history, each) for each in past]), return_counts=True
    )
    draws = max(ceil(left), 1)
    trials = np.random.default_rng(0).multinomial(draws, days / days.sum(), _TRIALS) @ amounts
    return float(np.mean(rates * left >= remaining)), float(np.mean(trials * left / draws >= remaining))


def monte_carlo_days(history: MilestoneHistory, progress: Progress, levels: Sequence[float]) -> Array | None:
    """Draws days from the milestone's own last 60, or from its project's until it has finished an issue."""
    since = min(history.first_held(progress.key), progress.time - _DAY)
    daily = _daily_issues(partial(history.totals, progress.key), since, progress.time)
    if not daily.any():
        daily = _project_days(history, progress.time)
    busy, issues = daily[daily > 0], progress.totals.open_issues
    if not len(busy) or not issues:
        return None
    random = np.random.default_rng(0)
    # Beyond this, a trial's length is in proportion.
    drawn = min(issues, 500)
    busy_days = (
        ((random.choice(busy, (_TRIALS, drawn)).cumsum(axis=1) < drawn).sum(axis=1) + 1) * issues // drawn
    )
    return np.quantile(busy_days + random.negative_binomial(busy_days, len(busy) / len(daily)), levels)


def monte_carlo_issues(
    history: MilestoneHistory, time: datetime, days: int, levels: Sequence[float]
) -> Array:
    return np.quantile(
        np.random.default_rng(0).choice(_project_days(history, time), (_TRIALS, days)).sum(axis=1), levels
    )


def earned_value(progress: Progress) -> tuple[float | None, float | None]:
    """The days still needed and the hours at the end, if the work goes on as it has."""
    if not progress.done:
        return None, progress.version.event.budget_hours
    ratio = max(progress.target / progress.done, 1)
    return max((progress.time - progress.version.start) / _DAY, 0) * (
        ratio - 1
    ), progress.spent and progress.spent * ratio


def _project_days(history: MilestoneHistory, time: datetime) -> Array:
    ledgers = history.backlog.throughput.values()
    since = min(history.backlog.first_event, time - _DAY)
    return _daily_issues(lambda moment: sum(each.at(moment) for each in ledgers), since, time)


def _daily_issues(totals: Callable[[datetime], int], since: datetime, until: datetime) -> Array:
    days = min(ceil((until - since) / _DAY), _SAMPLED_DAYS)
    return np.diff([count(totals(until - _DAY * day), "done_issues") for day in range(days, -1, -1)]).clip(0)


def _daily_points(history: MilestoneHistory, final: Progress) -> Array:
    """The points done on each of a milestone's last working days."""
    version = final.version
    points: Array | None = history.recall(("daily points", version))
    if points is None:
        days = ceil(version.days * version.share_gone(final.time))
        times = [min(version.after(day), final.time) for day in range(max(days - _MOST_DAYS, 0), days + 1)]
        points = np.diff(
            [done_points(unpack(history.totals(final.key, time)), final.weight) for time in times]
        )
        history.remember(("daily points", version), final.time, points)
    return points
