"""The experts' ranking, and where it disagrees with the data."""

from datetime import date, datetime
from typing import Literal, get_args

from msgspec import Struct

from riskwarden_schemas.events import RiskState
from riskwarden_schemas.status.milestones import Objective

RiskLevel = Literal["I", "II", "III", "IV"]
Voice = Literal["experts", "index", "baseline", "forecast"]
LeftOut = Literal["withdrawn", "expired", "weight 0"]
RISK_LEVELS: tuple[RiskLevel, ...] = get_args(RiskLevel)


class RiskStatus(Struct, kw_only=True, gc=False):
    """`probability` and `severity` are the fused masses of the five single levels, lowest first."""

    risk: str
    name: str | None = None
    category: str | None = None
    owner: str | None = None
    objectives: tuple[Objective, ...] = ()
    level: RiskLevel | None
    value: float | None
    by_level: dict[RiskLevel, float]
    probability: list[float] | None
    severity: list[float] | None
    experts: int
    conflict: float | None = None
    contested: bool = False
    hesitant: bool = False
    status: RiskState = "open"
    mitigation: str | None = None
    # The day that people mean, in the calendar's zone.
    mitigation_due: date | None = None
    mitigation_overdue: bool = False
    reviewed: datetime | None = None
    review_overdue: bool = False
    delay_days: float | tuple[float, ...] | None = None
    # The ids or names of the milestones that it threatens. Null is all.
    milestones: tuple[str, ...] | None = None
    chance: float | None = None
    # How much sooner P85 would be without it, in the milestone where that is most.
    days: float | None = None
    days_milestone: str | None = None


class RiskPoint(Struct, gc=False):
    """How a risk stood from `time` until the next point."""

    time: datetime
    status: RiskState
    level: RiskLevel | None
    value: float | None


class RiskHistory(Struct):
    risk: RiskStatus
    points: list[RiskPoint]


class CrossCheck(Struct, kw_only=True):
    """Who is worried about one objective of a milestone, and who is calm. Both at once is a disagreement."""

    milestone: str
    objective: Objective
    worried: list[Voice]
    calm: list[Voice]
    undecided: list[Voice] = []
    disagreement: bool
    summary: str = ""


class Opinion(Struct, kw_only=True):
    """One expert's view of probability or of severity, and its share of the average."""

    expert: str
    time: datetime
    masses: dict[str, float]
    entropy: float
    weight: float
    conflict: float | None


class AxisExplanation(Struct, kw_only=True):
    """How probability or severity was fused. Masses are keyed as in events: `4`, `3|4`, `1|2|3|4|5`."""

    opinions: list[Opinion]
    average: dict[str, float]
    fused: dict[str, float]
    belief: list[float]
    plausibility: list[float]
    conflict: float | None
    overruled: bool


class MatrixCell(Struct, kw_only=True):
    probability: str
    severity: str
    level: RiskLevel
    weight: float
    value: float


class RiskExplanation(Struct, kw_only=True):
    """The only place where experts are named. It is never part of the status or the metrics."""

    status: RiskStatus
    probability: AxisExplanation | None
    severity: AxisExplanation | None
    cells: list[MatrixCell]
    left_out: dict[str, LeftOut]
