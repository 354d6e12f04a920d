"""How many issues a team will finish by a date, and when it will have finished so many."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.inputs.columns import Array
from riskwarden.forecasts.delivery.inputs.flow import flow_inputs
from riskwarden.forecasts.delivery.mixture import UNCORRECTED, Mixture, quantiles
from riskwarden.forecasts.delivery.throughput import RECENT, Teams, Throughput
from riskwarden_schemas.queries import HowMany, When

LEVELS = (0.05, 0.15, 0.5, 0.85, 0.95)
_COUNTS = np.unique(np.geomspace(1, 1e8, 2000).round()) - 1
_DAYS = np.geomspace(0.05, 2600, 120)
# The project's own record is its forecasts for so many periods of four weeks.
_PERIODS, _WEIGHT = 13, 0.3


class Flow:
    """A project's throughput at one moment. A project that has finished nothing in a year has no forecast."""

    def __init__(self, mixture: Mixture, history: MilestoneHistory, time: datetime) -> None:
        self._mixture, self._history, self._time = mixture, history, time
        self._throughput = Teams(history, time).whole().throughput
        self._is_known = self._throughput.year_done > 0

    def how_many(self, by: datetime) -> HowMany:
        calendar = self._history.calendar
        days = max(calendar.position(by) - calendar.position(self._time), 0)
        if not self._is_known or not days:
            return HowMany(by, *[0 if self._is_known else None] * len(LEVELS))
        # A count stands for the amounts that round to it.
        chances = self._at_most(np.array([days]), _COUNTS[None] + 0.5)[0]
        return HowMany(
            by, *[int(_COUNTS[min(chances.searchsorted(level), len(_COUNTS) - 1)]) for level in LEVELS]
        )

    def when(self, issues: int) -> When:
        calendar = self._history.calendar
        if not self._is_known:
            return When(issues, None, None, None)
        chances = np.maximum.accumulate(
            1 - self._at_most(_DAYS, np.full((len(_DAYS), 1), issues - 0.5)).T, axis=1
        )
        now = calendar.position(self._time)
        times = [
            calendar.time_of(now + days).astimezone(calendar.zone) if days < _DAYS[-1] else None
            for days in quantiles(_DAYS, chances, (0.15, 0.5, 0.85))[0].tolist()
        ]
        return When(issues, *times)

    def _at_most(self, days: Array, counts: Array) -> Array:
        outputs = self._mixture.run(flow_inputs([self._throughput], days))
        return self._mixture.chances(outputs, self._corrections(), counts)

    def _corrections(self) -> Array:
        calendar = self._history.calendar
        week = calendar.week_of(self._time)
        past = past_periods(self._history, range(week - _PERIODS * RECENT, week, RECENT), RECENT)
        if not past:
            return np.array([UNCORRECTED])
        throughputs, days, done = zip(*past, strict=True)
        outputs, counts = self._mixture.run(flow_inputs(throughputs, np.array(days))), np.array(done)
        group, weights = np.zeros(len(past), dtype=np.intp), np.full(len(past), _WEIGHT)
        return self._mixture.corrections(
            group, 1, outputs, np.maximum(counts - 0.5, -0.99), counts + 0.5, weights
        )


def past_periods(
    history: MilestoneHistory, firsts: Sequence[int], weeks: float
) -> list[tuple[Throughput, float, int]]:
    """For a period from each of these weeks: what was known, its working days, and the issues done."""
    calendar, found = history.calendar, []
    for week in firsts:
        start, end = calendar.week_start(week), calendar.time((week + weeks) * calendar.week)
        if (
            start > history.backlog.first_event
            and (known := Teams(history, start).whole().throughput).year_done
        ):
            found.append((known, weeks * calendar.week, Teams(history, end).whole().done_since(start)))
    return found
