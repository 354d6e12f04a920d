"""Signals and findings about the experts' risks, and their cross-check with the forecasts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import get_args

from riskwarden.formatting import counted, day, percent, some_of
from riskwarden.signals.delivery import AIMS, MILESTONE, milestone_title, watched_milestones
from riskwarden.signals.entries import WELL, Reader, Remark, Signal, Subject, at
from riskwarden.signals.scales import CHANCE, FLAG, HOUR, MOMENT, Days, Flag, Words
from riskwarden.signals.thresholds import Thresholds
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.milestones import MilestoneStatus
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


def risk_title(risk: RiskStatus) -> str:
    return risk.name or risk.risk


def overdue_mitigation(risk: RiskStatus) -> str:
    what = "; ".join(filter(None, (risk.mitigation, risk.owner and f"owner: {risk.owner}")))
    return f"The mitigation of {risk_title(risk)} is overdue since {risk.mitigation_due}" + (
        what and f" ({what})"
    )


def _risk_reasons(risk: RiskStatus) -> list[str]:
    phrases = []
    if risk.value is not None:
        experts = counted(risk.experts, "expert") + (", who disagree" if risk.contested else "")
        phrases.append(f"Level {risk.level} with value {risk.value:.3g}, from {experts}")
    if risk.status != "open":
        phrases.append("It has occurred" if risk.status == "occurred" else "It is accepted")
    if risk.days:
        phrases.append(f"Without it, P85 would be {counted(risk.days, 'day')} sooner")
    if risk.mitigation:
        due = f" (due on {risk.mitigation_due})" if risk.mitigation_due else ""
        phrases.append(f"Mitigation: {risk.mitigation}{due}")
    return [*phrases, f"Owner: {risk.owner}"] if risk.owner else phrases


def _with_risks(field: str, own: Reader) -> Reader:
    """Once its last priced risk is closed, a milestone has its own forecast again, and a plan can resolve."""
    return lambda it: own(it) if it.with_risks is None else getattr(it.with_risks, field)


def _priced_reasons(milestone: MilestoneStatus) -> list[str]:
    if milestone.with_risks is None:
        return ["No priced risk threatens it"]
    return [
        f"The costliest risks: {some_of(milestone.with_risks.risks)}",
        f"On its history alone it is {percent(milestone.success.schedule)} likely to end on schedule, "
        f"and 85% likely to finish by {day(milestone.finish_p85)}",
    ]


RISK = Subject(
    kind="risk",
    part=at("risks"),
    members=lambda risks, _: [(risk.risk, risk) for risk in risks],
    label="risk",
    selectors=("risk",),
    feeds=("assessments",),
    methods=("risk",),
    reasons=_risk_reasons,
)
_NAMED = replace(RISK, details={"name": at("name")})
_PRICED_MILESTONE = replace(
    MILESTONE,
    feeds=("tracker", "assessments"),
    methods=("delivery", "risk", "pricing"),
    reasons=_priced_reasons,
)
_PRICED_RISK = replace(
    RISK,
    members=lambda risks, _: [(risk.risk, risk) for risk in risks if risk.days is not None],
    feeds=_PRICED_MILESTONE.feeds,
    methods=_PRICED_MILESTONE.methods,
)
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
    details={"objective": at("objective")},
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
        _PRICED_RISK,
        at("days"),
        "How much sooner P85 would be without it.",
        name="risk_days",
        series="risk_delay_seconds",
        scale=Days(margin=2),
        says="{subject} puts a finish back by {value}, going by P85",
    ),
    Signal(
        RISK,
        at("mitigation_overdue"),
        "1 if it is open past its mitigation's date.",
        name="mitigation_overdue",
        series="risk_mitigation_overdue",
        scale=FLAG,
        says=lambda it: (
            f"The mitigation of {{subject}} is {'' if it.mitigation_overdue else 'no longer '}overdue"
        ),
    ),
    Signal(
        RISK,
        at("review_overdue"),
        "1 if it is high and long unassessed.",
        name="review_overdue",
        series="risk_review_overdue",
        scale=FLAG,
        says=lambda it: (
            f"Nobody has assessed {{subject}} since {day(it.reviewed)}"
            if it.review_overdue
            else "{subject} no longer needs a review"
        ),
    ),
    Signal(
        _PRICED_MILESTONE,
        at("with_risks.schedule"),
        "The schedule's chance with the priced risks.",
        series="with_risks_schedule_probability",
    ),
    Signal(
        _PRICED_MILESTONE,
        {bound: at(f"with_risks.finish_{bound}") for bound in ("p50", "p85")},
        "Its finish with the priced risks.",
        series="with_risks_finish_timestamp_seconds",
        scale=MOMENT,
        by="bound",
    ),
    Signal(
        _PRICED_MILESTONE,
        _with_risks("schedule", at("success.schedule")),
        "The schedule's chance with any priced risks.",
        name="schedule_with_risks",
        scale=CHANCE,
        says="With the register's risks, {subject} is {value} likely to end on schedule",
    ),
    Signal(
        _PRICED_MILESTONE,
        _with_risks("finish_p85", at("finish_p85")),
        "P85 with any priced risks.",
        name="finish_p85_with_risks",
        scale=MOMENT,
        says="With the register's risks, {subject} is 85% likely to finish by {value}",
    ),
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
        level, text = RISK_LEVELS.index(top.level), f"Level {top.level} risk: {risk_title(top)}"
        if level <= RISK_LEVELS.index(thresholds.calm_level):
            yield WELL
        else:
            grave = level >= RISK_LEVELS.index(thresholds.at_risk_level)
            yield Remark("at-risk" if grave else "watch", text, ("risk_level", top.risk))
    if status.risks:
        yield from _of_register(status, thresholds)
    for check in () if "tracker" in status.silent_feeds else status.cross_checks:
        milestone = status.milestones.get(check.milestone)
        if check.disagreement and milestone and milestone.state == "active":
            text = f"{milestone_title(check.milestone, milestone)}: views differ on {check.objective}"
            yield Remark("watch", text, ("disagreement", check.milestone))


def _of_register(status: ProjectStatus, thresholds: Thresholds) -> Iterator[Remark]:
    for risk in status.risks:
        if risk.mitigation_overdue:
            yield Remark("watch", overdue_mitigation(risk), ("mitigation_overdue", risk.risk))
    if unreviewed := [risk for risk in status.risks if risk.review_overdue]:
        text = f"Due for a review: {some_of(list(map(risk_title, unreviewed)))}"
        yield Remark("watch", text, ("review_overdue", unreviewed[0].risk))
    # Opinion alone is a reason to watch a milestone, and never to call it at risk.
    for key, it in () if "tracker" in status.silent_feeds else status.milestones.items():
        chance = it.with_risks.schedule if it.with_risks and it.state == "active" else None
        if chance is not None and thresholds.grade(chance) != thresholds.grade(it.success.schedule):
            title = milestone_title(key, it)
            text = f"With the register's risks, {title} is {percent(chance)} likely to end on schedule"
            yield Remark("watch", text, ("schedule_with_risks", key))
