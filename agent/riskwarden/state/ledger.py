"""What a milestone held, or a team had done, at any past time.

All of its totals are fields of one integer, so a change is one exact addition, in any order. The bytes of
that integer are a row that NumPy can read.
"""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import accumulate, chain
from operator import lt, sub
from typing import Any, Literal, Self

# An issue that was taken out while it was open has moved.
Stage = Literal["absent", "todo", "doing", "reopened", "done", "dropped", "moved"]

COUNTS = (
    # Issues that were begun, finished or worked on, and those that joined. Neither ever falls.
    *("work", "joined"),
    *("open_issues", "done_issues", "dropped_issues", "moved_issues", "open_bugs", "done_bugs"),
    *("open_unestimated", "done_unestimated", "dropped_unestimated", "moved_unestimated"),
    # These are among the open ones.
    *("doing_unestimated", "reopened_unestimated"),
    "hour_reports",
)
AMOUNTS = (
    *("open_points", "done_points", "doing_points", "reopened_points", "dropped_points", "moved_points"),
    # Hours that issues already had when first seen, and their growth since. Only the last may be negative.
    *("done_hours", "opening_hours", "added_hours"),
)
UNIT = 10**9
# In bytes.
OFFSETS = dict(
    zip((*COUNTS, *AMOUNTS), accumulate([0, *[4] * len(COUNTS), *[12] * len(AMOUNTS)]), strict=False)
)
ROW_BYTES = OFFSETS[AMOUNTS[-1]] + 12
_SHIFTS = {field: 8 * offset for field, offset in OFFSETS.items()}
WORKED, JOINED = 1 << _SHIFTS["work"], 1 << _SHIFTS["joined"]
# In place of the only team that has posted.
_NOBODY, _SEVERAL = object(), object()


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
    measure, size = ("unestimated", 1) if points is None else ("points", round(max(points, 0) * UNIT))
    packed = 1 << _SHIFTS[f"{side}_issues"] | size << _SHIFTS[f"{side}_{measure}"]
    if kind == "bug" and side in ("open", "done"):
        packed |= 1 << _SHIFTS[f"{side}_bugs"]
    return packed | size << _SHIFTS[f"{stage}_{measure}"] if stage in ("doing", "reopened") else packed


@lru_cache(maxsize=4096)
def charge(before: float, after: float, field: Literal["opening_hours", "added_hours", "done_hours"]) -> int:
    """What a change in an issue's hours adds."""
    change = round(after * UNIT) - round(before * UNIT) << _SHIFTS[field]
    return change if field == "done_hours" else change + (1 << _SHIFTS["hour_reports"])


def as_rows(totals: Iterator[int]) -> bytes:
    return b"".join([each.to_bytes(ROW_BYTES, "little", signed=True) for each in totals])


def from_row(rows: bytes | bytearray, index: int) -> int:
    return int.from_bytes(rows[index * ROW_BYTES : (index + 1) * ROW_BYTES], "little", signed=True)


class Ledger:
    """Call `settle` before reading it."""

    __slots__ = ("_only_team", "_posts", "_teams", "revision", "rows", "times")

    def __init__(self) -> None:
        self.revision = 0
        # The second of each change, in order, and the totals after it.
        self.times, self.rows = array("d"), bytearray()
        # Times and changes in turn.
        self._posts: list[Any] = []
        self._only_team: object = _NOBODY
        self._teams: dict[str | None, Ledger] | None = None

    @classmethod
    def of_teams(cls, teams: Mapping[str | None, "Ledger"]) -> Self:
        whole = cls()
        whole._only_team, whole._teams = _SEVERAL, dict(teams)
        if entries := list(chain.from_iterable(each.settle()._entries(0) for each in teams.values())):
            whole._enter(*map(list, zip(*entries, strict=True)))
        whole.revision = sum(each.revision for each in teams.values())
        return whole

    def post(self, team: str | None, time: float, change: int) -> None:
        if team != self._only_team:
            self._post_to_team(team, time, change)
        self._posts += time, change

    def teams(self) -> Mapping[str | None, "Ledger"]:
        """Each team's part."""
        if self._only_team is None or isinstance(self._only_team, str):
            return {self._only_team: self}
        return self._teams or {}

    def settle(self) -> Self:
        if posts := self._posts:
            self._enter(posts[::2], posts[1::2])
            posts.clear()
        return self

    def _post_to_team(self, team: str | None, time: float, change: int) -> None:
        if self._only_team is _NOBODY:
            self._only_team = team
            return
        if self._teams is None:
            own = Ledger()
            own.times, own.rows, own._posts = self.times[:], self.rows[:], self._posts[:]
            own.revision, own._only_team = self.revision, self._only_team
            self._teams, self._only_team = dict.fromkeys(self.teams(), own), _SEVERAL
        if team not in self._teams:
            self._teams[team] = Ledger()
        self._teams[team].post(team, time, change)

    def _enter(self, times: list[float], changes: list[int]) -> None:
        """A late change rewrites the rows after it."""
        self.revision += 1
        first = bisect_left(self.times, min(times))
        if first < len(self.times) or not (all(map(lt, times, times[1:])) and all(changes)):
            merged = dict(self._entries(first)) if first < len(self.times) else {}
            for time, change in zip(times, changes, strict=True):
                merged[time] = merged[time] + change if time in merged else change
            times = sorted([time for time, change in merged.items() if change])
            changes = [merged[time] for time in times]
            del self.times[first:], self.rows[first * ROW_BYTES :]
        if first and changes:
            changes[0] += from_row(self.rows, first - 1)
        self.times.extend(times)
        self.rows += as_rows(accumulate(changes))

    def _entries(self, first: int) -> Iterator[tuple[float, int]]:
        totals = [
            from_row(self.rows, index) if index >= 0 else 0 for index in range(first - 1, len(self.times))
        ]
        return zip(self.times[first:], map(sub, totals[1:], totals), strict=True)
