"""Decides when plans fire and resolve, for the projects of one partition. It knows no clock or socket."""

import sys
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from riskwarden.actions.messages import notification
from riskwarden.actions.outbox import Delivery, Outbox, Result
from riskwarden.plans import transitions
from riskwarden.plans.history import HistoryGate
from riskwarden.plans.rules import Rule, compile_rules
from riskwarden.plans.watch import Watch
from riskwarden.signals.catalogue import Kind, Subjects, feeds_of, has_finished, subjects_of
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.base import seconds
from riskwarden_schemas.events import Acknowledgement
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.plans import Action, Cause, DeliveryStatus, PlanStatus, Transition

# A crash takes at most this much from a running `for`.
_CLOCK_PERIOD = timedelta(seconds=10)


class _Clock(Struct):
    """The last moment at which the agent is known to have been caught up."""

    time: datetime


class _Page:
    """What the book holds on one project."""

    __slots__ = ("gate", "known", "rules", "statuses", "watches")

    def __init__(self) -> None:
        self.rules: list[Rule] | None = None
        self.watches: dict[tuple[str, str], Watch] = {}
        self.known: list[tuple[str, str]] = []
        self.statuses: list[PlanStatus] | None = None
        self.gate = HistoryGate()


class PlanEvaluator:
    """For one thread. What it hands out is never changed afterwards, so other threads may read that."""

    def __init__(self, config: Config, url: str | None = None, *, sends: bool = True) -> None:
        """`url` is where links lead unless `http.public_url` is set. Without `sends`, it is a dry run."""
        self._url = url
        self._live = sends
        self._pages: dict[str, _Page] = {}
        self._wake: dict[str, datetime] = {}
        self._stale: set[str] = set()
        self._touched: set[str] = set()
        self._timing: dict[str, Watch] = {}
        self._alerts: dict[str, Transition] = {}
        self._changes: dict[str, Struct | None] = {}
        self._records: list[tuple[str, bytes, bytes]] = []
        self._made: list[Transition] = []
        self._journal = Outbox(self._changes)
        self._caught_up: datetime | None = None
        self._clock_stored: datetime | None = None
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Takes effect at each project's next review. Those that are pending or firing are due at once."""
        self._rules = compile_rules(config)
        self._config = config
        self._history_pause = timedelta(seconds=seconds(config.actions.history_pause))
        for project, page in self._pages.items():
            page.rules = None
            if page.watches:
                self._stale.add(project)

    def restore(self, records: Mapping[str, bytes]) -> None:
        """Gives a new book the latest value of each key that `take_changes` produced."""
        self._journal.restore(records)
        if "clock" in records:
            self._caught_up = msgspec.json.decode(records["clock"], type=_Clock).time
        for key, value in records.items():
            if key.startswith("watch/"):
                self._store(msgspec.json.decode(value, type=Watch))
        self._changes.clear()
        self._stale.update(self._pages)
        self.fell_behind()

    def review(self, statuses: Mapping[str, ProjectStatus], now: datetime) -> list[Transition]:
        """Call only while caught up, with the projects that changed and those that are `due`."""
        self._caught_up = now
        for project, status in statuses.items():
            self._review(project, status, now)
        return self._take_made()

    def fell_behind(self) -> None:
        """Stops every running `for` until its project's next review."""
        for watch in list(self._timing.values()):
            if watch.timer is not None:
                watch.timer.pause(self._caught_up or watch.timer.started)
            self._store(watch)
            self._stale.add(watch.project)

    def due(self, now: datetime) -> set[str]:
        """The projects to review even if nothing happened in them. Call only while caught up."""
        self._caught_up = now
        return self._stale.union(project for project, time in self._wake.items() if time <= now)

    def next_due(self) -> datetime | None:
        return min(self._wake.values(), default=None)

    def forget(self, project: str, now: datetime) -> list[Transition]:
        """Resolves a retired project's plans. Its audit trail stays."""
        if project in self._pages:
            for watch in list(self._pages[project].watches.values()):
                self._end(watch, "project retired", now)
            del self._pages[project]
        self._wake.pop(project, None)
        self._stale.discard(project)
        return self._take_made()

    def acknowledge(self, event: Acknowledgement) -> list[Transition]:
        """An empty subject means all. An event from before a firing is about an earlier one."""
        page = self._pages.get(event.project)
        for watch in list(page.watches.values()) if page else ():
            named = watch.plan == event.plan and event.subject in ("", watch.subject)
            if named and watch.firing and watch.acknowledged is None and event.time >= watch.firing.time:
                watch.acknowledged = event.time
                self._record(transitions.acknowledged(watch.firing, event.time))
                self._store(watch)
        return self._take_made()

    def statuses(self, project: str) -> list[PlanStatus]:
        """The same list for as long as nothing in it changes."""
        page = self._pages.get(project)
        if page is None:
            return []
        if page.statuses is None:
            shown = {
                *page.known,
                *(key for key, watch in page.watches.items() if watch.firing or watch.timer),
            }
            page.statuses = [self._status(*key, page.watches.get(key)) for key in sorted(shown)]
        return page.statuses

    def audit(self, project: str | None = None) -> list[Transition]:
        """Oldest first."""
        return self._journal.audit(project)

    def outbox(self) -> list[Delivery]:
        return self._journal.outbox()

    def firing(self) -> list[Transition]:
        """What Alertmanager must keep hearing of."""
        return list(self._alerts.values())

    def settle(self, results: Iterable[Result]) -> None:
        for result in results:
            if transition := self._journal.settle(result):
                self._touch(transition.project)

    def take_changes(self) -> dict[str, bytes | None]:
        """Records to commit with the checkpoint. None deletes its key."""
        now, stored = self._caught_up, self._clock_stored
        if self._timing and now and (self._changes or stored is None or now - stored >= _CLOCK_PERIOD):
            self._changes["clock"], self._clock_stored = _Clock(now), now
        changes = {key: msgspec.json.encode(value) if value else None for key, value in self._changes.items()}
        self._changes.clear()
        return changes

    def take_records(self) -> list[tuple[str, bytes, bytes]]:
        """Kafka actions as topic, key and value, to produce in the checkpoint's transaction."""
        records, self._records = self._records, []
        return records

    def refuse_record(self, value: bytes, detail: str) -> None:
        """Corrects the audit trail for a Kafka action that its topic would not take."""
        transition = msgspec.json.decode(value, type=Transition)
        self._journal.note(transition, "kafka", DeliveryStatus("refused", detail))
        self._touch(transition.project)

    def take_touched(self) -> set[str]:
        """The projects whose `statuses` or `audit` may have changed since the last call."""
        touched, self._touched = self._touched, set()
        return touched

    def _review(self, project: str, status: ProjectStatus, now: datetime) -> None:
        page = self._pages.get(project) or self._pages.setdefault(project, _Page())
        self._stale.discard(project)
        loading = page.gate.loading(status, now, self._history_pause) if self._live else {}
        if page.rules is None:
            labels = self._labels(project)
            page.rules = [rule for rule in self._rules.values() if rule.covers(project, labels)]
            self._touch(project)
        unseen = dict(page.watches)
        known: list[tuple[str, str]] = []
        wake = list(loading.values())
        subjects: dict[Kind, Subjects] = {}
        for rule in page.rules:
            if rule.kind not in subjects:
                subjects[rule.kind] = subjects_of(rule.kind, status, now)
            for subject, about in subjects[rule.kind]:
                if not rule.selects(subject, about):
                    continue
                key, value = (rule.name, subject), rule.read(about)
                watch = unseen.pop(key, None)
                if value is not None:
                    known.append(key)
                    if watch is None and rule.when.holds(value):
                        watch = Watch(project, *key)
                    if rule.kind == "feed" and rule.when.threshold >= value:
                        # Silence grows with no event to prompt a review.
                        wake.append(now + timedelta(seconds=min(rule.when.threshold - value, 1e9) + 0.001))
                if watch is not None:
                    past = any(feed in loading for feed in feeds_of(rule.kind, subject))
                    self._observe(watch, rule, None if past else value, about, now)
        for watch in unseen.values():
            self._miss(watch, page.rules, status, now)
        for watch in page.watches.values():
            if deadline := watch.deadline(self._rules[watch.plan]):
                wake.append(deadline)
        if wake:
            self._wake[project] = min(wake)
        else:
            self._wake.pop(project, None)
        if known != page.known:
            page.known = known
            self._touch(project)

    def _observe(self, watch: Watch, rule: Rule, value: float | None, about: Any, now: datetime) -> None:
        before = (watch.timer and replace(watch.timer), watch.firing, watch.told, watch.resolved)
        if watch.observe(rule, value, now) and value is not None:
            if watch.firing:
                draft = transitions.cleared(watch.firing, rule, value, about, now)
                self._tell(self._record(draft), watch.told, watch.topic)
                watch.resolve(rule, now)
            else:
                url = self._config.http.public_url or self._url
                draft = transitions.fired(watch, rule, value, about, now, self._labels(watch.project), url)
                watch.firing, watch.timer = self._record(draft), None
        if watch.firing and self._live:
            # Also for an action that a reload added while the plan was firing.
            fresh = tuple(action for action in rule.actions if action not in watch.told)
            watch.told += fresh
            watch.topic = rule.plan.kafka_topic or watch.topic
            self._tell(watch.firing, fresh, watch.topic)
        if before != (watch.timer, watch.firing, watch.told, watch.resolved):
            self._store(watch)

    def _miss(self, watch: Watch, rules: list[Rule], status: ProjectStatus, now: datetime) -> None:
        """The review did not come across this watch's subject."""
        rule = self._rules.get(watch.plan)
        if rule is None or rule not in rules or watch.subject in dict(subjects_of(rule.kind, status, now)):
            self._end(watch, "plan removed", now)
        elif has_finished(rule.kind, watch.subject, status):
            self._end(watch, "finished", now)
        else:
            self._observe(watch, rule, None, None, now)

    def _end(self, watch: Watch, cause: Cause, now: datetime) -> None:
        if watch.firing:
            self._tell(self._record(transitions.ended(watch.firing, cause, now)), watch.told, watch.topic)
        self._store(Watch(watch.project, watch.plan, watch.subject))

    def _record(self, draft: Transition) -> Transition:
        keep = self._config.actions.audit_entries if self._live else sys.maxsize
        self._made.append(self._journal.record(draft, keep))
        return self._made[-1]

    def _labels(self, project: str) -> dict[str, str]:
        settings = self._config.projects.get(project)
        return settings.labels if settings else {}

    def _tell(self, transition: Transition, actions: Iterable[Action], topic: str | None) -> None:
        for action in actions:
            if action != "kafka":
                self._journal.owe(action, transition)
            elif topic is not None:
                self._records.append((topic, transition.project.encode(), notification(transition)))
                self._journal.note(transition, action, DeliveryStatus("delivered"))

    def _store(self, watch: Watch) -> None:
        key = "watch/" + msgspec.json.encode((watch.project, watch.plan, watch.subject)).decode()
        watches = self._pages.setdefault(watch.project, _Page()).watches
        if watch.idle:
            watches.pop((watch.plan, watch.subject), None)
        else:
            watches[watch.plan, watch.subject] = watch
        self._changes[key] = None if watch.idle else watch
        self._timing.pop(key, None)
        if watch.timer and watch.timer.running_since:
            self._timing[key] = watch
        self._alerts.pop(key, None)
        if watch.firing and "alertmanager" in watch.told:
            self._alerts[key] = watch.firing
        self._touch(watch.project)

    def _status(self, plan: str, subject: str, watch: Watch | None) -> PlanStatus:
        status = PlanStatus(plan=plan, subject=subject, state="ok")
        if rule := self._rules.get(plan):
            status.severity = rule.plan.severity
            status.owner, status.runbook = rule.plan.owner, rule.plan.runbook
        if watch and watch.firing:
            status.state, status.since, status.summary = "firing", watch.firing.time, watch.firing.summary
            status.owner = status.owner or watch.firing.owner
            status.acknowledged = watch.acknowledged
            status.deliveries = self._journal.deliveries(watch.firing)
        elif watch and watch.timer:
            status.state, status.since = "pending", watch.timer.started
        return status

    def _touch(self, project: str) -> None:
        self._touched.add(project)
        if page := self._pages.get(project):
            page.statuses = None

    def _take_made(self) -> list[Transition]:
        made, self._made = self._made, []
        return made
