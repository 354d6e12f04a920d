"""What a project's page shows of its risks, beyond their statuses."""

from dataclasses import dataclass

from riskwarden.forecasts.risks import RiskRanker
from riskwarden.state.project import Project
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.risks import RiskExplanation, RiskHistory

SHOWN_RISKS = 40


@dataclass
class RiskDetail:
    ranking: list[RiskExplanation]
    histories: list[RiskHistory]
    explanation: RiskExplanation | None


def gather_risks(
    project: Project, ranker: RiskRanker, status: ProjectStatus, focus: str | None, *, whole: bool
) -> RiskDetail:
    most = None if whole else SHOWN_RISKS
    now, shown = status.time, status.risks[:most]
    return RiskDetail(
        ranking=list(filter(None, (ranker.explain(project, risk.risk, now) for risk in shown))),
        histories=ranker.histories(project, [*shown, *ranker.closed(project, now)[:most]], now),
        explanation=ranker.explain(project, focus, now) if focus else None,
    )
