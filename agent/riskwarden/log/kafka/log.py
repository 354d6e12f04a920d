"""The log interface on Kafka."""

import hashlib
import logging
import math
import socket
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Any, Literal

from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaTimeoutError, OffsetOutOfRangeError

from riskwarden.errors import InputError, UnavailableError
from riskwarden.log.checksum import Checksum
from riskwarden.log.interface import FORMAT_VERSION, Batch, Changes, Lines, ReadProgress, Roster, Route, State
from riskwarden.log.kafka.chunks import Assembler, is_accepted, pack
from riskwarden.log.kafka.clients import Clients
from riskwarden.log.kafka.outputs import Outputs
from riskwarden.log.kafka.session import Session
from riskwarden.log.kafka.state_topic import (
    StatePosition,
    lost_state,
    offset_key,
    read_state,
    without_own_keys,
    write_state,
)
from riskwarden.log.kafka.topics import Topics
from riskwarden.log.kafka.writer import Writer
from riskwarden.log.watermark import Watermark
from riskwarden_schemas.config.base import seconds
from riskwarden_schemas.config.runtime import KafkaSettings

logger = logging.getLogger(__name__)
_POSITION_MS = 5000
_STABLE_OFFSETS_MS = 30_000
_headers = attrgetter("headers")
# Format 1 knows no risks, and after a retirement it drops every older event.
_NEW_TYPES = (b'{"type":"risk"', b'{"type":"retirement"')


@dataclass(slots=True)
class _Holding:
    """What the log knows of a partition whose state the agent has in memory."""

    bookmark: StatePosition
    checksum: Checksum
    assembler: Assembler
    # Names the last commit, and is stored with the group's offsets. While it stands, memory is current.
    stamp: str | None
    # Where polling stands, by the bookmark's keys.
    offsets: dict[str, int]
    places: list[TopicPartition] = field(default_factory=list)

    @property
    def is_behind(self) -> bool:
        """Whether what is stored needs a commit even if the state has not changed."""
        stored = self.bookmark
        return self.offsets != stored.offsets or self.stamp is None or stored.version < FORMAT_VERSION


class KafkaLog:
    def __init__(self, settings: KafkaSettings, brokers: str, url: str, on_gap: Callable[[], None]) -> None:
        self.roster = Roster()
        self._topics = Topics(settings)
        # The same after a restart, so that the new process can push out the old one at once.
        seat = hashlib.sha256(f"{socket.gethostname()} {url}".encode()).hexdigest()[:16]
        self._identity = f"{self._topics.group}.{seat}"
        self._clients = Clients(settings, brokers, self._identity)
        self._writer = Writer(self._clients, self._topics.events, accepted=True)
        self._url, self._timeout, self._on_gap = url, seconds(settings.session_timeout), on_gap
        self._session: Session | None = None
        self._membership: Any = None
        self._holdings: dict[int, _Holding] = {}
        self._claimed: dict[int, _Holding] = {}
        self._commit_bytes = 0
        self._outputs = Outputs()
        self._output_topics: set[str] = set()
        self._read: Watermark[TopicPartition] = Watermark()
        self._passed_on: Watermark[TopicPartition] = Watermark()
        # When all sources had been committed up to a time, and that time.
        self._settling: tuple[float, float] | None = None
        self._settled = -math.inf

    def append(self, lines: Lines) -> None:
        session = self._session
        if session is None:
            raise UnavailableError(f"Kafka at {self._clients.brokers} cannot be reached")
        if session.assignor.oldest_format < FORMAT_VERSION and any(
            line.startswith(_NEW_TYPES) for own in lines.values() for line in own
        ):
            raise UnavailableError("an older replica would mishandle this; try again once all are upgraded")
        partitions = min(
            session.topics[name].partitions for name in (self._topics.events, self._topics.state)
        )
        self._writer.write(lines, partitions)

    def check_outputs(self, topics: Collection[str]) -> None:
        own = self._topics
        if taken := {own.events, own.state, own.forwarded, *own.raw}.intersection(topics):
            raise InputError(f"a plan's `kafka_topic` cannot be {min(taken)}, which the agent itself reads")
        if topics and self._session is not None:
            with self._clients.errors(), closing(self._clients.admin()) as admin:
                for topic in topics:
                    self._topics.ensure(admin, topic)
        self._output_topics = set(topics)

    def refusals(self) -> Mapping[str, str]:
        return self._outputs.refusals()

    def poll(self, timeout: float) -> list[Batch]:
        with self._connection() as session:
            try:
                polled = session.consumer.poll(timeout * 1000)
            except OffsetOutOfRangeError as error:
                self._skip_gaps(session, error.args[0])
                return []
            if session.membership is None or session.membership is not self._membership:
                self._join(session)
                return []
            batches = []
            for place, records in polled.items():
                partition = place.partition % self.roster.partitions
                holding = self._claimed[partition]
                holding.offsets[self._key(session, place)] = records[-1].offset + 1
                origin = partition, self._kind(place.topic), place.topic, place.partition
                if not any(map(_headers, records)):
                    batches.append(Batch(*origin, records))
                    continue
                for accepted, run in groupby(records, is_accepted):
                    batches.append(Batch(*origin, holding.assembler.join(list(run)), accepted))
            return batches

    def unclaimed(self) -> Collection[int]:
        return self.roster.own - self._claimed.keys()

    def claim(self, partition: int, *, held: bool) -> State | None:
        with self._connection() as session:
            # This waits for a transaction of the previous owner that has passed the fence.
            anchor = TopicPartition(self._topics.forwarded, partition)
            committed = session.consumer.committed(anchor, metadata=True, timeout_ms=_STABLE_OFFSETS_MS)
            last = (committed and committed.metadata) or ""
            # A stamp says nothing about a state topic that was deleted and made anew.
            stamp = last if last.startswith(session.topics[self._topics.state].id) else None
            holding, state = self._holdings.get(partition), None
            if not held or holding is None or stamp is None or stamp != holding.stamp:
                place = TopicPartition(self._topics.state, partition)
                state, bookmark = read_state(session.admin, session.reader, place, self.roster.partitions)
                if bookmark is None and (last or (holding and holding.stamp)):
                    raise lost_state(place, "the group has run before, but the topic is empty or new")
                bookmark = bookmark or StatePosition(FORMAT_VERSION, self.roster.partitions, {})
                holding = _Holding(bookmark, Checksum(state), Assembler(state), stamp, dict(bookmark.offsets))
            holding.places = [
                p for p in session.assigned if p.partition % self.roster.partitions == partition
            ]
            self._start_new_places(session, holding)
            for place in holding.places:
                session.consumer.seek(place, holding.offsets[self._key(session, place)])
            session.consumer.resume(*holding.places)
        self._holdings[partition] = self._claimed[partition] = holding
        self._read, self._settling = Watermark(), None
        return state and without_own_keys(state)

    def progress(self, *, settle: bool) -> ReadProgress:
        with self._connection() as session:
            now, positions = time.monotonic(), self._positions(session)
            sources = [
                TopicPartition(topic, partition)
                for topic in (self._topics.events, *self._topics.raw) * settle
                for partition in range(session.topics[topic].partitions)
            ]
            session.check_topics()
            ends = session.ends({*positions, *sources})
            own = {place: ends[place] for place in positions}
            for place in own:
                if place.topic == self._topics.forwarded:  # Committed forwards may lie beyond an open one.
                    own[place] = max(own[place], session.consumer.highwater(place) or 0)
            read = self._read.advance(now, own, positions)
            if self._settling and read >= self._settling[0]:
                self._settled, self._settling = self._settling[1], None
            if settle:
                offsets = session.admin.list_group_offsets(self._topics.group)[self._topics.group]
                committed = {place: each.offset for place, each in offsets.items()}
                passed_on = self._passed_on.advance(now, {place: ends[place] for place in sources}, committed)
                if self._settling is None and passed_on > self._settled:
                    self._settling = time.monotonic(), passed_on
        lag = sum(max(0, end - positions[place]) for place, end in own.items())
        return ReadProgress(lag, read, self._settled)

    def commit(self, changes: Mapping[int, Changes]) -> None:
        with self._connection() as session:
            positions = self._positions(session)
            stamp = f"{session.topics[self._topics.state].id}/{uuid.uuid4().hex}"
            due = {
                partition: holding
                for partition, holding in self._claimed.items()
                if changes[partition] or holding.is_behind
            }
            if not due:
                return
            states = {p: changes[p].state | holding.assembler.changes for p, holding in due.items()}
            bookmarks = {
                partition: StatePosition(
                    FORMAT_VERSION,
                    self.roster.partitions,
                    dict(holding.offsets),
                    holding.checksum.after(states[partition]),
                )
                for partition, holding in due.items()
            }

            def send(producer: KafkaProducer) -> list[Any]:
                self._outputs.write(producer, (action for p in due for action in changes[p].actions))
                sent = []
                for partition, state in states.items():
                    place = TopicPartition(self._topics.state, partition)
                    sent += write_state(producer, place, state, bookmarks[partition])
                return sent + self._send_letters_and_forwards(
                    producer, [changes[partition] for partition in due]
                )

            places = [place for holding in due.values() for place in holding.places]
            # Should this fail for its size, the next session gets the time that it needs.
            self._commit_bytes = sum(len(value or b"") for p in due for value in changes[p].state.values())
            offsets = {place: OffsetAndMetadata(positions[place], stamp, -1) for place in places}
            try:
                session.transact(send, offsets)
            except Exception as error:
                self._outputs.blame(error)
                raise
        self._commit_bytes = 0
        for partition, holding in due.items():
            holding.stamp, holding.bookmark = stamp, bookmarks[partition]
            holding.checksum.update(states[partition])
            holding.assembler.changes.clear()

    def close(self) -> None:
        self._writer.close()
        self._disconnect()

    def _send_letters_and_forwards(self, producer: KafkaProducer, changes: list[Changes]) -> list[Any]:
        sent = []
        forwards: dict[Route, list[bytes]] = {}
        for each in changes:
            sent += [producer.send(self._topics.dead_letters, letter) for letter in each.dead_letters]
            for route, lines in each.forwards.items():
                forwards.setdefault(route, []).extend(lines)
        for (home, accepted), lines in forwards.items():
            for value, headers in pack(lines, accepted=accepted):
                sent.append(producer.send(self._topics.forwarded, value, None, headers, home))
        return sent

    @contextmanager
    def _connection(self) -> Iterator[Session]:
        try:
            with self._clients.errors():
                if self._session is None:
                    self._session = Session(
                        self._clients,
                        self._topics,
                        self._identity,
                        self._url,
                        self.roster.own,
                        self._timeout,
                        self._commit_bytes,
                    )
                    for topic in self._output_topics:
                        try:
                            self._topics.ensure(self._session.admin, topic)
                        except InputError as error:
                            self._outputs.refuse(topic, str(error))
                yield self._session
        except UnavailableError:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        session, self._session, self._claimed = self._session, None, {}
        if session is not None:
            session.close()

    def _join(self, session: Session) -> None:
        self._claimed = {}
        session.join()
        self._membership, self.roster = session.membership, session.assignor.roster
        self._holdings = {p: holding for p, holding in self._holdings.items() if p in self.roster.own}

    def _positions(self, session: Session) -> dict[TopicPartition, int]:
        """Also steps over the offsets that transactions' markers take."""
        positions = {}
        for holding in self._claimed.values():
            for place in holding.places:
                position = session.consumer.position(place, _POSITION_MS)
                if position is None:
                    raise KafkaTimeoutError(f"the position in {place.topic} cannot be confirmed")
                positions[place] = holding.offsets[self._key(session, place)] = position
        return positions

    def _start_new_places(self, session: Session, holding: _Holding) -> None:
        """From offset 0, so that what Kafka has deleted shows as a gap. A raw topic's past is not ours."""
        known = {key.partition("/")[0] for key in holding.offsets}
        new = [place for place in holding.places if self._key(session, place) not in holding.offsets]
        starts = session.starts([p for p in new if p.topic in self._topics.raw and p.topic not in known])
        for place in new:
            for key in [key for key in holding.offsets if key.split("/")[::2] == [*map(str, place)]]:
                logger.error("%s was deleted and made anew, so events may have been lost", place.topic)
                self._on_gap()
                del holding.offsets[key]
            holding.offsets[self._key(session, place)] = starts.get(place, 0)

    def _skip_gaps(self, session: Session, wanted: Mapping[TopicPartition, int]) -> None:
        for place, start in session.starts(wanted).items():
            logger.error(
                "Offset %d of %s partition %d is gone, so events may have been lost. Reading on from %d",
                *(wanted[place], *place, start),
            )
            self._on_gap()
            session.consumer.seek(place, start)

    def _kind(self, topic: str) -> Literal["events", "raw", "checked"]:
        if topic == self._topics.forwarded:
            return "checked"
        return "events" if topic == self._topics.events else "raw"

    @staticmethod
    def _key(session: Session, place: TopicPartition) -> str:
        return offset_key(place, session.topics[place.topic])
