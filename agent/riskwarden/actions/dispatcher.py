"""Delivers committed transitions from a thread of its own, so that no receiver can hold up events."""

import asyncio
import logging
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from riskwarden.actions.alertmanager import Alerts
from riskwarden.actions.outbox import Delivery
from riskwarden.actions.receivers import alertmanager_receivers, webhook_receivers
from riskwarden.actions.transport import Transport
from riskwarden.actions.webhooks import Result, Webhooks
from riskwarden.metrics.instruments import Instruments
from riskwarden.plans.audit import subject_id
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.base import seconds
from riskwarden_schemas.status.plans import Action, DeliveryStatus, Outcome, Transition

logger = logging.getLogger(__name__)

_CLOSING_SECONDS = 3
_NAME_LOOKUPS = 128


@dataclass
class _Deliveries:
    """One partition's deliveries."""

    # A finished delivery stays here until it leaves the outbox, so that offering it again does nothing.
    latest: dict[tuple[str, int], DeliveryStatus | None] = field(default_factory=dict)
    results: dict[tuple[str, int], Result] = field(default_factory=dict)
    firing: list[Transition] = field(default_factory=list)


class Dispatcher:
    """No method but `close` waits for anything."""

    def __init__(self, config: Config, instruments: Instruments) -> None:
        self._instruments = instruments
        self._lock = threading.Lock()
        self._partitions: dict[int, _Deliveries] = {}
        self._transport = Transport(instruments, seconds(config.actions.timeout))
        self._webhooks = Webhooks(self._transport, self._report)
        self._alerts = Alerts(self._transport, self._report)
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(_NAME_LOOKUPS, "dispatcher-dns"))
        self._closing = asyncio.Event()
        self.configure(config)
        self._thread = threading.Thread(target=self._run, name="dispatcher", daemon=True)
        self._thread.start()

    def configure(self, config: Config) -> None:
        webhooks, alertmanagers, actions = (
            webhook_receivers(config),
            alertmanager_receivers(config),
            config.actions,
        )

        def apply() -> None:
            self._transport.timeout = seconds(actions.timeout)
            self._webhooks.configure(webhooks)
            self._alerts.configure(
                alertmanagers, seconds(actions.alert_resend), seconds(actions.alert_lifetime)
            )

        self._loop.call_soon_threadsafe(apply)

    def offer(self, owner: int, deliveries: Sequence[Delivery], firing: list[Transition]) -> None:
        """Takes one partition's committed outbox and alerts. Offering them again changes nothing."""
        with self._lock:
            own = self._partitions.setdefault(owner, _Deliveries())
            fresh = [delivery for delivery in deliveries if delivery.id not in own.latest]
            own.latest = {delivery.id: own.latest.get(delivery.id) for delivery in deliveries}
            self._count_pending()
        if fresh or firing != own.firing:
            own.firing = firing
            self._loop.call_soon_threadsafe(self._start, owner, fresh, firing)

    def withdraw(self, owner: int) -> None:
        """Stops all work for a partition that this replica no longer owns."""
        with self._lock:
            self._partitions.pop(owner, None)
            self._count_pending()
        if not self._closing.is_set():
            self._loop.call_soon_threadsafe(self._webhooks.withdraw, owner)
            self._loop.call_soon_threadsafe(self._alerts.withdraw, owner)

    def results(self, owner: int) -> list[Result]:
        """What happened since the last call. It still answers after `close`."""
        with self._lock:
            own = self._partitions.get(owner) or _Deliveries()
            results, own.results = own.results, {}
        return list(results.values())

    @property
    def has_results(self) -> bool:
        """A delivery is repeated if a crash comes before its result is committed, so that is urgent."""
        with self._lock:
            return any(own.results for own in self._partitions.values())

    def count(self, action: Action, outcome: Outcome) -> None:
        """For an outcome that no request of this dispatcher led to."""
        self._instruments.actions.labels(action, outcome).inc()

    def close(self) -> None:
        """Waits a moment for attempts under way. Committing their `results` saves the receiver a repeat."""
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()

    def _run(self) -> None:
        self._loop.run_until_complete(self._serve())
        self._loop.close()

    async def _serve(self) -> None:
        await self._closing.wait()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._webhooks.finish(), _CLOSING_SECONDS)
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _start(self, owner: int, deliveries: list[Delivery], firing: list[Transition]) -> None:
        for delivery in deliveries:
            if delivery.action == "webhook":
                self._webhooks.add(owner, delivery)
        self._alerts.update(owner, [each for each in deliveries if each.action == "alertmanager"], firing)

    def _report(self, owner: int, results: Sequence[Result]) -> None:
        with self._lock:
            own = self._partitions.get(owner) or _Deliveries()
            news = [(each, status) for each, status in results if own.latest.get(each.id, status) != status]
            for delivery, status in news:
                own.latest[delivery.id], own.results[delivery.id] = status, (delivery, status)
        for delivery, status in news:
            if status.outcome == "abandoned":
                self.count(delivery.action, status.outcome)
            if status.outcome != "delivered":
                project, plan, subject = subject_id(delivery.transition)
                logger.warning(
                    "The %s of plan %r for %r in %r: %s (%s)",
                    *(delivery.action, plan, subject, project, status.outcome, status.detail),
                )

    def _count_pending(self) -> None:
        self._instruments.pending_actions.set(sum(len(own.latest) for own in self._partitions.values()))
