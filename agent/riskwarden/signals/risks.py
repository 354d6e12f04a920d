"""Signals and findings about the experts' risks, and their cross-check with the forecasts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import get_args

from riskwarden.signals.delivery import AIMS, MILESTONE, milestone_title, watched_milestones
from riskwarden.signals.entries import WELL, Reader, Remark, Signal, Subject, at, counted
from riskwarden.signals.scales import CHANCE, FLAG, HOUR, Flag, Words
from riskwarden.signals.thresholds import Thresholds
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.risks import RISK_LEVELS, CrossCheck, RiskLevel, RiskStatus, Voice


@dataclass(slots=True)
class _CheckedMilestone:
    name: str | None
    progress: float | None
    checks: dict[str, CrossCheck]


def _checked_milestones(status: ProjectStatus) -> dict[str, _CheckedMilestone]:
    found = {
        key: _CheckedMilestone(it.name, it.progress, {}) for key, it in watched_milestones(status).items()
    }
    # A forecaster that failed is a missing voice, which would pass for agreement.
    for check in () if status.errors else status.cross_checks:
        if check.milestone in found:
            found[check.milestone].checks[check.objective] = check
    return found


def _disagreement(objective: str) -> Reader:
    return lambda milestone: getattr(milestone.checks.get(objective), "disagreement", None)


def _disagreements(milestone: _CheckedMilestone) -> list[str]:
    return [f"On {aim}. {check.summary}" for aim, check in milestone.checks.items() if check.disagreement]


def _worry_of(voice: Voice) -> Reader:
    return lambda check: 1 if voice in check.worried else 0 if voice in check.calm else None


def _value_at(level: RiskLevel) -> Reader:
    return lambda risk: risk.by_level.get(level)


def _risk_reasons(risk: RiskStatus) -> list[str]:
    if risk.value is None:
        return []
    contested = ", who disagree" if risk.contested else ""
    return [
        f"Level {risk.level} with value {risk.value:.3g}, from {counted(risk.experts, 'expert')}{contested}"
    ]


RISK = Subject(
    kind="risk",
    part=at("risks"),
    members=lambda risks, _: [(risk.risk, risk) for risk in risks],
    labels=lambda risk, _: {"risk": risk},
    selectors=("risk",),
    feeds=("assessments",),
    methods=("risk",),
    reasons=_risk_reasons,
)
_NAMED = replace(RISK, labels=lambda key, risk: {"risk": key, "name": risk.name or key})
CROSS_CHECK = replace(
    MILESTONE,
    kind="cross_check",
    part=_checked_milestones,
    feeds=("tracker", "assessments"),
    methods=("delivery", "baseline", "risk", "cross-check"),
    reasons=_disagreements,
)
_OBJECTIVE_CHECK = replace(
    CROSS_CHECK,
    members=lambda found, _: [(key, check) for key, it in found.items() for check in it.checks.values()],
    labels=lambda key, check: {"milestone": key, "objective": check.objective},
)

SIGNALS = (
    Signal(_NAMED, lambda _: 1, "1 for each risk.", series="risk_info"),
    Signal(
        RISK,
        at("level"),
        "Its headline level, 1 (I) to 4 (IV).",
        name="risk_level",
        series="risk_level",
        scale=Words(words=RISK_LEVELS, first=1),
        says="The experts put {subject} at level {value}",
    ),
    Signal(
        RISK, at("value"), "Its headline value.", name="risk_value", says="{subject} has a value of {value}"
    ),
    Signal(
        RISK,
        {level: _value_at(level) for level in RISK_LEVELS},
        "Its largest cell at each level. The largest is the headline.",
        series="risk_value",
        by="level",
    ),
    Signal(RISK, at("experts"), "Experts who count.", series="risk_experts"),
    Signal(
        RISK,
        at("conflict"),
        "How far they conflict, 0 to 1.",
        name="risk_conflict",
        series="risk_conflict_ratio",
        scale=CHANCE,
        says="The experts' conflict over {subject} is {value}",
    ),
    Signal(RISK, at("contested"), "1 if too far for one ranking.", series="risk_contested", scale=FLAG),
    Signal(
        CROSS_CHECK,
        {objective: _disagreement(objective) for objective in AIMS},
        "1 if some voices are worried and others calm.",
        name="disagreement",
        series="disagreement",
        scale=Flag(clear_seconds=HOUR),
        by="objective",
        says=lambda it: (
            f"Experts, indices and models {'dis' if _disagreements(it) else ''}agree on {{subject}}"
        ),
    ),
    Signal(
        _OBJECTIVE_CHECK,
        {voice: _worry_of(voice) for voice in get_args(Voice)},
        "1 if the voice is worried, 0 if calm.",
        series="voice_worried",
        by="voice",
    ),
)


def remarks(status: ProjectStatus, thresholds: Thresholds) -> Iterator[Remark]:
    if status.risks and (top := status.risks[0]).level:
        level, text = RISK_LEVELS.index(top.level), f"Level {top.level} risk: {top.name or top.risk}"
        if level <= RISK_LEVELS.index(thresholds.calm_level):
            yield WELL
        else:
            grave = level >= RISK_LEVELS.index(thresholds.at_risk_level)
            yield Remark("at-risk" if grave else "watch", text, ("risk_level", top.risk))
    for check in () if "tracker" in status.silent_feeds else status.cross_checks:
        milestone = status.milestones.get(check.milestone)
        if check.disagreement and milestone and milestone.state == "active":
            text = f"{milestone_title(check.milestone, milestone)}: views differ on {check.objective}"
            yield Remark("watch", text, ("disagreement", check.milestone))
