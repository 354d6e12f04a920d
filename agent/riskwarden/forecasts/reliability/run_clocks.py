"""Where test failures fell in test time, in runs and in days.

Only a whole green run, or one with a new failure, is evidence of reliability, and rates count no other.
Waits are what a team will sit through, so the past ones include every run.
"""

from typing import Literal, get_args

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from riskwarden.forecasts.reliability.features import MEMORY, MIN_INTERVALS, Floats
from riskwarden.state.run_log import FLAKY, GREEN, NEW_FAILURE, STRETCH, RunLog, marking
from riskwarden.state.suites import RECENT_RUNS
from riskwarden.state.timeline import Timeline

Clock = Literal["counted runs", "runs", "days"]
_IS_FLAKY = marking(FLAKY)
_DAY = 86400.0
_RECENT = np.arange(30)


class RunObservation(Struct):
    outcomes: bytes
    # The failures in the test time of all runs.
    elapsed: Timeline
    # The origin and the failures, and the evidence since the last.
    clocks: dict[Clock, tuple[Floats, float]]
    # The seconds of each run, and whether it was a failure.
    seconds: Floats
    failed: NDArray[np.bool_]

    def soonest(self, levels: Floats, failures: int) -> Floats:
        """Floors for the wait's quantiles: a failure shows only when its run ends, unknown to the networks.

        A row for the moment after each of so many latest failures, and a last one for now.
        """
        after = self.failed.nonzero()[0][-failures:] + 1
        ends = np.concatenate([after, [len(self.failed)]])[:, None]
        recent = ends - 1 - _RECENT % ends
        lengths = self.seconds.take(recent)
        lengths.sort()
        next_fails = np.add.reduce(self.failed.take(recent), axis=1, keepdims=True) / len(_RECENT)
        within_one = np.minimum(levels / np.maximum(next_fails, 1e-9) * len(_RECENT), len(_RECENT) - 1)
        one_run = lengths[np.arange(len(ends))[:, None], within_one.astype(np.intp)]
        # From there on, two short runs may come first.
        return np.asarray(
            np.minimum(one_run, 2 * lengths.take((levels * len(_RECENT)).astype(np.intp), axis=1))
        )

    @property
    def flaky_ratio(self) -> float | None:
        recent = self.outcomes[-RECENT_RUNS:]
        return recent.translate(_IS_FLAKY).count(1) / len(recent) if recent else None


def observe_runs(log: RunLog, elapsed: Timeline) -> tuple[Timeline, float, RunObservation]:
    """The failures in the test time that is evidence, that time now, and the rest. It updates `elapsed`."""
    outcomes, times, lengths = np.array(log.outcomes, np.uint8), np.array(log.times), np.array(log.seconds)
    counted, failed = (outcomes & (GREEN | NEW_FAILURE)) > 0, (outcomes & NEW_FAILURE) > 0
    seconds = (lengths * counted).cumsum()
    timeline = Timeline([0.0, *seconds[failed].tolist()])
    elapsed.replace(slice(0, None), [0.0, *lengths.cumsum()[failed].tolist()])
    if not log.outcomes.isascii():  # Some are stretches.
        real = outcomes < STRETCH
        times, lengths, counted, failed = times[real], lengths[real], counted[real], failed[real]
    clocks: dict[Clock, tuple[Floats, float]] = {}
    if len(places := failed.nonzero()[0]) >= MIN_INTERVALS:
        runs, last = counted.cumsum(dtype=np.float64), places[-1]
        quiet_runs = float(runs[-1] - runs[last])
        quiet_days = float((times[last + 1 :] - times[last:-1]) @ counted[last + 1 :]) / _DAY
        positions = np.zeros((3, len(places) + 1))
        positions[:, 1:] = runs[places], places + 1, (times[places] - times[0]) / _DAY
        readings = zip(positions[:, -MEMORY - 1 :], (quiet_runs, quiet_runs, quiet_days), strict=True)
        clocks = dict(zip(get_args(Clock), readings, strict=True))
    clock = float(seconds[-1]) if len(seconds) else 0.0
    return timeline, clock, RunObservation(log.recent(), elapsed, clocks, lengths, failed)
