"""The inputs for the chance that a sprint meets its goal. Each rises with good news."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice
from struct import Struct
from typing import NamedTuple

import numpy as np

from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.inputs.columns import Array, Columns, logit, table
from riskwarden.forecasts.delivery.progress import (
    Progress,
    cut_points,
    doing_points,
    done_points,
    judged,
    open_points,
    weigh,
)
from riskwarden.forecasts.delivery.throughput import Teams
from riskwarden.forecasts.delivery.versions import TICKS, MilestoneVersion
from riskwarden.state.ledger import Totals, count, unpack

FEATURES = ("pace", "history", "history_of_steady_team", "record", "spare_work", "missing_work")
PRECEDENTS = 16
# The shares of its working time at which a finished sprint's burn-up is read.
_CURVE = np.array((0.0, 0.3, 0.5, 0.8, 0.95, 1.0))
# A scope goal runs as a sprint if it is at most so long, and so many like it came one after another.
_LONGEST_WEEKS, _CADENCE = 5, 3
# The forecast for releases counts in whole days, which is too coarse for one this short.
_SHORT_DAYS = 2
_DAY, _OVERLAP = timedelta(days=1), timedelta(days=3)
# A sprint that was closed sooner than this shows nothing of the team's pace.
_LEAST_PROGRESS = 0.1
# Each sprint counts this much less than the one after it, so that the history follows a drifting team.
_FADE = 0.85
# A reopened issue is mostly done, and one in progress partly.
_REOPENED_CREDIT, _DOING_CREDIT = 0.75, 0.25
# A team that met its goal, or ran out of work, had little reason to go on: it could do more than it showed.
_BONUS = 1.15
# So much of one burn-up's shape is chance.
_CHANCE_IN_SHAPE = 0.25

# A precedent is whether it was met, its days, its commitment, and the points that it still delivered from
# each share of `_CURVE` on. Rows are packed, so that a history is one quick join.
_WIDTH = 3 + len(_CURVE)
_pack = Struct(f"{_WIDTH}d").pack
_FILLER = _pack(*[1] * _WIDTH)


class Sprint(NamedTuple):
    days: float
    planned_days: float
    progress: float
    commitment: float
    issues: int
    # Points that joined after the start, less those that were estimated down.
    spare: float
    remaining: float
    gained: float
    doing: float
    reopened: float
    # The team's throughput before it started: issues, and points a day.
    team_done: float
    team_pace: float


class Precedents(NamedTuple):
    sprints: int
    successes: int
    packed: bytes
    # The start of the period in which these are the latest.
    since: datetime


def runs_as_sprint(history: MilestoneHistory, version: MilestoneVersion, time: datetime) -> bool:
    """Many teams give their sprints scope goals.

    Such a one has its team to itself, and follows others like it.
    """
    if version.is_timeboxed:
        return True
    if not 0 < version.first_days <= _LONGEST_WEEKS * history.calendar.week or time >= version.deadline:
        return False
    if version.first_days <= _SHORT_DAYS and version.start < (version.due or version.start):
        return True
    earlier = list(islice(precedents(history, min(time, version.start), False), _CADENCE))
    if len(earlier) < _CADENCE or any(
        not 0.6 < it.version.first_days / version.first_days < 1.6 for it in earlier
    ):
        return False
    starts = [version.start, *(each.version.start for each in earlier)]
    if any(it.version.deadline - start > _OVERLAP for start, it in zip(starts, earlier, strict=False)):
        return False
    return not any(
        (other := history.version_at(key, time)) and other.due and other.start <= time < other.deadline
        for first, last, key in history.spans()
        if last > time >= first and key != version.event.id and history.versions[key][0].kind == version.kind
        if count(history.totals(key, time), "open_issues")
    )


def read_sprint(history: MilestoneHistory, progress: Progress) -> Sprint:
    version, totals, weight, time = progress.version, progress.totals, progress.weight, progress.time
    at_start = unpack(history.totals(progress.key, min(version.start, time)))
    plan = progress.held
    issues = totals.held_issues
    spare = 0.0
    if progress.committed is not None:
        # What is cut while it is being planned leaves the plan, which says how fast the team is, a day later.
        committed = progress.committed
        settled = (
            committed if progress.committed_at < time else unpack(history.totals(progress.key, time - _DAY))
        )
        plan = progress.commitment + cut_points(committed, weight) - (cut := cut_points(settled, weight))
        issues = committed.held_issues - settled.dropped_issues - settled.moved_issues
        spare = progress.held - cut - plan
    start = min(version.start, progress.time)
    flow: tuple[float, float] | None = history.recall(("flow", start, weight))
    if flow is None:
        team = Teams(history, start).whole()
        done, days = team.throughput.quarter_done, team.throughput.quarter_days
        flow = done, done / max(days, 1) * team.year(weight)[0] / max(team.throughput.year_done, 1)
        if start < progress.time:
            history.remember(("flow", start, weight), start, flow)
    return Sprint(
        version.days,
        version.planned_days,
        version.share_gone(progress.time),
        max(plan, progress.target),
        issues,
        spare,
        max(progress.target - progress.done, 0),
        progress.done - done_points(at_start, weight),
        doing_points(totals, weight),
        _reopened(totals, weight),
        *flow,
    )


def precedents(history: MilestoneHistory, time: datetime, timeboxed: bool) -> Iterator[Progress]:
    """The sprints before `time` that ran long enough to show the team's pace, newest first."""
    return (
        it
        for it in judged(history, time, timeboxed)
        if it.version.share_gone(it.version.deadline) >= _LEAST_PROGRESS
    )


def read_precedents(history: MilestoneHistory, time: datetime, timeboxed: bool) -> Precedents:
    since = history.period_start(time)
    found: Precedents | None = history.recall(("precedents", since, timeboxed))
    if found is None:
        finals = list(islice(precedents(history, time, timeboxed), PRECEDENTS))
        rows = [
            history.recall(("burn-up", it.version))
            or history.remember(("burn-up", it.version), it.time, _burn_up(history, it), lasting=True)
            for it in finals
        ]
        found = Precedents(len(rows), sum(it.met for it in finals), b"".join(rows), since)
        history.remember(("precedents", since, timeboxed), since, found)
    return found


def _reopened(totals: Totals, weight: float) -> float:
    return totals.reopened_points + totals.reopened_unestimated * weight


def _burn_up(history: MilestoneHistory, final: Progress) -> bytes:
    version = final.version
    days = version.days * version.share_gone(version.deadline)
    shares: list[float] = _CURVE.tolist()
    further = []
    for share in shares:
        time = min(version.after(days * share), version.deadline) if share < 1 else version.deadline
        totals = unpack(history.totals(final.key, time))
        weight = final.weight if share else weigh(history, totals, time)
        delivered = max(
            final.done - done_points(totals, weight) - _REOPENED_CREDIT * _reopened(totals, weight), 0
        )
        # A scope goal also has to deliver what joins it.
        held = done_points(totals, weight) + open_points(totals, weight)
        grown = 0 if version.is_timeboxed or not held else final.scope - held
        further.append(max(delivered - max(grown, 0), delivered / 4))
    # Where the work ran out early, the time that was left would have gone at the same pace.
    emptied = final.done >= final.scope
    worked = next((share for share, rest in zip(shares, further, strict=True) if share and not rest), 1)
    if emptied and worked < 1:
        whole = further[0] / worked
        further = [
            rest + whole * (1 - max(share, worked)) for share, rest in zip(shares, further, strict=True)
        ]
    bonus = _BONUS ** (final.met + emptied)
    return _pack(final.met, days, final.commitment or final.held or 1, *[bonus * rest for rest in further])


class SprintInputs:
    """A sprint's own figures are columns.

    Those of its precedents have one for each, and a missing one weighs 0.
    """

    def __init__(self, sprints: Sequence[Sprint], histories: Sequence[Precedents]) -> None:
        it = Columns(sprints)
        vars(it).update({field: values[:, None] for field, values in vars(it).items()})
        packed = b"".join(each.packed + _FILLER * (PRECEDENTS - each.sprints) for each in histories)
        past = np.frombuffer(packed).reshape(-1, PRECEDENTS, _WIDTH).transpose(2, 0, 1).copy()
        (met, days, commitment), further = past[:3], past[3:].swapaxes(0, 1)
        ages = np.arange(PRECEDENTS)
        self.elapsed = it.days * it.progress
        self.left = np.maximum(it.days - self.elapsed, it.days / TICKS / 2)

        # A sprint says less about one of another length.
        longer = np.log(it.planned_days / days)
        self._weights = (
            _FADE**ages
            * (np.array([each.sprints for each in histories])[:, None] > ages)
            / (1 + longer**2 / 2)
        )
        self._experience = _total(self._weights)
        self._trust = self._experience / (self._experience + 1)
        # How much more a day this goal asks for than each precedent's did.
        boldness = it.commitment / it.planned_days / (commitment / days)
        # Delivery grows with length, but less so between near lengths: an odd one often holds days off.
        # And a team that plans more than it used to has often grown.
        stretch = np.exp(longer * (1 - 0.6 * np.exp(-2 * longer**2))) * boldness.clip(0.1, 10) ** 0.15
        # A team that delivered nothing must still be able to show that it now does.
        least = it.commitment[:, None] / 20 * (1 - _CURVE[:, None])
        self._rates = np.maximum(self._steadied(further * stretch[:, None]), least) / it.planned_days[:, None]

        issues = np.maximum(it.issues, 1)
        reopened = np.minimum(it.reopened, it.remaining)
        credit = _REOPENED_CREDIT * reopened + _DOING_CREDIT * np.minimum(it.doing, it.remaining - reopened)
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
        usual = (_total(weights * shapes) + 1 - _CURVE[:, None]) / (_total(weights) + 1)
        return np.asarray((1 - _CHANCE_IN_SHAPE) * further + _CHANCE_IN_SHAPE * whole * usual)

    def _rates_from(self, shares: Array) -> Array:
        """What each precedent delivered from these shares of its time on, over its whole length in days."""
        along = np.interp(shares, _CURVE, np.arange(len(_CURVE)))
        between = np.maximum(1 - np.abs(along[:, :, None] - np.arange(len(_CURVE))), 0)
        return np.asarray(between @ self._rates)


def _total(values: Array) -> Array:
    return np.asarray(values.sum(axis=-1, keepdims=True))


def _chance(odds: Array) -> Array:
    return odds / (1 + odds)
