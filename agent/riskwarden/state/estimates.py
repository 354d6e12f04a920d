"""A project's median estimate at any past time."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from datetime import datetime
from math import nan
from typing import Self

from riskwarden_schemas.events import Issue

_NONE = -1.0


class Estimates:
    """Call `settle` before reading it."""

    def __init__(self, issues: Iterable[Sequence[Issue]]) -> None:
        # The second of each step, in order, and the median after it: NaN while nothing is estimated.
        self.times, self.medians = array("d"), array("d")
        # An issue's estimate before and after. Those that have a median are counted.
        self._steps: list[tuple[datetime, float, float]] = []
        for versions in issues:
            old = _NONE
            for version in versions:
                if (new := _estimate(version)) != old:
                    self._steps.append((version.time, old, new))
                    old = new
        self._steps.sort()
        self._values: list[float] = []
        self._counts: dict[float, int] = {}
        # How many there are; and a place in the values near the median, with how many are below it.
        self._total = self._place = self._below = 0

    def post(self, before: Issue | None, after: Issue, sign: int) -> None:
        """Records a step from one version to the next, or with a negative sign takes it back."""
        step = after.time, _NONE if before is None else _estimate(before), _estimate(after)
        if step[1] == step[2]:
            return
        index = bisect_right(self._steps, step) if sign > 0 else bisect_left(self._steps, step)
        for _, old, new in reversed(self._steps[index : len(self.times)]):
            self._replace(new, old)
        del self.times[index:], self.medians[index:]
        if sign > 0:
            self._steps.insert(index, step)
        else:
            del self._steps[index]

    def settle(self) -> Self:
        for time, old, new in self._steps[len(self.times) :]:
            self._replace(old, new)
            total = self._total
            self.times.append(time.timestamp())
            self.medians.append((self._nth((total - 1) // 2) + self._nth(total // 2)) / 2 if total else nan)
        return self

    def _replace(self, old: float, new: float) -> None:
        if old != _NONE:
            self._counts[old] -= 1
            self._total -= 1
            self._below -= old < self._values[self._place]
        if new != _NONE:
            if new not in self._counts:
                index = bisect_left(self._values, new)
                self._place += index <= self._place < len(self._values)
                self._values.insert(index, new)
            self._counts[new] = self._counts.get(new, 0) + 1
            self._total += 1
            self._below += new < self._values[self._place]

    def _nth(self, rank: int) -> float:
        values, counts = self._values, self._counts
        while self._below > rank:
            self._place -= 1
            self._below -= counts[values[self._place]]
        while self._below + counts[values[self._place]] <= rank:
            self._below += counts[values[self._place]]
            self._place += 1
        return values[self._place]


def _estimate(issue: Issue) -> float:
    return _NONE if issue.points is None or issue.state == "dropped" else max(issue.points, 0)
