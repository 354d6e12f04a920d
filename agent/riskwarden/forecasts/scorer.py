"""Turns project state into status."""

import logging
from collections.abc import Collection, Sequence
from copy import copy
from datetime import UTC, datetime
from typing import Protocol, Self

from riskwarden.forecasts.baseline import BaselineJudge
from riskwarden.forecasts.cross_check import CrossChecker
from riskwarden.forecasts.data_findings import DataReviewer
from riskwarden.forecasts.delivery.forecaster import DeliveryForecaster
from riskwarden.forecasts.models import Models
from riskwarden.forecasts.reliability import ReliabilityForecaster
from riskwarden.forecasts.risks import RiskPricer, RiskRanker
from riskwarden.forecasts.tests import TestHealthJudge
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config
from riskwarden_schemas.status import ProjectStatus

logger = logging.getLogger(__name__)


class Forecaster(Protocol):
    def annotate(self, projects: Sequence[Project], statuses: Sequence[ProjectStatus], now: datetime) -> None:
        """Writes its part of each status, and may read the parts of the methods before it."""


class Scorer:
    def __init__(self, config: Config, models: Models) -> None:
        self.delivery = DeliveryForecaster(config, models)
        self.tests = TestHealthJudge(config)
        self.reliability = ReliabilityForecaster(config, models)
        self.risks = RiskRanker(config)
        self._methods: dict[str, Forecaster] = {
            "delivery": self.delivery,
            "baseline": BaselineJudge(models),
            "tests": self.tests,
            "reliability": self.reliability,
            "risk": self.risks,
            "pricing": RiskPricer(),
            "cross-check": CrossChecker(config),
            "data": DataReviewer(),
        }
        self._labels = {name: project.labels for name, project in config.projects.items()}

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(config, Models.from_config(config))

    def without_track_records(self) -> Self:
        """They are much of a first score, and the terminal's views do not show them."""
        return self.with_delivery(self.delivery.in_outline(rescues=True))

    def in_outline(self) -> Self:
        """One that leaves out costly parts of the status that no plan can watch."""
        return self.with_delivery(self.delivery.in_outline(rescues=False))

    def with_delivery(self, method: Forecaster) -> Self:
        scorer = copy(self)
        scorer._methods = self._methods | {"delivery": method}
        return scorer

    def score(
        self, projects: Sequence[Project], now: datetime, methods: Collection[str] | None = None
    ) -> dict[str, ProjectStatus]:
        """A method that is left out leaves its part of each status empty."""
        statuses = [
            ProjectStatus(
                time=project.moment(now).astimezone(UTC),
                labels=self._labels.get(project.name, {}),
                last_event={feed: time.astimezone(UTC) for feed, time in sorted(project.last_event.items())},
                issues=project.backlog.counts(),
            )
            for project in projects
        ]
        for name, method in self._methods.items():
            if projects and (methods is None or name in methods):
                _annotate(name, method, projects, statuses, now)
        return {project.name: status for project, status in zip(projects, statuses, strict=True)}

    def age(self, project: Project, cutoff: datetime) -> None:
        """Drops the detail from before `cutoff` that no total or current forecast needs."""
        project.register.age(cutoff)
        self.reliability.age(project, cutoff)
        project.backlog.age(cutoff)


def _annotate(
    name: str,
    method: Forecaster,
    projects: Sequence[Project],
    statuses: Sequence[ProjectStatus],
    now: datetime,
) -> None:
    """A batch that fails is halved until the project at fault stands alone, as unknown."""
    findings = [len(status.data_findings) for status in statuses]
    try:
        method.annotate(projects, statuses, now)
    except Exception as error:
        for status, count in zip(statuses, findings, strict=True):
            del status.data_findings[count:]
        if len(projects) == 1:
            logger.exception("The %s forecast of %r failed", name, projects[0].name)
            statuses[0].errors.append(f"the {name} forecast failed: {error}")
            return
        half = len(projects) // 2
        _annotate(name, method, projects[:half], statuses[:half], now)
        _annotate(name, method, projects[half:], statuses[half:], now)
