"""Stores a partition's records as keyed bytes: a snapshot, followed by what each checkpoint added."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import msgspec
from msgspec import Struct

from riskwarden.log.interface import State
from riskwarden.runtime.arrivals import LateArrival
from riskwarden.state.records import Record
from riskwarden.state.versions import project_of
from riskwarden_schemas.events import ANY_PROJECT

_PREFIX = "journal/"
_INDEX = "journal-index"
_SEGMENT_BYTES = 2**19
_FRAME_RECORDS, _JOINED_RECORDS = 5000, 200_000
_LENGTH_BYTES = 4
_SNAPSHOT_SEGMENTS_AT_ONCE = 8
# A snapshot is due once segments average less than this, so it adds this much to a checkpoint's cost.
_SMALL_SEGMENT_BYTES = 2**11
_FEW_SEGMENTS = 256
# Or once the journal has grown by this factor, since superseded records may then be most of it.
_GROWTH = 4
_FEW_BYTES = 2**24


class Frame(Struct, omit_defaults=True):
    records: list[Record] = []
    late: list[LateArrival] = []


class _Index(Struct):
    """Segments from `first` on are live, but for those of a snapshot that is not all written."""

    first: int = 0
    unfinished: tuple[int, int] = (0, 0)
    snapshot_bytes: int = 0


_encoder = msgspec.msgpack.Encoder()
_decoder = msgspec.msgpack.Decoder(Frame)


class StateStore:
    """The frames form one stream of bytes, cut into numbered segments that each fit a Kafka record."""

    def __init__(self, state: State) -> None:
        self._changes: dict[str, bytes | None] = {}
        self._index = _read_index(state)
        self._sizes = {number: len(state[_key(number)]) for number in _live(state)}
        self._bytes = sum(self._sizes.values())
        self._next = max(self._index.unfinished[1], max(self._sizes, default=self._index.first - 1) + 1)
        self._unwritten: deque[tuple[int, bytes]] = deque()
        # What a snapshot replaces, or an interrupted one left behind, is deleted with the next.
        self._abandoned = [number for number in _numbers(state) if number not in self._sizes]
        self.snapshot_wanted = bool(self._abandoned)

    @property
    def snapshot_due(self) -> bool:
        if self._unwritten:
            return False
        scattered = len(self._sizes) > _FEW_SEGMENTS + self._bytes // _SMALL_SEGMENT_BYTES
        return (
            self.snapshot_wanted
            or scattered
            or self._bytes > _FEW_BYTES + _GROWTH * self._index.snapshot_bytes
        )

    @property
    def writing_snapshot(self) -> bool:
        return bool(self._unwritten)

    def append(self, records: Iterable[Record], late: Sequence[LateArrival]) -> None:
        for number, segment in self._cut(records, late):
            self._write(number, segment)

    def start_snapshot(self, records: Iterable[Record], late: Sequence[LateArrival]) -> None:
        """`records` must cover all that was appended. The old segments stay live until it is all written."""
        self._changes |= {_key(number): None for number in self._abandoned}
        self._abandoned, self.snapshot_wanted = [], False
        start = self._next
        self._unwritten = deque(self._cut(records, late))
        self._index.unfinished = (start, self._next)
        self._changes[_INDEX] = msgspec.json.encode(self._index)
        if not self._unwritten:
            self._finish_snapshot()

    def continue_snapshot(self) -> None:
        """A large snapshot spans several checkpoints, so that no transaction grows with the state."""
        for _ in range(min(_SNAPSHOT_SEGMENTS_AT_ONCE, len(self._unwritten))):
            self._write(*self._unwritten.popleft())
            if not self._unwritten:
                self._finish_snapshot()

    def take_changes(self) -> dict[str, bytes | None]:
        changes, self._changes = self._changes, {}
        return changes

    def _finish_snapshot(self) -> None:
        start, end = self._index.unfinished
        for number in [number for number in self._sizes if number < start]:
            self._bytes -= self._sizes.pop(number)
            self._changes[_key(number)] = None
        self._index = _Index(start, snapshot_bytes=sum(self._sizes[number] for number in range(start, end)))
        self._changes[_INDEX] = msgspec.json.encode(self._index)

    def _write(self, number: int, segment: bytes) -> None:
        self._changes[_key(number)] = segment
        self._sizes[number] = len(segment)
        self._bytes += len(segment)

    def _cut(self, records: Iterable[Record], late: Sequence[LateArrival]) -> list[tuple[int, bytes]]:
        stream, rest = bytearray(), iter(records)
        frame = Frame(list(islice(rest, _FRAME_RECORDS)), list(late))
        while frame.records or frame.late:
            encoded = _encoder.encode(frame)
            stream += len(encoded).to_bytes(_LENGTH_BYTES) + encoded
            frame = Frame(list(islice(rest, _FRAME_RECORDS)))
        view, first = memoryview(stream), self._next
        segments = [bytes(view[at : at + _SEGMENT_BYTES]) for at in range(0, len(view), _SEGMENT_BYTES)]
        self._next += len(segments)
        return list(enumerate(segments, first))


def read_frames(state: State) -> Iterator[Frame]:
    stream = bytearray()
    for number in _live(state):
        stream += state[_key(number)]
        while stream and len(stream) >= (end := _LENGTH_BYTES + int.from_bytes(stream[:_LENGTH_BYTES])):
            yield _decoder.decode(stream[_LENGTH_BYTES:end])
            del stream[:end]
    if stream:
        raise msgspec.DecodeError("the journal ends in the middle of a frame")


def joined(frames: Iterable[Frame]) -> Iterator[Frame]:
    """The fold goes project by project, which is far quicker with many records of each.

    Only a shared event makes the order between projects matter, so its frame stays as it is.
    """
    whole = Frame()
    for frame in frames:
        if len(whole.records) > _JOINED_RECORDS or ANY_PROJECT in map(project_of, frame.records):
            yield from (whole, frame)
            whole = Frame()
        else:
            whole.records += frame.records
            whole.late += frame.late
    yield whole


def _read_index(state: State) -> _Index:
    return msgspec.json.decode(state[_INDEX], type=_Index) if _INDEX in state else _Index()


def _numbers(state: State) -> list[int]:
    return sorted(int(key.removeprefix(_PREFIX)) for key in state if key.startswith(_PREFIX))


def _live(state: State) -> list[int]:
    index = _read_index(state)
    unfinished = range(*index.unfinished)
    return [number for number in _numbers(state) if number >= index.first and number not in unfinished]


def _key(number: int) -> str:
    return f"{_PREFIX}{number}"
