import random
from collections import namedtuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskwarden.errors import InputError
from riskwarden.log.kafka.assignor import share
from riskwarden.log.kafka.chunks import RECORD_BYTES, Assembler, pack
from riskwarden.log.kafka.clients import Clients
from riskwarden.log.placement import home_of
from riskwarden.log.watermark import Watermark
from riskwarden_schemas.config.runtime import KafkaSettings, Tls

Record = namedtuple("Record", "value headers offset timestamp", defaults=(0, 0))


@given(st.integers(1, 24), st.lists(st.sets(st.integers(0, 30)), min_size=1, max_size=8))
def test_shares_are_even_and_whole_and_do_not_move_without_cause(count, claims):
    shares = share(count, {f"m{number}": claim for number, claim in enumerate(claims)})
    assert sorted(sum(shares.values(), [])) == list(range(count))  # noqa: RUF017
    assert max(map(len, shares.values())) - min(map(len, shares.values())) <= 1
    assert share(count, shares) == {member: sorted(own) for member, own in shares.items()}
    joined = share(count, shares | {"new": []})
    assert all(set(joined[member]) <= set(own) for member, own in shares.items())


def test_projects_are_placed_as_javas_producer_places_keys():
    # Kafka's own test vectors for murmur2.
    for key, expected in (("21", -973932308), ("foobar", -790332482), ("abc", 479470107)):
        assert home_of(key, 1000) == (expected & 0x7FFFFFFF) % 1000


def test_large_events_come_whole_through_interleaving_and_restarts():
    chance = random.Random(1)
    sent = [[b"a", chance.randbytes(size).hex().encode(), b"b"] for size in (900_000, 600_000)]
    queues = [[Record(*each) for each in pack(lines)] for lines in sent]
    assert max(len(record.value) for queue in queues for record in queue) <= RECORD_BYTES
    state, received = {}, []
    while any(queues):
        assembler = Assembler(state)
        received += assembler.join([chance.choice([queue for queue in queues if queue]).pop(0)])
        state = {key: value for key, value in (state | assembler.changes).items() if value is not None}
    assert sorted(entry.value for entry in received) == sorted(sent[0] + sent[1])
    assert state == {}


def test_pieces_that_never_become_whole_do_not_pile_up():
    assembler = Assembler({})
    for _ in range(100):
        assert assembler.join([Record(*next(pack([b"x" * (RECORD_BYTES + 1)])))]) == []
    assert sum(value is not None for value in assembler.changes.values()) == 32


def test_a_reader_that_never_reaches_the_end_still_reaches_where_it_was():
    watermark = Watermark()
    assert watermark.advance(1.0, {"p": 100}, {"p": 10}) < 0
    assert watermark.advance(2.0, {"p": 200}, {"p": 150}) == 1.0
    assert watermark.advance(3.0, {"p": 300}, {"p": 300}) == 3.0


@pytest.mark.parametrize("brokers", ["", "kafka", "kafka:port", "kafka://a:9092", "a:9092,", "a:99999"])
def test_a_malformed_broker_address_is_refused(brokers):
    with pytest.raises(InputError, match="HOST:PORT"):
        Clients(KafkaSettings(), brokers)


def test_a_missing_certificate_names_its_setting(tmp_path):
    with pytest.raises(InputError, match=r"kafka\.tls\.ca_file"):
        Clients(KafkaSettings(tls=Tls(ca_file=str(tmp_path / "none.pem"))), "127.0.0.1:9092")
