"""The smallest cut of scope, and the smallest delay, that lift a milestone's chance to a target."""

from collections.abc import Callable, Sequence

import numpy as np

from riskwarden.forecasts.delivery.calendar import DAY, LATEST
from riskwarden.forecasts.delivery.columns import (
    Array,
    Indexes,
    Mask,
    between,
    known,
    logit,
)
from riskwarden.forecasts.delivery.cuts import OpenIssues
from riskwarden.forecasts.delivery.predictor import DECIMALS, Predictor
from riskwarden.forecasts.delivery.progress import Cut, Progress
from riskwarden.forecasts.delivery.snapshots import Snapshots
from riskwarden.forecasts.delivery.statuses import finish_times, milestone_statuses
from riskwarden_schemas.queries import MAX_DAYS_MOVED
from riskwarden_schemas.status.milestones import MilestoneStatus, Rescue

RESCUE_TARGET = 0.85
# A milestone that is less likely than this is told what would rescue it.
_RESCUED_BELOW = 0.5
_NO_CUT = Cut()
_EXACT = 12
# After so many, every other round halves, in case the chance is not smooth.
_AIMED_ROUNDS = 6


def statuses_with_rescues(predictor: Predictor, progress: Progress) -> list[MilestoneStatus]:
    forecasts = predictor.forecast(snapshots := Snapshots(progress))
    statuses = milestone_statuses(snapshots, forecasts)
    is_failing = snapshots.has_forecast & (forecasts.schedule < _RESCUED_BELOW)
    (rows,) = (is_failing & ~progress.is_dormant & ~progress.is_cut).nonzero()
    if len(rows):
        p85 = finish_times(snapshots, forecasts)[rows, -1]
        found = _rescues(predictor, snapshots, rows, p85)
        for row, rescue in zip(rows.tolist(), found, strict=True):
            statuses[row].rescue = rescue
    return statuses


def _rescues(predictor: Predictor, snapshots: Snapshots, rows: Indexes, p85: Array) -> list[Rescue]:
    progress = snapshots.progress[rows]
    # P85 is the delay that is needed, unless a later date would change how the milestone is forecast.
    is_changed = snapshots.is_sprint | snapshots.progress.is_past_deadline
    if len(snapshots.releases):
        is_changed[snapshots.releases[snapshots.parts.owner[snapshots.parts.queue.milestones > 0]]] = True
    # A sprint is not extended.
    may_move, hint = ~progress.terms.is_timeboxed, delay_to(progress, p85)
    issues, days = least_changes(predictor, progress, RESCUE_TARGET, hint, is_changed[rows] & may_move)
    days = np.where(is_changed[rows], days, np.where(may_move, hint, np.nan))
    return [
        Rescue(target=RESCUE_TARGET, drop_issues=cut and int(cut), days_later=delay and int(delay))
        for cut, delay in zip(known(issues), known(days), strict=True)
    ]


def delay_to(progress: Progress, finish: Array) -> Array:
    return np.asarray(np.fmax(np.ceil((finish - progress.terms.due) / DAY), 1))


def least_changes(
    predictor: Predictor, progress: Progress, target: float, hint: Array, may_move: Mask
) -> Sequence[Array]:
    """How many of the `OpenIssues` to drop, or by how many calendar days to move. NaN if none is enough.

    Work that has begun stays, and so does at least one issue. `hint` is a likely delay.
    """
    histories, terms, count = progress.histories, progress.terms, len(hint)
    most_issues, issues = np.zeros(count), {}
    for row in (~progress.is_past_deadline & (progress.rolled_over == 0)).nonzero()[0].tolist():
        issues[row] = own = OpenIssues(histories, terms.milestone.item(row))
        waiting = sum([each.state == "todo" for each in own.in_order])
        most_issues[row] = min(waiting, len(own.in_order) - (not progress.totals.done_issues.item(row)))
    most_days = np.minimum(np.floor((LATEST - terms.due) / DAY), MAX_DAYS_MOVED) * may_move

    def attempt(search: Indexes, number: Array) -> Array:
        is_delay, row = search >= count, search % count
        cuts = np.full(len(row), _NO_CUT)
        cuts[~is_delay] = [
            issues[each].without(issues[each].in_order[: int(size)])
            for each, size in zip(row[~is_delay].tolist(), number[~is_delay].tolist(), strict=True)
        ]
        time = progress.time[row]
        moved = terms[row].moved(number * is_delay, time)
        changed = Progress(histories, moved, time, None if is_delay.all() else cuts)
        return np.nan_to_num(predictor.on_time(changed, decimals=_EXACT))

    found = _least(
        np.concatenate([most_issues, most_days]), target, np.concatenate([most_issues, hint]), attempt
    )
    return found[:count], found[count:]


def _least(most: Array, target: float, guess: Array, attempt: Callable[[Indexes, Array], Array]) -> Array:
    """For each search, the least number from 1 to `most` whose chance reaches the target, or NaN.

    Every round has a fixed cost, so it tries a guess with its neighbour, and aims the next one well: log
    odds are nearly straight in the log of a delay.
    """
    too_few, enough, rounds = np.zeros(len(most)), most + 1, 0
    # How far those two ends' log odds are from the least that is published as the target.
    short, spare = np.full((2, len(most)), np.nan)
    least = logit((np.ceil(np.round(target * 10**DECIMALS, 6)) - 0.5) / 10**DECIMALS)
    while len(going := (enough - too_few > 1).nonzero()[0]):
        low, high, rounds = too_few[going], enough[going], rounds + 1
        upper = between(np.ceil(guess[going]), low + 2, high - 1)
        numbers = np.array([np.maximum(upper - 1, low + 1), upper])
        chances = attempt(np.tile(going, 2), numbers.ravel()).reshape(2, -1)
        odds = logit(between(chances, 0.001, 0.999)) - least
        enough[going] = high = np.where(odds >= 0, numbers, high).min(axis=0)
        too_few[going] = low = np.where(numbers < high, numbers, low).max(axis=0)
        for number, each in zip(numbers, odds, strict=True):
            short[going[number == low]], spare[going[number == high]] = (
                -each[number == low],
                each[number == high],
            )
        below, above = short[going], spare[going]
        share = below / (below + above) if rounds < _AIMED_ROUNDS or rounds % 2 else 0.5
        # Until both ends have been tried, it aims past the target, and ever further.
        found = np.where(np.isnan(above), (low + 2 * rounds) * np.exp(below * rounds), 0)
        found = np.where(np.isnan(below), (high - 2 * rounds) * np.exp(-above * rounds), found)
        guess[going] = np.where(np.isnan(below + above), found, low * (high / np.maximum(low, 1)) ** share)
    return np.where(enough <= most, enough, np.nan)
