"""What a transition says. Each is made without its `key`, which the journal gives it."""

from datetime import datetime
from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from riskwarden.plans.rules import Limit, Rule
from riskwarden.plans.watch import Watch
from riskwarden.signals.catalogue import evidence
from riskwarden.signals.scales import Flag, Words
from riskwarden_schemas.status.plans import Cause, Transition

_ENDINGS: dict[Cause, str] = {
    "finished": "finished or withdrawn",
    "plan removed": "the plan was removed, or no longer covers it",
    "project retired": "the project was retired",
}


def fired(
    watch: Watch,
    rule: Rule,
    value: float,
    about: object,
    now: datetime,
    labels: dict[str, str],
    url: str | None,
) -> Transition:
    plan, name = rule.plan, getattr(about, "name", None)
    return Transition(
        key="",
        time=now,
        fired=now,
        plan=plan.name,
        project=watch.project,
        subject=watch.subject,
        subject_name=name,
        status="firing",
        reasons=evidence(about),
        description=plan.description,
        severity=plan.severity,
        owner=plan.owner or getattr(about, "owner", None),
        runbook=plan.runbook,
        link=url and f"{url.rstrip('/')}/project?name={quote(watch.project, safe='')}",
        labels=labels,
        **_crossing(rule, rule.when, _title(watch.subject, name), value),
    )


def cleared(firing: Transition, rule: Rule, value: float, about: object, now: datetime) -> Transition:
    facts = _crossing(rule, rule.clear, _title(firing.subject, getattr(about, "name", None)), value)
    return replace(firing, time=now, status="resolved", cause="cleared", reasons=evidence(about), **facts)


def ended(firing: Transition, cause: Cause, now: datetime) -> Transition:
    summary = f"{_title(firing.subject, firing.subject_name)}: {_ENDINGS[cause]}"
    return replace(firing, time=now, status="resolved", cause=cause, summary=summary, value=None, reasons=[])


def acknowledged(firing: Transition, time: datetime) -> Transition:
    return replace(firing, time=time, status="acknowledged", cause="acknowledged")


def _title(subject: str, name: str | None) -> str:
    return subject if name in (None, subject) else f"{name} ({subject})"


def _crossing(rule: Rule, limit: Limit, subject: str, value: float) -> dict[str, Any]:
    """The fields of a transition that say what crossed, and by how much."""
    scale = rule.signal.scale
    facts = {
        "summary": _summary(rule, limit, subject, value),
        "signal": rule.plan.when.signal,
        "value": scale.publish(value),
    }
    if isinstance(scale, Flag):
        return facts
    return facts | {"comparison": limit.comparison, "threshold": scale.publish(limit.threshold)}


def _summary(rule: Rule, limit: Limit, subject: str, value: float) -> str:
    scale, when = rule.signal.scale, rule.plan.when
    option = when.bound or when.objective
    qualifier = f" ({option})" if option else ""
    if isinstance(scale, Flag):
        return f"{subject}: experts, indices and models {'disagree' if value else 'agree again'}{qualifier}"
    if rule.kind == "feed":
        # Silence fires the moment it passes its threshold, so by how much says nothing.
        quiet, allowed = scale.show(value), scale.show(limit.threshold)
        return f"{subject}: the last event was {quiet} ago; the limit is {allowed}"
    start = f"{subject}: the {rule.signal.words}{qualifier} is"
    if value == limit.threshold:
        return f"{start} {scale.show(value)}, at the threshold"
    side = "above" if limit.upwards else "below"
    if isinstance(scale, Words):
        return f"{start} {scale.show(value)}, {side} {scale.show(limit.threshold)}"
    # Rounding must not make a value look equal to the threshold that it crossed.
    digits = next((n for n in range(3, 17) if scale.show(value, n) != scale.show(limit.threshold, n)), 3)
    gap = scale.show(abs(value - limit.threshold))
    return f"{start} {scale.show(value, digits)}, which is {gap} {side} {scale.show(limit.threshold, digits)}"
