"""Turns a log's entries into events. A bad line is set aside, and never stops the lines around it."""

import hashlib
import logging
import sys
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from msgspec import Struct

from riskwarden.codec import MAX_CLOCK_SKEW, decode_event, decode_if_valid, encode_event, validate
from riskwarden.errors import InputError
from riskwarden.log.interface import Batch, Entry, Route
from riskwarden.log.placement import home_of
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.payloads import translate_payload
from riskwarden.state.versions import project_of
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import ANY_PROJECT, Event

logger = logging.getLogger(__name__)
_QUOTED_BYTES = 2**16
# A few records can hold a million bad lines, and so many letters would never fit one transaction.
_FLOOD = 1000


class Origin(Struct, omit_defaults=True):
    topic: str
    partition: int | None = None
    offset: int | None = None
    line: int | None = None


class DeadLetter(Struct, omit_defaults=True):
    reason: str
    origin: Origin
    sha256: str
    # The start of the line. Never of a raw payload, which may hold people's names and words.
    event: str | None = None
    # In a flood, the record's later bad lines are only counted.
    further: int = 0


def refused_lines(letters: Iterable[DeadLetter]) -> int:
    return sum(1 + letter.further for letter in letters)


def dead_letter(reason: str, origin: Origin, content: bytes, *, quote: bool = True) -> DeadLetter:
    quoted = content[:_QUOTED_BYTES].decode(errors="replace") if quote else None
    return DeadLetter(reason[:1000], origin, hashlib.sha256(content).hexdigest(), quoted)


class Sorted(NamedTuple):
    events: list[Event]
    # JSON lines by the partition that they belong to.
    forwards: dict[Route, list[bytes]]
    dead_letters: list[DeadLetter]
    # Each event counts once: at home, or where it was first read if it is for every partition.
    counted: int


class Intake:
    """Reads one batch. `known` are its partition's projects, and `room` is how many more may start."""

    def __init__(
        self, batch: Batch, partitions: int, known: Container[str], room: int, arrival: datetime
    ) -> None:
        self._batch, self._partitions, self._known = batch, partitions, known
        self._room = sys.maxsize if batch.accepted else room
        self._arrival = arrival
        self._latest = None if batch.accepted or batch.kind == "checked" else arrival + MAX_CLOCK_SKEW
        self._started: set[str] = set()
        self._dead_letters: list[DeadLetter] = []

    def read(self, config: Config, on_ignored: Callable[[], None]) -> Sorted:
        if self._batch.kind == "raw":
            events = list(self._translate(config, on_ignored))
        else:
            events = self._read_if_all_good() or list(self._read_line_by_line())
        return self._route(events)

    def _read_if_all_good(self) -> list[Event] | None:
        """The usual case, with one library call for each record and the checks made on the whole batch."""
        events = decode_if_valid([entry.value or b"" for entry in self._batch.entries], self._latest)
        if events and sum(map(self._is_new, set(map(project_of, events)))) > self._room:
            return None
        return events

    def _read_line_by_line(self) -> Iterator[Event]:
        for entry in self._batch.entries:
            for number, line in enumerate(_lines(entry.value or b""), 1):
                if line and not line.isspace():
                    try:
                        event = decode_event(line, self._latest)
                        self._admit(event.project)
                    except InputError as error:
                        self._refuse(str(error), self._origin(entry, number), line)
                    else:
                        yield event

    def _translate(self, config: Config, on_ignored: Callable[[], None]) -> Iterator[Event]:
        project = next(
            (raw.project for raw in config.kafka.raw_topics if raw.topic == self._batch.topic), None
        )
        for entry in self._batch.entries:
            if not entry.value:
                continue
            # The record's own time dates an undated payload the same way whenever it is read.
            produced = min(entry.timestamp / 1000, self._arrival.timestamp())
            now = datetime.fromtimestamp(produced, UTC) if produced > 0 else self._arrival
            try:
                events = validate(
                    translate_payload(entry.value, ReadOptions(config, now, project)), self._arrival
                )
                for name in map(project_of, events):
                    self._admit(name)
            except Exception as error:
                if not isinstance(error, InputError):
                    logger.exception("A payload on %s could not be translated", self._batch.topic)
                reason = (
                    str(error) if isinstance(error, InputError) else "the payload could not be translated"
                )
                self._dead_letters.append(dead_letter(reason, self._origin(entry), entry.value, quote=False))
                continue
            if not events:
                on_ignored()
            yield from events

    def _route(self, events: list[Event]) -> Sorted:
        here, count = self._batch.partition, self._partitions
        if count == 1:
            return Sorted(events, {}, self._dead_letters, len(events))
        if self._batch.kind == "checked":
            copies = list(map(project_of, events)).count(ANY_PROJECT)
            return Sorted(events, {}, self._dead_letters, len(events) - copies)
        homes = {
            name: [p for p in range(count) if p != here] if name == ANY_PROJECT else [home_of(name, count)]
            for name in set(map(project_of, events))
            if name == ANY_PROJECT or home_of(name, count) != here
        }
        if not homes:
            return Sorted(events, {}, self._dead_letters, len(events))
        own, forwards = [], dict[Route, list[bytes]]()
        for event in events:
            if event.project == ANY_PROJECT or event.project not in homes:
                own.append(event)
            for home in homes.get(event.project, ()):
                forwards.setdefault(Route(home, self._batch.accepted), []).append(encode_event(event))
        return Sorted(own, forwards, self._dead_letters, len(own))

    def _is_new(self, project: str) -> bool:
        if project in self._known or project == ANY_PROJECT:
            return False
        return home_of(project, self._partitions) == self._batch.partition

    def _admit(self, project: str) -> None:
        if project not in self._started and self._is_new(project):
            if len(self._started) >= self._room:
                raise InputError(no_room_for(project))
            self._started.add(project)

    def _refuse(self, reason: str, origin: Origin, line: bytes) -> None:
        letters = self._dead_letters
        if len(letters) >= _FLOOD and letters[-1].origin.offset == origin.offset:
            letters[-1].further += 1
        else:
            letters.append(dead_letter(reason, origin, line))

    def _origin(self, entry: Entry, line: int | None = None) -> Origin:
        return Origin(self._batch.topic, self._batch.topic_partition, entry.offset, line)


def _lines(value: bytes) -> list[bytes]:
    """One JSON document is one line, even if it is written over several."""
    lines = value.split(b"\n")
    if len(lines) > 1:
        with suppress(msgspec.DecodeError, RecursionError):
            msgspec.json.decode(value, type=msgspec.Raw)
            return [value]
    return lines


def no_room_for(project: str) -> str:
    return (
        f"the new project {project!r} would pass `runtime.max_projects`: "
        "raise that, retire projects or add a replica"
    )
