"""Reads and writes the compacted topic that holds each partition's state."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetSpec, TopicPartition
from kafka.errors import KafkaTimeoutError

from riskwarden.errors import InputError
from riskwarden.log.checksum import Checksum
from riskwarden.log.interface import LOG_PREFIX, DamageError, State, check_version
from riskwarden.log.kafka.clients import Clients
from riskwarden.log.kafka.topics import RESIZING, Topic

# Closes every commit to a partition.
_BOOKMARK = f"{LOG_PREFIX}bookmark"
# Longer than a dead replica's open transaction can hold up a reader.
_STALL_SECONDS = 45


class _Versioned(msgspec.Struct):
    version: int


class StatePosition(_Versioned):
    partitions: int
    # The next offset to read, by topic id and partition. It lives with the state, so the two cannot part.
    offsets: dict[str, int]
    # Of all the other records. Format 1 has none.
    checksum: int | None = None


def offset_key(place: TopicPartition, topic: Topic) -> str:
    return f"{place.topic}/{topic.id}/{place.partition}"


def open_reader(clients: Clients) -> KafkaConsumer:
    return clients.consumer(
        auto_offset_reset="earliest",
        fetch_max_wait_ms=10,
        max_partition_fetch_bytes=2**23,
        max_poll_records=5000,
    )


def read_state(
    admin: KafkaAdminClient, reader: KafkaConsumer, place: TopicPartition, partitions: int
) -> tuple[State, StatePosition | None]:
    """Everything committed so far, verified, and never part of a commit. No position: no commit was made."""
    state: State = {}
    key = _BOOKMARK

    def ends_a_commit() -> bool:
        return key == _BOOKMARK

    for records in read_to_end(admin, reader, place, None, ends_a_commit):
        for record in records:
            key = (record.key or b"").decode(errors="replace")
            if record.value is None:
                state.pop(key, None)
            else:
                state[key] = record.value
    bookmark = _decode_bookmark(stored, place) if (stored := state.pop(_BOOKMARK, None)) else None
    if bookmark is None or bookmark.checksum is None:
        # Format 1 has no checksum. Compaction never moves a partition's start, and deletion does.
        if admin.list_partition_offsets({place: OffsetSpec.EARLIEST})[place].offset:
            raise lost_state(place, "Kafka has deleted records of it")
    elif bookmark.checksum != Checksum(state).total:
        raise lost_state(place, "it does not match its checksum, so records were deleted or changed")
    if bookmark and bookmark.partitions != partitions:
        raise InputError(
            f"{place.topic} has {partitions} partitions, but its state was made for {bookmark.partitions}. "
            + RESIZING
        )
    return state, bookmark


def read_to_end(
    admin: KafkaAdminClient,
    reader: KafkaConsumer,
    place: TopicPartition,
    start: int | None,
    may_stop: Callable[[], bool] = lambda: True,
) -> Iterator[Sequence[Any]]:
    """The committed records from `start`, or from the first that is left."""
    # The high watermark, because committed records may lie beyond a transaction that is still open.
    end = admin.list_partition_offsets({place: OffsetSpec.LATEST})[place].offset
    position, deadline = start or 0, time.monotonic() + _STALL_SECONDS
    if position >= end:
        return
    reader.assign([place])
    reader.seek_to_beginning(place) if start is None else reader.seek(place, start)
    while position < end or not may_stop():
        yield reader.poll(20).get(place, ())
        before, position = position, reader.position(place, 1000) or 0
        if position > before:
            deadline = time.monotonic() + _STALL_SECONDS
        elif time.monotonic() > deadline:
            if position >= end:
                raise lost_state(place, "it ends in records that riskwarden did not write")
            raise KafkaTimeoutError(f"{place.topic} cannot be read to its end")
    reader.unsubscribe()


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


def lost_state(place: TopicPartition, cause: str) -> DamageError:
    return DamageError(
        f"the state in {place.topic} partition {place.partition} is lost or damaged: {cause}. "
        "The topic must have cleanup.policy=compact alone. Delete it and run `riskwarden restore`, "
        "or start afresh under a new `kafka.group`"
    )


def _decode_bookmark(stored: bytes, place: TopicPartition) -> StatePosition:
    try:
        check_version(msgspec.json.decode(stored, type=_Versioned).version, f"the state in {place.topic}")
        return msgspec.json.decode(stored, type=StatePosition)
    except msgspec.DecodeError as error:
        raise lost_state(place, f"its bookmark cannot be read ({error})") from None


def without_own_keys(state: State) -> State:
    return {key: value for key, value in state.items() if not key.startswith(LOG_PREFIX)}
