"""Decides when plans fire and resolve, and who is to hear of it. It knows no clock or socket."""

import sys
from collections.abc import Container, Iterable, Mapping
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from riskwarden.plans import transitions
from riskwarden.plans.audit import AuditTrail, Records
from riskwarden.plans.rules import Rule, compile_rules
from riskwarden.plans.watch import Watch
from riskwarden.signals.catalogue import ending
from riskwarden.signals.entries import Subject
from riskwarden.signals.thresholds import Thresholds
from riskwarden.signals.verdict import conclude
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.plans import Webhook
from riskwarden_schemas.events import Acknowledgement
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.plans import Action, Cause, DeliveryStatus, PlanStatus, Transition

# A crash takes at most this much from a running `for`.
_CLOCK_PERIOD = timedelta(seconds=10)


class Notice(NamedTuple):
    """An action is to be told of a transition, at a Kafka topic or at the webhook with this digest."""

    action: Action
    transition: Transition
    address: str | None


def webhook_digest(webhook: str | Webhook) -> str:
    """Tells a configuration's webhooks apart, and is too short to give away a URL, which is a secret."""
    return sha256((webhook if isinstance(webhook, str) else webhook.url).encode()).hexdigest()[:8]


class _CaughtUp(Struct):
    """The last moment at which the agent is known to have been caught up."""

    time: datetime


class _ProjectPlans:
    __slots__ = ("known", "rules", "statuses", "watches")

    def __init__(self) -> None:
        self.rules: list[Rule] | None = None
        # Both by plan and subject. The known ones have a value.
        self.watches: dict[tuple[str, str], Watch] = {}
        self.known: list[tuple[str, str]] = []
        self.statuses: list[PlanStatus] | None = None


class PlanEvaluator:
    """For one thread. What it hands out is never changed afterwards, so other threads may read that."""

    def __init__(
        self, config: Config, stored: Mapping[str, bytes] = {}, url: str | None = None, *, sends: bool = True
    ) -> None:
        """Links lead to `url` unless `http.public_url` is set. Without `sends`, it is a dry run."""
        self._url, self._sends = url, sends
        self._projects: dict[str, _ProjectPlans] = {}
        self._wake: dict[str, datetime] = {}
        self._stale: set[str] = set()
        self._timing: dict[str, Watch] = {}
        self._alerts: dict[str, Transition] = {}
        self._made: list[Transition] = []
        self._caught_up: datetime | None = None
        self._clock_stored: datetime | None = None
        # The caller empties these three. They are what to store, whom to tell, and whose statuses moved.
        self.changes: Records = {}
        self.notices: list[Notice] = []
        self.touched: set[str] = set()
        self.trail = AuditTrail(stored, self.changes)
        if "clock" in stored:
            self._caught_up = msgspec.json.decode(stored["clock"], type=_CaughtUp).time
        for key, value in stored.items():
            if key.startswith("watch/"):
                self._store(msgspec.json.decode(value, type=Watch))
        self.changes.clear()
        self.configure(config)
        self.pause()

    def configure(self, config: Config) -> None:
        """Takes effect at each project's next review. Those that are pending or firing are due at once."""
        self._rules = compile_rules(config)
        self._config, self._thresholds = config, Thresholds.of(config)
        for project, plans in self._projects.items():
            plans.rules = None
            if plans.watches:
                self._stale.add(project)

    def review(
        self, statuses: Mapping[str, ProjectStatus], now: datetime, loading: Container[str] = ()
    ) -> list[Transition]:
        """Call only while caught up, with the projects that changed and those that are `due`.

        A project that is `loading` shows the past, so its plans neither fire nor resolve.
        """
        for project, status in statuses.items():
            self._review(project, status, now, ready=project not in loading)
        self._note_caught_up(now)
        return self._take_made()

    def pause(self) -> None:
        """Stops every running `for` until its project's next review."""
        for watch in list(self._timing.values()):
            if watch.timer is not None:
                watch.timer.pause(self._caught_up or watch.timer.started)
            self._store(watch)
            self._stale.add(watch.project)

    def due(self, now: datetime) -> set[str]:
        """The projects to review even if nothing happened in them. Call only while caught up."""
        self._note_caught_up(now)
        return self._stale.union(project for project, time in self._wake.items() if time <= now)

    def next_due(self) -> datetime | None:
        return min(self._wake.values(), default=None)

    def forget(self, project: str, now: datetime) -> list[Transition]:
        """Resolves a retired project's plans. Its audit trail stays."""
        if project in self._projects:
            for watch in list(self._projects[project].watches.values()):
                self._end(watch, "project retired", now)
            del self._projects[project]
        self._wake.pop(project, None)
        self._stale.discard(project)
        return self._take_made()

    def acknowledge(self, event: Acknowledgement) -> list[Transition]:
        """An empty subject means all. An event from before a firing is about an earlier one."""
        plans = self._projects.get(event.project)
        for watch in list(plans.watches.values()) if plans else ():
            named = watch.plan == event.plan and event.subject in ("", watch.subject)
            if named and watch.firing and watch.acknowledged is None and event.time >= watch.firing.time:
                watch.acknowledged, watch.acknowledged_by = event.time, event.by
                self._record(transitions.acknowledged(watch.firing, event.time, event.by))
                self._store(watch)
        return self._take_made()

    def note_delivery(self, transition: Transition, action: Action, status: DeliveryStatus) -> None:
        self.trail.note(transition, action, status)
        self._touch(transition.project)

    def statuses(self, project: str) -> list[PlanStatus]:
        """The same list for as long as nothing in it changes."""
        plans = self._projects.get(project)
        if plans is None:
            return []
        if plans.statuses is None:
            active = (key for key, watch in plans.watches.items() if watch.firing or watch.timer)
            shown = sorted({*plans.known, *active})
            plans.statuses = [self._status(*key, plans.watches.get(key)) for key in shown]
        return plans.statuses

    def concluded(self, project: str, status: ProjectStatus) -> ProjectStatus:
        """A scored status as it is published: with its plans, its state and the findings."""
        return conclude(status, self.statuses(project), self._thresholds)

    def alerts(self) -> list[Transition]:
        """The firings that Alertmanager must keep hearing of."""
        return list(self._alerts.values())

    def _review(self, project: str, status: ProjectStatus, now: datetime, *, ready: bool) -> None:
        plans = self._projects.get(project) or self._projects.setdefault(project, _ProjectPlans())
        self._stale.discard(project)
        if plans.rules is None:
            labels = self._labels(project)
            plans.rules = [rule for rule in self._rules.values() if rule.covers(project, labels)]
            self._touch(project)
        unseen = dict(plans.watches)
        known: list[tuple[str, str]] = []
        wake: list[datetime] = []
        members: dict[Subject, list[tuple[str, Any]]] = {}
        for rule in plans.rules:
            if rule.subject not in members:
                members[rule.subject] = rule.subject.find(status, now)
            for subject, about in members[rule.subject]:
                if not rule.selects(subject, about):
                    continue
                key, value = (rule.name, subject), rule.read(about)
                watch = unseen.pop(key, None)
                if value is not None:
                    if watch is None and rule.when.holds(value):
                        overdue = getattr(about, "state", None) == "overdue"
                        if overdue and (project, *key) in self.trail.ended_when_due:
                            continue  # It has had its alarm, and is not `ok` either.
                        watch = Watch(project, *key) if ready else None
                    known.append(key)
                    if rule.subject.kind == "feed" and rule.when.threshold >= value:
                        # Silence grows with no event to prompt a review.
                        wake.append(now + timedelta(seconds=min(rule.when.threshold - value, 1e9) + 0.001))
                if watch is not None:
                    self._observe(watch, rule, value if ready else None, about, now)
        for watch in unseen.values():
            self._miss(watch, plans.rules, status, now, ready=ready)
        for watch in plans.watches.values():
            if deadline := watch.deadline(self._rules[watch.plan]):
                wake.append(deadline)
        if wake:
            self._wake[project] = min(wake)
        else:
            self._wake.pop(project, None)
        if known != plans.known:
            plans.known = known
            self._touch(project)

    def _observe(self, watch: Watch, rule: Rule, value: float | None, about: Any, now: datetime) -> None:
        before = replace(watch, timer=watch.timer and replace(watch.timer))
        if watch.observe(rule, value, now) and value is not None:
            if watch.firing:
                self._tell_end(watch, transitions.cleared(watch.firing, rule, value, about, now))
                watch.resolve(rule, now)
            else:
                url = self._config.http.public_url or self._url
                draft = transitions.fired(watch, rule, value, about, now, self._labels(watch.project), url)
                watch.firing, watch.timer = self._record(draft), None
        if watch.firing and self._sends:
            # Also for an action that a reload added, or that was given up, while the plan was firing.
            told, plan = self._told(watch), rule.plan
            fresh = tuple(action for action in rule.actions if action not in told)
            watch.told = told + fresh
            watch.topic = plan.kafka_topic or watch.topic
            watch.webhook = webhook_digest(plan.webhook) if plan.webhook else watch.webhook
            self._tell(watch, watch.firing, fresh)
        if watch != before:
            self._store(watch)

    def _miss(
        self, watch: Watch, rules: list[Rule], status: ProjectStatus, now: datetime, *, ready: bool
    ) -> None:
        """The review did not come across this watch's subject."""
        rule = self._rules.get(watch.plan)
        if rule is None or rule not in rules or watch.subject in dict(rule.subject.find(status, now)):
            self._end(watch, "plan removed", now)
        elif ready and (cause := ending(rule.subject, watch.subject, status)):
            self._end(watch, cause, now)
        else:
            self._observe(watch, rule, None, None, now)

    def _end(self, watch: Watch, cause: Cause, now: datetime) -> None:
        if watch.firing:
            self._tell_end(watch, transitions.ended(watch.firing, cause, now))
        self._store(Watch(watch.project, watch.plan, watch.subject))

    def _record(self, draft: Transition) -> Transition:
        keep = self._config.actions.audit_entries if self._sends else sys.maxsize
        self._made.append(self.trail.record(draft, keep))
        return self._made[-1]

    def _labels(self, project: str) -> dict[str, str]:
        settings = self._config.projects.get(project)
        return settings.labels if settings else {}

    def _told(self, watch: Watch) -> tuple[Action, ...]:
        """The actions that have the firing, or will get it. Alertmanager gets it with every repeat."""
        deliveries = self.trail.deliveries(watch.firing) if watch.firing else {}
        lost = {action for action, each in deliveries.items() if each.outcome in ("refused", "abandoned")}
        return tuple(action for action in watch.told if action == "alertmanager" or action not in lost)

    def _tell_end(self, watch: Watch, draft: Transition) -> None:
        told = self._told(watch)
        self._tell(watch, self._record(draft), told)

    def _tell(self, watch: Watch, transition: Transition, actions: Iterable[Action]) -> None:
        for action in actions:
            address = {"kafka": watch.topic, "webhook": watch.webhook}.get(action)
            self.notices.append(Notice(action, transition, address))
            self.note_delivery(transition, action, DeliveryStatus("waiting"))

    def _store(self, watch: Watch) -> None:
        key = "watch/" + msgspec.json.encode((watch.project, watch.plan, watch.subject)).decode()
        watches = self._projects.setdefault(watch.project, _ProjectPlans()).watches
        if watch.idle:
            watches.pop((watch.plan, watch.subject), None)
        else:
            watches[watch.plan, watch.subject] = watch
        self.changes[key] = None if watch.idle else watch
        self._timing.pop(key, None)
        if watch.timer and watch.timer.running_since:
            self._timing[key] = watch
        self._alerts.pop(key, None)
        if watch.firing and "alertmanager" in watch.told:
            self._alerts[key] = watch.firing
        self._touch(watch.project)

    def _note_caught_up(self, now: datetime) -> None:
        self._caught_up, stored = now, self._clock_stored
        if self._timing and (self.changes or stored is None or now - stored >= _CLOCK_PERIOD):
            self.changes["clock"], self._clock_stored = _CaughtUp(now), now

    def _status(self, plan: str, subject: str, watch: Watch | None) -> PlanStatus:
        status = PlanStatus(plan=plan, subject=subject, state="ok")
        if rule := self._rules.get(plan):
            status.severity, status.description = rule.plan.severity, rule.plan.description
            status.signal, status.actions = rule.plan.when.signal, rule.actions
            status.owner, status.runbook = rule.plan.owner, rule.plan.runbook
        if watch and watch.firing:
            status.state, status.since, status.summary = "firing", watch.firing.time, watch.firing.summary
            status.owner, status.reasons = status.owner or watch.firing.owner, watch.firing.reasons
            status.acknowledged, status.acknowledged_by = watch.acknowledged, watch.acknowledged_by
            status.deliveries = self.trail.deliveries(watch.firing)
        elif watch and watch.timer:
            status.state, status.since = "pending", watch.timer.started
            status.fires_at = watch.deadline(rule) if rule and watch.timer.running_since else None
        return status

    def _touch(self, project: str) -> None:
        self.touched.add(project)
        if plans := self._projects.get(project):
            plans.statuses = None

    def _take_made(self) -> list[Transition]:
        made, self._made = self._made, []
        return made
