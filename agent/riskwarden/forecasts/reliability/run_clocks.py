"""Where test failures fell in test time, in runs and in days.

A clock moves for a whole green run and for one with a new failure. No other run is evidence of reliability.
"""

from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from riskwarden.forecasts.reliability.features import MEMORY, MIN_INTERVALS, Floats
from riskwarden.state.run_log import FLAKY, GREEN, NEW_FAILURE, STRETCH, RunLog, marking
from riskwarden.state.suites import RECENT_RUNS

Clock = Literal["runs", "days"]
_IS_FLAKY = marking(FLAKY)
_DAY = 86400.0
_RECENT = np.arange(30)


class RunObservation(Struct):
    outcomes: bytes
    # The origin and the failures, and how far the clock has moved since.
    clocks: dict[Clock, tuple[Floats, float]]
    # Of the runs that moved the clocks: the seconds of each, and whether it was a failure.
    seconds: Floats
    failed: NDArray[np.bool_]

    def soonest(self, levels: Floats, failures: int = 0) -> Floats:
        """Floors for the wait's quantiles: a failure shows only when its run ends, unknown to the networks.

        A row for the moment after each of so many latest failures, and a last one for now.
        """
        ends = np.append(self.failed.nonzero()[0][::-1][:failures][::-1] + 1, len(self.failed))[:, None]
        recent = ends - 1 - _RECENT % ends
        lengths = np.sort(self.seconds[recent], axis=1)
        next_fails = self.failed[recent].mean(axis=1, keepdims=True)
        within_one = np.minimum(levels / np.maximum(next_fails, 1e-9) * len(_RECENT), len(_RECENT) - 1)
        one_run = np.take_along_axis(lengths, within_one.astype(np.intp), axis=1)
        # From there on, two short runs may come first.
        return np.asarray(np.minimum(one_run, 2 * lengths[:, (levels * len(_RECENT)).astype(np.intp)]))

    @property
    def flaky_ratio(self) -> float | None:
        recent = self.outcomes[-RECENT_RUNS:]
        return recent.translate(_IS_FLAKY).count(1) / len(recent) if recent else None


def observe_runs(log: RunLog) -> tuple[list[float], float, RunObservation]:
    """The origin and the failures in test time, the test time now, and the rest."""
    if not log.outcomes:
        return [0.0], 0.0, RunObservation(b"", {}, np.empty(0), np.empty(0, np.bool_))
    outcomes, times = np.array(log.outcomes, np.uint8), np.array(log.times)
    counted, failed = (outcomes & (GREEN | NEW_FAILURE)) > 0, (outcomes & NEW_FAILURE) > 0
    lengths = np.array(log.seconds)
    seconds = (lengths * counted).cumsum()
    positions = [0.0, *seconds[failed].tolist()]
    if not log.outcomes.isascii():  # Some are stretches.
        real = outcomes < STRETCH
        times, lengths, counted, failed = times[real], lengths[real], counted[real], failed[real]
    clocks: dict[Clock, tuple[Floats, float]] = {}
    if len(places := failed.nonzero()[0]) >= MIN_INTERVALS:
        runs, last = counted.cumsum(dtype=np.float64), places[-1]
        quiet_days = float((times[last + 1 :] - times[last:-1]) @ counted[last + 1 :]) / _DAY
        days = np.concatenate([[0.0], (times[places] - times[0]) / _DAY])
        clocks["runs"] = np.concatenate([[0.0], runs[places]])[-MEMORY - 1 :], float(runs[-1] - runs[last])
        clocks["days"] = days[-MEMORY - 1 :], quiet_days
    return (
        positions,
        float(seconds[-1]),
        RunObservation(log.recent(), clocks, lengths[counted], failed[counted]),
    )
