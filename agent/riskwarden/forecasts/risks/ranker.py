"""Keeps each project's ranking, and recomputes only the risks that an event or the clock has changed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, time
from weakref import WeakKeyDictionary
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from riskwarden.forecasts.risks.evaluation import Evaluation, Method
from riskwarden.forecasts.risks.explanation import explain_axis, explain_cells
from riskwarden.state.project import Project
from riskwarden.state.register import KnownRisk, RiskVersions, name_key
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.base import seconds
from riskwarden_schemas.events import PROBABILITY_LEVELS, SEVERITY_LEVELS, Assessment, parse_day_or_time
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.risks import (
    RISK_LEVELS,
    LeftOut,
    RiskExplanation,
    RiskHistory,
    RiskLevel,
    RiskPoint,
    RiskStatus,
)

# Enough risks at once to spread NumPy's cost for each call, and few enough to stay in the cache.
_BATCH = 200
_HISTORY_POINTS = 200
_HEADLINE_ORDER = {level: order for order, level in enumerate((*reversed(RISK_LEVELS), None))}


@dataclass
class _Ranking:
    """One project's result, as of a revision of its register and a moment. Keys are `name_key`s."""

    revision: int = 0
    moment: float = -math.inf
    statuses: dict[str, RiskStatus] = field(default_factory=dict)
    ordered: list[RiskStatus] = field(default_factory=list)
    points: dict[str, list[RiskPoint]] = field(default_factory=dict)
    # When the clock alone next changes each risk.
    expiries: dict[str, float] = field(default_factory=dict)
    next_expiry: float = math.inf


class RiskRanker:
    def __init__(self, config: Config) -> None:
        settings = config.risks
        self._method = Method(settings)
        self._zone = ZoneInfo(config.calendar.timezone)
        self._lifetime = math.inf if settings.expire_after is None else seconds(settings.expire_after)
        self._leaves_out = self._lifetime < math.inf or 0 in settings.expert_weights.values()
        self._review_every = seconds(settings.review_every)
        self._reviewed_levels = RISK_LEVELS[RISK_LEVELS.index(settings.review_from) :]
        self._rankings: WeakKeyDictionary[Project, _Ranking] = WeakKeyDictionary()

    def annotate(self, projects: Sequence[Project], statuses: Sequence[ProjectStatus], now: datetime) -> None:
        for status, ranking in zip(statuses, self.score(projects, now), strict=True):
            status.risks = ranking

    def score(self, projects: Sequence[Project], now: datetime) -> list[list[RiskStatus]]:
        """Each project's risks that are not closed, highest first. An unchanged one gets the same list."""
        rankings: list[_Ranking | None] = []
        changed: list[tuple[Project, _Ranking]] = []
        work: list[tuple[_Ranking, str, KnownRisk]] = []
        for project in projects:
            register = project.register
            if not register.risks:
                rankings.append(None)
                continue
            ranking, moment = self._rankings.get(project), project.moment(now).timestamp()
            if ranking is None or moment < ranking.moment:
                ranking = _Ranking()
            if ranking.revision != register.revision or moment >= ranking.next_expiry:
                # Out of the cache until it is whole again, in case this batch fails.
                self._rankings.pop(project, None)
                changed.append((project, ranking))
                stale = list(register.changed_since(ranking.revision))
                if moment >= ranking.next_expiry:
                    stale += [key for key, expiry in ranking.expiries.items() if moment >= expiry]
                work += [(ranking, key, register.risks[key].known()) for key in dict.fromkeys(stale)]
                ranking.revision, ranking.moment = register.revision, moment
            rankings.append(ranking)

        for start in range(0, len(work), _BATCH):
            batch = work[start : start + _BATCH]
            counted = [self._counted(risk, ranking.moment) for ranking, _, risk in batch]
            statuses = Evaluation(self._method, counted).statuses()
            for (ranking, key, risk), status in zip(batch, statuses, strict=True):
                ranking.expiries[key] = self._add_register(status, risk, ranking.moment)
                ranking.points.pop(key, None)
                ranking.statuses.pop(key, None)
                if self._is_listed(status, risk, ranking.moment):
                    ranking.statuses[key] = status
        for project, ranking in changed:
            live = (status for status in ranking.statuses.values() if status.status != "closed")
            ranking.ordered = sorted(live, key=_headline_order)
            ranking.next_expiry = min(ranking.expiries.values())
            self._rankings[project] = ranking
        return [ranking.ordered if ranking else [] for ranking in rankings]

    def closed(self, project: Project, now: datetime) -> list[RiskStatus]:
        statuses = self._ranking(project, now).statuses.values()
        return sorted((status for status in statuses if status.status == "closed"), key=_headline_order)

    def history(self, project: Project, risk: str, now: datetime) -> RiskHistory | None:
        """None for a risk that is neither ranked nor closed."""
        ranking, key = self._ranking(project, now), name_key(risk)
        if key not in ranking.statuses:
            return None
        if key not in ranking.points:
            ranking.points[key] = self._points(project.register.risks[key])
        return RiskHistory(ranking.statuses[key], ranking.points[key])

    def histories(self, project: Project, risks: Sequence[RiskStatus], now: datetime) -> list[RiskHistory]:
        """With the statuses given, which may be priced."""
        found = ((risk, self.history(project, risk.risk, now)) for risk in risks)
        return [RiskHistory(risk, history.points) for risk, history in found if history]

    def explain(self, project: Project, risk: str, now: datetime) -> RiskExplanation | None:
        """None for a risk that is neither ranked nor closed."""
        ranking, key = self._ranking(project, now), name_key(risk)
        if key not in ranking.statuses:
            return None
        known = project.register.risks[key].known()
        counted = self._counted(known, ranking.moment)
        evaluation = Evaluation(self._method, [counted])
        reasons = {each.expert: self._why_left_out(each, ranking.moment) for each in known.assessments}
        return RiskExplanation(
            status=ranking.statuses[key],
            probability=explain_axis(evaluation.probability, counted.assessments, PROBABILITY_LEVELS),
            severity=explain_axis(evaluation.severity, counted.assessments, SEVERITY_LEVELS),
            cells=explain_cells(evaluation.cells[0], self._method.settings.matrix),
            left_out={expert: reason for expert, reason in reasons.items() if reason},
        )

    def _ranking(self, project: Project, now: datetime) -> _Ranking:
        self.score([project], now)
        return self._rankings.get(project) or _Ranking()

    def _points(self, versions: RiskVersions) -> list[RiskPoint]:
        times = versions.change_times()[-_HISTORY_POINTS:]
        past = [self._counted(versions.known(moment), moment.timestamp()) for moment in times]
        points: list[RiskPoint] = []
        for moment, status in zip(times, Evaluation(self._method, past).statuses(), strict=True):
            point = RiskPoint(moment.astimezone(UTC), status.status, status.level, status.value)
            if not points or replace(points[-1], time=moment) != point:
                points.append(point)
        return points

    def _counted(self, risk: KnownRisk, moment: float) -> KnownRisk:
        """Those who are left out abstain, and so does a stand-in where nobody has assessed the risk."""
        if risk.entry and not risk.assessments:
            nobody = Assessment(risk.entry.project, risk.entry.time, risk.id, "", {}, {})
            return risk._replace(assessments=[nobody])
        if not self._leaves_out:
            return risk
        return risk._replace(
            assessments=[
                replace(each, probability={}, severity={}) if self._why_left_out(each, moment) else each
                for each in risk.assessments
            ]
        )

    def _add_register(self, status: RiskStatus, risk: KnownRisk, moment: float) -> float:
        """Fills in a new status from the register, and returns when the clock will next change it."""
        times = [each.time for each in risk.assessments if each.probability or each.severity]
        changes = [each.timestamp() + self._lifetime for each in times] if self._leaves_out else []
        status.reviewed = reviewed = max(times).astimezone(UTC) if times else None
        if reviewed and status.level in self._reviewed_levels and status.status in ("open", "accepted"):
            changes.append(reviewed.timestamp() + self._review_every)
            status.review_overdue = moment >= changes[-1]
        if entry := risk.entry:
            status.owner = entry.owner or status.owner
            status.mitigation = entry.mitigation or None
            status.delay_days = None if entry.delay_days == () else entry.delay_days
            status.milestones = entry.milestones or None
            if entry.mitigation_due:
                due = parse_day_or_time(entry.mitigation_due)
                if isinstance(due, datetime):
                    end = due.timestamp()
                    status.mitigation_due = (
                        due.astimezone(self._zone) if 1 < due.year < 9999 else due
                    ).date()
                else:
                    end = datetime.combine(due, time.max, self._zone).timestamp()
                    status.mitigation_due = due
                if status.status == "open":
                    changes.append(end)
                    status.mitigation_overdue = moment >= end
        return min((change for change in changes if change > moment), default=math.inf)

    def _is_listed(self, status: RiskStatus, risk: KnownRisk, moment: float) -> bool:
        """A withdrawn risk is gone, unless it is registered. An expired one stays, as unknown."""
        return (
            status.experts > 0
            or risk.entry is not None
            or any(self._why_left_out(each, moment) == "expired" for each in risk.assessments)
        )

    def _why_left_out(self, assessment: Assessment, moment: float) -> LeftOut | None:
        if not (assessment.probability or assessment.severity):
            return "withdrawn"
        if moment >= assessment.time.timestamp() + self._lifetime:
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
