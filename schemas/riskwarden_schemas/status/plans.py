"""Plans' states, and the transitions between them."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Action = Literal["webhook", "kafka", "alertmanager"]
Outcome = Literal["waiting", "retrying", "delivered", "refused", "abandoned"]
Cause = Literal[
    "crossed",
    "cleared",
    "finished",
    "dormant",
    "plan removed",
    "project retired",
    "acknowledged",
]


class DeliveryStatus(Struct, frozen=True, gc=False):
    outcome: Outcome
    detail: str | None = None


class PlanStatus(Struct, kw_only=True):
    plan: str
    subject: str
    state: Literal["ok", "pending", "firing"]
    signal: str | None = None
    actions: tuple[Action, ...] = ()
    since: datetime | None = None
    # When a pending plan will fire, if its value stays as it is.
    fires_at: datetime | None = None
    acknowledged: datetime | None = None
    acknowledged_by: str | None = None
    description: str | None = None
    severity: str | None = None
    owner: str | None = None
    runbook: str | None = None
    summary: str | None = None
    reasons: list[str] = []
    deliveries: dict[Action, DeliveryStatus] = {}


class Transition(Struct, kw_only=True):
    """One entry of the audit trail. `key` is also the webhook's Idempotency-Key."""

    key: str
    time: datetime
    plan: str
    project: str
    subject: str
    status: Literal["firing", "resolved", "acknowledged"]
    summary: str
    cause: Cause = "crossed"
    fired: datetime | None = None
    acknowledged_by: str | None = None
    subject_name: str | None = None
    signal: str | None = None
    value: float | str | bool | None = None
    comparison: str | None = None
    threshold: float | str | None = None
    reasons: list[str] = []
    description: str | None = None
    severity: str | None = None
    owner: str | None = None
    runbook: str | None = None
    link: str | None = None
    labels: dict[str, str] = {}
    deliveries: dict[Action, DeliveryStatus] = {}
