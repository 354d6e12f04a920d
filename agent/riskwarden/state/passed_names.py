"""Keeps each test's name once, so that a run stores a few bytes for the thousands that passed."""

import zlib
from collections.abc import Collection, Iterable, Iterator

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple, replace

from riskwarden_schemas.events import BaseEvent, TestRun

_NUMBER = np.dtype("<u4")
_EVENT_FIELDS = len(TestRun.__struct_fields__)


class PackedRun(TestRun, tag="packed_run", gc=False):
    """A stored test run. It can be read only after its project's earlier records."""

    # The numbers of the names that passed: sorted, as differences, deflated.
    passes: bytes = b""
    new_names: dict[int, str] | None = None


class KnownNames(BaseEvent, tag="known_names"):
    """The names of a snapshot's packed runs. `time` is that of the latest."""

    names: dict[int, str]


class PassedNames:
    """A number is never given to another name, because stored runs may still use it."""

    __slots__ = ("_green", "_next", "_numbers", "by_number", "last_read")

    def __init__(self) -> None:
        self.by_number: dict[int, str] = {}
        self.last_read: tuple[bytes, Collection[str]] | None = None
        self._numbers: dict[str, int] = {}
        self._next = 0
        # The last green run's names, as they came and packed. The next one's are mostly the same.
        self._green: tuple[tuple[str, ...], bytes] | None = None

    def learn(self, names: dict[int, str]) -> None:
        self.by_number |= names
        self._numbers.update(zip(names.values(), names, strict=True))
        self._next = max(self._next, max(names, default=0) + 1)

    def pack(self, part: TestRun) -> PackedRun:
        names, packed = part.passed_names or (), PackedRun(*astuple(part))
        packed.passed_names = None
        if self._green and self._green[0] == names:
            packed.passes = self._green[1]
            return packed
        try:
            known = [*map(self._numbers.__getitem__, names)]
        except KeyError:
            packed.new_names = dict(enumerate(sorted(set(names).difference(self._numbers)), self._next))
            self.learn(packed.new_names)
            known = [*map(self._numbers.__getitem__, names)]
        numbers = np.array(known, _NUMBER)
        numbers.sort()
        numbers[1:] -= numbers[:-1]
        # Setting up zlib's usual tables takes longer than packing a few hundred numbers.
        packer = zlib.compressobj(4, memLevel=4)
        packed.passes = packer.compress(numbers.tobytes()) + packer.flush()
        if not part.failed:
            self._green = (*map(self.by_number.__getitem__, known),), packed.passes
        return packed

    def unpack(self, part: TestRun) -> TestRun:
        """The same for equal events, however they were stored."""
        if type(part) is PackedRun:
            return replace(TestRun(*astuple(part)[:_EVENT_FIELDS]), passed_names=(*sorted(self.read(part)),))
        return replace(part, passed_names=(*sorted({*part.passed_names}),)) if part.passed_names else part

    def read(self, part: PackedRun) -> Collection[str]:
        """Nearly in order, as a set's would not be, which makes them much quicker to sort."""
        if self.last_read is None or self.last_read[0] != part.passes:
            if self._green and self._green[1] == part.passes:
                names: Iterable[str] = self._green[0]
            else:
                known = self.by_number
                names = [known[number] for number in _numbers_in(part.passes) if number in known]
            self.last_read = part.passes, dict.fromkeys(names)
        return self.last_read[1]

    def keep_only(self, parts: Iterable[PackedRun]) -> None:
        used = set[int]().union(*map(_numbers_in, {part.passes for part in parts}))
        self.by_number = {number: name for number, name in self.by_number.items() if number in used}
        self._numbers = {name: number for number, name in self.by_number.items()}
        self._green = None


class Passes(Struct, gc=False):
    """Read on first use, since most runs are judged by their counts alone."""

    names: PassedNames
    part: PackedRun
    read: Collection[str] | None = None

    @property
    def _names(self) -> Collection[str]:
        if self.read is None:
            self.read = self.names.read(self.part)
        return self.read

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _numbers_in(passes: bytes) -> list[int]:
    numbers: list[int] = np.frombuffer(zlib.decompress(passes), _NUMBER).cumsum().tolist()
    return numbers
