"""Our reading of a fetch against kafka-python's own."""

import struct
from types import SimpleNamespace

import pytest
from crc32c import crc32c
from hypothesis import given
from hypothesis import strategies as st
from kafka import TopicPartition
from kafka.consumer.fetcher import Fetcher, IsolationLevel
from kafka.errors import CorruptRecordError
from kafka.record.default_records import DefaultRecordBatchBuilder
from kafka.record.legacy_records import LegacyRecordBatchBuilder
from kafka.record.memory_records import MemoryRecords

from riskwarden.log.kafka.fetches import Fetch, Record

APPEND_TIME, CONTROL = 0x08, 0x20
ABORT, COMMIT = (struct.pack(">hh", 0, kind) for kind in (0, 1))
# Lengths on both sides of each size of a varint.
FIELDS = st.none() | st.sampled_from([0, 1, 63, 64, 200, 8191, 8192, 20_000]).map(lambda size: b"\x85" * size)
HEADERS = st.lists(st.tuples(st.sampled_from(["a", "é", ""]), FIELDS), max_size=2)
RECORDS = st.lists(st.tuples(st.integers(0, 2**40), FIELDS, FIELDS, HEADERS), min_size=1, max_size=4)


def batch(base, records, codec=0, flags=0, producer=-1, step=1):
    """As a broker stores it. A `step` leaves the gaps that compaction does."""
    sequence = min(producer, 0)
    builder = DefaultRecordBatchBuilder(2, codec, producer >= 0, producer, sequence, sequence, 2**24)
    for number, record in enumerate(records):
        builder.append(number * step, *record)
    content = builder.build()
    content[22] |= flags
    struct.pack_into(">q", content, 0, base)
    struct.pack_into(">ibI", content, 12, 7, 2, crc32c(content[21:]))
    return bytes(content)


def plain(*values):
    return [(1, None, value, []) for value in values]


def marker(offset, kind, producer):
    return batch(offset, [(1, kind, b"", [])], flags=CONTROL, producer=producer)


def opened(kind, content, offset=0, aborted=()):
    place, level = TopicPartition("t", 0), IsolationLevel.READ_COMMITTED
    return kind(offset, place, MemoryRecords(content), isolation_level=level, aborted_transactions=aborted)


def read(*arguments):
    fetch = opened(*arguments)
    records = [(each.offset, each.timestamp, each.key, each.value, each.headers) for each in fetch.take()]
    return records, fetch.next_fetch_offset, fetch.leader_epoch, bool(fetch)


@given(
    st.lists(
        st.tuples(
            RECORDS,
            st.integers(0, 4),
            st.sampled_from([0, APPEND_TIME]),
            st.sampled_from([-1, 5]),
            st.sampled_from([1, 70, 9000]),
        ),
        min_size=1,
        max_size=3,
    ),
    st.integers(0, 3),
    st.integers(0, 70),
)
def test_a_fetch_is_read_as_the_library_reads_it(batches, offset, cut_short):
    content = b"".join(
        batch(number * 10**5, *each) + marker(number * 10**5 + 50_000, COMMIT, 5) * (each[3] >= 0)
        for number, each in enumerate(batches)
    )
    content += batch(10**6, plain(b"x" * 20))[:cut_short]
    assert read(Fetch, content, offset) == read(Fetcher.PartitionRecords, content, offset)
    assert {type(record) for record in opened(Fetch, content).take()} == {Record}


def test_an_aborted_transaction_is_never_read():
    content = b"".join(
        [
            batch(0, plain(b"aborted"), producer=5),
            batch(1, plain(b"other")),
            marker(2, ABORT, 5),
            batch(3, plain(b"committed"), producer=5),
            marker(4, COMMIT, 5),
        ]
    )
    records, following, *_ = read(Fetch, content, 0, [SimpleNamespace(producer_id=5, first_offset=0)])
    assert ([record[3] for record in records], following) == ([b"other", b"committed"], 5)


def test_reading_stops_before_a_batch_that_fails_its_checksum():
    fetch = opened(Fetch, batch(0, plain(b"good")) + batch(1, plain(b"evil")).replace(b"evil", b"live"))
    assert ([record.value for record in fetch.take()], fetch.next_fetch_offset) == ([b"good"], 1)
    with pytest.raises(CorruptRecordError):
        fetch.take()


@pytest.mark.parametrize("size", [1, 100])
def test_records_in_kafkas_old_format_are_read(size):
    builder = LegacyRecordBatchBuilder(1, 0, 2**20)
    builder.append(1, 1, None, b"o" * size)
    records, following, *_ = read(Fetch, bytes(builder.build()))
    assert ([record[3] for record in records], following) == ([b"o" * size], 2)
