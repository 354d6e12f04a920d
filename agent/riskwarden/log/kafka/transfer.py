"""Reads or writes a group's whole state from outside the group, for backups."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing

from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import RetriableError

from riskwarden.errors import InputError
from riskwarden.log.interface import FORMAT_VERSION, Lines, State
from riskwarden.log.kafka.clients import REQUEST_SECONDS, Clients, close_producer, within
from riskwarden.log.kafka.state_topic import (
    StatePosition,
    open_reader,
    read_state,
    without_own_keys,
    write_state,
)
from riskwarden.log.kafka.topics import Topics, describe
from riskwarden.log.kafka.writer import Writer
from riskwarden_schemas.config.runtime import KafkaSettings

# The longest transaction that a broker allows by default.
_RESTORE_SECONDS = 900


def read_group(settings: KafkaSettings, brokers: str) -> list[State]:
    """Each partition as of one of its commits. Agents may be running."""
    clients, topics = Clients(settings, brokers), Topics(settings)
    with clients.errors(), closing(clients.admin()) as admin:
        topic = describe(admin, [topics.state]).get(topics.state)
        if topic is None:
            raise InputError(f"there is no topic {topics.state}. Pass the agents' --config")
        return _read(clients, admin, topics.state, topic.partitions)


def fill_group(
    settings: KafkaSettings, brokers: str, unread: Lines, lay_out: Callable[[Sequence[State]], list[State]]
) -> None:
    """`lay_out` gets what the partitions hold now, and returns what to store in them, in one transaction."""
    clients, topics = Clients(settings, brokers), Topics(settings)
    with clients.errors(), closing(clients.admin()) as admin:
        found = topics.ensure_all(admin)
        if _has_members(admin, topics.group):
            raise InputError(f"agents are running in the group {topics.group}: stop them first")
        count = found[topics.state].partitions
        states = lay_out(_read(clients, admin, topics.state, count))
        with closing(Writer(clients, topics.events)) as writer:
            writer.write(unread, min(count, found[topics.events].partitions))
        producer = clients.producer(
            transactional_id=f"{topics.group}.restore",
            transaction_timeout_ms=_RESTORE_SECONDS * 1000,
            delivery_timeout_ms=_RESTORE_SECONDS * 1000,
        )

        def store() -> None:
            producer.init_transactions()
            producer.begin_transaction()
            for number, state in enumerate(states):
                place, bookmark = (
                    TopicPartition(topics.state, number),
                    StatePosition(FORMAT_VERSION, count, {}),
                )
                for sent in write_state(producer, place, state, bookmark):
                    sent.get()
            producer.commit_transaction()

        try:
            within(_RESTORE_SECONDS, store)
        finally:
            close_producer(producer)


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


def _read(clients: Clients, admin: KafkaAdminClient, topic: str, count: int) -> list[State]:
    with closing(open_reader(clients)) as reader:
        states = [read_state(admin, reader, TopicPartition(topic, p), count)[0] for p in range(count)]
    return [without_own_keys(state) for state in states]
