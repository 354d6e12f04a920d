"""Sarcia's control step: for each objective, do the experts, the index and the models tell one story?"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple, get_args

from riskwarden.formatting import percent
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.milestones import MilestoneStatus, Objective
from riskwarden_schemas.status.risks import RISK_LEVELS, CrossCheck, RiskStatus, Voice

Mood = Literal["worried", "calm", "undecided"]
_OBJECTIVES: tuple[Objective, ...] = get_args(Objective)


class _View(NamedTuple):
    voice: Voice
    mood: Mood
    evidence: str


class CrossChecker:
    def __init__(self, config: Config) -> None:
        self._settings = config.risks.cross_check

    def annotate(self, projects: Sequence[Project], statuses: Sequence[ProjectStatus], now: datetime) -> None:
        for status in statuses:
            status.cross_checks = self.check(status.milestones, status.risks)

    def check(
        self, milestones: Mapping[str, MilestoneStatus], risks: Sequence[RiskStatus]
    ) -> list[CrossCheck]:
        """`risks` are in headline order. An objective is checked once two voices have a view of it."""
        checks = []
        for milestone, status in milestones.items():
            if status.state != "active":
                continue
            for objective in _OBJECTIVES:
                views = self._data_views(status, objective)
                if views and (experts := self._experts_view(risks, objective)):
                    views.insert(0, experts)
                if len(views) > 1:
                    checks.append(_compare(milestone, objective, views))
        return checks

    def _experts_view(self, risks: Sequence[RiskStatus], objective: Objective) -> _View | None:
        """The exposure of an objective is the highest risk that bears on it."""
        highest = next((risk for risk in risks if objective in risk.objectives), None)
        if highest is None or highest.level is None:
            return None
        level = RISK_LEVELS.index(highest.level)
        mood = _mood(
            worried=level >= RISK_LEVELS.index(self._settings.experts_worried_from),
            calm=level <= RISK_LEVELS.index(self._settings.experts_calm_up_to),
        )
        return _View("experts", mood, f"the experts ({highest.risk} at level {highest.level})")

    def _data_views(self, status: MilestoneStatus, objective: Objective) -> list[_View]:
        settings = self._settings
        views = []
        if (status.progress or 0) >= settings.index_from_progress:
            name, index = ("SPI", status.spi) if objective == "schedule" else ("CPI", status.cpi)
            if objective != "quality" and index is not None:
                mood = _mood(
                    worried=index < settings.index_worried_below, calm=index >= settings.index_calm_from
                )
                views.append(_View("index", mood, f"the index ({name} {index:.2f})"))
            baseline = status.baseline.get(objective)
            # A simulated baseline does not know what is usual in this organisation.
            if baseline is not None and baseline.posterior is not None and not baseline.simulated:
                views.append(self._model_view("baseline", baseline.posterior))
        if (probability := getattr(status.success, objective)) is not None:
            views.append(self._model_view("forecast", probability))
        return views

    def _model_view(self, voice: Voice, probability: float) -> _View:
        mood = _mood(
            worried=probability < self._settings.model_worried_below,
            calm=probability >= self._settings.model_calm_from,
        )
        return _View(voice, mood, f"the {voice} ({percent(probability)})")


def _mood(*, worried: bool, calm: bool) -> Mood:
    return "worried" if worried else "calm" if calm else "undecided"


def _compare(milestone: str, objective: Objective, views: Sequence[_View]) -> CrossCheck:
    sides: dict[Mood, list[_View]] = {"worried": [], "calm": [], "undecided": []}
    for view in views:
        sides[view.mood].append(view)
    return CrossCheck(
        milestone=milestone,
        objective=objective,
        worried=[view.voice for view in sides["worried"]],
        calm=[view.voice for view in sides["calm"]],
        undecided=[view.voice for view in sides["undecided"]],
        disagreement=bool(sides["worried"] and sides["calm"]),
        summary=" ".join(
            f"{mood.capitalize()}: {', '.join(view.evidence for view in side)}."
            for mood, side in sides.items()
            if side
        ),
    )
