"""From assessments to each risk's level, value and chance."""

from collections.abc import Sequence
from itertools import chain
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from riskwarden.forecasts.risks.catalogue import Catalogue
from riskwarden.forecasts.risks.evidence import pignistic, tidy
from riskwarden.forecasts.risks.fusion import Fusion
from riskwarden.state.register import KnownRisk, name_key
from riskwarden_schemas.config.risks import RiskSettings
from riskwarden_schemas.events import PROBABILITY_LEVELS
from riskwarden_schemas.status.risks import RISK_LEVELS, RiskStatus

T = TypeVar("T")


class Method:
    """The settings, in the form that the arithmetic needs."""

    def __init__(self, settings: RiskSettings) -> None:
        self.settings = settings
        self.catalogue = Catalogue(settings)
        self.cell_weights = np.array([settings.matrix.weights[row] for row in PROBABILITY_LEVELS], float)
        levels = np.array([settings.matrix.levels[row] for row in PROBABILITY_LEVELS])
        self.cells_of_level = np.array([levels == level for level in RISK_LEVELS])
        self._trust = {name_key(expert): weight for expert, weight in settings.expert_weights.items()}

    def trust(self, expert: str) -> float:
        return self._trust.get(name_key(expert), 1.0)


class Evaluation:
    """Each risk has at least one assessment."""

    def __init__(self, method: Method, risks: Sequence[KnownRisk]) -> None:
        self._settings = settings = method.settings
        self._risks = risks
        self._definitions = list(map(method.catalogue.define, risks))
        assessments = list(chain.from_iterable(risk.assessments for risk in risks))
        sizes = np.array([len(risk.assessments) for risk in risks])
        trust = np.ones(len(assessments))
        if settings.expert_weights:
            trust[:] = [method.trust(each.expert) for each in assessments]
        self.probability = Fusion(
            [each.probability for each in assessments], trust, sizes, settings.least_entropy
        )
        self.severity = Fusion([each.severity for each in assessments], trust, sizes, settings.least_entropy)
        speaks = (self.probability.speaks | self.severity.speaks).astype(np.intp)
        self._experts = np.add.reduceat(speaks, np.cumsum(sizes) - sizes)

        importance = [settings.category_weights.get(risk.category or "", 1.0) for risk in self._definitions]
        self.cells = tidy(
            np.array(importance)[:, None, None]
            * method.cell_weights
            * self.probability.level_masses(settings.share_hesitation)[:, :, None]
            * self.severity.level_masses(settings.share_hesitation)[:, None, :]
        )
        self._level_values = (self.cells[:, None] * method.cells_of_level).max(axis=(2, 3))

    def statuses(self) -> list[RiskStatus]:
        probability, severity = self.probability, self.severity
        conflict = np.maximum(probability.conflict, severity.conflict)
        comparable = (probability.speakers > 1) | (severity.speakers > 1)
        in_conflict = comparable & (
            np.maximum(probability.discord, severity.discord) >= self._settings.contested_from
        )
        contested = (in_conflict | probability.overruled | severity.overruled).tolist()
        hesitant = (probability.hesitant | severity.hesitant).tolist()
        # Of two equal cells, the higher level is the headline.
        headlines = (len(RISK_LEVELS) - 1 - self._level_values[:, ::-1].argmax(axis=1)).tolist()
        probabilities, severities = (
            _known(axis.belief.tolist(), axis.speakers) for axis in (probability, severity)
        )
        conflicts, experts = _known(conflict.tolist(), comparable), self._experts.tolist()
        chances = tidy((pignistic(probability.fused) * self._settings.chances).sum(axis=1))
        known_chances = _known(chances.tolist(), probability.speakers)
        statuses = []
        for index, values in enumerate(self._level_values.tolist()):
            risk, definition, headline = self._risks[index], self._definitions[index], headlines[index]
            statuses.append(
                RiskStatus(
                    risk=risk.id,
                    name=definition.name,
                    category=definition.category,
                    owner=definition.owner,
                    objectives=definition.objectives,
                    level=RISK_LEVELS[headline] if values[headline] else None,
                    value=values[headline] or None,
                    by_level={
                        level: value for level, value in zip(RISK_LEVELS, values, strict=True) if value
                    },
                    probability=probabilities[index],
                    severity=severities[index],
                    experts=experts[index],
                    conflict=conflicts[index],
                    contested=contested[index],
                    hesitant=hesitant[index],
                    status=(risk.entry and risk.entry.status) or "open",
                    chance=known_chances[index],
                )
            )
        return statuses


def _known(values: list[T], known: NDArray[np.generic]) -> list[T | None]:
    return [value if is_known else None for value, is_known in zip(values, known.tolist(), strict=True)]
