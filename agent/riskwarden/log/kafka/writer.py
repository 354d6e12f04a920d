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
_IN_FLIGHT_RECORDS = 10_000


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
        sent, size = [], 0
        for project, own in lines.items():
            for value, headers in pack(own, accepted=self._accepted):
                home = home_of(project, partitions)
                sent.append(producer.send(self._topic, value, project.encode(), headers, home))
                size += len(value)
                if size > _IN_FLIGHT_BYTES or len(sent) > _IN_FLIGHT_RECORDS:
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
