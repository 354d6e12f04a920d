"""The inputs for the chance that a sprint meets its goal. Each rises with good news."""

from dataclasses import dataclass

import numpy as np

from riskwarden.forecasts.delivery.columns import Array, logit, table
from riskwarden.forecasts.delivery.inputs.precedents import CURVE, PRECEDENTS, REOPENED_CREDIT, Precedents
from riskwarden.forecasts.delivery.progress import Progress
from riskwarden.forecasts.delivery.terms import TICKS
from riskwarden.forecasts.delivery.throughput import Throughput

FEATURES = ("pace", "history", "history_of_steady_team", "record", "spare_work", "missing_work")
# Each sprint counts this much less than the one after it, so that the history follows a drifting team.
_FADE = 0.85
# An issue in progress is partly done.
_DOING_CREDIT = 0.25
# So much of one burn-up's shape is chance.
_CHANCE_IN_SHAPE = 0.25


@dataclass
class _Sprints:
    days: Array
    planned_days: Array
    progress: Array
    commitment: Array
    issues: Array
    # Points that joined after the start, less those that were estimated down.
    spare: Array
    remaining: Array
    gained: Array
    doing: Array
    reopened: Array
    # The team's throughput before it started: issues, and points a day.
    team_done: Array
    team_pace: Array


def _read_sprints(progress: Progress) -> _Sprints:
    terms, totals, weight, time = progress.terms, progress.totals, progress.weight, progress.time
    plan, issues, spare = progress.held, totals.held_issues, np.zeros(len(time))
    if terms.is_timeboxed.any():
        # What is cut while it is being planned leaves the plan, which says how fast the team is, a day later.
        committed = progress.committed
        day_ago = np.minimum(terms.time(terms.tick(time) - 1), time)
        settled = progress.at(np.where(progress.committed_at < time, progress.committed_at, day_ago))
        cut = settled.cut_points(weight)
        plan = np.where(terms.is_timeboxed, progress.commitment + committed.cut_points(weight) - cut, plan)
        planned_issues = committed.held_issues - settled.dropped_issues - settled.moved_issues
        issues = np.where(terms.is_timeboxed, planned_issues, issues)
        spare = (progress.held - cut - plan) * terms.is_timeboxed
    start = np.minimum(terms.start, time)
    team = Throughput(progress.histories, terms.project, start)
    rate = team.quarter_done / np.maximum(team.quarter_days, 1)
    fields = (
        *(terms.days, terms.planned_days, progress.share_gone),
        *(np.maximum(plan, progress.target), issues, spare),
        np.maximum(progress.target - progress.done, 0),
        progress.done - progress.at(start).points("done", weight),
        *(totals.points("doing", weight), totals.points("reopened", weight)),
        *(team.quarter_done, rate * team.year_points(weight) / np.maximum(team.year_done, 1)),
    )
    return _Sprints(*np.array(fields)[:, :, None])


class SprintInputs:
    """A sprint's own figures are columns.

    Those of its precedents have one for each, and a missing one weighs 0.
    """

    def __init__(self, progress: Progress) -> None:
        it = _read_sprints(progress)
        self.past = past = Precedents(progress)
        met, days, commitment, further = past.met, past.days, past.commitment, past.further
        self.remaining = it.remaining
        ages = np.arange(PRECEDENTS)
        self.elapsed = it.days * it.progress
        self.left = np.maximum(it.days - self.elapsed, it.days / TICKS / 2)

        # A sprint says less about one of another length.
        longer = np.log(it.planned_days / days)
        self._weights = _FADE**ages * (past.count[:, None] > ages) / (1 + longer**2 / 2)
        self._experience = _total(self._weights)
        self._trust = self._experience / (self._experience + 1)
        # How much more a day this goal asks for than each precedent's did.
        boldness = it.commitment / it.planned_days / (commitment / days)
        # Delivery grows with length, but less so between near lengths: an odd one often holds days off.
        # And a team that plans more than it used to has often grown.
        stretch = np.exp(longer * (1 - 0.6 * np.exp(-2 * longer**2))) * boldness.clip(0.1, 10) ** 0.15
        # A team that delivered nothing must still be able to show that it now does.
        least = it.commitment[:, None] / 20 * (1 - CURVE[:, None])
        self._rates = np.maximum(self._steadied(further * stretch[:, None]), least) / it.planned_days[:, None]

        issues = np.maximum(it.issues, 1)
        reopened = np.minimum(it.reopened, it.remaining)
        credit = REOPENED_CREDIT * reopened + _DOING_CREDIT * np.minimum(it.doing, it.remaining - reopened)
        # The last issue takes some time, however few points it has.
        last_step = 0.03 * it.commitment / np.sqrt(issues)
        self._need = it.remaining - credit + last_step
        # The expected pace counts as so many days of evidence: fewer where many issues show the real one.
        prior_days = it.planned_days * (0.12 + 2 / np.maximum(issues, 2)) + np.minimum(it.planned_days, 2)
        flow = it.team_done / (it.team_done + 10) * (it.team_pace > 0)
        planned = (it.commitment / it.planned_days) ** (1 - flow) * it.team_pace**flow
        usual = _total(self._weights * self._rates[:, 0]) / np.maximum(self._experience, 1e-12)
        expected = usual**self._trust * planned ** (1 - self._trust)
        work = np.maximum(it.gained, 0) + prior_days * expected
        self.pace = work / (self.elapsed + prior_days)
        # A team that is faster or slower than usual by this point partly stays so.
        delivered = self._usual(1 - self._rates_from(it.progress)[:, 0] / self._rates[:, 0], it.progress)
        self._form = (
            work / (np.minimum(delivered, it.progress).clip(0) * it.days + prior_days) / expected
        ) ** 0.5

        # Meeting an easier goal says little, and so does missing a harder one.
        relevant = self._weights * np.where(met, 1 / boldness, boldness).clip(0, 1)
        self._record = np.log((_total(relevant * met) + 0.5) / (_total(relevant * (1 - met)) + 0.5))
        self.spare = it.spare
        self._spare = (self.spare / it.commitment).round(6)
        # The rows for the time that is left.
        self.as_due = self.rows(self.left)

    def rows(self, left: Array) -> Array:
        """For each sprint, and each column of working days `left`."""
        cover = self.pace * left / self._need
        # A smoothed Monte Carlo: each precedent votes on whether it would deliver enough, and so does the
        # pace.
        votes = _chance(np.square(np.square(self._further(left) / self._need[:, :, None])))
        chance = ((votes * self._weights[:, None]).sum(axis=2) + _chance(cover**1.5)) / (self._experience + 1)
        history = logit(chance.clip(1e-6, 1 - 1e-6))
        rates = np.log(self._rates[:, 0])
        mean = _total(self._weights * rates) / np.maximum(self._experience, 1e-12)
        steadiness = 1 / (1 + self._usual((rates - mean) ** 2, 0.25**2) / 0.12**2)
        return table(
            np.log(cover).clip(-8, 8) * (1 - 0.9 * self._trust),
            history * self._trust,
            history * self._trust * steadiness,
            self._record,
            np.sqrt(self._spare.clip(0, 1)) * (left / (self.elapsed + left)) ** 0.3,
            -np.sqrt(-self._spare.clip(-0.3, 0)),
        )

    def reach(self) -> Array:
        """The points that its pace delivers in the time left."""
        return np.asarray(self.pace * self.left).ravel()

    def days_at_pace(self) -> Array:
        return np.asarray(self._need / self.pace).ravel()

    def usual_points(self) -> Array:
        """What the precedents suggest for the time that is left."""
        return _total(self._further(self.left)[:, 0] * self._weights) / np.maximum(self._experience, 1e-12)

    def _further(self, left: Array) -> Array:
        """The points that each precedent would deliver, for each column of working days `left`."""
        days = self.elapsed + left
        return np.asarray(self._rates_from(self.elapsed / days) * (days * self._form)[:, :, None])

    def _usual(self, past: Array, default: Array | float) -> Array:
        """The precedents' mean, with `default` as one more of them."""
        return (_total(self._weights * past) + default) / (self._experience + 1)

    def _steadied(self, further: Array) -> Array:
        """Draws each burn-up towards the team's usual shape, which is a straight line at first."""
        whole = further[:, :1]
        weights = self._weights[:, None] * (whole > 0)
        shapes = (further / np.maximum(whole, 1e-12)).clip(0, 1)
        usual = (_total(weights * shapes) + 1 - CURVE[:, None]) / (_total(weights) + 1)
        return np.asarray((1 - _CHANCE_IN_SHAPE) * further + _CHANCE_IN_SHAPE * whole * usual)

    def _rates_from(self, shares: Array) -> Array:
        """What each precedent delivered from these shares of its time on, over its whole length in days."""
        along = np.interp(shares, CURVE, np.arange(len(CURVE)))
        between = np.maximum(1 - np.abs(along[:, :, None] - np.arange(len(CURVE))), 0)
        return np.asarray(between @ self._rates)


def _total(values: Array) -> Array:
    return np.asarray(values.sum(axis=-1, keepdims=True))


def _chance(odds: Array) -> Array:
    return odds / (1 + odds)
