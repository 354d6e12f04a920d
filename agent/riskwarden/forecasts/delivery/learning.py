"""Corrects the networks for each project, by how their earlier forecasts for it turned out.

Those forecasts are made again from what was known at the time, so nothing has to be stored.
"""

from collections.abc import Sequence
from functools import partial
from math import inf

import numpy as np

from riskwarden.forecasts.delivery.calendar import NEVER
from riskwarden.forecasts.delivery.columns import Array, Indexes, Mask, latest, pair, spread
from riskwarden.forecasts.delivery.histories import Histories
from riskwarden.forecasts.delivery.inputs.precedents import earlier_sprints
from riskwarden.forecasts.delivery.judged import Judged
from riskwarden.forecasts.delivery.mixture import WIDTH
from riskwarden.forecasts.delivery.networks import Networks, log_odds
from riskwarden.forecasts.delivery.posterior import Prior, fit_posterior
from riskwarden.forecasts.delivery.progress import Progress, is_under_way, progress_at
from riskwarden.forecasts.delivery.snapshots import Snapshots
from riskwarden.forecasts.delivery.terms import GRACE_DAYS, Terms

# The shares of calendar time at which a sprint's forecasts are scored.
CHECKPOINTS = (0.0, 0.3, 0.5, 0.8)
# Any other milestone's are scored at the start of these weeks after its first.
_WEEKS = np.array((1, 2, 4, 8, 16, 32, 64))
_MILESTONES = 24
# One milestone's forecasts err together, so each counts as only part of an outcome.
_WEIGHT, _SPRINT_WEIGHT = 0.3, 0.4
_SPRINT_FADE = 0.9
_SPRINT_PRIOR = Prior(offset=0.5, scale=0.1)
_SAID_WIDTH = 3 + 2 * WIDTH


class _Said:
    """What the networks said of milestones, and from where they counted. NaN if they said nothing."""

    def __init__(self, rows: Array) -> None:
        self.position, self.spent, self.base = rows.T[:3]
        self.finish, self.hours = rows[:, 3 : 3 + WIDTH], rows[:, 3 + WIDTH :]


def release_corrections(networks: Networks, progress: Progress) -> Array:
    """Those for the finish and then for the hours, side by side. They change at the start of each week."""
    histories, project, kind = progress.histories, progress.terms.project, progress.terms.kind
    start = histories.calendar.week_start(histories.calendar.week_of(progress.time))

    def learn(chosen: Indexes) -> Array:
        return _learn_from_releases(networks, histories, project[chosen], kind[chosen], start[chosen])

    return histories.recalled("corrections", project, kind, start, 2 * WIDTH, learn)


def sprint_corrections(networks: Networks, snapshots: Snapshots) -> Array:
    """The offset and scale of each sprint's log odds. They change whenever a sprint ends."""
    histories, past = snapshots.histories, snapshots.sprint_inputs.past

    def learn(chosen: Indexes) -> Array:
        group, version, age = earlier_sprints(
            histories, past.project[chosen], past.since[chosen], past.is_timeboxed[chosen]
        )
        say = partial(_said_of_sprints, networks, histories)
        said = histories.once("said of sprints", version, (len(histories.events), len(CHECKPOINTS)), say)
        owner, checkpoint = np.isfinite(said).nonzero()
        odds, met = said[owner, checkpoint], histories.shared(Judged).met(version)[owner]
        low, high = np.where(met, -inf, odds), np.where(met, odds, inf)
        weights = _SPRINT_WEIGHT * _SPRINT_FADE ** age[owner]
        posterior = fit_posterior(group[owner], len(chosen), low, high, weights, _SPRINT_PRIOR)
        return np.column_stack([posterior.offset, posterior.scale])

    slot = past.is_timeboxed.astype(np.intp)
    return histories.recalled("sprint corrections", past.project, slot, past.since, 2, learn)


def checkpoints(
    histories: Histories, finals: Terms, shares: Sequence[float] | Array
) -> tuple[Indexes, Progress]:
    """Milestones at those shares of their time at which they had work and a due date.

    The indexes are into a table with a row of shares for each of `finals`.
    """
    every = np.broadcast_to(shares, (len(finals.version), np.shape(shares)[-1]))
    terms = finals[np.arange(len(every)).repeat(every.shape[1])]
    chosen, progress = progress_at(histories, terms.milestone, terms.at_share(every.ravel()))
    (kept,) = (progress.has_work & progress.terms.is_dated).nonzero()
    return chosen[kept], progress[kept]


def was_cut_short(progress: Progress) -> Mask:
    """Whether it ended because its date came, with work left."""
    finish, due = progress.terms.calendar.position(np.array([progress.finish, progress.terms.due]))
    is_undone = progress.rolled_over + progress.totals.open_issues > 0
    return np.asarray(progress.terms.is_dated & is_undone & (np.abs(finish - due) <= GRACE_DAYS))


def _said_of_sprints(networks: Networks, histories: Histories, version: Indexes) -> Array:
    said, finals = np.full((len(version), len(CHECKPOINTS)), np.nan), histories.terms[version]
    chosen, progress = checkpoints(histories, finals, CHECKPOINTS)
    snapshots = Snapshots(progress)
    if len(snapshots.sprints):
        said.flat[chosen[snapshots.sprints]] = log_odds(networks.sprint, snapshots.sprint_inputs.as_due)[:, 0]
        # A milestone that was closed early may have been opened again, later than is known here.
        ended = finals.judged_from[chosen // len(CHECKPOINTS)]
        said.flat[chosen[progress.time >= ended]] = np.nan
    return said


def _learn_from_releases(
    networks: Networks, histories: Histories, project: Indexes, kind: Indexes, start: Array
) -> Array:
    calendar, spans = histories.calendar, histories.spans
    week, (began, ended) = calendar.week_of(start), calendar.week_of(np.array([spans.first, spans.last]))

    def fits(group: Indexes, span: Indexes) -> Mask:
        chosen, terms = histories.version_at(spans.milestone[span], start[group])
        is_of_kind = np.zeros(len(group), bool)
        is_of_kind[chosen] = terms.kind == kind[group[chosen]]
        return is_of_kind

    ends = pair(spans.project, began).searchsorted(pair(project, week - 1))
    group, span, _ = latest(spans.project.searchsorted(project), ends, _MILESTONES, fits)
    # Each of those milestones, in each week in which it had a forecast.
    ages = _WEEKS.searchsorted(np.minimum(week[group], ended[span] + 1) - began[span])
    owner, age = spread(np.zeros_like(ages), ages)

    def say(items: Indexes) -> Array:
        each, later = np.divmod(items, len(_WEEKS))
        return _said_of_releases(networks, histories, spans.milestone[each], began[each] + _WEEKS[later])

    shape = len(began) * len(_WEEKS), _SAID_WIDTH
    said = _Said(histories.once("said of releases", span[owner] * len(_WEEKS) + age, shape, say))
    # What was known of their outcomes. One that was abandoned, or closed only because its date came, would
    # have taken longer than it was seen to.
    _, progress = progress_at(histories, spans.milestone[span], start[group])
    is_whole = ((progress.finish < NEVER) & ~was_cut_short(progress))[owner]
    goes_on = progress.is_open & ~progress.is_dormant
    seen_until = np.where(
        progress.finish < NEVER, progress.finish, np.where(goes_on, progress.time, progress.touched)
    )
    days = np.maximum(calendar.position(seen_until)[owner] - said.position, 0)
    hours = np.maximum(np.where(progress.spent > 0, progress.spent, 0)[owner] - said.spent, 0) / said.base
    found = []
    for mixture, outputs, amounts in (
        (networks.finish, said.finish, days),
        (networks.hours, said.hours, hours),
    ):
        (rows,) = np.isfinite(amounts).nonzero()
        low, weights = amounts[rows], np.full(len(rows), _WEIGHT)
        high = np.where(is_whole[rows], low, inf)
        found.append(mixture.corrections(group[owner[rows]], len(start), outputs[rows], low, high, weights))
    return np.hstack(found)


def _said_of_releases(networks: Networks, histories: Histories, milestone: Indexes, week: Indexes) -> Array:
    calendar, said = histories.calendar, _Said(found := np.full((len(week), _SAID_WIDTH), np.nan))
    chosen, progress = progress_at(histories, milestone, calendar.week_start(week))
    (kept,) = (is_under_way(progress.totals) & progress.is_open & ~progress.is_dormant).nonzero()
    chosen, snapshots = chosen[kept], Snapshots(progress[kept])
    if not len(snapshots.releases):
        return found
    parts, inputs, rows = snapshots.parts, snapshots.finish_inputs, chosen[snapshots.releases]
    outputs = networks.finish.run(inputs.rows)
    slowest = pair(parts.owner, -(outputs[:, 1] + outputs[:, 3])).argsort(kind="stable")[parts.firsts]
    said.position[rows] = week[rows] * calendar.week + inputs.wait[slowest]
    said.finish[rows] = outputs[slowest]
    if len(paid := snapshots.spending[~snapshots.is_sprint[snapshots.spending]]):
        hours, rows = snapshots.hours_inputs(paid), chosen[paid]
        said.spent[rows], said.base[rows] = hours.spent, hours.base
        said.hours[rows] = networks.hours.run(hours.rows)
    return found
