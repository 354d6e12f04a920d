"""Tables of work items, from any tracker."""

from typing import Annotated, Literal

from msgspec import Meta

from riskwarden_schemas.config.base import Section

WorkItemField = Literal[
    "id", "created", "started", "done", "cancelled", "updated", "status", "resolution",
    "type", "points", "team", "release", "release_due", "url",
]  # fmt: skip


class WorkItemSettings(Section, frozen=True):
    columns: Annotated[dict[WorkItemField, str], Meta(description="The name of each field's column.")] = {}
