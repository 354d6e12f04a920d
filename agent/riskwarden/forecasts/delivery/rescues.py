"""The smallest cut of scope, and the smallest delay, that lift a milestone's chance to a target."""

from collections.abc import Callable, Sequence

import numpy as np

from riskwarden.forecasts.delivery.calendar import DAY, LATEST
from riskwarden.forecasts.delivery.columns import (
    Array,
    Indexes,
    Mask,
    between,
    distinct,
    highest,
    known,
    logit,
)
from riskwarden.forecasts.delivery.cuts import OpenIssues
from riskwarden.forecasts.delivery.predictor import Predictor
from riskwarden.forecasts.delivery.progress import Cut, Progress
from riskwarden.forecasts.delivery.snapshots import Snapshots
from riskwarden.forecasts.delivery.statuses import finish_times, milestone_statuses
from riskwarden_schemas.queries import MAX_DAYS_MOVED
from riskwarden_schemas.status.milestones import MilestoneStatus, Rescue

RESCUE_TARGET = 0.85
# A milestone that is less likely than this is told what would rescue it.
_RESCUED_BELOW = 0.5
_NO_CUT = Cut()


def statuses_with_rescues(predictor: Predictor, progress: Progress) -> list[MilestoneStatus]:
    forecasts = predictor.forecast(snapshots := Snapshots(progress))
    statuses = milestone_statuses(snapshots, forecasts)
    is_failing = snapshots.has_forecast & (forecasts.schedule < _RESCUED_BELOW)
    (rows,) = (is_failing & ~progress.is_dormant & ~progress.is_cut).nonzero()
    if len(rows):
        p85 = finish_times(snapshots, forecasts)[rows, -1]
        found = _rescues(predictor, snapshots, rows, forecasts.schedule[rows], p85)
        for row, rescue in zip(rows.tolist(), found, strict=True):
            statuses[row].rescue = rescue
    return statuses


def _rescues(
    predictor: Predictor, snapshots: Snapshots, rows: Indexes, chance: Array, p85: Array
) -> list[Rescue]:
    progress = snapshots.progress[rows]
    # P85 is the delay that is needed, unless a later date would change how the milestone is forecast.
    is_changed = snapshots.is_sprint | snapshots.progress.is_past_deadline
    if len(snapshots.releases):
        is_changed[snapshots.releases[snapshots.parts.owner[snapshots.parts.queue.milestones > 0]]] = True
    # A sprint is not extended.
    may_move, hint = ~progress.terms.is_timeboxed, delay_to(progress, p85)
    issues, days = least_changes(
        predictor, progress, chance, RESCUE_TARGET, hint, is_changed[rows] & may_move
    )
    days = np.where(is_changed[rows], days, np.where(may_move, hint, np.nan))
    return [
        Rescue(target=RESCUE_TARGET, drop_issues=cut and int(cut), days_later=delay and int(delay))
        for cut, delay in zip(known(issues), known(days), strict=True)
    ]


def delay_to(progress: Progress, finish: Array) -> Array:
    return np.asarray(np.fmax(np.ceil((finish - progress.terms.due) / DAY), 1))


def least_changes(
    predictor: Predictor, progress: Progress, chance: Array, target: float, hint: Array, may_move: Mask
) -> Sequence[Array]:
    """How many of the `OpenIssues` to drop, or by how many calendar days to move. NaN if none is enough.

    Work that has begun stays, and so does at least one issue. `hint` is a likely delay.
    """
    histories, terms, count = progress.histories, progress.terms, len(chance)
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
        return predictor.on_time(Progress(histories, moved, time, None if is_delay.all() else cuts))

    guesses = np.concatenate([most_issues[:, None] * (1, 1, 1), hint[:, None] * (1, 1, 1.5) - (1, 0, -3)])
    found = _least(np.concatenate([most_issues, most_days]), np.tile(chance, 2), target, guesses, attempt)
    return found[:count], found[count:]


def _least(
    most: Array, chance: Array, target: float, guesses: Array, attempt: Callable[[Indexes, Array], Array]
) -> Array:
    """For each search, the least number from 1 to `most` that reaches the target, starting from `guesses`.

    Every round has a fixed cost, so it tries both sides of where the target should be, and halves too.
    """
    count = len(most)
    too_few, enough, below, above = np.zeros(count), most + 1, chance.copy(), np.full(count, np.nan)
    while len(going := (enough - too_few > 1).nonzero()[0]):
        numbers = between(np.ceil(guesses[going]), too_few[going, None] + 1, enough[going, None] - 1).ravel()
        search = going.repeat(guesses.shape[1])
        chosen, _ = distinct(search, numbers)
        search, numbers = search[chosen], numbers[chosen]
        chances = attempt(search, numbers)
        reaches = chances >= target
        enough = np.minimum(enough, -highest(search[reaches], -numbers[reaches], count, -np.inf))
        fails = ~reaches & (numbers < enough[search])
        too_few = np.maximum(too_few, highest(search[fails], numbers[fails], count, 0))
        for ends, chances_there in ((too_few, below), (enough, above)):
            is_end = numbers == ends[search]
            chances_there[search[is_end]] = chances[is_end]
        low, high = logit(between(np.array([below, above]), 0.001, 0.999))
        share = np.nan_to_num((logit(np.array(target)) - low) / np.maximum(high - low, 1e-9), nan=0.5)
        likely = too_few + share * (enough - too_few)
        guesses = np.column_stack([likely - 1, likely, (too_few + enough) / 2])
        # Until some number is enough, the search gallops.
        guesses[enough > most] = (too_few[:, None] * (1.5, 3, 9) + 4)[enough > most]
    return np.where(enough <= most, enough, np.nan)
