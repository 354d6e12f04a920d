"""What a milestone held, or a team had done, at any past time.

All of its totals are fields of one integer, so a change is one exact addition, in any order.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from itertools import accumulate
from operator import lt
from typing import Literal, NamedTuple

# An issue that was taken out while it was open has moved.
Stage = Literal["absent", "todo", "doing", "reopened", "done", "dropped", "moved"]

_UNIT = 10**9
_AMOUNT_BITS, _COUNT_BITS = 100, 30
_STRIDE = 8


class Totals(NamedTuple):
    """Those that most changes touch come first, which keeps the integers short."""

    # Issues that were begun, finished or worked on, and those that joined. Neither ever falls.
    work: int
    joined: int
    open_issues: int
    done_issues: int
    open_unestimated: int
    done_unestimated: int
    open_points: float
    done_points: float
    # These are among the open ones.
    doing_unestimated: int
    doing_points: float
    open_bugs: int
    done_bugs: int
    hour_reports: int
    done_hours: float
    # Hours that issues already had when first seen, and their growth since.
    opening_hours: float
    reopened_unestimated: int
    reopened_points: float
    dropped_issues: int
    dropped_unestimated: int
    dropped_points: float
    moved_issues: int
    moved_unestimated: int
    moved_points: float
    added_hours: float

    @property
    def held_issues(self) -> int:
        """With those that were cut, so a further cut does not change it."""
        return self.open_issues + self.done_issues + self.dropped_issues + self.moved_issues


_IS_AMOUNT = [kind is float for kind in Totals.__annotations__.values()]
_WIDTHS = [_AMOUNT_BITS if is_amount else _COUNT_BITS for is_amount in _IS_AMOUNT]
_SHIFTS = dict(zip(Totals._fields, accumulate(_WIDTHS, initial=0), strict=False))
_COUNT, _AMOUNT = (1 << _COUNT_BITS) - 1, (1 << _AMOUNT_BITS) - 1
_LAYOUT = [
    (shift, _AMOUNT if is_amount else _COUNT, is_amount)
    for shift, is_amount in zip(_SHIFTS.values(), _IS_AMOUNT, strict=True)
]
# The last field alone may be negative, so it is not masked.
_LAYOUT[-1] = (_SHIFTS["added_hours"], -1, True)
# Masking before shifting spares a copy of the whole integer.
_COUNT_MASKS = {field: _COUNT << shift for field, shift in _SHIFTS.items()}
WORKED, JOINED = 1 << _SHIFTS["work"], 1 << _SHIFTS["joined"]


@lru_cache(maxsize=4096)
def unpack(packed: int) -> Totals:
    return Totals._make(
        [
            (packed >> shift & mask) / _UNIT if is_amount else packed >> shift & mask
            for shift, mask, is_amount in _LAYOUT
        ]
    )


def count(packed: int, field: str) -> int:
    """One of the counts, for less than `unpack` costs."""
    return (packed & _COUNT_MASKS[field]) >> _SHIFTS[field]


def amount(packed: int, field: str) -> float:
    return (packed >> _SHIFTS[field] & _AMOUNT) / _UNIT


@lru_cache(maxsize=8192)
def step(
    was: Stage,
    had: float | None,
    was_kind: str | None,
    stage: Stage,
    points: float | None,
    kind: str | None,
    counters: int = 0,
) -> int:
    """What an issue's change adds. Equal changes share one integer, which saves memory."""
    return _share(stage, points, kind) - _share(was, had, was_kind) + counters


def _share(stage: Stage, points: float | None, kind: str | None) -> int:
    if stage == "absent":
        return 0
    side = "open" if stage in ("todo", "doing", "reopened") else stage
    measure, size = ("unestimated", 1) if points is None else ("points", round(max(points, 0) * _UNIT))
    packed = 1 << _SHIFTS[f"{side}_issues"] | size << _SHIFTS[f"{side}_{measure}"]
    if kind == "bug" and side in ("open", "done"):
        packed |= 1 << _SHIFTS[f"{side}_bugs"]
    return packed | size << _SHIFTS[f"{stage}_{measure}"] if stage in ("doing", "reopened") else packed


@lru_cache(maxsize=4096)
def charge(before: float, after: float, field: Literal["opening_hours", "added_hours", "done_hours"]) -> int:
    """What a change in an issue's hours adds."""
    change = round(after * _UNIT) - round(before * _UNIT) << _SHIFTS[field]
    return change if field == "done_hours" else change + (1 << _SHIFTS["hour_reports"])


class Ledger:
    __slots__ = ("_changes", "_ordered", "_sums", "_times", "_total", "revision")

    def __init__(self) -> None:
        self.revision = 0
        self._times: list[datetime] = []
        self._changes: list[int] = []
        self._ordered = 0  # So many entries are in order, with one for each time and none empty.
        self._sums = [0]  # The total before every `_STRIDE`th entry.
        self._total = 0  # Of the ordered entries, since most questions are about the present.

    def post(self, time: datetime, change: int) -> None:
        self.revision += 1
        self._times.append(time)
        self._changes.append(change)

    def at(self, time: datetime) -> int:
        """The packed totals, counting what happened at `time` itself."""
        times = self._times
        if self._ordered != len(times):
            self.tidy()
        if not times or time >= times[-1]:
            return self._total
        entries = bisect_right(times, time)
        block = entries // _STRIDE
        return sum(self._changes[block * _STRIDE : entries], self._sums[block])

    def first_time(self) -> datetime | None:
        self.tidy()
        return self._times[0] if self._times else None

    def last_change(self, time: datetime) -> datetime | None:
        """The latest one up to `time`."""
        if self._ordered != len(self._times):
            self.tidy()
        entries = bisect_right(self._times, time)
        return self._times[entries - 1] if entries else None

    def reached(self, field: str, value: int) -> datetime | None:
        """When a count that never falls first had this value, which is at least 1."""
        self.tidy()
        masked, value = _COUNT_MASKS[field].__and__, value << _SHIFTS[field]
        block = bisect_left(self._sums, value, key=masked) - 1
        packed = self._sums[block]
        for index in range(block * _STRIDE, len(self._times)):
            packed += self._changes[index]
            if masked(packed) >= value:
                return self._times[index]
        return None

    def back_from(self, time: datetime) -> Iterator[tuple[datetime, int]]:
        """Each change up to `time`, latest first, with the totals just before it."""
        packed = self.at(time)
        for index in reversed(range(bisect_right(self._times, time))):
            packed -= self._changes[index]
            yield self._times[index], packed

    def tidy(self) -> None:
        times, changes, sums = self._times, self._changes, self._sums
        if self._ordered == len(times):
            return
        first = bisect_left(times, min(times[self._ordered :]), hi=self._ordered)
        if not (all(map(lt, times[first:], times[first + 1 :])) and all(changes[first:])):
            merged: dict[datetime, int] = {}
            for time, change in zip(times[first:], changes[first:], strict=True):
                merged[time] = merged[time] + change if time in merged else change
            kept = sorted([time for time, change in merged.items() if change])
            times[first:] = kept
            changes[first:] = [merged[time] for time in kept]
        self._ordered = len(times)
        del sums[first // _STRIDE + 1 :]
        for end in range(len(sums) * _STRIDE, len(times) + 1, _STRIDE):
            sums.append(sum(changes[end - _STRIDE : end], sums[-1]))
        self._total = sum(changes[(len(sums) - 1) * _STRIDE :], sums[-1])
