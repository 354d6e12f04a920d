"""Delivers webhooks: in order for one subject, and side by side for everything else."""

import asyncio
import base64
import hmac
import time
from collections import defaultdict, deque
from collections.abc import Callable

from riskwarden.actions.messages import notification
from riskwarden.actions.outbox import Delivery, SubjectId, subject_id
from riskwarden.actions.receivers import Receiver
from riskwarden.actions.transport import Attempt, Transport
from riskwarden_schemas.status.plans import DeliveryStatus

Report = Callable[[int, Delivery, DeliveryStatus], None]

_CONNECTIONS = 32
_PROBES = 4
_PROBE_SECONDS = 0.4
_ATTEMPTS_AFTER_REMOVAL = 5


class _Lanes:
    """One receiver's share. Late retries are paced, so a long outage costs ten attempts a second."""

    def __init__(self) -> None:
        self.early = asyncio.Semaphore(_CONNECTIONS)
        self.late = asyncio.Semaphore(_PROBES)


class Webhooks:
    def __init__(self, transport: Transport, report: Report) -> None:
        self._transport = transport
        self._report = report
        self._receivers: dict[str, Receiver] = {}
        # A removed plan still owes its `resolved`, and only memory may hold the address.
        self._former: dict[str, Receiver] = {}
        self._lanes: defaultdict[str, _Lanes] = defaultdict(_Lanes)
        self._queues: dict[tuple[int, SubjectId], tuple[deque[Delivery], asyncio.Task[None]]] = {}
        self._closing = False
        self._in_flight = 0

    def configure(self, receivers: dict[str, Receiver]) -> None:
        self._former |= self._receivers
        self._receivers = receivers

    def add(self, owner: int, delivery: Delivery) -> None:
        key = (owner, subject_id(delivery.transition))
        if key not in self._queues:
            queue: deque[Delivery] = deque()
            self._queues[key] = queue, asyncio.create_task(self._drain(key, queue))
        self._queues[key][0].append(delivery)

    def withdraw(self, owner: int) -> None:
        for key in [key for key in self._queues if key[0] == owner]:
            self._queues.pop(key)[1].cancel()

    async def finish(self) -> None:
        """Starts no more attempts, and waits for the answers to those under way."""
        self._closing = True
        while self._in_flight:
            await asyncio.sleep(0.01)

    async def _drain(self, key: tuple[int, SubjectId], queue: deque[Delivery]) -> None:
        while queue:
            await self._deliver(key[0], queue[0])
            queue.popleft()
        del self._queues[key]

    async def _deliver(self, owner: int, delivery: Delivery) -> None:
        plan, failures, since_removal = delivery.transition.plan, 0, 0
        while True:
            receiver = self._receivers.get(plan) or self._former.get(plan)
            since_removal = 0 if plan in self._receivers else since_removal + 1
            if receiver is None or since_removal > _ATTEMPTS_AFTER_REMOVAL:
                self._report(owner, delivery, DeliveryStatus("abandoned", "the plan no longer has a webhook"))
                return
            lanes, late = self._lanes[receiver.url], failures > 1
            async with lanes.late if late else lanes.early:
                if self._receivers.get(plan, receiver) != receiver:
                    continue
                answer = await self._post(receiver, delivery)
                self._report(owner, delivery, answer.status)
                if answer.status.outcome != "retrying":
                    return
                if late:
                    await asyncio.sleep(_PROBE_SECONDS)
            failures += 1
            await asyncio.sleep(answer.backoff(failures))

    async def _post(self, receiver: Receiver, delivery: Delivery) -> Attempt:
        if self._closing:
            raise asyncio.CancelledError
        key, body = delivery.transition.key, notification(delivery.transition)
        headers = {"Idempotency-Key": key}
        if receiver.signing_key is not None:
            headers |= _signature(receiver.signing_key, key, body)
        self._in_flight += 1
        try:
            return await self._transport.post("webhook", receiver, body, headers)
        finally:
            self._in_flight -= 1


def _signature(signing_key: bytes, key: str, body: bytes) -> dict[str, str]:
    """As the Standard Webhooks specification has it."""
    timestamp = str(int(time.time()))
    digest = hmac.digest(signing_key, f"{key}.{timestamp}.".encode() + body, "sha256")
    return {
        "webhook-id": key,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
    }
