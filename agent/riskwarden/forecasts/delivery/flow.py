"""How many issues a team will finish by a date, and when it will have finished so many."""

import numpy as np

from riskwarden.forecasts.delivery.calendar import datetimes
from riskwarden.forecasts.delivery.columns import Array, Indexes, pieces
from riskwarden.forecasts.delivery.histories import Histories
from riskwarden.forecasts.delivery.inputs.flow import flow_inputs
from riskwarden.forecasts.delivery.mixture import UNCORRECTED, Mixture, quantiles
from riskwarden.forecasts.delivery.throughput import RECENT, Throughput
from riskwarden_schemas.queries import When

LEVELS = (0.05, 0.15, 0.5, 0.85, 0.95)
_COUNTS = np.unique(np.geomspace(1, 1e8, 2000).round()) - 1
_DAYS = np.geomspace(0.05, 2600, 120)
# The project's own record is its forecasts for so many periods of four weeks.
_PERIODS, _WEIGHT = 13, 0.3


class Flows:
    """Projects' throughput at some moments. One that has finished nothing in a year has no forecast."""

    def __init__(self, mixture: Mixture, histories: Histories, project: Indexes, time: Array) -> None:
        self._mixture, self._calendar, self._time = mixture, histories.calendar, time
        self._throughput = Throughput(histories, project, time)
        group = np.arange(len(time)).repeat(_PERIODS)
        weeks = (self._calendar.week_of(time)[:, None] + RECENT * np.arange(-_PERIODS, 0)).ravel()
        chosen, rows, done = past_periods(
            histories, project[group], weeks, np.full(len(weeks), float(RECENT))
        )
        group, weights = group[chosen], np.full(len(chosen), _WEIGHT)
        low, high = np.maximum(done - 0.5, -0.99), done + 0.5
        self._corrections = mixture.corrections(group, len(time), mixture.run(rows), low, high, weights)
        self._corrections[np.bincount(group, minlength=len(time)) == 0] = UNCORRECTED

    def how_many(self, by: Array) -> list[list[int | None]]:
        """For each of `LEVELS`."""
        days = np.maximum(self._calendar.position(by) - self._calendar.position(self._time), 0)
        outputs, found = (
            self._mixture.run(flow_inputs(self._throughput, days)),
            np.zeros((len(by), len(LEVELS))),
        )
        for each in pieces(len(by), 64):
            # A count stands for the amounts that round to it.
            chances = self._mixture.chances(outputs[each], self._corrections[each], _COUNTS + 0.5)
            found[each] = _COUNTS[(chances[:, None, :-1] < np.array(LEVELS)[:, None]).sum(axis=2)]
        counts = (found * (days > 0)[:, None]).astype(np.intp).tolist()
        return [
            it if done else [None] * len(it)
            for it, done in zip(counts, self._throughput.year_done, strict=True)
        ]

    def when(self, issues: int) -> When:
        """For a single moment."""
        if not self._throughput.year_done.item():
            return When(issues, None, None, None)
        outputs = self._mixture.run(flow_inputs(self._throughput, _DAYS))
        too_few = self._mixture.chances(outputs, self._corrections, np.array([issues - 0.5]))
        (days,) = quantiles(_DAYS, np.maximum.accumulate(1 - too_few.T, axis=1), (0.15, 0.5, 0.85))
        times = self._calendar.time(self._calendar.position(self._time) + days)
        return When(issues, *datetimes(np.where(days < _DAYS[-1], times, np.nan), self._calendar.zone))


def past_periods(
    histories: Histories, project: Indexes, first: Indexes, weeks: Array
) -> tuple[Indexes, Array, Array]:
    """Of periods from these weeks on: which had a forecast, its inputs, and the issues that were done."""
    calendar = histories.calendar
    start, end = calendar.week_start(first), calendar.time((first + weeks) * calendar.week)
    known = Throughput(histories, project, start)
    (chosen,) = ((start > histories.first_event[project]) & (known.year_done > 0)).nonzero()
    done = Throughput(histories, project[chosen], end[chosen]).done_since(start[chosen])
    return chosen, flow_inputs(known[chosen], weeks[chosen] * calendar.week), done
