"""What one project's page shows beyond its status."""

from dataclasses import dataclass

from riskwarden.forecasts.reliability.curve import Curve
from riskwarden.forecasts.scorer import Scorer
from riskwarden.signals.delivery import open_milestones
from riskwarden.state.project import Project
from riskwarden.web.pages.portfolio import leading_milestone
from riskwarden.web.pages.questions import FlowAnswers, Questions, ask_flow, ask_what_if
from riskwarden.web.pages.record import PastRecord, gather_record
from riskwarden.web.pages.risks import RiskDetail, gather_risks
from riskwarden_schemas.queries import WhatIf
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.milestones import BurnUpPoint
from riskwarden_schemas.status.reliability import FailureSource
from riskwarden_schemas.status.tests import MOST_NAMES, TestHealth


class Focus(Questions, kw_only=True):
    name: str
    milestone: str | None = None
    risk: str | None = None
    # The one long list that is shown whole.
    all: str | None = None


@dataclass
class Detail:
    milestone: str | None
    burn_up: list[BurnUpPoint]
    what_if: WhatIf | str | None
    flow: FlowAnswers | None
    record: PastRecord | None
    tests: TestHealth | None
    curves: dict[FailureSource, Curve | None]
    risks: RiskDetail


def gather(project: Project, scorer: Scorer, status: ProjectStatus, focus: Focus) -> Detail:
    # The moment of the status, so that the charts end at the figures above them.
    now, delivery = status.time, scorer.delivery
    leading = leading_milestone(status)
    choices = focus.milestone, leading, *finished_milestones(status)[:1], *open_milestones(status)[:1]
    milestone = next((key for key in choices if key in status.milestones), None)
    what_if = None
    if milestone and focus.milestone in (None, milestone):
        what_if = ask_what_if(delivery, project, status, milestone, focus)
    tests = status.test_health
    if tests and focus.all == "tests":
        tests = scorer.tests.health(project, now, None, None, MOST_NAMES)
    has_flow = not leading and "tracker" in status.last_event
    return Detail(
        milestone=milestone,
        burn_up=delivery.burn_up(project, milestone, now) if milestone else [],
        what_if=what_if,
        flow=ask_flow(delivery, project, status, focus) if has_flow else None,
        record=gather_record(delivery, project, status, focus.all == "record") if milestone else None,
        tests=tests,
        curves={source: scorer.reliability.curve(project, source, now) for source in status.reliability},
        risks=gather_risks(project, scorer.risks, status, focus.risk, whole=focus.all == "risks"),
    )


def finished_milestones(status: ProjectStatus) -> list[str]:
    """The last to end comes first."""
    ends = {
        key: each.finished or each.due or each.start or status.time
        for key, each in status.milestones.items()
        if each.state == "finished"
    }
    return sorted(ends, key=ends.__getitem__, reverse=True)
