"""The forecasts that teams use today, for a backtest to compare with."""

from collections.abc import Iterator, Sequence
from functools import cache
from math import ceil

import numpy as np

from riskwarden.forecasts.delivery.calendar import DAY
from riskwarden.forecasts.delivery.columns import Array, Indexes, distinct, spread
from riskwarden.forecasts.delivery.histories import Histories
from riskwarden.forecasts.delivery.inputs.precedents import shows_pace
from riskwarden.forecasts.delivery.judged import Judged
from riskwarden.forecasts.delivery.progress import Progress

LEAST_PRECEDENTS = 3
_MOST_PRECEDENTS = 10
_MOST_DAYS = 120
_SAMPLED_DAYS = 60
_TRIALS = 1000


def spi_rule(progress: Progress) -> Array:
    return (progress.done >= progress.target * progress.share_gone).astype(np.float64)


def monte_carlo_chances(progress: Progress) -> Iterator[tuple[float, ...]]:
    """By drawing one recent milestone's rate for all the time left, and by drawing each day. Or nothing."""
    histories, project = progress.histories, progress.terms.project
    judged, is_long_enough = histories.shared(Judged), histories.shared(shows_pace)
    first, place = distinct(project, judged.last_turn(project, progress.time))
    owner, version, _ = judged.latest(
        project[first], progress.time[first], _MOST_PRECEDENTS, lambda _, terms: is_long_enough[terms.version]
    )
    versions, version = np.unique(version, return_inverse=True)
    finals, pasts = judged.finals(versions), np.split(version, owner.searchsorted(np.arange(1, len(first))))
    rates, daily = finals.done / (finals.terms.days * finals.share_gone), _daily_points(finals)

    @cache
    def days_of(past: int) -> tuple[Array, Array]:
        amounts, days = np.unique(np.concatenate([daily[each] for each in pasts[past]]), return_counts=True)
        return amounts, days / days.sum()

    lefts, remainders = progress.terms.days * (1 - progress.share_gone), progress.target - progress.done
    for past, met, left, remaining in zip(
        *(it.tolist() for it in (place, progress.met, lefts, remainders)), strict=True
    ):
        if len(pasts[past]) < LEAST_PRECEDENTS:
            yield ()
        elif met:
            yield 1, 1
        else:
            (amounts, shares), draws = days_of(past), max(ceil(left), 1)
            trials = _random().multinomial(draws, shares, _TRIALS) @ amounts
            yield _share(rates[pasts[past]] * left >= remaining), _share(trials * left / draws >= remaining)


def monte_carlo_days(progress: Progress, row: int, levels: Sequence[float]) -> list[float] | None:
    """Draws days from the milestone's own last 60, or from its project's until it has finished an issue."""
    histories, terms, time = progress.histories, progress.terms, progress.time.item(row)
    daily = _daily_issues(histories, terms.milestone[row], terms.first_held[row], time)
    if not daily.any():
        daily = _project_days(histories, terms.project.item(row), time)
    busy, issues = daily[daily > 0], int(progress.totals.open_issues[row])
    if not len(busy) or not issues:
        return None
    random = _random()
    # Beyond this, a trial's length is in proportion.
    drawn = min(issues, 500)
    busy_days = (
        ((random.choice(busy, (_TRIALS, drawn)).cumsum(axis=1) < drawn).sum(axis=1) + 1) * issues // drawn
    )
    return _quantiles(busy_days + random.negative_binomial(busy_days, len(busy) / len(daily)), levels)


def monte_carlo_issues(
    histories: Histories, project: Indexes, time: Array, days: int, levels: Sequence[float]
) -> Iterator[list[float]]:
    for each in zip(project.tolist(), time.tolist(), strict=True):
        yield _quantiles(
            _random().choice(_project_days(histories, *each), (_TRIALS, days)).sum(axis=1), levels
        )


def earned_value(progress: Progress) -> tuple[Array, Array]:
    """The days still needed and the hours at the end, if the work goes on as it has."""
    ratio = np.maximum(progress.target / np.where(progress.done > 0, progress.done, np.nan), 1)
    days = np.maximum((progress.time - progress.terms.start) / DAY, 0) * (ratio - 1)
    return days, np.where(progress.done > 0, progress.spent * ratio, progress.terms.budget)


def _random() -> np.random.Generator:
    return np.random.default_rng(0)


def _share(flags: np.ndarray) -> float:
    return np.count_nonzero(flags) / len(flags)


def _quantiles(trials: Array, levels: Sequence[float]) -> list[float]:
    """`np.quantile` takes longer than the trials do."""
    return list(np.interp(np.array(levels) * (_TRIALS - 1), np.arange(_TRIALS), np.sort(trials)).tolist())


def _project_days(histories: Histories, project: int, time: float) -> Array:
    return _daily_issues(histories, histories.throughput[project], histories.first_event[project], time)


def _daily_issues(histories: Histories, ledger: Indexes, since: float, until: float) -> Array:
    days = min(ceil((until - min(since, until - DAY)) / DAY), _SAMPLED_DAYS)
    done = histories.ledgers.at(ledger, until - DAY * np.arange(days, -1, -1)).done_issues
    return np.maximum(done[1:] - done[:-1], 0)


def _daily_points(finals: Progress) -> list[Array]:
    """The points done on each of a milestone's last working days."""
    days = np.ceil(finals.terms.days * finals.share_gone).astype(np.intp)
    owner, day = spread(np.maximum(days - _MOST_DAYS, 0), days + 1)
    it = finals[owner]
    done = it.at(np.minimum(it.terms.after(day * 1.0), it.time)).points("done", it.weight)
    return [each[1:] - each[:-1] for each in np.split(done, owner.searchsorted(np.arange(1, len(days))))]
