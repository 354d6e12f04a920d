"""Where a source's failures fell on its own clock."""

from array import array
from collections.abc import Sequence

# No forecast reads further back than this many failures, so ageing need keep no more.
KEPT_FAILURES = 4200
_REMEMBERED_REWRITES = 8


class Timeline:
    """`positions[0]` is where observation starts, and each later entry is a failure."""

    __slots__ = ("_cuts", "positions", "rewrites")

    def __init__(self, positions: Sequence[float] = ()) -> None:
        self.positions = array("d", positions)
        self.rewrites = 0
        self._cuts: tuple[int, ...] = ()

    def replace(self, stretch: slice, positions: Sequence[float]) -> None:
        old, same = self.positions[stretch], 0
        new = array("d", positions)
        if old == new[: len(old)]:
            same = len(old)
        while same < min(len(old), len(new)) and old[same] == new[same]:
            same += 1
        if same < len(old) or (same < len(positions) and stretch.start + same < len(self.positions)):
            self.rewrites += 1
            self._cuts = (*self._cuts, stretch.start + same)[-_REMEMBERED_REWRITES:]
        self.positions[stretch] = new

    def unchanged_since(self, rewrites: int) -> int:
        """How many leading positions no rewrite has touched since `self.rewrites` had that value."""
        missed = self.rewrites - rewrites
        if missed == 0:
            return len(self.positions)
        return min(self._cuts[-missed:]) if missed <= len(self._cuts) else 0
