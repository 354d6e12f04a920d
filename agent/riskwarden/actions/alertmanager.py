"""Pushes alerts to every Alertmanager replica, and keeps pushing them as its API requires."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import msgspec

from riskwarden.actions.messages import alert
from riskwarden.actions.outbox import Delivery
from riskwarden.actions.receivers import Receiver
from riskwarden.actions.transport import Attempt, Transport
from riskwarden.actions.webhooks import Report
from riskwarden.plans.audit import SubjectId, subject_id
from riskwarden_schemas.status.plans import DeliveryStatus, Transition

logger = logging.getLogger(__name__)

_BATCH = 64
_REPEAT_RESOLVED_SECONDS = 300


@dataclass
class _PartitionAlerts:
    """What one partition wants Alertmanager to know."""

    owed: dict[str, Delivery] = field(default_factory=dict)
    firing: list[Transition] = field(default_factory=list)
    resolved: dict[SubjectId, tuple[Transition, float]] = field(default_factory=dict)

    def wanted(self, repeat: float) -> list[Transition]:
        """In order. Only a subject's latest transition is ever repeated: an end, for `repeat` seconds."""
        since = time.monotonic() - repeat
        firing = set(map(subject_id, self.firing))
        self.resolved = {
            key: each for key, each in self.resolved.items() if each[1] > since and key not in firing
        }
        owed = [delivery.transition for delivery in self.owed.values()]
        changing = set(map(subject_id, owed))
        repeated = [*self.firing, *(transition for transition, _ in self.resolved.values())]
        return owed + [transition for transition in repeated if subject_id(transition) not in changing]


class Alerts:
    def __init__(self, transport: Transport, report: Report) -> None:
        self._transport = transport
        self._report = report
        self._shares: dict[int, _PartitionAlerts] = {}
        self._pushers: dict[Receiver, tuple[asyncio.Event, asyncio.Task[None]]] = {}
        self._failing: set[Receiver] = set()
        self._refusals: dict[str, set[Receiver]] = {}

    def configure(self, receivers: list[Receiver], resend: float, lifetime: float) -> None:
        self._resend, self._lifetime = resend, timedelta(seconds=lifetime)
        for receiver in self._pushers.keys() - receivers:
            self._pushers.pop(receiver)[1].cancel()
        for receiver in set(receivers) - self._pushers.keys():
            changed = asyncio.Event()
            self._pushers[receiver] = changed, asyncio.create_task(self._push_forever(receiver, changed))
        self._wake()

    def update(self, owner: int, deliveries: list[Delivery], firing: list[Transition]) -> None:
        share = self._shares.setdefault(owner, _PartitionAlerts())
        if deliveries or firing != share.firing:
            share.owed.update((delivery.transition.key, delivery) for delivery in deliveries)
            share.firing = firing
            self._wake()

    def withdraw(self, owner: int) -> None:
        self._shares.pop(owner, None)

    def _wake(self) -> None:
        for changed, _ in self._pushers.values():
            changed.set()
        if not self._pushers:
            owed = [each.transition for share in self._shares.values() for each in share.owed.values()]
            self._settle(owed, DeliveryStatus("abandoned", "no Alertmanager is configured"))

    async def _push_forever(self, receiver: Receiver, changed: asyncio.Event) -> None:
        # A replica has one request under way at a time, so a repeat cannot overtake a resolve.
        pushed: set[str] = set()
        failures, repeat_at, problem = 0, 0.0, None
        while True:
            changed.clear()
            if time.monotonic() >= repeat_at:
                pushed.clear()
                repeat_at = time.monotonic() + self._resend
            answer = await self._push(receiver, pushed)
            if answer is not None and answer.status.detail != problem:
                problem = answer.status.detail
                number = list(self._pushers).index(receiver) + 1
                logger.warning("Alertmanager %d of %d: %s", number, len(self._pushers), problem or "back")
            failures = failures + 1 if answer and answer.status.outcome == "retrying" else 0
            (self._failing.add if failures else self._failing.discard)(receiver)
            wait = answer.backoff(failures) if answer and failures else repeat_at - time.monotonic()
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), wait)

    async def _push(self, receiver: Receiver, pushed: set[str]) -> Attempt | None:
        """Returns the last answer, if there was anything to push."""
        answer = None
        # A replica that is out of reach keeps a firing alert for its lifetime, and must then hear of the end.
        repeat = (
            self._lifetime.total_seconds()
            if self._failing & self._pushers.keys()
            else _REPEAT_RESOLVED_SECONDS
        )
        wanted = [
            each for share in self._shares.values() for each in share.wanted(repeat) if each.key not in pushed
        ]
        for start in range(0, len(wanted), _BATCH):
            batch = wanted[start : start + _BATCH]
            now = datetime.now(UTC)
            body = msgspec.json.encode([alert(each, now, now + self._lifetime) for each in batch])
            answer = await self._transport.post("alertmanager", receiver, body, {})
            if answer.status.outcome == "retrying":
                self._settle(batch, answer.status)
                break
            pushed.update(transition.key for transition in batch)
            if answer.status.outcome == "refused":
                batch = [each for each in batch if self._refused_by_all(each, receiver)]
            self._settle(batch, answer.status)
        return answer

    def _refused_by_all(self, transition: Transition, receiver: Receiver) -> bool:
        if not any(transition.key in share.owed for share in self._shares.values()):
            return False
        refusers = self._refusals.setdefault(transition.key, set())
        refusers.add(receiver)
        return refusers >= self._pushers.keys()

    def _settle(self, transitions: list[Transition], status: DeliveryStatus) -> None:
        """One replica's acceptance delivers an alert. The others get it as a repeat."""
        for owner, share in self._shares.items():
            for transition in transitions:
                if transition.key not in share.owed:
                    continue
                self._report(owner, [(share.owed[transition.key], status)])
                if status.outcome != "retrying":
                    del share.owed[transition.key]
                    self._refusals.pop(transition.key, None)
                    if transition.status == "resolved":
                        share.resolved[subject_id(transition)] = transition, time.monotonic()
