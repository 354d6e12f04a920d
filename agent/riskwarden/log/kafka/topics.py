"""The topics that the agent uses, and their creation."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.errors import (
    AuthorizationError,
    BrokerResponseError,
    CorruptRecordError,
    InvalidRecordError,
    RetriableError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
)

from riskwarden.errors import InputError
from riskwarden.log.kafka.clients import REQUEST_SECONDS, Clients, close_producer, within
from riskwarden_schemas.config.runtime import KafkaSettings

RESIZING = "To change the number, run `riskwarden backup`, and `riskwarden restore` under a new `kafka.group`"
_COMPACTED = {"cleanup.policy": "compact"}
# A take-over reads all that compaction has not yet removed, so it is asked to be prompt.
_PROMPT = {"segment.ms": "600000", "segment.bytes": str(2**26), "delete.retention.ms": "600000"}


class Topic(NamedTuple):
    partitions: int
    # Tells a topic from an earlier one of the same name, whose offsets mean nothing in it.
    id: str


class Topics:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self.group = settings.group or settings.topic
        self.events = settings.topic
        self.raw = [raw.topic for raw in settings.raw_topics]
        self.state = f"{self.group}.state"
        self.forwarded = f"{self.group}.forwarded"
        self.dead_letters = f"{self.group}.dead-letters"
        self._compacted: Topic | None = None

    def ensure_all(self, clients: Clients, admin: KafkaAdminClient) -> dict[str, Topic]:
        found = {self.events: self.ensure_events(admin)}
        # Hosted clusters forbid some settings, and compaction alone is needed.
        with suppress(InputError):
            self.ensure(admin, self.state, found[self.events].partitions, _COMPACTED | _PROMPT)
        found[self.state] = self.ensure(admin, self.state, found[self.events].partitions, _COMPACTED)
        partitions = found[self.state].partitions
        found[self.forwarded] = self.ensure(admin, self.forwarded, partitions)
        if found[self.forwarded].partitions != partitions:
            raise InputError(f"{self.state} and {self.forwarded} must have as many partitions. {RESIZING}")
        if found[self.state] != self._compacted:
            if not self._is_compacted(clients, admin):
                raise InputError(
                    f"{self.state} must have cleanup.policy=compact alone, or Kafka will delete the state"
                )
            self._compacted = found[self.state]
        return found | {name: self.ensure(admin, name) for name in (self.dead_letters, *self.raw)}

    def ensure_events(self, admin: KafkaAdminClient) -> Topic:
        return self.ensure(admin, self.events, self._settings.partitions)

    def ensure(
        self, admin: KafkaAdminClient, name: str, partitions: int = -1, settings: Mapping[str, str] = {}
    ) -> Topic:
        """-1 partitions is the broker's default."""
        if topic := describe(admin, [name]).get(name):
            return topic
        replicas = self._settings.replication_factor or -1
        try:
            with suppress(TopicAlreadyExistsError):
                admin.create_topics(
                    {
                        name: {
                            "num_partitions": partitions,
                            "replication_factor": replicas,
                            "configs": settings,
                        }
                    }
                )
        except RetriableError:
            raise
        except BrokerResponseError as error:
            shape = [f"{partitions} partitions"] * (partitions > 0) + [
                f"{k}={v}" for k, v in settings.items()
            ]
            raise InputError(
                f"the Kafka topic {name} is missing or forbidden, and cannot be created ({error.message}). "
                f"Create it{' with ' * bool(shape)}{', '.join(shape)} and let the agent use it"
            ) from None
        admin.wait_for_topics([name])
        if topic := describe(admin, [name]).get(name):
            return topic
        raise UnknownTopicOrPartitionError(name)

    def _is_compacted(self, clients: Clients, admin: KafkaAdminClient) -> bool:
        with suppress(AuthorizationError):
            resource = ConfigResource(ConfigResourceType.TOPIC, self.state, ["cleanup.policy"])
            if settings := admin.describe_configs([resource], config_filter="all")["topic"][self.state]:
                return bool(settings["cleanup.policy"]["value"] == "compact")
        # Without DescribeConfigs: only a compacted topic refuses a record that has no key.
        producer = clients.producer(transactional_id=f"{clients.client_id}.probe")

        def is_refused() -> bool:
            producer.init_transactions()
            producer.begin_transaction()
            try:
                producer.send(self.state, b"", partition=0).get()
            except (InvalidRecordError, CorruptRecordError):
                return True
            finally:
                producer.abort_transaction()
            return False

        try:
            return within(2 * REQUEST_SECONDS, is_refused)
        finally:
            close_producer(producer)


def describe(admin: KafkaAdminClient, names: Iterable[str]) -> dict[str, Topic]:
    """Those that exist."""
    return {
        topic["name"]: Topic(len(topic["partitions"]), str(topic.get("topic_id")))
        for topic in admin.describe_topics(list(names))
        if topic["partitions"]
    }
