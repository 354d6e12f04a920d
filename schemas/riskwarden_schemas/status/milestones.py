"""A milestone's status."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct

Objective = Literal["schedule", "budget", "quality"]


class Success(Struct, gc=False):
    """The probability of meeting each objective, and all that the milestone sets."""

    schedule: float | None = None
    budget: float | None = None
    quality: float | None = None
    overall: float | None = None


class Baseline(Struct, gc=False):
    """Sarcia's view: is the milestone doing better than this organisation usually does?"""

    prior: float | None
    posterior: float | None
    simulated: bool


class Reason(Struct, gc=False):
    """An input in words, and how far it moves the schedule probability, where that can be said."""

    text: str
    effect: float | None


class FinishCurve(Struct, gc=False):
    """The chance of having finished by each time. Both rise, and straight lines join the points."""

    times: list[datetime]
    chances: list[float]


class StuckIssue(Struct, kw_only=True, gc=False):
    """An open issue that is blocked, or has been under way unusually long for its team."""

    id: str
    key: str | None = None
    url: str | None = None
    days: int
    blocked: bool = False
    # The share of the team's finished issues that took less time.
    slower_than: float | None = None


class Rescue(Struct, kw_only=True, gc=False):
    """The smallest cut, or else the smallest delay, that lifts the schedule's chance to `target`."""

    target: float
    # Null where no cut of work that has not begun is enough.
    drop_issues: int | None
    days_later: int | None


class WithRisks(Struct, kw_only=True, gc=False):
    """The forecast once the register's priced risks are added. It rests on opinion."""

    schedule: float | None
    finish_p50: datetime | None
    finish_p85: datetime | None
    # The names of the few that cost it most.
    risks: list[str] = []


class MilestoneStatus(Struct, kw_only=True):
    name: str | None = None
    state: Literal["planned", "active", "overdue", "dormant", "finished"]
    kind: Literal["sprint", "release", "epic"] | None = None
    goal: Literal["scope", "commitment"]
    start: datetime | None = None
    due: datetime | None = None
    # The day that people mean by `due`, in the calendar's zone. A due date ends at the next midnight.
    due_date: date | None = None
    open_issues: int = 0
    factors: dict[str, float | str] | None = None
    progress: float | None = None
    scope_points: float
    target_points: float | None = None
    done_points: float
    spent_hours: float | None = None
    open_bugs: int
    spi: float | None = None
    cpi: float | None = None
    defect_rate: float | None = None
    success: Success
    baseline: dict[Objective, Baseline] = {}
    # When a finished milestone's work was done, or it was closed.
    finished: datetime | None = None
    finish_p15: datetime | None = None
    finish_p50: datetime | None = None
    finish_p85: datetime | None = None
    finish_curve: FinishCurve | None = None
    hours_p50: float | None = None
    hours_p85: float | None = None
    slowest_team: str | None = None
    stuck: list[StuckIssue] = []
    rescue: Rescue | None = None
    with_risks: WithRisks | None = None
    reasons: list[Reason] = []


class TrackRecord(Struct, gc=False):
    """How the schedule forecasts for this project's finished milestones turned out."""

    milestones: int
    brier: float
    base_rate_brier: float


class PastForecast(Struct, kw_only=True, gc=False):
    """A schedule forecast for a finished milestone, at a share of the calendar time from start to due."""

    project: str
    milestone: str
    progress: float
    time: datetime
    probability: float
    success: bool
    # The milestone had already ended by then, so this forecast counts in no score.
    decided: bool
    base_rate: float


class BurnUpPoint(Struct, gc=False):
    """A milestone at one past moment."""

    time: datetime
    probability: float | None
    scope_points: float
    target_points: float | None
    done_points: float
    reasons: list[Reason]
