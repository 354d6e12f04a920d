"""Reads or writes a group's whole state from outside the group, for backups."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, OffsetSpec, TopicPartition
from kafka.errors import RetriableError

from riskwarden.errors import InputError
from riskwarden.log.checksum import Checksum
from riskwarden.log.interface import FORMAT_VERSION, DamageError, Lines, State
from riskwarden.log.kafka.chunks import Assembler, is_accepted
from riskwarden.log.kafka.clients import REQUEST_SECONDS, Clients, close_producer, within
from riskwarden.log.kafka.state_topic import (
    StatePosition,
    lost_state,
    offset_key,
    open_reader,
    read_state,
    read_to_end,
    write_state,
)
from riskwarden.log.kafka.topics import Topic, Topics, describe
from riskwarden.log.kafka.writer import Writer
from riskwarden_schemas.config.runtime import KafkaSettings

# The longest transaction that a broker allows by default.
_RESTORE_SECONDS = 900


class Group:
    def __init__(
        self, clients: Clients, topics: Topics, admin: KafkaAdminClient, reader: KafkaConsumer
    ) -> None:
        self._clients, self._topics, self._admin, self._reader = clients, topics, admin, reader
        self._sources = [topics.events, *topics.raw]
        self._found: dict[str, Topic] = {}

    def export(self) -> tuple[list[State], list[bytes], dict[str, int], list[bytes]]:
        """The states, the events on their way between them, the offsets, and the accepted events after those.

        Agents may be running.
        """
        topics = self._topics
        self._found = describe(self._admin, [topics.state, topics.forwarded, topics.events])
        if topics.state not in self._found:
            raise InputError(f"there is no topic {topics.state}. Pass the agents' --config")
        try:
            stored = self._read()
        except DamageError:  # Compaction can overtake a reader while an agent writes.
            stored = self._read()
        states, unread, offsets = [], [], dict[str, int]()
        # After all the states, so that whatever one of them has passed on is found.
        for number, (state, bookmark) in enumerate(stored):
            if bookmark is None:
                raise lost_state(TopicPartition(topics.state, number), "it is empty")
            assembler = Assembler(state)
            for place in self._places(topics.forwarded)[number : number + 1]:
                start = bookmark.offsets.pop(self._key(place), 0)
                for records in read_to_end(self._admin, self._reader, place, start):
                    unread += [entry.value for entry in assembler.join(records) if entry.value]
            states.append({k: v for k, v in (state | assembler.changes).items() if v is not None})
            offsets |= bookmark.offsets
        assembler = Assembler({key: value for state in states for key, value in state.items()})
        accepted = assembler.join(list(filter(is_accepted, self._records_after(offsets, topics.events))))
        return states, unread, offsets, [entry.value for entry in accepted if entry.value]

    def open_for_restore(self) -> list[State]:
        """Creates the topics that are missing, and returns what the partitions hold."""
        self._found = self._topics.ensure_all(self._clients, self._admin)
        if _has_members(self._admin, self._topics.group):
            raise InputError(f"agents are running in the group {self._topics.group}: stop them first")
        return [state for state, _ in self._read()]

    def values_after(self, offsets: Mapping[str, int]) -> Iterator[bytes]:
        """What a group at these offsets has yet to read."""
        return (record.value for record in self._records_after(offsets, *self._sources) if record.value)

    def count_lost(self, offsets: Mapping[str, int]) -> int:
        """How many records after these offsets Kafka has deleted."""
        return sum(
            max(0, self._offset(place, OffsetSpec.EARLIEST) - offsets.get(self._key(place), 0))
            for place in self._places(*self._sources)
            if place.topic == self._topics.events or self._key(place) in offsets
        )

    def knows(self, offsets: Mapping[str, int]) -> bool:
        """Whether these offsets were taken in this very events topic."""
        return self._key(TopicPartition(self._topics.events, 0)) in offsets

    def fill(self, states: list[State], unread: Lines, offsets: Mapping[str, int]) -> None:
        """Events go in before the state, so that a restore that failed can be run again."""
        topics, count = self._topics, len(states)
        starts: list[dict[str, int]] = [{} for _ in states]
        for place in self._places(*self._sources):
            if (key := self._key(place)) in offsets:
                starts[place.partition % count][key] = offsets[key]
        # All that was forwarded is in the backup, or will be forwarded again.
        for place in self._places(topics.forwarded):
            starts[place.partition][self._key(place)] = self._offset(place, OffsetSpec.LATEST)
        with closing(Writer(self._clients, topics.events, accepted=True)) as writer:
            writer.write(unread, min(count, self._found[topics.events].partitions))
        present = [state for state, _ in self._read()]
        producer = self._clients.producer(
            transactional_id=f"{topics.group}.restore",
            transaction_timeout_ms=_RESTORE_SECONDS * 1000,
            delivery_timeout_ms=_RESTORE_SECONDS * 1000,
        )

        def store() -> None:
            producer.init_transactions()
            producer.begin_transaction()
            for place, old, state, start in zip(
                self._places(topics.state), present, states, starts, strict=True
            ):
                bookmark = StatePosition(FORMAT_VERSION, count, start, Checksum(state).total)
                for sent in write_state(producer, place, dict.fromkeys(old) | state, bookmark):
                    sent.get()
            producer.commit_transaction()

        try:
            within(_RESTORE_SECONDS, store)
        finally:
            close_producer(producer)

    def _records_after(self, offsets: Mapping[str, int], *topics: str) -> Iterator[Any]:
        for place in self._places(*topics):
            start = max(offsets.get(self._key(place), 0), self._offset(place, OffsetSpec.EARLIEST))
            for records in read_to_end(self._admin, self._reader, place, start):
                yield from records

    def _read(self) -> list[tuple[State, StatePosition | None]]:
        places = self._places(self._topics.state)
        return [read_state(self._admin, self._reader, place, len(places)) for place in places]

    def _places(self, *names: str) -> list[TopicPartition]:
        found = [name for name in names if name in self._found]
        return [TopicPartition(name, p) for name in found for p in range(self._found[name].partitions)]

    def _key(self, place: TopicPartition) -> str:
        return offset_key(place, self._found[place.topic])

    def _offset(self, place: TopicPartition, which: OffsetSpec) -> int:
        return int(self._admin.list_partition_offsets({place: which})[place].offset)


@contextmanager
def open_group(settings: KafkaSettings, brokers: str) -> Iterator[Group]:
    topics = Topics(settings)
    clients = Clients(settings, brokers, f"{topics.group}.restore")
    with clients.errors(), closing(clients.admin()) as admin, closing(open_reader(clients)) as reader:
        yield Group(clients, topics, admin, reader)


def _has_members(admin: KafkaAdminClient, group: str) -> bool:
    """A new cluster sets up its group coordinator when first asked."""
    deadline = time.monotonic() + REQUEST_SECONDS
    while True:
        try:
            return bool(admin.describe_groups([group])[group]["members"])
        except RetriableError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)
