"""Writes plans' actions, and finds out which of their topics would hold up everything else."""

import logging
import time
from collections import Counter
from collections.abc import Iterable

from kafka import KafkaProducer

from riskwarden.log.interface import Action

logger = logging.getLogger(__name__)
# One failure may be the broker's. Several, with a new session before each, are the topic's.
_STRIKES = 3
# Each further attempt costs a transaction, so the wait doubles, up to about half an hour.
_REFUSAL_SECONDS, _DOUBLINGS = 60, 5


class Outputs:
    def __init__(self) -> None:
        self._strikes: Counter[str] = Counter()
        self._refusals: dict[str, tuple[str, float]] = {}
        self._writing: str | None = None

    def refusals(self) -> dict[str, str]:
        now = time.monotonic()
        return {topic: cause for topic, (cause, until) in self._refusals.items() if now < until}

    def refuse(self, topic: str, cause: str) -> None:
        wait = _REFUSAL_SECONDS * 2 ** min(max(self._strikes[topic] - _STRIKES, 0), _DOUBLINGS)
        logger.error("Plans' records for %s wait in the outbox for %d s: %s", topic, wait, cause)
        self._refusals[topic] = cause, time.monotonic() + wait

    def write(self, producer: KafkaProducer, actions: Iterable[Action]) -> None:
        """First in the transaction and one topic at a time, so that a failure has one suspect."""
        by_topic: dict[str, list[Action]] = {}
        for action in actions:
            by_topic.setdefault(action[0], []).append(action)
        for topic, own in by_topic.items():
            self._writing = topic
            for sent in [producer.send(topic, value, key) for _, key, value in own]:
                sent.get()
            self._writing = None
            del self._strikes[topic]

    def blame(self, error: Exception) -> None:
        """Call when a transaction has failed."""
        topic, self._writing = self._writing, None
        if topic is not None:
            self._strikes[topic] += 1
            if self._strikes[topic] >= _STRIKES:
                self.refuse(topic, type(error).__name__)
