"""One spell of membership in the group. After any failure it is thrown away, and a new one joins."""

import math
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, suppress
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.admin import MemberToRemove
from kafka.errors import KafkaError, KafkaTimeoutError

from riskwarden.log.interface import Roster
from riskwarden.log.kafka.assignor import Assignor
from riskwarden.log.kafka.clients import Clients, close_producer, within
from riskwarden.log.kafka.state_topic import open_reader
from riskwarden.log.kafka.topics import Topics, describe

# How long a dead replica's open transaction can hold up the one that takes over.
_TRANSACTION_SECONDS = 10
_SLOW_BYTES_A_SECOND = 2**19
_POLL_RECORDS = 2500
_PROBE_SECONDS = 5


class Session(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self,
        clients: Clients,
        topics: Topics,
        identity: str,
        url: str,
        held: Collection[int],
        timeout: float,
        commit_bytes: int,
    ) -> None:
        self._group = topics.group
        self._patience = min(_TRANSACTION_SECONDS + commit_bytes // _SLOW_BYTES_A_SECOND, 600)
        # Our standing in the group when the partitions were assigned. None while there is no assignment.
        # The consumer's current one will not do: once it is expelled, that passes the broker's fencing.
        self.membership: Any = None
        self._generation = 0
        self.assigned: frozenset[TopicPartition] = frozenset()
        with ExitStack() as closing:
            self.admin = clients.admin()
            closing.callback(self.admin.close)
            self.topics = topics.ensure_all(clients, self.admin)
            self._topics_checked = time.monotonic()
            self._producer = clients.producer(
                transactional_id=identity,
                transaction_timeout_ms=self._patience * 1000,
                delivery_timeout_ms=(self._patience + 1) * 1000,
            )
            closing.callback(close_producer, self._producer)
            self._producer.init_transactions()
            self._expel_predecessors(identity)
            self.reader = open_reader(clients)
            closing.callback(self.reader.close)
            sizes = {name: topic.partitions for name, topic in self.topics.items()}
            self.assignor = Assignor(url, Roster(sizes[topics.state], frozenset(held)), sizes)
            self.consumer = clients.consumer(
                group_id=topics.group,
                partition_assignment_strategy=[self.assignor],
                session_timeout_ms=int(timeout * 1000),
                heartbeat_interval_ms=500,
                fetch_min_bytes=2**16,
                fetch_max_wait_ms=100,
                fetch_max_bytes=2**21,  # Buffers any larger are mapped afresh for each fetch.
                max_poll_records=_POLL_RECORDS,
            )
            closing.callback(self.consumer.close, autocommit=False, timeout_ms=1000)
            self.consumer.subscribe([topics.events, topics.forwarded, *topics.raw], listener=self)
            self._closing = closing.pop_all()

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self.membership = None

    def on_partitions_lost(self, lost: Collection[TopicPartition]) -> None:
        self.membership = None

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self.consumer.pause(*assigned)
        for place in assigned:
            self.consumer.seek(place, 0)  # Or the consumer would look for a committed offset.
        self.assigned = frozenset(assigned)
        self.membership = self.consumer.group_metadata()

    def join(self) -> None:
        """The library discards a join that ends between polls, so nothing else happens until it has one."""
        stuck = math.inf
        while self.membership is None:
            self.consumer.poll(1000)
            self.check_topics()
            # It never finishes a join that new metadata set off, if one poll is too short for that.
            generation = self.consumer.group_metadata().generation_id
            if generation > 0 and generation != self._generation:
                self._generation, stuck = generation, time.monotonic() + _PROBE_SECONDS
            if self.membership is None and time.monotonic() > stuck:
                raise KafkaTimeoutError("joining the group did not finish")

    def check_topics(self) -> None:
        """Now and then. It also tells a replica that has nothing to read of an outage."""
        if time.monotonic() - self._topics_checked > _PROBE_SECONDS:
            if describe(self.admin, self.topics) != self.topics:
                raise KafkaError("a topic was deleted, replaced or given more partitions")
            self._topics_checked = time.monotonic()

    def starts(self, places: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        return _offsets(self.reader.beginning_offsets, places)

    def ends(self, places: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        """Each stops short of any open transaction."""
        return _offsets(self.reader.end_offsets, places)

    def transact(
        self, send: Callable[[KafkaProducer], list[Any]], offsets: Mapping[TopicPartition, OffsetAndMetadata]
    ) -> None:
        """The offsets are what fences it: the broker refuses them from anyone but the current owner."""
        producer, membership = self._producer, self.membership

        def run() -> None:
            producer.begin_transaction()
            sent = send(producer)
            producer.send_offsets_to_transaction(offsets, membership)
            producer.flush(self._patience)
            for each in sent:
                each.get(self._patience)
            producer.commit_transaction()

        within(self._patience, run)

    def close(self) -> None:
        with suppress(KafkaError):
            within(3, self._closing.close)

    def _expel_predecessors(self, identity: str) -> None:
        """A killed process with our identity would hold its partitions until its session timed out."""
        with suppress(KafkaError):
            members = self.admin.describe_groups([self._group])[self._group]["members"]
            if dead := [
                MemberToRemove(each["member_id"]) for each in members if each["client_id"] == identity
            ]:
                self.admin.remove_group_members(self._group, dead)


def _offsets(ask: Callable[..., Any], places: Collection[TopicPartition]) -> dict[TopicPartition, int]:
    deadline = time.monotonic() + _PROBE_SECONDS
    while places:
        try:
            return dict(ask(list(places), _PROBE_SECONDS * 1000))
        except KeyError:  # How the library says that it knows no leader for one of them yet.
            if time.monotonic() > deadline:
                raise KafkaTimeoutError("a partition has no leader") from None
            time.sleep(0.05)
    return {}
