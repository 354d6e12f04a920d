"""The time, length and outcome of each watched run, in 17 bytes. Forecasts read nothing else of runs."""

from array import array

import numpy as np
from msgspec import Struct

# An outcome's bits. GREEN is a whole run without a failure, so a run may be neither RED nor GREEN.
RED, GREEN, NEW_FAILURE, FLAKY, BROKEN = 1, 2, 4, 8, 16
# The last run of the suites that are likely to run next was red, or had a broken test.
NEXT_RED, NEXT_BROKEN = 32, 64
# Not a run but a stretch of test time, which is all that format 1 kept of aged runs.
STRETCH = 128
# No forecast of the next run, and no trend, looks further back.
REMEMBERED_OUTCOMES = 500
_STRETCHES = bytes(range(STRETCH, 256))
_FLOAT = np.dtype("<f8")


def marking(bits: int) -> bytes:
    """A table for `bytes.translate`, which gives 1 for an outcome with any of these bits, or else 0."""
    return bytes(bool(outcome & bits) for outcome in range(256))


class StoredRunLog(Struct):
    times: bytes
    seconds: bytes
    outcomes: bytes


class RunLog:
    __slots__ = ("outcomes", "seconds", "times")

    def __init__(self, stored: StoredRunLog | None = None) -> None:
        self.times, self.seconds, self.outcomes = array("d"), array("d"), bytearray()
        if stored:
            self.times.extend(np.frombuffer(stored.times, _FLOAT))
            self.seconds.extend(np.frombuffer(stored.seconds, _FLOAT))
            self.outcomes += stored.outcomes

    def append(self, time: float, seconds: float, outcome: int) -> None:
        self.times.append(time)
        self.seconds.append(seconds)
        self.outcomes.append(outcome)

    def recent(self) -> bytes:
        return bytes(self.outcomes[-REMEMBERED_OUTCOMES:].translate(None, _STRETCHES))

    def truncate(self, length: int) -> None:
        del self.times[length:], self.seconds[length:], self.outcomes[length:]

    def stored(self, length: int | None = None) -> StoredRunLog:
        times, seconds = (np.array(each[:length], _FLOAT).tobytes() for each in (self.times, self.seconds))
        return StoredRunLog(times, seconds, bytes(self.outcomes[:length]))

    def merged(self, earlier: "RunLog") -> "RunLog":
        times = np.array(earlier.times + self.times, _FLOAT)
        order = times.argsort(kind="stable")
        seconds = np.array(earlier.seconds + self.seconds, _FLOAT)
        outcomes = np.frombuffer(earlier.outcomes + self.outcomes, np.uint8)
        return RunLog(StoredRunLog(*(each[order].tobytes() for each in (times, seconds, outcomes))))
