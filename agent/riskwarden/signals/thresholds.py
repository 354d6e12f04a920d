"""Where figures become a concern, for a project's state, the default plans and the shipped rules alike."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from riskwarden_schemas.config import Config
from riskwarden_schemas.status.findings import ProjectState
from riskwarden_schemas.status.risks import RiskLevel
from riskwarden_schemas.status.tests import SILENT_AFTER


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    at_risk_below: float
    watch_below: float
    at_risk_level: RiskLevel
    calm_level: RiskLevel
    # An alarm waits until this share of a milestone's time is gone.
    min_progress: float = 0.2
    # How far P85 may be past the due date.
    late_days: int = 7
    red_for: timedelta = timedelta(hours=4)
    silent_after: timedelta = SILENT_AFTER

    @classmethod
    def of(cls, config: Config) -> Self:
        settings = config.risks.cross_check
        return cls(
            at_risk_below=settings.model_worried_below,
            watch_below=settings.model_calm_from,
            at_risk_level=settings.experts_worried_from,
            calm_level=settings.experts_calm_up_to,
        )

    @property
    def recovered_from(self) -> float:
        """An alarm lasts until the chance is back here, so that one which hovers raises no second."""
        return min(round(self.at_risk_below + 0.2, 6), self.watch_below)

    def grade(self, chance: float | None) -> ProjectState:
        if chance is None:
            return "unknown"
        return (
            "at-risk" if chance < self.at_risk_below else "watch" if chance < self.watch_below else "on-track"
        )
