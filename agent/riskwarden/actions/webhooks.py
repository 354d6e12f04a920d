"""Delivers webhooks: in order for one subject, and side by side for everything else."""

import asyncio
import base64
import hmac
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count

from riskwarden.actions.messages import notification
from riskwarden.actions.outbox import Delivery
from riskwarden.actions.receivers import Receiver
from riskwarden.actions.transport import Attempt, Transport
from riskwarden.plans.audit import SubjectId, subject_id
from riskwarden.plans.evaluator import webhook_digest
from riskwarden_schemas.status.plans import DeliveryStatus

Result = tuple[Delivery, DeliveryStatus]
# Results that are reported together are committed together.
Report = Callable[[int, Sequence[Result]], None]

_CONNECTIONS = 32
_PROBES = 4
_PROBE_SECONDS = 0.4
_ATTEMPTS_AFTER_REMOVAL = 5
# For anything but a firing, which stays owed while its plan fires.
_REFUSED_SECONDS = 86400
_NO_WEBHOOK = DeliveryStatus("abandoned", "the plan no longer has a webhook")
_NO_FIRING = DeliveryStatus("abandoned", "the receiver never accepted the firing")


class _Connections:
    """One receiver's share. Late retries are paced, so a long outage costs ten attempts a second."""

    def __init__(self) -> None:
        self.early = asyncio.Semaphore(_CONNECTIONS)
        self.late = asyncio.Semaphore(_PROBES)


class Webhooks:
    def __init__(self, transport: Transport, report: Report) -> None:
        self._transport = transport
        self._report = report
        self._by_plan: dict[str, Receiver] = {}
        self._by_digest: dict[str | None, Receiver] = {}
        # A removed plan still owes its `resolved`, and only memory may hold the address.
        self._former: dict[str, Receiver] = {}
        self._changed = asyncio.Event()
        self._connections: defaultdict[str, _Connections] = defaultdict(_Connections)
        self._queues: dict[tuple[int, SubjectId], tuple[deque[Delivery], asyncio.Task[None]]] = {}
        self._closing = False
        self._in_flight = 0

    def configure(self, receivers: dict[str, Receiver]) -> None:
        if receivers != self._by_plan:
            self._changed.set()  # A corrected webhook is tried at once.
            self._changed.clear()
        self._former |= self._by_plan
        self._by_plan = receivers
        self._by_digest = {webhook_digest(each.url): each for each in receivers.values()}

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
        # Whether the receiver was left with a firing, because it would not take the end of it.
        unresolved = False
        while queue:
            status = await self._deliver(key[0], queue)
            delivery, lost = queue.popleft(), status.outcome != "delivered"
            results = [(delivery, status)]
            if delivery.transition.status == "resolved":
                unresolved = lost
            elif lost and queue and not unresolved:
                results.append((queue.popleft(), _NO_FIRING))
            self._report(key[0], results)
        del self._queues[key]

    async def _deliver(self, owner: int, queue: deque[Delivery]) -> DeliveryStatus:
        """Tries the first delivery until it is accepted, or is refused and no longer worth sending."""
        delivery, started = queue[0], time.monotonic()
        plan, since_removal, timeouts = delivery.transition.plan, 0, 0
        for attempt in count(1):
            late = attempt > 2
            receiver = self._configured(delivery) or self._former.get(plan)
            since_removal = 0 if self._configured(delivery) else since_removal + 1
            if receiver is None or since_removal > _ATTEMPTS_AFTER_REMOVAL:
                break
            connections = self._connections[receiver.url]
            async with connections.late if late else connections.early:
                if (self._configured(delivery) or receiver) != receiver:
                    continue
                answer = await self._post(receiver, delivery, timeouts)
                outcome, detail = answer.status.outcome, answer.status.detail
                old = delivery.transition.status != "firing" and time.monotonic() - started > _REFUSED_SECONDS
                # A refusal may be a deploy, so even a message that is out of date gets three attempts.
                if outcome == "delivered" or (outcome == "refused" and (old or (late and len(queue) > 1))):
                    return answer.status
                self._report(owner, [(delivery, DeliveryStatus("retrying", detail))])
                if late:
                    await asyncio.sleep(_PROBE_SECONDS)
            timeouts += answer.unanswered
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), answer.backoff(attempt))
        return _NO_WEBHOOK

    def _configured(self, delivery: Delivery) -> Receiver | None:
        """A plan that was renamed is found by its webhook."""
        return self._by_plan.get(delivery.transition.plan) or self._by_digest.get(delivery.address)

    async def _post(self, receiver: Receiver, delivery: Delivery, timeouts: int) -> Attempt:
        if self._closing:
            raise asyncio.CancelledError
        transition = delivery.transition
        self._in_flight += 1
        try:
            return await post(self._transport, receiver, transition.key, notification(transition), timeouts)
        finally:
            self._in_flight -= 1


async def post(transport: Transport, receiver: Receiver, key: str, body: bytes, timeouts: int) -> Attempt:
    """A receiver that is merely slow acts on every attempt, so after `timeouts` the wait is longer."""
    headers = {"Idempotency-Key": key}
    if receiver.signing_key is not None:
        headers |= _signature(receiver.signing_key, key, body)
    return await transport.post("webhook", receiver, body, headers, 4 ** min(timeouts, 2))


def _signature(signing_key: bytes, key: str, body: bytes) -> dict[str, str]:
    """As the Standard Webhooks specification has it."""
    timestamp = str(int(time.time()))
    digest = hmac.digest(signing_key, f"{key}.{timestamp}.".encode() + body, "sha256")
    return {
        "webhook-id": key,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
    }
