"""Cuts the records out of a fetch in one pass, since kafka-python makes some twenty calls for each."""

import struct
from typing import Any

from crc32c import crc32c
from kafka.consumer.fetcher import Fetcher
from kafka.errors import KafkaError
from kafka.record.default_records import DefaultRecordBatch
from kafka.record.util import decode_varint
from msgspec import Struct

Headers = list[tuple[str, bytes | None]]

_BATCH = DefaultRecordBatch.HEADER_STRUCT
_CHECKED_FROM, _LENGTH_FROM = DefaultRecordBatch.ATTRIBUTES_OFFSET, DefaultRecordBatch.AFTER_LEN_OFFSET
_CODEC, _CONTROL = DefaultRecordBatch.CODEC_MASK, DefaultRecordBatch.CONTROL_MASK
_APPEND_TIME = DefaultRecordBatch.TIMESTAMP_TYPE_MASK


class Record(Struct, gc=False):
    """The fields that we use of the library's record."""

    offset: int
    value: bytes | None
    timestamp: int
    key: bytes | None
    # Shared between neighbours that have the same.
    headers: Headers


class Fetch(Fetcher.PartitionRecords):  # type: ignore[misc]
    """One partition's part of a fetch. With an aborted transaction or a fault, the library reads it all."""

    def __init__(self, fetch_offset: int, place: Any, records: Any, **settings: Any) -> None:
        super().__init__(fetch_offset, place, records, **settings)
        self._content: bytes | None = None if self.aborted_transactions else bytes(records._buffer)

    def take(self, n: int | None = None) -> list[Any]:
        content, self._content = self._content, None
        if content:
            try:
                records, self.next_fetch_offset, self.leader_epoch = _cut(content)
            except (ValueError, IndexError, struct.error, KafkaError):
                pass
            else:
                self.bytes_read = len(content)
                self.drain()
                if records and records[0].offset < self.fetch_offset:  # A fetch starts with a whole batch.
                    return [record for record in records if record.offset >= self.fetch_offset]
                return records
        return list(super().take(n))


def _cut(content: bytes) -> tuple[list[Record], int, int]:
    """The records of the whole batches, the offset after them, and the last one's leader epoch."""
    records: list[Record] = []
    view, start, following, epoch = memoryview(content), 0, None, -1
    headers: Headers = []
    known_headers = b"\0"
    while start + _BATCH.size <= len(content):
        base, length, leader, magic, crc, flags, last, first_time, last_time, _, _, _, count = (
            _BATCH.unpack_from(content, start)
        )
        stop = start + _LENGTH_FROM + length
        if stop > len(content):
            break
        if magic != 2 or crc != crc32c(view[start + _CHECKED_FROM : stop]):
            raise ValueError("an old format or a wrong checksum")
        data, end, limit = content, start + _BATCH.size, stop
        if flags & _CONTROL:
            count, end = 0, limit
        elif flags & _CODEC:
            batch = iter(DefaultRecordBatch(view[start:stop]))
            data, end, limit = bytes(batch._buffer), 0, len(batch._buffer)
        # Numbers are zigzag varints. Those of one or two bytes are read in place, as a call costs double.
        for _ in range(count):
            if (low := data[end]) > 127 and (high := data[end + 1]) < 128:
                at = end + 2
                end = at + ((low & 127 | high << 7) >> 1)
            else:
                size, at = decode_varint(data, end)
                end = at + size
            if (low := data[at + 1]) & 129:
                delay, at = decode_varint(data, at + 1)
            else:
                delay, at = low >> 1, at + 2
            if (low := data[at]) < 128:
                step, at = low >> 1, at + 1
            else:
                step, at = decode_varint(data, at)
            if (low := data[at]) & 129:
                key, at = _field(data, at)
            else:
                key = data[at + 1 : (at := at + 1 + (low >> 1))]
            if (low := data[at]) > 127 and (high := data[at + 1]) < 128:
                value: bytes | None = data[at + 2 : (at := at + 2 + ((low & 127 | high << 7) >> 1))]
            else:
                value, at = _field(data, at)
            if data[at:end] != known_headers:
                known_headers = data[at:end]
                headers = _headers(known_headers)
            time = last_time if flags & _APPEND_TIME else first_time + delay
            records.append(Record(base + step, value, time, key, headers))
        if end != limit:
            raise ValueError("the records do not fill their batch")
        start, following, epoch = stop, base + last + 1, leader
    if following is None:
        raise ValueError("no whole batch")
    return records, following, epoch


def _field(data: bytes, at: int) -> tuple[bytes | None, int]:
    size, at = decode_varint(data, at)
    return (None, at) if size < 0 else (data[at : at + size], at + size)


def _headers(data: bytes) -> Headers:
    headers: Headers = []
    count, at = decode_varint(data, 0)
    for _ in range(count):
        name, at = _field(data, at)
        value, at = _field(data, at)
        headers.append(((name or b"").decode(errors="replace"), value))
    if at != len(data):
        raise ValueError("the headers do not fill their record")
    return headers
