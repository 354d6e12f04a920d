"""Questions about delivery, and their answers. Unknown is `null`."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from riskwarden_schemas.status.milestones import MilestoneStatus

MAX_DAYS_MOVED = 3650


class Change(Struct, forbid_unknown_fields=True):
    """The milestone goes by its id or name, and the issues by their keys or ids, with commas between."""

    project: str
    milestone: str
    drop_points: Annotated[float, Meta(ge=-1e9, le=1e9)] = 0
    days_later: Annotated[float, Meta(ge=-MAX_DAYS_MOVED, le=MAX_DAYS_MOVED)] = 0
    drop_issues: str = ""
    target: Annotated[float, Meta(gt=0, lt=1)] | None = None


class NamedIssue(Struct):
    id: str
    key: str | None
    url: str | None


class WhatIf(Struct):
    """With a target, `after` is with the smallest cut. A cut or a delay is null if none is enough."""

    before: MilestoneStatus
    after: MilestoneStatus
    drop_issues: list[str] | None = None
    issues: list[NamedIssue] = []
    days_later: int | None = None


class WhenQuery(Struct, forbid_unknown_fields=True):
    project: str
    issues: Annotated[int, Meta(ge=1, le=10**9)]


class When(Struct):
    """A time is null if it is more than ten years off, or if nothing was finished in the last year."""

    issues: int
    finish_p15: datetime | None
    finish_p50: datetime | None
    finish_p85: datetime | None


class HowManyQuery(Struct, forbid_unknown_fields=True):
    project: str
    by: str


class HowMany(Struct):
    """Percentiles of the issues done: it is 85% likely to be at least `p15`."""

    by: datetime
    p05: int | None
    p15: int | None
    p50: int | None
    p85: int | None
    p95: int | None
