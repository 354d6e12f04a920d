"""Settings of the experts' risk ranking. The default catalogue, scales and matrix are the DDERM paper's."""

from typing import Annotated

from msgspec import Meta, field

from riskwarden_schemas.config.base import Duration, Section
from riskwarden_schemas.events import PROBABILITY_LEVELS, Name, Title
from riskwarden_schemas.status.milestones import Objective
from riskwarden_schemas.status.risks import RISK_LEVELS, RiskLevel

Share = Annotated[float, Meta(ge=0, le=1)]
Weight = Annotated[float, Meta(ge=0.001, le=1e6)]
FiveWords = Annotated[tuple[Name, ...], Meta(min_length=5, max_length=5, description="Lowest first.")]
FourWords = Annotated[tuple[Name, ...], Meta(min_length=4, max_length=4, description="Lowest first.")]
_ROW = Meta(min_length=5, max_length=5, description="Severity A to E.")

PAPER_PROBABILITY = ("Very unlikely", "Unlikely", "Even", "Possible", "Very possible")
PAPER_SEVERITY = ("Very little", "Little", "Medium", "Serious", "Catastrophic")


class RiskDefinition(Section, frozen=True):
    name: Title | None = None
    category: Name | None = None
    owner: Name | None = None
    objectives: tuple[Objective, ...] = ("schedule", "budget", "quality")


def _paper_risk(name: str, category: str, *objectives: Objective) -> RiskDefinition:
    return RiskDefinition(name=name, category=category, objectives=objectives)


DEFAULT_CATALOGUE = {
    "R1": _paper_risk("Ambiguous requirements", "requirements", "schedule", "budget", "quality"),
    "R2": _paper_risk("Misunderstanding the requirements", "requirements", "schedule", "budget", "quality"),
    "R3": _paper_risk("Frequent requirement changes", "requirements", "schedule", "budget"),
    "R4": _paper_risk(
        "Lack of effective requirement change management", "requirements", "schedule", "budget"
    ),
    "S1": _paper_risk("The plan is too ideal to be realized", "planning", "schedule", "budget"),
    "S2": _paper_risk("Too many interruptions", "planning", "schedule"),
    "S3": _paper_risk("Unspecified project milestones", "planning", "schedule"),
    "O1": _paper_risk("Lack of resource management", "management", "schedule", "budget"),
    "O2": _paper_risk(
        "Inadequate project monitoring and controlling", "management", "schedule", "budget", "quality"
    ),
    "P1": _paper_risk("Lack of skills and experience", "personnel", "schedule", "quality"),
    "P2": _paper_risk("Leave or sick", "personnel", "schedule"),
}


class Scales(Section, frozen=True):
    """The words for probability 1 to 5, severity A to E and risk level I to IV.

    Where a scale is not set, pages use the paper's words, and a sheet may use any well-known scale.
    """

    probability: FiveWords | None = None
    severity: FiveWords | None = None
    level: FourWords = ("Low", "Medium", "Significant", "High")

    def __post_init__(self) -> None:
        for words in filter(None, (self.probability, self.severity, self.level)):
            if len({word.casefold() for word in words}) < len(words):
                raise ValueError("a scale has the same word for two levels")

    def shown(self) -> dict[str, tuple[str, ...]]:
        return {
            "probability": self.probability or PAPER_PROBABILITY,
            "severity": self.severity or PAPER_SEVERITY,
            "level": self.level,
        }


class Matrix(Section, frozen=True):
    """Each cell's risk level and weight, in one row for each probability level."""

    levels: dict[str, Annotated[tuple[RiskLevel, ...], _ROW]] = field(
        default_factory=lambda: {
            "5": ("II", "III", "III", "IV", "IV"),
            "4": ("II", "II", "III", "III", "IV"),
            "3": ("I", "II", "II", "III", "IV"),
            "2": ("I", "II", "II", "III", "III"),
            "1": ("I", "I", "II", "II", "III"),
        }
    )
    weights: dict[str, Annotated[tuple[Weight, ...], _ROW]] = field(
        default_factory=lambda: {
            row: tuple(int(row) * severity for severity in range(1, 6)) for row in PROBABILITY_LEVELS
        }
    )

    def __post_init__(self) -> None:
        if not set(self.levels) == set(self.weights) == set(PROBABILITY_LEVELS):
            raise ValueError("a matrix needs exactly the rows 1, 2, 3, 4 and 5")


class CrossCheckSettings(Section, frozen=True):
    """Where each voice is worried and where it is calm. In between it is undecided."""

    experts_worried_from: RiskLevel = "IV"
    experts_calm_up_to: RiskLevel = "II"
    index_worried_below: Annotated[float, Meta(ge=0)] = 0.9
    index_calm_from: Annotated[float, Meta(ge=0)] = 1.0
    model_worried_below: Share = 0.3
    model_calm_from: Share = 0.6
    index_from_progress: Annotated[Share, Meta(description="Before this, SPI and CPI are noise.")] = 0.25

    def __post_init__(self) -> None:
        if (
            RISK_LEVELS.index(self.experts_calm_up_to) >= RISK_LEVELS.index(self.experts_worried_from)
            or self.index_calm_from < self.index_worried_below
            or self.model_calm_from < self.model_worried_below
        ):
            raise ValueError("a voice's worried and calm ranges overlap")


class RiskSettings(Section, frozen=True):
    catalogue: Annotated[
        dict[Name, RiskDefinition] | None, Meta(description="By risk id. Absent: the paper's eleven risks.")
    ] = None
    scales: Scales = Scales()
    matrix: Matrix = Matrix()
    expert_weights: Annotated[
        dict[Name, Annotated[float, Meta(ge=0, le=1e6)]], Meta(description="The default is 1; 0 leaves out.")
    ] = {}
    category_weights: Annotated[dict[Name, Weight], Meta(description="Multiplies the value.")] = {}
    expire_after: Annotated[Duration | None, Meta(description="Absent: assessments never expire.")] = None
    least_entropy: Annotated[float, Meta(ge=1e-6, le=10, description="A sure expert's weight.")] = 0.72
    contested_from: Annotated[
        float, Meta(gt=0, le=2, description="Conflict, distant levels counted twice.")
    ] = 0.6
    share_hesitation: Annotated[bool, Meta(description="Always split '3 or 4' between 3 and 4.")] = False
    chances: Annotated[
        tuple[Share, ...], Meta(min_length=5, max_length=5, description="Of probability levels 1 to 5.")
    ] = (0.1, 0.3, 0.5, 0.7, 0.9)
    review_every: Annotated[Duration, Meta(description="For risks from `review_from` up.")] = "30d"
    review_from: RiskLevel = "III"
    cross_check: CrossCheckSettings = CrossCheckSettings()

    def __post_init__(self) -> None:
        if list(self.chances) != sorted(self.chances):
            raise ValueError("`chances` must rise from level 1 to level 5")
        categories = {risk.category for risk in self.definitions().values()}
        for category in self.category_weights.keys() - categories:
            raise ValueError(f"`category_weights` names {category!r}, but no risk has that category")

    def definitions(self) -> dict[str, RiskDefinition]:
        return DEFAULT_CATALOGUE if self.catalogue is None else self.catalogue
