"""A project's median estimate at any past time."""

from array import array
from bisect import bisect_left
from collections import Counter
from math import nan
from typing import Self

from riskwarden_schemas.events import Issue

_NONE = -1.0


class Estimates:
    """Call `settle` before reading it."""

    __slots__ = (
        *("_below", "_counts", "_place", "_posted", "_steps", "_taken_back", "_total", "_values"),
        *("medians", "times"),
    )

    def __init__(self) -> None:
        # The second of each step, in order, and the median after it: NaN while nothing is estimated.
        self.times, self.medians = array("d"), array("d")
        # A step is three numbers: its second, and an issue's estimate before and after.
        self._steps, self._posted, self._taken_back = array("d"), array("d"), array("d")
        self._values: list[float] = []
        self._counts: dict[float, int] = {}
        # How many there are; and a place in the values near the median, with how many are below it.
        self._total = self._place = self._below = 0

    def post(self, time: float, before: Issue | None, after: Issue, sign: int) -> None:
        """Records a step from one version to the next, or with a negative sign takes it back."""
        old, new = _NONE if before is None else _estimate(before), _estimate(after)
        if old != new:
            (self._posted if sign > 0 else self._taken_back).fromlist([time, old, new])

    def settle(self) -> Self:
        """A late step makes those after it count again."""
        if not (self._posted or self._taken_back):
            return self
        first = bisect_left(self.times, min(self._posted[::3] + self._taken_back[::3]))
        later = _triples(self._steps[3 * first :])
        for _, old, new in reversed(later):
            self._replace(new, old)
        steps = later + _triples(self._posted)
        if self._taken_back:
            steps = list((Counter(steps) - Counter(_triples(self._taken_back))).elements())
        del (
            self.times[first:],
            self.medians[first:],
            self._steps[3 * first :],
            self._posted[:],
            self._taken_back[:],
        )
        for time, old, new in sorted(steps):
            self._replace(old, new)
            total = self._total
            self._steps.fromlist([time, old, new])
            self.times.append(time)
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


def _triples(numbers: "array[float]") -> list[tuple[float, float, float]]:
    return list(zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True))


def _estimate(issue: Issue) -> float:
    return _NONE if issue.points is None or issue.state == "dropped" else max(issue.points, 0)
