"""The sprints that came before one, and whether a milestone runs as a sprint."""

import numpy as np

from riskwarden.forecasts.delivery.calendar import DAY
from riskwarden.forecasts.delivery.columns import Array, Indexes, Mask, pair, sums, within
from riskwarden.forecasts.delivery.histories import Histories
from riskwarden.forecasts.delivery.judged import Judged
from riskwarden.forecasts.delivery.progress import Progress
from riskwarden.forecasts.delivery.terms import Terms

PRECEDENTS = 16
# The shares of its working time at which a finished sprint's burn-up is read.
CURVE = np.array((0.0, 0.3, 0.5, 0.8, 0.95, 1.0))
# A reopened issue is mostly done.
REOPENED_CREDIT = 0.75
# A scope goal runs as a sprint if it is at most so long, and so many like it came one after another.
_LONGEST_WEEKS, _CADENCE = 5, 3
# The forecast for releases counts in whole days, which is too coarse for one this short.
_SHORT_DAYS = 2
_OVERLAP = 3 * DAY
# A sprint that was closed sooner than this shows nothing of the team's pace.
_LEAST_PROGRESS = 0.1
# A team that met its goal, or ran out of work, had little reason to go on: it could do more than it showed.
_BONUS = 1.15
_WIDTH = 3 + len(CURVE)


class Precedents:
    """For each sprint, those before it, newest first."""

    def __init__(self, progress: Progress) -> None:
        histories, terms = progress.histories, progress.terms
        self.project, self.is_timeboxed = terms.project, terms.is_timeboxed
        # One that a what-if gives more time is no precedent for itself.
        time = np.minimum(progress.time, histories.terms.deadline[terms.version] - 1)
        # From when these are the latest.
        self.since = histories.shared(Judged).last_turn(terms.project, time)

        def read(chosen: Indexes) -> Array:
            owner, version, age = earlier_sprints(
                histories, self.project[chosen], self.since[chosen], self.is_timeboxed[chosen]
            )
            found, judged = np.ones((len(chosen), _WIDTH, PRECEDENTS)), histories.shared(Judged)
            shape = len(histories.events), _WIDTH
            found[owner, :, age] = histories.once(
                "burn-ups", version, shape, lambda it: _burn_ups(judged.finals(it))
            )
            return np.column_stack(
                [np.bincount(owner, minlength=len(chosen)), found.reshape(len(chosen), -1)]
            )

        width, slot = 1 + _WIDTH * PRECEDENTS, self.is_timeboxed.astype(np.intp)
        rows = histories.recalled("precedents", self.project, slot, self.since, width, read)
        past = rows[:, 1:].reshape(-1, _WIDTH, PRECEDENTS)
        self.count, self.met, self.days, self.commitment = rows[:, 0], past[:, 0], past[:, 1], past[:, 2]
        # The points that each still delivered from each share of `CURVE` on.
        self.further = past[:, 3:]

    def successes(self) -> Array:
        return np.asarray(self.met.sum(axis=1) - (PRECEDENTS - self.count))


def earlier_sprints(
    histories: Histories, project: Indexes, time: Array, is_timeboxed: Mask, most: int = PRECEDENTS
) -> tuple[Indexes, Indexes, Indexes]:
    """As `Judged.latest`, of those that ran long enough to show the team's pace."""
    is_long_enough = histories.shared(shows_pace)

    def fits(owner: Indexes, terms: Terms) -> Mask:
        return np.asarray(is_long_enough[terms.version] & (terms.is_timeboxed == is_timeboxed[owner]))

    return histories.shared(Judged).latest(project, time, most, fits)


def runs_as_sprint(progress: Progress) -> Mask:
    """Many teams give their sprints scope goals.

    Such a one has its team to itself, and follows others like it.
    """
    terms = progress.terms
    longest = _LONGEST_WEEKS * terms.calendar.week
    may = terms.is_dated & (terms.first_days <= longest) & ~progress.is_past_deadline
    is_sure = terms.is_timeboxed | (may & (terms.first_days <= _SHORT_DAYS) & (terms.start < terms.due))
    follows = progress.where(may & ~is_sure, _follows_others, False)
    return np.asarray(progress.where(follows, _is_alone, is_sure))


def _follows_others(progress: Progress) -> Mask:
    histories, terms = progress.histories, progress.terms
    time = np.minimum(progress.time, terms.start)
    owner, version, age = earlier_sprints(histories, terms.project, time, terms.is_timeboxed, _CADENCE)
    earlier = histories.terms[version]
    ratio = earlier.first_days / terms.first_days[owner]
    next_start = np.where(age > 0, np.roll(earlier.start, 1), terms.start[owner])
    is_alike = (ratio > 0.6) & (ratio < 1.6) & (earlier.deadline - next_start <= _OVERLAP)
    return np.asarray(sums(owner, is_alike, len(time)) == _CADENCE)


def _is_alone(progress: Progress) -> Mask:
    every, terms = progress.histories.terms, progress.terms
    others = every[(every.is_dated & ~every.is_timeboxed & ~every.is_dropped).nonzero()[0]]
    owner, other = within(
        pair(terms.project, progress.time),
        pair(others.project, np.maximum(others.known, others.start)),
        pair(others.project, np.minimum(others.superseded, others.deadline)),
    )
    others = others[other]
    is_rival = (others.milestone != terms.milestone[owner]) & (others.kind == terms.kind[owner])
    held = progress.ledgers.at(others.milestone[is_rival], progress.time[owner[is_rival]]).open_issues
    return np.asarray(sums(owner[is_rival], held, len(progress.time)) == 0)


def shows_pace(histories: Histories) -> Mask:
    return histories.terms.share_gone(histories.terms.deadline) >= _LEAST_PROGRESS


def _burn_ups(final: Progress) -> Array:
    """For each: whether it was met, its days, its commitment, and what it delivered from each share on."""
    count = len(final.time)
    days = final.terms.days * final.share_gone
    owner, share = np.arange(count).repeat(len(CURVE)), np.tile(CURVE, count)
    it = final[owner]
    time = np.where(share < 1, np.minimum(it.terms.after(days[owner] * share), it.time), it.time)
    totals, weight = it.at(time), it.weight.copy()
    first = slice(None, None, len(CURVE))
    weight[first] = final.weigh(totals[first], time[first])
    done = totals.points("done", weight)
    delivered = np.maximum(it.done - done - REOPENED_CREDIT * totals.points("reopened", weight), 0)
    # A scope goal also has to deliver what joins it.
    held = done + totals.points("open", weight)
    grown = np.maximum(it.scope - held, 0) * (~it.terms.is_timeboxed & (held > 0))
    further = np.maximum(delivered - grown, delivered / 4).reshape(count, -1)
    # Where the work ran out early, the time that was left would have gone at the same pace.
    emptied = final.done >= final.scope
    worked = np.where((further[:, 1:] == 0) & emptied[:, None], CURVE[1:], 1).min(axis=1, keepdims=True)
    further += further[:, :1] / worked * (1 - np.maximum(CURVE, worked))
    commitment = np.where(final.commitment > 0, final.commitment, np.where(final.held > 0, final.held, 1))
    bonus = _BONUS ** (final.met * 1 + emptied)
    return np.column_stack([final.met, days, commitment, bonus[:, None] * further])
