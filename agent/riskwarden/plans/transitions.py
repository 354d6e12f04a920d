"""What a transition says. Each is made without its `key`, which the audit trail gives it."""

from datetime import datetime
from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from riskwarden.plans.rules import Rule
from riskwarden.plans.watch import Watch
from riskwarden.signals.conditions import Limit, subject_title
from riskwarden.signals.scales import Flag
from riskwarden_schemas.status.plans import Cause, Transition

_ENDINGS: dict[Cause, str] = {
    "finished": "finished, closed or withdrawn",
    "dormant": "unfinished, but untouched for so long that it is no longer watched",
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
        description=plan.description,
        severity=plan.severity,
        owner=plan.owner or getattr(about, "owner", None),
        runbook=plan.runbook,
        link=url and f"{url.rstrip('/')}/project?name={quote(watch.project, safe='')}",
        labels=labels,
        **_crossing(rule, rule.when, watch.subject, about, value),
    )


def cleared(firing: Transition, rule: Rule, value: float, about: object, now: datetime) -> Transition:
    facts = _crossing(rule, rule.clear, firing.subject, about, value)
    return replace(firing, time=now, status="resolved", cause="cleared", **facts)


def ended(firing: Transition, cause: Cause, now: datetime) -> Transition:
    summary = f"{subject_title(firing.subject, firing.subject_name)}: {_ENDINGS[cause]}"
    return replace(firing, time=now, status="resolved", cause=cause, summary=summary, value=None, reasons=[])


def acknowledged(firing: Transition, time: datetime, by: str | None) -> Transition:
    return replace(firing, time=time, status="acknowledged", cause="acknowledged", acknowledged_by=by)


def _crossing(rule: Rule, limit: Limit, subject: str, about: object, value: float) -> dict[str, Any]:
    """The fields of a transition that say what crossed, and why."""
    scale = rule.signal.scale
    facts = {
        "summary": rule.criterion.sentence(subject, about, value, with_limit=limit is rule.when),
        "reasons": rule.criterion.reasons(about),
        "signal": rule.plan.when.signal,
        "value": scale.publish(value),
    }
    if isinstance(scale, Flag):
        return facts
    return facts | {"comparison": limit.comparison, "threshold": scale.publish(limit.threshold)}
