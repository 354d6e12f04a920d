"""Where test failures fell in test time, in runs and in days.

A clock moves for a whole green run and for one with a new failure. No other run is evidence of reliability.
"""

from typing import Literal

import numpy as np
from msgspec import Struct

from riskwarden.forecasts.reliability.features import MEMORY, Floats
from riskwarden.state.run_log import FLAKY, GREEN, NEW_FAILURE, STRETCH, RunLog
from riskwarden.state.suites import RECENT_RUNS

Clock = Literal["runs", "days"]
_DAY = 86400.0


class RunObservation(Struct):
    outcomes: bytes
    # The origin and the failures, and how far the clock has moved since.
    clocks: dict[Clock, tuple[Floats, float]]

    @property
    def flaky_ratio(self) -> float | None:
        recent = self.outcomes[-RECENT_RUNS:]
        return sum(bool(outcome & FLAKY) for outcome in recent) / len(recent) if recent else None


def observe_runs(log: RunLog) -> tuple[list[float], float, RunObservation]:
    """The origin and the failures in test time, the test time now, and the rest."""
    if not log.outcomes:
        return [0.0], 0.0, RunObservation(b"", {})
    outcomes, times = np.array(log.outcomes, np.uint8), np.array(log.times)
    counted, failed = (outcomes & (GREEN | NEW_FAILURE)) > 0, (outcomes & NEW_FAILURE) > 0
    seconds = (np.array(log.seconds) * counted).cumsum()
    positions = [0.0, *seconds[failed].tolist()]
    if outcomes.max() >= STRETCH:
        real = outcomes < STRETCH
        outcomes, times, counted, failed = outcomes[real], times[real], counted[real], failed[real]
    clocks: dict[Clock, tuple[Floats, float]] = {}
    if len(places := failed.nonzero()[0]):
        runs, last = counted.cumsum(dtype=np.float64), places[-1]
        quiet_days = float((times[last + 1 :] - times[last:-1]) @ counted[last + 1 :]) / _DAY
        days = np.concatenate([[0.0], (times[places] - times[0]) / _DAY])
        clocks["runs"] = np.concatenate([[0.0], runs[places]])[-MEMORY - 1 :], float(runs[-1] - runs[last])
        clocks["days"] = days[-MEMORY - 1 :], quiet_days
    return positions, float(seconds[-1]), RunObservation(log.recent(), clocks)
