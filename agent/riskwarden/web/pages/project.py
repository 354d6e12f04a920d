"""What one project's page shows beyond its status."""

from dataclasses import dataclass

from msgspec import Struct

from riskwarden.errors import InputError
from riskwarden.forecasts.reliability.curve import Curve
from riskwarden.forecasts.scorer import Scorer
from riskwarden.signals.delivery import open_milestones
from riskwarden.state.project import Project
from riskwarden.web.pages.risks import RiskDetail, gather_risks
from riskwarden_schemas.queries import Change, WhatIf
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.milestones import BurnUpPoint, PastForecast
from riskwarden_schemas.status.reliability import FailureSource


class Focus(Struct):
    name: str
    milestone: str | None = None
    risk: str | None = None
    drop_points: float = 0
    days_later: float = 0


@dataclass
class Detail:
    milestone: str | None
    burn_up: list[BurnUpPoint]
    what_if: WhatIf | None
    past: list[PastForecast]
    curves: dict[FailureSource, Curve | None]
    risks: RiskDetail


def gather(project: Project, scorer: Scorer, status: ProjectStatus, focus: Focus) -> Detail:
    # The moment of the status, so that the charts end at the figures above them.
    now = status.time
    milestone = focus.milestone or next(iter(open_milestones(status) or finished_milestones(status)), None)
    if milestone is not None and milestone not in status.milestones:
        raise InputError(f"project {focus.name!r} has no milestone {milestone!r}")
    what_if = None
    if milestone and (focus.drop_points or focus.days_later):
        what_if = scorer.delivery.what_if(
            project, Change(focus.name, milestone, focus.drop_points, focus.days_later), now
        )
    return Detail(
        milestone=milestone,
        burn_up=scorer.delivery.burn_up(project, milestone, now) if milestone else [],
        what_if=what_if,
        past=scorer.delivery.past_forecasts(project, now) if status.track_record else [],
        curves={source: scorer.reliability.curve(project, source, now) for source in status.reliability},
        risks=gather_risks(project, scorer.risks, status, focus.risk),
    )


def finished_milestones(status: ProjectStatus) -> list[str]:
    """The last to start comes first."""
    finished = {
        key: each.start or status.time for key, each in status.milestones.items() if each.state == "finished"
    }
    return sorted(finished, key=finished.__getitem__, reverse=True)
