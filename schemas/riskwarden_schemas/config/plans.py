"""Contingency plans."""

from typing import Annotated, Literal

from msgspec import Meta, field

from riskwarden_schemas.config.base import Duration, Section
from riskwarden_schemas.status.milestones import Objective

Threshold = float | Annotated[str, Meta(max_length=64, description="Such as 50%, 12h, IV or worsening.")]
Pattern = Annotated[str, Meta(min_length=1, description="A name, in which * stands for any text.")]
Text = Annotated[str, Meta(min_length=1, max_length=2048)]


class Comparison(Section, frozen=True, kw_only=True):
    below: Threshold | None = None
    above: Threshold | None = None
    at_least: Threshold | None = None
    at_most: Threshold | None = None


class Condition(Comparison, frozen=True, kw_only=True):
    signal: Annotated[str, Meta(max_length=64, description="One of those in docs/reference/signals.md.")]
    milestone: Annotated[Pattern | None, Meta(description="Only milestones with this id or name.")] = None
    min_progress: Annotated[float, Meta(ge=0, le=1, description="Share of the milestone's time.")] | None = (
        None
    )
    objective: Objective | None = None
    risk: Pattern | None = None
    source: Literal["tests", "bugs", "failures", "tracker", "assessments"] | None = None
    bound: Literal["p05", "p25", "p50", "p75", "p95"] | None = None


class Clear(Comparison, frozen=True, kw_only=True):
    hold: Duration | None = field(default=None, name="for")


class Webhook(Section, frozen=True):
    url: str
    secret: Annotated[str | None, Meta(description="Replaces actions.webhook_secret.")] = None
    headers: dict[str, str] = {}


class Plan(Section, frozen=True, kw_only=True):
    name: Annotated[str, Meta(min_length=1, max_length=128)]
    description: Annotated[Text | None, Meta(description="What to do when the plan fires.")] = None
    projects: Pattern | Annotated[tuple[Pattern, ...], Meta(min_length=1)] = "*"
    labels: Annotated[dict[str, str], Meta(description="Only projects that have all these labels.")] = {}
    when: Condition
    clear: Clear = Clear()
    hold: Duration = field(default=0, name="for")
    cooldown: Annotated[Duration, Meta(description="The least time from resolving to firing again.")] = 0
    severity: Text = "warning"
    owner: Text | None = None
    runbook: Text | None = None
    webhook: str | Webhook | None = None
    kafka_topic: Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,249}$")] | None = None
    alertmanager: Annotated[bool | None, Meta(description="Absent: true if any is configured.")] = None


class Alertmanager(Section, frozen=True):
    url: str
    headers: dict[str, str] = {}


class ActionSettings(Section, frozen=True):
    """What all plans' actions share."""

    webhook_secret: Annotated[str | None, Meta(description="Signs every webhook.")] = None
    timeout: Annotated[Duration, Meta(description="How long a receiver may take to answer.")] = "15s"
    alertmanagers: Annotated[tuple[str | Alertmanager, ...], Meta(description="Every replica.")] = ()
    alert_resend: Annotated[Duration, Meta(description="How often an alert is pushed again.")] = "1m"
    alert_lifetime: Annotated[Duration, Meta(description="How long an alert outlives its last push.")] = "1d"
    history_pause: Annotated[Duration, Meta(description="How long plans wait for more old events.")] = "2s"
    audit_entries: Annotated[int, Meta(ge=1, description="Transitions kept for each project.")] = 1000
