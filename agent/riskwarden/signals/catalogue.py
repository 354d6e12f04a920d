"""The published values that a plan can watch, and the evidence that a message gives for each."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from math import inf
from typing import Any, Literal

from riskwarden.signals.scales import Flag, Rate, Scale, Seconds, Words
from riskwarden_schemas.config.plans import Condition, SignalName
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.milestones import MilestoneStatus
from riskwarden_schemas.status.reliability import ReliabilityStatus
from riskwarden_schemas.status.risks import CrossCheck, RiskStatus

Kind = Literal["milestone", "cross_check", "source", "risk", "feed"]
# Each subject's id, and the part of the status that is about it.
Subjects = list[tuple[str, Any]]

_LEVELS = ("I", "II", "III", "IV")
_TRENDS = ("improving", "stable", "worsening")
_RANK: dict[str | None, int] = {word: rank for words in (_LEVELS, _TRENDS) for rank, word in enumerate(words)}

_FEEDS = {"milestone": ("tracker",), "cross_check": ("tracker", "assessments"), "risk": ("assessments",)}

_SHARE = Scale(high=1, margin=0.05)
_INDEX = Scale(margin=0.05)
_AMOUNT = Scale(relative_margin=0.1)
_ROUGH = Scale(relative_margin=0.2)
_WAIT = Seconds(relative_margin=0.2)
_HOUR = 3600


@dataclass(frozen=True)
class Signal:
    kind: Kind
    words: str
    scale: Scale
    read: Callable[[Any, Condition], float | None]
    option: str | None = None


@dataclass(slots=True)
class CheckedMilestone:
    name: str | None
    progress: float | None
    checks: list[CrossCheck]


def _posterior(milestone: MilestoneStatus, when: Condition) -> float | None:
    baseline = milestone.baseline.get(when.objective or "schedule")
    return None if baseline is None else baseline.posterior


def _disagreement(milestone: CheckedMilestone, when: Condition) -> float | None:
    verdicts = (each.disagreement for each in milestone.checks if when.objective in (None, each.objective))
    return max(verdicts, default=None)


def _next_failure(source: ReliabilityStatus, when: Condition) -> float | None:
    return getattr(source.next_failure, when.bound or "p50", None)


def _further_failures(source: ReliabilityStatus, when: Condition) -> float | None:
    return getattr(source.further_failures, when.bound or "p50", None)


SIGNALS: dict[SignalName, Signal] = {
    "schedule_probability": Signal(
        "milestone", "schedule probability", _SHARE, lambda m, _: m.success.schedule
    ),
    "budget_probability": Signal("milestone", "budget probability", _SHARE, lambda m, _: m.success.budget),
    "quality_probability": Signal("milestone", "quality probability", _SHARE, lambda m, _: m.success.quality),
    "overall_probability": Signal("milestone", "overall probability", _SHARE, lambda m, _: m.success.overall),
    "baseline_posterior": Signal("milestone", "baseline posterior", _SHARE, _posterior, "objective"),
    "spi": Signal("milestone", "SPI", _INDEX, lambda m, _: m.spi),
    "cpi": Signal("milestone", "CPI", _INDEX, lambda m, _: m.cpi),
    "open_bugs": Signal("milestone", "number of open bugs", _AMOUNT, lambda m, _: m.open_bugs),
    "defect_rate": Signal("milestone", "defect rate", _AMOUNT, lambda m, _: m.defect_rate),
    "disagreement": Signal(
        "cross_check", "disagreement", Flag(clear_seconds=_HOUR), _disagreement, "objective"
    ),
    "next_failure": Signal("source", "time to the next failure", _WAIT, _next_failure, "bound"),
    "further_failures": Signal("source", "number of further failures", _ROUGH, _further_failures, "bound"),
    "intensity": Signal("source", "failure intensity", Rate(relative_margin=0.2), lambda s, _: s.intensity),
    "mtbf": Signal("source", "mean time between failures", _WAIT, lambda s, _: s.mtbf),
    "mission_reliability": Signal(
        "source", "mission reliability", _SHARE, lambda s, _: s.mission_reliability
    ),
    "laplace": Signal("source", "Laplace factor", Scale(low=-inf, margin=0.5), lambda s, _: s.laplace),
    "trend": Signal(
        "source", "trend", Words(high=2, words=_TRENDS, clear_seconds=_HOUR), lambda s, _: _RANK.get(s.trend)
    ),
    "flaky_ratio": Signal(
        "source", "flaky ratio", Scale(high=1, relative_margin=0.2), lambda s, _: s.flaky_ratio
    ),
    "risk_level": Signal("risk", "risk level", Words(high=3, words=_LEVELS), lambda r, _: _RANK.get(r.level)),
    "risk_value": Signal("risk", "risk value", _AMOUNT, lambda r, _: r.value),
    "risk_conflict": Signal("risk", "experts' conflict", _SHARE, lambda r, _: r.conflict),
    "silence": Signal("feed", "silence", Seconds(), lambda quiet, _: quiet),
}


def subjects_of(kind: Kind, status: ProjectStatus, now: datetime) -> Subjects:
    """The subjects that have not finished."""
    if kind == "milestone":
        return [each for each in status.milestones.items() if each[1].state != "finished"]
    if kind == "risk":
        return [(risk.risk, risk) for risk in status.risks]
    if kind == "source":
        return list(status.reliability.items())
    if kind == "feed":
        return [(feed, max(0.0, (now - time).total_seconds())) for feed, time in status.last_event.items()]
    # A forecaster that failed is a missing voice, which would pass for agreement.
    checks = () if status.errors else status.cross_checks
    return [
        (name, CheckedMilestone(each.name, each.progress, [one for one in checks if one.milestone == name]))
        for name, each in subjects_of("milestone", status, now)
    ]


def feeds_of(kind: Kind, subject: str) -> tuple[str, ...]:
    """The feeds whose events move a subject's signals."""
    return _FEEDS.get(kind) or ("tracker" if subject == "bugs" else subject,)


def has_finished(kind: Kind, subject: str, status: ProjectStatus) -> bool:
    """For a subject that a plan no longer finds. After a forecaster failed, absence says nothing."""
    return not status.errors or (kind in ("milestone", "cross_check") and subject in status.milestones)


def evidence(about: object) -> list[str]:
    """Why a subject stands as it does, in a few phrases."""
    if isinstance(about, MilestoneStatus):
        target = about.scope_points if about.target_points is None else about.target_points
        gone = "" if about.progress is None else f" with {about.progress:.0%} of the time gone"
        return [
            f"{about.done_points:g} of {target:g} points done{gone}",
            *(r.text for r in about.reasons[:3]),
        ]
    if isinstance(about, CheckedMilestone):
        return [f"{each.objective}: {each.summary}" for each in about.checks if each.disagreement]
    if isinstance(about, ReliabilityStatus):
        phrases = [
            f"failures so far: {about.failures}",
            about.trend and f"the trend is {about.trend}",
            about.note,
        ]
        return [phrase for phrase in phrases if phrase]
    if isinstance(about, RiskStatus) and about.value is not None:
        experts = f"{about.experts} expert{'' if about.experts == 1 else 's'}"
        contested = ", who disagree" if about.contested else ""
        return [f"level {about.level} with value {about.value:.3g}, from {experts}{contested}"]
    return []
