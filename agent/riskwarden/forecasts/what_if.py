"""A milestone's forecast as it stands, beside what a change of scope or date would make of it."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from riskwarden.forecasts.scorer import Scorer
from riskwarden.state.project import Project
from riskwarden_schemas.status.milestones import MilestoneStatus


class Change(Struct, forbid_unknown_fields=True):
    project: str
    milestone: str
    drop_points: Annotated[float, Meta(ge=-1e9, le=1e9)] = 0
    days_later: Annotated[float, Meta(ge=-3650, le=3650)] = 0


class Comparison(Struct):
    before: MilestoneStatus
    after: MilestoneStatus


def compare(project: Project, scorer: Scorer, now: datetime, change: Change) -> Comparison:
    return Comparison(
        before=scorer.delivery.what_if(project, change.milestone, now),
        after=scorer.delivery.what_if(
            project, change.milestone, now, drop_points=change.drop_points, days_later=change.days_later
        ),
    )
