"""One partition's plans at work: the evaluator's decisions, committed with the outbox and then sent."""

import logging
from collections.abc import Container, Iterable, Mapping
from datetime import datetime

import msgspec
from msgspec import Struct

from riskwarden.actions.dispatcher import Dispatcher
from riskwarden.actions.messages import notification
from riskwarden.actions.outbox import Delivery, Outbox
from riskwarden.log.interface import Changes, State
from riskwarden.plans.evaluator import PlanEvaluator
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Acknowledgement
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.plans import DeliveryStatus, Transition

logger = logging.getLogger(__name__)
PLANS_PREFIX = "plans/"
_DELIVERED = DeliveryStatus("delivered")
_RUN_PREFIX = "run/"


class _LastRun(Struct):
    """Of scheduled work. Its name stands as the project, by which a restore finds its partition."""

    project: str
    time: datetime


class PartitionPlans:
    """Needs the engine's lock, but for `audit`, which is each project's committed trail."""

    def __init__(self, number: int, state: State, config: Config, url: str, dispatcher: Dispatcher) -> None:
        stored = {key.removeprefix(PLANS_PREFIX): state[key] for key in state if key.startswith(PLANS_PREFIX)}
        self._number, self._dispatcher = number, dispatcher
        self._evaluator = PlanEvaluator(config, stored, url)
        self._outbox = Outbox(stored, self._evaluator.changes)
        self._topics = _topics(config)
        self._made: list[Transition] = []
        self._producing: list[Delivery] = []
        runs = [
            msgspec.json.decode(stored[key], type=_LastRun) for key in stored if key.startswith(_RUN_PREFIX)
        ]
        self.last_runs = {each.project: each.time for each in runs}
        self._new_runs: dict[str, _LastRun] = {}
        trail = self._evaluator.trail
        self.audit = {project: trail.read(project) for project in trail.projects()}

    def configure(self, config: Config) -> None:
        self._evaluator.configure(config)
        self._topics = _topics(config)

    def pause(self) -> None:
        """Call when the agent is behind or cut off, so that no `for` runs on."""
        self._evaluator.pause()

    def due(self, now: datetime) -> set[str]:
        """The projects whose plans wait for nothing but time."""
        return self._evaluator.due(now)

    def review(
        self, statuses: Mapping[str, ProjectStatus | None], now: datetime, loading: Container[str] = ()
    ) -> None:
        """A status of None is a retired project. Any other needs the agent to be caught up."""
        for project, status in statuses.items():
            if status is None:
                self._made += self._evaluator.forget(project, now)
        if present := {project: status for project, status in statuses.items() if status is not None}:
            self._made += self._evaluator.review(present, now, loading)

    def concluded(self, project: str, status: ProjectStatus) -> ProjectStatus:
        return self._evaluator.concluded(project, status)

    def acknowledge(self, event: Acknowledgement) -> None:
        self._made += self._evaluator.acknowledge(event)

    def note_run(self, name: str, time: datetime) -> None:
        self.last_runs[name], self._new_runs[_RUN_PREFIX + name] = time, _LastRun(name, time)

    def prepare(self, refusals: Mapping[str, str]) -> Changes:
        """All since the last commit that succeeded. `refusals` are the topics that take nothing for now."""
        for delivery, status in self._dispatcher.results(self._number):
            self._settle(delivery, status)
        for notice in self._evaluator.notices:
            self._outbox.add(notice)
        self._evaluator.notices.clear()
        self._evaluator.changes |= self._new_runs
        self._new_runs.clear()
        actions, self._producing = [], []
        for delivery in self._outbox.owed():
            if delivery.action == "kafka":
                transition = delivery.transition
                topic = self._topics.get(transition.plan) or delivery.address or ""
                if topic in refusals:
                    self._put_off(delivery, topic, refusals[topic])
                else:
                    self._producing.append(delivery)
                    actions.append((topic, transition.project.encode(), notification(transition)))
        # A Kafka record is delivered if, and only if, this commit succeeds. Memory follows in `committed`.
        records = dict(self._evaluator.changes)
        for delivery in self._producing:
            records[delivery.key] = None
            records |= self._evaluator.trail.if_noted(delivery.transition, "kafka", _DELIVERED)
        state = {
            PLANS_PREFIX + key: msgspec.json.encode(each) if each else None for key, each in records.items()
        }
        return Changes(state, actions=actions)

    def committed(self, scored: Iterable[str]) -> set[str]:
        """Starts what is owed. Returns the `scored` projects, and those whose plans moved."""
        evaluator = self._evaluator
        for delivery in self._producing:
            self._settle(delivery, _DELIVERED)
            self._dispatcher.count("kafka", "delivered")
        for each in self._made:
            logger.info("Plan %r is %s in %r: %r", each.plan, each.status, each.project, each.summary)
        self._dispatcher.offer(self._number, self._outbox.owed(), evaluator.alerts())
        if evaluator.changes:
            self.audit = self.audit | {
                project: evaluator.trail.read(project) for project in evaluator.touched
            }
        projects = evaluator.touched.union(scored)
        for done in (evaluator.changes, evaluator.touched, self._made, self._producing):
            done.clear()
        return projects

    def _put_off(self, delivery: Delivery, topic: str, cause: str) -> None:
        wanted = topic in self._topics.values()
        status = DeliveryStatus("retrying" if wanted else "refused", f"the topic refused it: {cause}")
        if not wanted or self._evaluator.trail.deliveries(delivery.transition).get("kafka", status) != status:
            self._settle(delivery, status)
            self._dispatcher.count("kafka", "refused")

    def _settle(self, delivery: Delivery, status: DeliveryStatus) -> None:
        if status.outcome != "retrying":
            self._outbox.remove(delivery)
        self._evaluator.note_delivery(delivery.transition, delivery.action, status)


def _topics(config: Config) -> dict[str, str]:
    return {plan.name: plan.kafka_topic for plan in config.plans or () if plan.kafka_topic}
