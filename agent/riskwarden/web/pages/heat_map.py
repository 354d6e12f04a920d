"""The risk matrix, with each risk in its largest cell."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil

from riskwarden_schemas.config.risks import Matrix
from riskwarden_schemas.events import PROBABILITY_LEVELS, SEVERITY_LEVELS
from riskwarden_schemas.status.risks import RiskExplanation, RiskLevel, RiskStatus

_HEAT_STEPS = 3


@dataclass
class Cell:
    level: RiskLevel
    # The experts' fused belief in this cell, summed over the risks.
    belief: float = 0
    heat: int = 0
    risks: list[tuple[int, RiskStatus]] = field(default_factory=list)


def heat_map(ranking: Sequence[RiskExplanation], matrix: Matrix) -> list[list[Cell]]:
    """Rows of probability and columns of severity, lowest first. Risks carry their rank."""
    rows = [[Cell(level) for level in matrix.levels[row]] for row in PROBABILITY_LEVELS]
    for rank, risk in enumerate(ranking, 1):
        for row, probability in zip(rows, risk.status.probability or (), strict=False):
            for cell, severity in zip(row, risk.status.severity or (), strict=False):
                cell.belief += probability * severity
        for largest in risk.cells[:1]:
            row = rows[PROBABILITY_LEVELS.index(largest.probability)]
            row[SEVERITY_LEVELS.index(largest.severity)].risks.append((rank, risk.status))
    cells = [cell for row in rows for cell in row if cell.belief]
    for cell in cells:
        cell.heat = ceil(round(cell.belief / max(each.belief for each in cells), 1) * _HEAT_STEPS)
    return rows
