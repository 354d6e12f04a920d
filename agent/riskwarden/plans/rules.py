"""Plans as written, checked and made ready to evaluate."""

import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import translate
from typing import Any

from riskwarden.actions.receivers import alertmanager_receivers, webhook_receivers
from riskwarden.errors import InputError
from riskwarden.signals.catalogue import SIGNALS, Kind
from riskwarden.signals.scales import Flag, Scale, Words
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.base import seconds
from riskwarden_schemas.config.plans import Clear, Comparison, Condition, Plan
from riskwarden_schemas.status.plans import Action

DEFAULT_PLANS = (
    Plan(
        name="schedule-at-risk",
        when=Condition(signal="schedule_probability", below=0.3, min_progress=0.2),
        clear=Clear(above=0.5),
        alertmanager=False,
    ),
    Plan(
        name="budget-at-risk",
        when=Condition(signal="budget_probability", below=0.3, min_progress=0.2),
        clear=Clear(above=0.5),
        alertmanager=False,
    ),
    Plan(
        name="reliability-worsening", when=Condition(signal="trend", at_least="worsening"), alertmanager=False
    ),
    Plan(name="intolerable-risk", when=Condition(signal="risk_level", at_least="IV"), alertmanager=False),
)

_OPERATORS: dict[str, Callable[[float, float], bool]] = {
    "below": operator.lt,
    "above": operator.gt,
    "at_least": operator.ge,
    "at_most": operator.le,
}
_OPPOSITE = {"below": "at_least", "at_least": "below", "above": "at_most", "at_most": "above"}
_SELECTORS: dict[Kind, tuple[str, ...]] = {
    "milestone": ("milestone", "min_progress"),
    "cross_check": ("milestone", "min_progress"),
    "source": ("source",),
    "feed": ("source",),
    "risk": ("risk",),
}
_SOURCES = {"source": ("tests", "bugs", "failures"), "feed": ("tracker", "tests", "failures", "assessments")}
_LONGEST = 100 * 365 * 86400


@dataclass(frozen=True, slots=True)
class Limit:
    comparison: str
    threshold: float

    @property
    def upwards(self) -> bool:
        return self.comparison in ("above", "at_least")

    def holds(self, value: float) -> bool:
        return _OPERATORS[self.comparison](value, self.threshold)


class Rule:
    def __init__(self, plan: Plan, config: Config) -> None:
        self.plan = plan
        self.name = plan.name
        self.signal = SIGNALS[plan.when.signal]
        self.kind = self.signal.kind
        self._check_options()
        self.when = _when(plan.when, self.signal.scale)
        self.clear = _clear(plan.clear, self.when, self.signal.scale)
        self.hold = seconds(plan.hold)
        self.clear_hold = (
            self.signal.scale.clear_seconds if plan.clear.hold is None else seconds(plan.clear.hold)
        )
        self.cooldown = seconds(plan.cooldown)
        if max(self.hold, self.clear_hold, self.cooldown) > _LONGEST:
            raise ValueError("`for` and `cooldown` must be shorter than 100 years")
        self.actions = _actions(plan, config)
        self.condition = f"{plan.when.signal} {self.when.comparison} {self.when.threshold}"
        self._projects = _matcher([plan.projects] if isinstance(plan.projects, str) else plan.projects)
        subject = plan.when.milestone or plan.when.risk or plan.when.source
        self._subjects = None if subject is None else _matcher([subject])

    def covers(self, project: str, labels: dict[str, str]) -> bool:
        return self._projects(project) is not None and self.plan.labels.items() <= labels.items()

    def selects(self, subject: str, about: object) -> bool:
        match = self._subjects
        return match is None or bool(match(subject) or match(getattr(about, "name", None) or subject))

    def read(self, about: Any) -> float | None:
        when = self.plan.when
        if when.min_progress and (about.progress or 0) < when.min_progress:
            return None
        return self.signal.read(about, when)

    def _check_options(self) -> None:
        when = self.plan.when
        allowed = (*_SELECTORS[self.kind], self.signal.option)
        for option in ("milestone", "min_progress", "objective", "risk", "source", "bound"):
            if getattr(when, option) is not None and option not in allowed:
                raise ValueError(f"`when.{option}` does not apply to the signal {when.signal}")
        if when.source is not None and when.source not in _SOURCES[self.kind]:
            raise ValueError(f"`when.source` of {when.signal} is one of {', '.join(_SOURCES[self.kind])}")
        if when.signal == "further_failures" and when.bound in ("p25", "p75"):
            raise ValueError("`when.bound` of further_failures is one of p05, p50, p95")


def compile_rules(config: Config) -> dict[str, Rule]:
    rules: dict[str, Rule] = {}
    for plan in DEFAULT_PLANS if config.plans is None else config.plans:
        try:
            if plan.name in rules:
                raise ValueError("another plan has the same name")
            rules[plan.name] = Rule(plan, config)
        except ValueError as error:
            raise InputError(f"plan {plan.name!r}: {error}") from None
    return rules


def check_plans(config: Config) -> None:
    """Raises InputError for a plan that could never fire, resolve or be delivered as written."""
    compile_rules(config)
    webhook_receivers(config)
    alertmanager_receivers(config)
    actions = config.actions
    if seconds(actions.timeout) <= 0 or seconds(actions.alert_resend) <= 0:
        raise InputError("`actions.timeout` and `actions.alert_resend` must be more than 0")
    if not 4 * seconds(actions.alert_resend) <= seconds(actions.alert_lifetime) <= 30 * 86400:
        raise InputError("`actions.alert_lifetime` must be from four times `actions.alert_resend` to 30d")
    if seconds(actions.history_pause) > 600:
        raise InputError("`actions.history_pause` must be at most 10m")


def _limit(place: str, written: Comparison, scale: Scale) -> Limit | None:
    given = [name for name in _OPERATORS if getattr(written, name) is not None]
    if not given:
        return None
    if isinstance(scale, Flag):
        raise ValueError(f"`{place}` takes no threshold, because this signal is true or false")
    if len(given) > 1:
        raise ValueError(f"`{place}` has both `{given[0]}` and `{given[1]}`: keep one")
    try:
        limit = Limit(given[0], scale.parse(getattr(written, given[0])))
    except ValueError as error:
        raise ValueError(f"`{place}.{given[0]}` must be {error}") from None
    if not limit.holds(scale.high if limit.upwards else scale.low):
        raise ValueError(f"`{place}` can never be true: no value is {given[0]} {scale.show(limit.threshold)}")
    return limit


def _when(written: Condition, scale: Scale) -> Limit:
    limit = _limit("when", written, scale)
    if isinstance(scale, Flag):
        return Limit("at_least", 1)
    if limit is None:
        raise ValueError(f"`when` needs one of {', '.join(_OPERATORS)}")
    return limit


def _clear(written: Clear, when: Limit, scale: Scale) -> Limit:
    limit = _limit("clear", written, scale)
    if limit is None:
        return Limit(_OPPOSITE[when.comparison], scale.retreat(when.threshold, not when.upwards))
    if limit.upwards == when.upwards:
        raise ValueError(f"`clear` must point the other way than `when`: use `{_OPPOSITE[when.comparison]}`")
    if isinstance(scale, Words):
        overlap = any(when.holds(rank) and limit.holds(rank) for rank in range(len(scale.words)))
    else:
        overlap = when.holds(limit.threshold) and limit.holds(when.threshold)
    if overlap:
        raise ValueError("`clear` overlaps `when`, so one value would both fire and resolve the plan")
    return limit


def _actions(plan: Plan, config: Config) -> tuple[Action, ...]:
    if plan.alertmanager and not config.actions.alertmanagers:
        raise ValueError("`alertmanager` is true, but `actions.alertmanagers` lists none")
    if plan.kafka_topic is not None and plan.kafka_topic == config.kafka.topic:
        raise ValueError("`kafka_topic` is the topic of the events: choose another")
    wanted: dict[Action, bool] = {
        "webhook": plan.webhook is not None,
        "kafka": plan.kafka_topic is not None,
        "alertmanager": plan.alertmanager is not False and bool(config.actions.alertmanagers),
    }
    return tuple(action for action in wanted if wanted[action])


def _matcher(patterns: Iterable[str]) -> Callable[[str], re.Match[str] | None]:
    # Only * is special: brackets and question marks are common in sprints' names.
    escaped = (re.sub(r"[\[?]", r"[\g<0>]", pattern) for pattern in patterns)
    return re.compile("|".join(map(translate, escaped))).match
