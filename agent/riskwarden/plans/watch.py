"""One plan's state for one subject, and the decision to change it."""

from datetime import datetime, timedelta

from msgspec import Struct

from riskwarden.plans.rules import Rule
from riskwarden_schemas.status.plans import Action, Transition


class Timer(Struct, omit_defaults=True):
    """How long a condition has held. It stands still while the value is unknown or the agent is behind."""

    condition: str
    started: datetime
    running_since: datetime | None = None
    counted: float = 0

    def pause(self, now: datetime) -> None:
        if self.running_since is not None:
            self.counted += max(0, (now - self.running_since).total_seconds())
            self.running_since = None

    def reaches(self, seconds: float) -> datetime | None:
        if self.running_since is None:
            return None
        return self.running_since + timedelta(seconds=seconds - self.counted)


class Watch(Struct, omit_defaults=True):
    """Exists only while a plan is pending, firing or cooling down for its subject."""

    project: str
    plan: str
    subject: str
    timer: Timer | None = None
    firing: Transition | None = None
    # The actions that were told of `firing`, and so are owed its end, and where they were told.
    told: tuple[Action, ...] = ()
    topic: str | None = None
    webhook: str | None = None
    acknowledged: datetime | None = None
    acknowledged_by: str | None = None
    resolved: datetime | None = None

    def observe(self, rule: Rule, value: float | None, now: datetime) -> bool:
        """Whether to fire now or, if firing, to resolve."""
        # The clock may have been put back.
        self.resolved = self.resolved and min(self.resolved, now)
        if self.resolved is not None and now >= self.resolved + timedelta(seconds=rule.cooldown):
            self.resolved = None
        if self.timer is not None and self.timer.condition != rule.condition:
            self.timer = None
        if value is None:
            if self.timer is not None:
                self.timer.pause(now)
            return False
        if not (rule.clear if self.firing else rule.when).holds(value):
            self.timer = None
            return False
        self.timer = self.timer or Timer(rule.condition, now)
        self.timer.running_since = min(self.timer.running_since or now, now)
        deadline = self.deadline(rule)
        return deadline is not None and now >= deadline

    def resolve(self, rule: Rule, now: datetime) -> None:
        self.timer = self.firing = self.acknowledged = self.acknowledged_by = self.topic = self.webhook = None
        self.told = ()
        self.resolved = now if rule.cooldown else None

    def deadline(self, rule: Rule) -> datetime | None:
        """When the state changes if the value stays as it is."""
        cooled = self.resolved and self.resolved + timedelta(seconds=rule.cooldown)
        held = self.timer.reaches(rule.clear_hold if self.firing else rule.hold) if self.timer else None
        return max(cooled, held) if cooled and held else cooled or held

    @property
    def idle(self) -> bool:
        return self.timer is None and self.firing is None and self.resolved is None
