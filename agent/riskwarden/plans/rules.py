"""Plans as written, checked and made ready to evaluate."""

from riskwarden.errors import InputError
from riskwarden.signals.conditions import Criterion, Limit, matcher, read_limit
from riskwarden.signals.scales import Scale, Words
from riskwarden.signals.thresholds import Thresholds
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.base import seconds
from riskwarden_schemas.config.plans import Clear, Condition, Plan
from riskwarden_schemas.status.plans import Action

_OPPOSITE = {"below": "at_least", "at_least": "below", "above": "at_most", "at_most": "above"}
_LONGEST = 100 * 365 * 86400


def default_plans(thresholds: Thresholds) -> list[Plan]:
    """They send nothing, and the shipped rules say the same."""
    unlikely = {"below": thresholds.at_risk_below, "min_progress": thresholds.min_progress}
    recovered = Clear(at_least=thresholds.recovered_from)
    conditions = {
        f"{aim}-at-risk": (Condition(signal=f"{aim}_probability", **unlikely), recovered)  # type: ignore[arg-type]
        for aim in ("schedule", "budget")
        if thresholds.at_risk_below > 0
    } | {
        "tests-red": (
            Condition(signal="red_for", above=thresholds.red_for.total_seconds()),
            Clear(at_most=0),
        ),
        "reliability-worsening": (Condition(signal="trend", at_least="worsening"), Clear()),
        "intolerable-risk": (Condition(signal="risk_level", at_least=thresholds.at_risk_level), Clear()),
    }
    return [
        Plan(name=name, when=when, clear=clear, alertmanager=False)
        for name, (when, clear) in conditions.items()
    ]


class Rule:
    def __init__(self, plan: Plan, config: Config) -> None:
        self.plan = plan
        self.name = plan.name
        self.criterion = Criterion(plan.when, config.calendar)
        self.signal, self.when = self.criterion.signal, self.criterion.limit
        self.selects, self.read = self.criterion.selects, self.criterion.read
        self.subject = self.signal.subject
        self.clear = _clear(plan.clear, self.when, self.criterion.scale)
        self.hold = seconds(plan.hold)
        self.clear_hold = (
            self.signal.scale.clear_seconds if plan.clear.hold is None else seconds(plan.clear.hold)
        )
        self.cooldown = seconds(plan.cooldown)
        if max(self.hold, self.clear_hold, self.cooldown) > _LONGEST:
            raise ValueError("`for` and `cooldown` must be shorter than 100 years")
        self.actions = _actions(plan, config)
        self.condition = f"{plan.when.signal} {self.when.comparison} {self.when.threshold}"
        self._projects = matcher([plan.projects] if isinstance(plan.projects, str) else plan.projects)

    def covers(self, project: str, labels: dict[str, str]) -> bool:
        return self._projects(project) is not None and self.plan.labels.items() <= labels.items()


def compile_rules(config: Config) -> dict[str, Rule]:
    rules: dict[str, Rule] = {}
    for plan in default_plans(Thresholds.of(config)) if config.plans is None else config.plans:
        try:
            if plan.name in rules:
                raise ValueError("another plan has the same name")
            rules[plan.name] = Rule(plan, config)
        except ValueError as error:
            raise InputError(f"plan {plan.name!r}: {error}") from None
    return rules


def _clear(written: Clear, when: Limit, scale: Scale) -> Limit:
    limit = read_limit("clear", written, scale)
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
