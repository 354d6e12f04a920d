"""Writes events to the events topic."""

import threading
from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime

from kafka import KafkaProducer
from kafka.errors import KafkaError

from riskwarden.codec import lines_by_project, validate
from riskwarden.log.interface import Lines
from riskwarden.log.kafka.chunks import pack
from riskwarden.log.kafka.clients import REQUEST_SECONDS, Clients, close_producer
from riskwarden.log.kafka.topics import Topics
from riskwarden.log.placement import home_of
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Event

# The producer's own buffer has no bound, and a record's time to be delivered runs while it waits there.
_IN_FLIGHT_BYTES = 2**23


class Writer:
    """Safe for several threads."""

    def __init__(self, clients: Clients, topic: str, *, accepted: bool) -> None:
        self._clients = clients
        self._topic, self._accepted = topic, accepted
        self._lock = threading.Lock()
        self._producer: KafkaProducer | None = None

    def write(self, lines: Lines, partitions: int) -> None:
        with self._clients.errors():
            with self._lock:
                producer = self._producer = self._producer or self._clients.producer(linger_ms=2)
            try:
                self._send(producer, lines, partitions)
            except KafkaError:
                # An idempotent producer may stay broken after a failure.
                self.close()
                raise

    def close(self) -> None:
        with self._lock:
            producer, self._producer = self._producer, None
        if producer is not None:
            close_producer(producer)

    def _send(self, producer: KafkaProducer, lines: Lines, partitions: int) -> None:
        # Projects with one home share records, which cost far more than events. Any is a right key.
        homes: dict[int, tuple[bytes, list[bytes]]] = {}
        for project, own in lines.items():
            homes.setdefault(home_of(project, partitions), (project.encode(), []))[1].extend(own)
        sent, size = [], 0
        for home, (key, together) in homes.items():
            for value, headers in pack(together, accepted=self._accepted):
                sent.append(producer.send(self._topic, value, key, headers, home))
                size += len(value)
                if size > _IN_FLIGHT_BYTES:
                    while sent:
                        sent.pop().get(REQUEST_SECONDS + 1)
                    size = 0
        for each in sent:
            each.get(REQUEST_SECONDS + 1)


def send_events(config: Config, brokers: str, events: Iterable[Event]) -> None:
    """Returns once the events are durable. Creates the topic if it is missing."""
    lines = lines_by_project(validate(events, datetime.now(UTC)))
    clients, topics = Clients(config.kafka, brokers), Topics(config.kafka)
    with clients.errors(), closing(clients.admin()) as admin:
        partitions = topics.ensure_events(admin).partitions
    with closing(Writer(clients, topics.events, accepted=False)) as writer:
        writer.write(lines, partitions)
