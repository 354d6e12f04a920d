"""How one risk's result came about: who weighed how much, and how far they conflict."""

from collections.abc import Sequence

import numpy as np

from riskwarden.forecasts.risks import evidence
from riskwarden.forecasts.risks.evidence import Floats, tidy
from riskwarden.forecasts.risks.fusion import Fusion
from riskwarden_schemas.config.risks import Matrix
from riskwarden_schemas.events import PROBABILITY_LEVELS, SEVERITY_LEVELS, Assessment
from riskwarden_schemas.status.risks import RISK_LEVELS, AxisExplanation, MatrixCell, Opinion


def explain_axis(fusion: Fusion, assessments: Sequence[Assessment], levels: str) -> AxisExplanation | None:
    """`fusion` is of these assessments alone. None if everybody abstains."""
    others = int(fusion.speakers[0]) - 1
    if others < 0:
        return None
    with_others = fusion.views.conflict(fusion.masses, fusion.masses.sum(axis=0) - fusion.masses) / max(
        others, 1
    )
    entropies, weights, conflicts = tidy(np.array([fusion.entropy, fusion.weights, with_others])).tolist()
    masses = fusion.views.widen(fusion.masses)
    opinions = [
        Opinion(
            expert=assessment.expert,
            time=assessment.time,
            masses=_focal_sets(masses[index], levels),
            entropy=entropies[index],
            weight=weights[index],
            conflict=conflicts[index] if others else None,
        )
        for index, assessment in enumerate(assessments)
        if fusion.speaks[index]
    ]
    return AxisExplanation(
        opinions=opinions,
        average=_focal_sets(fusion.average[0], levels),
        fused=_focal_sets(fusion.fused[0], levels),
        belief=fusion.belief[0].tolist(),
        plausibility=tidy(evidence.plausibility(fusion.fused))[0].tolist(),
        conflict=float(fusion.conflict[0]) if others else None,
        overruled=bool(fusion.overruled[0]),
    )


def explain_cells(values: Floats, matrix: Matrix) -> list[MatrixCell]:
    """The cells that hold any value, largest first."""
    cells = [
        MatrixCell(
            probability=probability,
            severity=severity,
            level=matrix.levels[probability][column],
            weight=matrix.weights[probability][column],
            value=float(values[row, column]),
        )
        for row, probability in enumerate(PROBABILITY_LEVELS)
        for column, severity in enumerate(SEVERITY_LEVELS)
        if values[row, column]
    ]
    return sorted(cells, key=lambda cell: (cell.value, RISK_LEVELS.index(cell.level)), reverse=True)


def _focal_sets(masses: Floats, levels: str) -> dict[str, float]:
    return {evidence.set_key(mask, levels): mass for mask, mass in enumerate(tidy(masses).tolist()) if mass}
