"""Which tests are red, and how a run changes that."""

from collections.abc import Collection, Iterable, Mapping
from itertools import chain

from msgspec import Struct

# Branch, suite and shard.
Lane = tuple[str, str, str]
# A test that is red in a lane.
Mark = tuple[Lane, str]


class RunVerdict(Struct, gc=False):
    """All of a run's attempts in one lane."""

    passed: int
    skipped: int
    failed: frozenset[str]
    flaky: frozenset[str]
    # The tests that passed, or None if an attempt named none: then every test but `failed` did.
    named_passes: Collection[str] | None


class RedTests:
    __slots__ = ("_by_lane", "_shards")

    def __init__(self, marks: Iterable[Mark] = ()) -> None:
        self._by_lane: dict[Lane, set[str]] = {}
        # By branch and suite, and then by test: the shards where it is red.
        self._shards: dict[tuple[str, str], dict[str, set[str]]] = {}
        self.flip(marks)

    def __bool__(self) -> bool:
        return bool(self._by_lane)

    def flip(self, marks: Iterable[Mark]) -> None:
        """Turns each from green to red or back, so the same call undoes itself."""
        for lane, name in marks:
            names, tests = self._by_lane.setdefault(lane, set()), self._shards.setdefault(lane[:2], {})
            shards = tests.setdefault(name, set())
            names ^= {name}
            shards ^= {lane[2]}
            if not names:
                del self._by_lane[lane]
            if not shards:
                del tests[name]
            if not tests:
                del self._shards[lane[:2]]

    def apply(self, verdicts: Mapping[Lane, RunVerdict]) -> tuple[bool, tuple[Mark, ...]]:
        """Whether a test turned red in this run, and the marks that it flipped.

        A red test that moves to another shard of its suite does not turn red again.
        """
        turned_red = False
        cleared: set[Mark] = set()
        failing: set[Mark] = set()
        for lane, verdict in verdicts.items():
            red = self._shards.get(lane[:2], {})
            if verdict.failed:
                turned_red = turned_red or not red.keys() >= verdict.failed
                failing.update((lane, name) for name in verdict.failed)
            if red:
                if verdict.named_passes is None:
                    cleared.update((lane, name) for name in self._by_lane.get(lane, ()))
                for name in filter(red.__contains__, chain(verdict.flaky, verdict.named_passes or ())):
                    cleared.update(((*lane[:2], shard), name) for shard in red[name])
        if not (cleared or failing):
            return False, ()
        fresh = [(lane, name) for lane, name in failing if name not in self._by_lane.get(lane, ())]
        flipped = (*(cleared - failing), *fresh)
        self.flip(flipped)
        return turned_red, flipped
