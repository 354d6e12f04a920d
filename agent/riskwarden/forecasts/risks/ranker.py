"""Keeps each project's ranking, and recomputes only the risks whose assessments changed or expired."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from riskwarden.forecasts.risks.evaluation import Evaluation, Method
from riskwarden.forecasts.risks.explanation import explain_axis, explain_cells
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.base import seconds
from riskwarden_schemas.events import PROBABILITY_LEVELS, SEVERITY_LEVELS, Assessment
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.risks import RISK_LEVELS, LeftOut, RiskExplanation, RiskLevel, RiskStatus

# Enough risks at once to spread NumPy's cost for each call, and few enough to stay in the cache.
_BATCH = 200
_HEADLINE_ORDER = {level: order for order, level in enumerate((*reversed(RISK_LEVELS), None))}


@dataclass
class _Ranking:
    """One project's result, as of a revision of its panel and a moment."""

    revision: int = 0
    moment: float = -math.inf
    statuses: dict[str, RiskStatus] = field(default_factory=dict)
    ordered: list[RiskStatus] = field(default_factory=list)
    expiries: dict[str, float] = field(default_factory=dict)
    next_expiry: float = math.inf


class RiskRanker:
    def __init__(self, config: Config) -> None:
        settings = config.risks
        self.scales = settings.scales
        self.matrix = settings.matrix
        self._method = Method(settings)
        self._lifetime = None if settings.expire_after is None else seconds(settings.expire_after)
        self._leaves_out = self._lifetime is not None or 0 in settings.expert_weights.values()
        self._rankings: WeakKeyDictionary[Project, _Ranking] = WeakKeyDictionary()

    def annotate(self, projects: Sequence[Project], statuses: Sequence[ProjectStatus], now: datetime) -> None:
        for status, ranking in zip(statuses, self.score(projects, now), strict=True):
            status.risks = ranking

    def score(self, projects: Sequence[Project], now: datetime) -> list[list[RiskStatus]]:
        """Each project's risks, highest first. An unchanged project gets the same list as before."""
        rankings = []
        changed: list[tuple[Project, _Ranking]] = []
        work: list[tuple[Project, _Ranking, list[Assessment]]] = []
        for project in projects:
            ranking = self._rankings.get(project) or _Ranking()
            moment = self._moment(project, now)
            if moment < ranking.moment:
                ranking = _Ranking()
            if ranking.revision != project.assessments.revision or moment >= ranking.next_expiry:
                # Out of the cache until it is whole again, in case this batch fails.
                self._rankings.pop(project, None)
                changed.append((project, ranking))
                work += [(project, ranking, panel) for panel in self._take_stale(project, ranking, moment)]
            rankings.append(ranking)

        for start in range(0, len(work), _BATCH):
            batch = work[start : start + _BATCH]
            statuses = Evaluation(self._method, [panel for _, _, panel in batch]).statuses()
            for (project, ranking, _), status in zip(batch, statuses, strict=True):
                if self._is_listed(status, project, ranking.moment):
                    ranking.statuses[status.risk] = status
        for project, ranking in changed:
            ranking.ordered = sorted(ranking.statuses.values(), key=_headline_order)
            self._rankings[project] = ranking
        return [ranking.ordered for ranking in rankings]

    def explain(self, project: Project, risk: str, now: datetime) -> RiskExplanation | None:
        """None for a risk that is not in the ranking."""
        experts = project.assessments.risks.get(risk, {})
        moment = self._moment(project, now)
        if not experts:
            return None
        panel = self._panel(experts, moment)
        evaluation = Evaluation(self._method, [panel])
        (status,) = evaluation.statuses()
        if not self._is_listed(status, project, moment):
            return None
        reasons = {expert: self._why_left_out(experts[expert], moment) for expert in sorted(experts)}
        return RiskExplanation(
            status=status,
            probability=explain_axis(evaluation.probability, panel, PROBABILITY_LEVELS),
            severity=explain_axis(evaluation.severity, panel, SEVERITY_LEVELS),
            cells=explain_cells(evaluation.cells[0], self.matrix),
            left_out={expert: reason for expert, reason in reasons.items() if reason},
        )

    def _moment(self, project: Project, now: datetime) -> float:
        """Time matters only where assessments expire."""
        return 0 if self._lifetime is None else project.moment(now).timestamp()

    def _take_stale(self, project: Project, ranking: _Ranking, moment: float) -> list[list[Assessment]]:
        """Removes the results that no longer hold, and returns the panels to evaluate in their place."""
        stale = list(project.assessments.changed_since(ranking.revision))
        if moment >= ranking.next_expiry:
            stale += [risk for risk, expiry in ranking.expiries.items() if moment >= expiry]
        panels = []
        for risk in dict.fromkeys(stale):
            ranking.statuses.pop(risk, None)
            panels.append(panel := self._panel(project.assessments.risks[risk], moment))
            if self._lifetime is not None:
                ends = (each.time.timestamp() + self._lifetime for each in panel)
                ranking.expiries[risk] = min((end for end in ends if end > moment), default=math.inf)
        ranking.revision, ranking.moment = project.assessments.revision, moment
        ranking.next_expiry = min(ranking.expiries.values(), default=math.inf)
        return panels

    def _panel(self, experts: Mapping[str, Assessment], moment: float) -> list[Assessment]:
        """In a fixed order, so that sums do not depend on arrival. Those who are left out abstain."""
        panel = list(map(experts.__getitem__, sorted(experts)))
        if not self._leaves_out:
            return panel
        return [
            replace(each, probability={}, severity={}) if self._why_left_out(each, moment) else each
            for each in panel
        ]

    def _is_listed(self, status: RiskStatus, project: Project, moment: float) -> bool:
        """A withdrawn risk is gone. One whose assessments have expired stays, as unknown."""
        assessments = project.assessments.risks[status.risk].values()
        return status.experts > 0 or any(
            self._why_left_out(each, moment) == "expired" for each in assessments
        )

    def _why_left_out(self, assessment: Assessment, moment: float) -> LeftOut | None:
        if not (assessment.probability or assessment.severity):
            return "withdrawn"
        if self._lifetime is not None and moment >= assessment.time.timestamp() + self._lifetime:
            return "expired"
        return None if self._method.trust(assessment.expert) else "weight 0"


def rank_within_levels(risks: Sequence[RiskStatus]) -> dict[RiskLevel, list[str]]:
    """The paper's four rankings: at each level, the risks that have a value there, largest first."""
    return {
        level: [
            risk for _, risk in sorted((-r.by_level[level], r.risk) for r in risks if level in r.by_level)
        ]
        for level in reversed(RISK_LEVELS)
    }


def _headline_order(status: RiskStatus) -> tuple[int, float, str]:
    return _HEADLINE_ORDER[status.level], -(status.value or 0), status.risk
