"""Reads and writes the compacted topic that holds each partition's state."""

import time
from collections.abc import Mapping
from typing import Any

import msgspec
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetSpec, TopicPartition
from kafka.errors import KafkaTimeoutError

from riskwarden.errors import InputError
from riskwarden.log.interface import FORMAT_VERSION, State, check_version
from riskwarden.log.kafka.clients import Clients
from riskwarden.log.kafka.topics import RESIZING

# The log's own keys start with this.
_OWN_PREFIX = "log/"
# Closes every commit to a partition.
_BOOKMARK = f"{_OWN_PREFIX}bookmark"
# Longer than a dead replica's open transaction can hold up a reader.
_STALL_SECONDS = 45


class _Versioned(msgspec.Struct):
    version: int


class StatePosition(_Versioned):
    partitions: int
    # The next offset to read, by topic id and partition. It lives with the state, so the two cannot part.
    offsets: dict[str, int]


def open_reader(clients: Clients) -> KafkaConsumer:
    return clients.consumer(
        auto_offset_reset="earliest",
        fetch_max_wait_ms=10,
        max_partition_fetch_bytes=2**23,
        max_poll_records=5000,
    )


def read_state(
    admin: KafkaAdminClient, reader: KafkaConsumer, place: TopicPartition, partitions: int
) -> tuple[State, StatePosition]:
    """Everything committed so far, and never part of a commit."""
    # The high watermark, because committed records may lie beyond a transaction that is still open.
    end = admin.list_partition_offsets({place: OffsetSpec.LATEST})[place].offset
    state: State = {}
    if end:
        reader.assign([place])
        reader.seek_to_beginning(place)
        key, position, deadline = _BOOKMARK, 0, time.monotonic() + _STALL_SECONDS
        while position < end or key != _BOOKMARK:
            for record in reader.poll(20).get(place, ()):
                key = (record.key or b"").decode(errors="replace")
                if record.value is None:
                    state.pop(key, None)
                else:
                    state[key] = record.value
            before, position = position, reader.position(place, 1000) or 0
            if position > before:
                deadline = time.monotonic() + _STALL_SECONDS
            elif time.monotonic() > deadline:
                raise KafkaTimeoutError(f"{place.topic} cannot be read to its end, or is not riskwarden's")
        reader.unsubscribe()
    stored = state.pop(_BOOKMARK, None)
    if stored is None:
        return state, StatePosition(FORMAT_VERSION, partitions, {})
    check_version(msgspec.json.decode(stored, type=_Versioned).version, f"the state in {place.topic}")
    bookmark = msgspec.json.decode(stored, type=StatePosition)
    if bookmark.partitions != partitions:
        raise InputError(
            f"{place.topic} has {partitions} partitions, but its state was made for {bookmark.partitions}. "
            + RESIZING
        )
    return state, bookmark


def write_state(
    producer: KafkaProducer,
    place: TopicPartition,
    changes: Mapping[str, bytes | None],
    bookmark: StatePosition,
) -> list[Any]:
    """Returns the sends' futures."""
    records = [*changes.items(), (_BOOKMARK, msgspec.json.encode(bookmark))]
    return [
        producer.send(place.topic, value, key.encode(), partition=place.partition) for key, value in records
    ]


def without_own_keys(state: State) -> State:
    return {key: value for key, value in state.items() if not key.startswith(_OWN_PREFIX)}
