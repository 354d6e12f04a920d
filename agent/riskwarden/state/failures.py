"""A project's reported failures."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import accumulate, pairwise
from operator import attrgetter, itemgetter

from riskwarden.state.aged_ids import AgedIds
from riskwarden.state.timeline import KEPT_FAILURES, Timeline
from riskwarden.state.versions import supersedes, time_of
from riskwarden_schemas.events import BaseEvent, Failure

_rank = attrgetter("time", "id")


class FailuresSummary(BaseEvent, tag="failures_summary"):
    """What is left of the failures that aged out. `time` is that of the last."""

    ids: list[int]
    # The first is where the clock stood before those that are kept. Format 1 lists the kept ones here too.
    positions: list[float]
    # The timestamp and interval of each that is kept.
    kept: tuple[tuple[float, float], ...] = ()
    quiet: float = 0


class Failures:
    def __init__(self) -> None:
        self.revision = 0
        self._by_id: dict[str, Failure] = {}
        self._aged = AgedIds()
        self._last_aged: tuple[str, datetime, float] | None = None
        self._origin, self._aged_times, self._aged_intervals = 0.0, array("d"), array("d")
        self._ordered: list[Failure] = []
        # New and replaced events that `_ordered` and the timeline do not reflect yet.
        self._moved: list[Failure] = []
        self._timeline = Timeline([0.0])

    @property
    def count(self) -> int:
        return len(self._aged.digests) + len(self._by_id)

    def add(self, failure: Failure) -> bool:
        known = self._by_id.get(failure.id)
        if known is None:
            if failure.id in self._aged:
                return False
        elif supersedes(failure, known):
            self._moved.append(known)
        else:
            return False
        self._by_id[failure.id] = failure
        self._moved.append(failure)
        self.revision += 1
        return True

    def restore(self, summary: FailuresSummary) -> bool:
        """Takes the summary that `records` yields first."""
        self._aged = AgedIds(summary.ids)
        self._last_aged = summary.project, summary.time, summary.quiet
        undated = [(summary.time.timestamp(), end - start) for start, end in pairwise(summary.positions)]
        self._keep(summary.positions[0], [*undated, *summary.kept])
        self.revision += 1
        return True

    def timeline(self) -> Timeline:
        if self._moved:
            first = min(map(_rank, self._moved))
            start = bisect_left(self._ordered, first, key=_rank)
            names = {each.id for each in self._ordered[start:] + self._moved}
            self._ordered[start:] = tail = sorted(map(self._by_id.__getitem__, names), key=_rank)
            if self._last_aged and first[0] < self._last_aged[1]:  # A backfill, among the aged ones.
                index, intervals = 1, [interval for _, interval in self._among_aged(self._ordered)]
            else:
                index, intervals = 1 + len(self._aged_times) + start, [each.interval for each in tail]
            positions = list(accumulate(intervals, initial=self._timeline.positions[index - 1]))
            self._timeline.replace(slice(index, None), positions[1:])
            self._moved = []
        return self._timeline

    def clock(self) -> float:
        """The seconds of execution so far, with those that have passed since the last failure."""
        end, aged = self.timeline().positions[-1], self._last_aged
        if self._ordered and not (aged and self._ordered[-1].time < aged[1]):
            return end + self._ordered[-1].quiet
        return end + (aged[2] if aged else 0)

    def age(self, cutoff: datetime) -> None:
        self.timeline()
        old = self._ordered[: bisect_left(self._ordered, cutoff, key=time_of)]
        if not old:
            return
        self._aged.add(each.id for each in old)
        if not self._last_aged or old[-1].time >= self._last_aged[1]:
            self._last_aged = old[-1].project, old[-1].time, old[-1].quiet
        aged = self._among_aged(old)
        *_, origin = accumulate((interval for _, interval in aged[:-KEPT_FAILURES]), initial=self._origin)
        self._keep(origin, aged[-KEPT_FAILURES:])

    def records(self) -> Iterator[FailuresSummary | Failure]:
        if self._last_aged:
            project, time, quiet = self._last_aged
            kept = tuple(self._among_aged(()))
            yield FailuresSummary(project, time, list(self._aged.digests), [self._origin], kept, quiet)
        yield from self._by_id.values()

    def _among_aged(self, failures: Iterable[Failure]) -> list[tuple[float, float]]:
        aged = zip(self._aged_times, self._aged_intervals, strict=True)
        return sorted(
            [*aged, *((each.time.timestamp(), each.interval) for each in failures)], key=itemgetter(0)
        )

    def _keep(self, origin: float, aged: list[tuple[float, float]]) -> None:
        self._origin = origin
        self._aged_times, self._aged_intervals = (array("d", map(itemgetter(n), aged)) for n in (0, 1))
        self._timeline = Timeline(list(accumulate(self._aged_intervals, initial=origin)))
        self._by_id = {name: each for name, each in self._by_id.items() if name not in self._aged}
        self._ordered, self._moved = [], list(self._by_id.values())
