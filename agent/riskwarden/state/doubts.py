"""What makes a backlog's counts doubtful: the readers' guesses, and when issues were closed."""

from array import array
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterable, Sequence

from riskwarden_schemas.events import NO_HISTORY, Issue


class Doubts:
    """Kept step by step, so that a change costs the same in a backlog of any size."""

    __slots__ = ("closings", "guesses", "issues")

    def __init__(self, histories: Iterable[Sequence[Issue]] = ()) -> None:
        self.issues = 0
        # How many issues rest on each guess now.
        self.guesses: Counter[str] = Counter()
        # The second of each step to done, in order.
        self.closings = array("q")
        self.add(histories)

    def add(self, histories: Iterable[Sequence[Issue]]) -> None:
        closings = self.closings.tolist()
        for versions in histories:
            before = None
            for after in versions:
                if before is None or before.guessed or after.guessed:
                    self._count(before, after, 1)
                if after.state == "done" and before is not None and before.state != "done":
                    closings.append(int(after.time.timestamp()))
                before = after
        self.closings = array("q", sorted(closings))

    def post(self, before: Issue | None, after: Issue, sign: int) -> None:
        """One step of an issue. A sign of -1 takes it back."""
        if before is None or before.guessed or after.guessed:
            self._count(before, after, sign)
        if after.state == "done" and before is not None and before.state != "done":
            second = int(after.time.timestamp())
            if sign > 0:
                insort(self.closings, second)
            else:
                del self.closings[bisect_left(self.closings, second)]

    def _count(self, before: Issue | None, after: Issue, sign: int) -> None:
        if before is None:
            self.issues += sign
        # Later reports do not supply a missing past, so the first version alone tells of that.
        for version, change in ((after, sign), (before, -sign)):
            for guess in version.guessed if version else ():
                if guess != NO_HISTORY or before is None:
                    self.guesses[guess] += change
                    if not self.guesses[guess]:
                        del self.guesses[guess]
