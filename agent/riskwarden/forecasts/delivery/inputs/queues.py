"""The milestones that share a team at one moment, and how quickly such milestones have been moving."""

from dataclasses import dataclass

import numpy as np

from riskwarden.forecasts.delivery.calendar import DAWN
from riskwarden.forecasts.delivery.columns import (
    Array,
    Indexes,
    Mask,
    Rows,
    between,
    distinct,
    highest,
    pair,
    pieces,
    spread,
    sums,
    table,
    within,
)
from riskwarden.forecasts.delivery.histories import SLOTS, Histories
from riskwarden.forecasts.delivery.progress import is_under_way, lies_untouched
from riskwarden.forecasts.delivery.terms import KINDS, Terms
from riskwarden.forecasts.delivery.throughput import RECENT, YEAR, watching_began

_MOST_PAIRS = 2**20
# Multiples of this add up exactly, so that no sum depends on what else is in its batch.
_GRAIN = 2.0**-30


@dataclass
class Queue(Rows):
    """The other milestones of one's kind and team, in issues."""

    # Open in those that are due earlier.
    ahead: Array
    # Open in those that are due at the same time or, like this one, never; and how many those are.
    level: Array
    level_milestones: Array
    milestones: Array
    # Done lately in those that are due no later, and in any.
    rivals_done: Array
    others_done: Array


@dataclass
class Turnover(Rows):
    """Of a project's milestones of one kind, over the last year. Time is in working days."""

    issue_days: Array
    issues_done: Array
    milestone_days: Array
    finishes: Array
    # The sum of log(1 + open bugs) at those finishes.
    bugs_left: Array


@dataclass
class _Rivals(Rows):
    milestone: Indexes
    due: Array
    open: Array
    done: Array
    has_started: Mask


def read_queues(histories: Histories, terms: Terms, team: Indexes, time: Array) -> tuple[Queue, Turnover]:
    """Epics share their issues with releases, so each kind of milestone has a queue of its own."""
    calendar, ledgers = histories.calendar, histories.ledgers
    first, moment = distinct(terms.project * len(KINDS) + terms.kind, time)
    project, kind, now = terms.project[first], terms.kind[first], time[first]
    position, week = calendar.tick(now), calendar.week_of(now)
    recently = position - RECENT * calendar.week
    since = between(calendar.time(recently), watching_began(histories, project), now)
    # Those that held open work lately, and a few more, which add nothing.
    spans = histories.spans
    began, ended = calendar.position(np.array([spans.first, spans.last]))
    owner, span = within(
        pair(project, position),
        pair(spans.project, began),
        pair(spans.project, ended + RECENT * calendar.week + 1),
    )
    chosen, running = _of_kind(histories, spans.milestone[span], now[owner], kind[owner])
    owner = owner[chosen]
    then, week_start = now[owner], calendar.week_start(week)

    lately = _turnover(histories, running, week_start[owner], then)
    turnover = np.array([sums(owner, each, len(first)) for each in lately.T])
    turnover[[0, 2]] *= position - week * calendar.week
    turnover += histories.recalled(
        "year",
        project,
        kind,
        week_start,
        5,
        lambda it: _year_before(histories, project[it], kind[it], week[it]),
    ).T

    part, shares = histories.shares(running.milestone, then)
    until = np.minimum(then, running.closed)[part]
    held = ledgers.at(shares.ledger, until)
    done = held.done_issues - ledgers.at(shares.ledger, np.minimum(since[owner][part], until)).done_issues
    is_awake = _is_awake(running, ledgers.times[ledgers.row(running.milestone, then)], then)
    left, has_started = held.open_issues * is_awake[part], (running.start <= then)[part]
    rivals = _Rivals(running.milestone[part], running.due[part], left, np.maximum(done, 0), has_started)
    groups = owner[part] * SLOTS + shares.team
    (order,) = (left + rivals.done).nonzero()
    order = order[groups[order].argsort(kind="stable")]
    firsts, ends = (groups[order].searchsorted(moment * SLOTS + team, side) for side in ("left", "right"))
    size = _MOST_PAIRS // (ends - firsts).max(initial=1) + 1
    queue = [
        _queue(terms[it], time[it], rivals[order], firsts[it], ends[it]) for it in pieces(len(time), size)
    ]
    return Queue(*np.hstack(queue)), Turnover(*turnover[:, moment])


def _queue(terms: Terms, time: Array, rivals: _Rivals, firsts: Indexes, ends: Indexes) -> Array:
    owner, rival = spread(firsts, ends)
    it, due, now, count = rivals[rival], terms.due[owner], time[owner], len(time)
    is_other = it.milestone != terms.milestone[owner]
    # A team that has left a late milestone lying while it worked on a later one does not go back to them.
    worked_on = np.minimum(highest(owner, np.where(it.done > 0, it.due, DAWN), count, DAWN), time)
    moves_on = sums(owner, is_other & (it.done == 0) & (it.due < worked_on[owner]), count) > 0
    counts = is_other & (it.open > 0) & ~(moves_on[owner] & (it.due <= now) & (it.due < due))
    is_level = counts & (it.due == due) & (it.has_started | (terms.start > time)[owner])
    done = it.done * is_other
    fields = (
        it.open * (counts & (it.due < due)),
        it.open * is_level,
        is_level,
        counts,
        done * (it.due <= due),
        done,
    )
    return np.array([sums(owner, each, count) for each in fields])


def _of_kind(histories: Histories, milestone: Indexes, time: Array, kind: Indexes) -> tuple[Indexes, Terms]:
    chosen, terms = histories.version_at(milestone, time)
    (fitting,) = (~terms.is_timeboxed & (terms.kind == kind[chosen])).nonzero()
    return chosen[fitting], histories.terms[terms.version[fitting]]


def _is_awake(terms: Terms, touched: Array, time: Array) -> Mask:
    return np.asarray((time < terms.closed) & ~lies_untouched(terms, touched, time))


def _turnover(histories: Histories, terms: Terms, since: Array, until: Array) -> Array:
    """For one working day. What it holds now is left out, so that cutting work today does not rewrite it."""
    ledgers = histories.ledgers
    rows = ledgers.row(terms.milestone, np.minimum(since, terms.closed))
    before, after = ledgers.totals(rows), ledgers.at(terms.milestone, np.minimum(until, terms.closed))
    held = before.open_issues * (is_under_way(before) & _is_awake(terms, ledgers.times[rows], since))
    has_ended = (held > 0) & ((until >= terms.closed) | (after.open_issues == 0))
    bugs = np.rint(np.log1p(after.open_bugs * has_ended) / _GRAIN) * _GRAIN
    return table(held, np.maximum(after.done_issues - before.done_issues, 0), held > 0, has_ended, bugs)


def _year_before(histories: Histories, project: Indexes, kind: Indexes, week: Indexes) -> Array:
    calendar, spans = histories.calendar, histories.spans
    group = project * len(KINDS) + kind
    first, place = distinct(group, np.zeros(len(group)))
    last_week = highest(place, week * 1.0, len(first), 0).astype(np.intp)
    first_week = -highest(place, -1.0 * week, len(first), DAWN).astype(np.intp) - YEAR
    asked, span = spread(
        spans.project.searchsorted(project[first]), spans.project.searchsorted(project[first], "right")
    )
    # Each milestone that was ever of the kind, in each week in which it may have held work.
    was_of_kind = np.zeros((len(histories.keys), len(KINDS)), bool)
    was_of_kind[histories.terms.milestone, histories.terms.kind] = True
    (fitting,) = was_of_kind[spans.milestone[span], kind[first][asked]].nonzero()
    asked, spans = asked[fitting], spans[span[fitting]]
    began, ended = calendar.week_of(np.array([spans.first, spans.last]))
    owner, weeks = spread(np.maximum(began, first_week[asked]), np.minimum(ended + 1, last_week[asked]))
    until = calendar.week_start(weeks + 1)
    chosen, terms = _of_kind(histories, spans.milestone[owner], until, kind[first][asked][owner])
    keys = asked[owner[chosen]] * SLOTS + weeks[chosen]
    order = keys.argsort(kind="stable")
    weekly = _turnover(histories, terms, calendar.week_start(weeks[chosen]), until[chosen])[order]
    totals = np.vstack([np.zeros(5), weekly.cumsum(axis=0)])
    end, start = keys[order].searchsorted(place * SLOTS + np.array([week, week - YEAR]))
    return np.asarray((totals[end] - totals[start]) * [calendar.week, 1, calendar.week, 1, 1])
