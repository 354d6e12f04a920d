"""Whether a source's latest intervals fell inside the 90% intervals forecast for them."""

from collections.abc import Sequence
from itertools import compress

from riskwarden.forecasts.reliability.features import MIN_INTERVALS
from riskwarden.state.timeline import Timeline

_LEAST_SCORED = 10


class Scorecard:
    """Each forecast is scored once, and again only if a late event rewrites the history before it."""

    SIZE = 50
    __slots__ = ("_end", "_hits", "_rewrites", "_timeline")

    def __init__(self) -> None:
        self._timeline: Timeline | None = None
        self._rewrites = 0
        # For the forecasts made at the positions just before `_end`. None where there was no forecast.
        self._hits: list[bool | None] = []
        self._end = 0

    def due(self, timeline: Timeline) -> range:
        """The positions whose forecasts are still to be scored. Pass their results to `record`."""
        last = len(timeline.positions) - 1
        first = max(MIN_INTERVALS + 1, last - self.SIZE)
        oldest = self._end - len(self._hits)
        valid = 0
        if timeline is self._timeline and oldest <= first:
            valid = min(self._end, timeline.unchanged_since(self._rewrites) - 1)
        self._hits = self._hits[first - oldest : valid - oldest] if valid > first else []
        self._end = first + len(self._hits)
        return range(self._end, last)

    def record(self, timeline: Timeline, hits: list[bool | None]) -> None:
        self._timeline, self._rewrites = timeline, timeline.rewrites
        self._hits += hits
        self._end += len(hits)

    def summary(self, missed: Sequence[bool] = ()) -> tuple[int, float | None]:
        """How many forecasts were scored, and the share that held if they are enough to tell.

        `missed` marks those of the latest that failed for another reason.
        """
        scored = len(self._hits) - self._hits.count(None)
        held = self._hits.count(True) - [*compress(reversed(self._hits), reversed(missed))].count(True)
        return scored, round(held / scored, 4) if scored >= _LEAST_SCORED else None
