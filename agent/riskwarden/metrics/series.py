"""Which parts of a project's status become which series."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from operator import attrgetter, methodcaller
from typing import Any, get_args

from riskwarden.metrics.exposition import Gauge, GaugeTable, Reader, label
from riskwarden_schemas.status import Feed, IssueCounts, ProjectStatus
from riskwarden_schemas.status.milestones import Baseline, MilestoneStatus, Success
from riskwarden_schemas.status.plans import Action, PlanStatus
from riskwarden_schemas.status.reliability import Band, FailureSource, Quantiles, ReliabilityStatus
from riskwarden_schemas.status.risks import RISK_LEVELS, CrossCheck, RiskLevel, RiskStatus, Voice

# Our own labels, and those that Prometheus and the alert rules set. A user's may not take their place.
RESERVED_LABELS = frozenset(
    {"project", "milestone", "objective", "source", "bound", "risk", "level", "plan", "subject", "feed"}
    | {"state", "result", "voice", "name", "goal", "action"}
    | {"job", "instance", "namespace", "pod", "le", "quantile", "alertname", "alertstate", "severity"}
)
_LEVEL_NUMBERS: dict[str | None, int] = {level: number for number, level in enumerate(RISK_LEVELS, 1)}
_TRENDS = {"improving": -1, "stable": 0, "worsening": 1}
_TARGETS = {"reached": 1, "in sight": 0, "not in sight": -1}
_OUTCOMES = {"delivered": 1, "waiting": 0, "retrying": 0, "refused": -1, "abandoned": -1}


def project_labels(name: str, own: Mapping[str, str]) -> str:
    """Every series carries the project's own labels, so that any alert can be routed without a join."""
    named = {f"label_{key}" if key in RESERVED_LABELS else key: value for key, value in sorted(own.items())}
    return (label("project", name) + "".join(label(key, value) for key, value in named.items()))[1:]


def _within(parent: str, field: str) -> Reader[Any]:
    return lambda subject: getattr(getattr(subject, parent), field, None)


def _fields(parent: str, *fields: str) -> dict[str, Reader[Any]]:
    return {field: _within(parent, field) for field in fields}


def _time(field: str) -> Reader[Any]:
    return lambda subject: None if (time := getattr(subject, field)) is None else time.timestamp()


def _itself(status: ProjectStatus) -> ProjectStatus:
    return status


_PROJECTS: GaugeTable[ProjectStatus, ProjectStatus] = GaugeTable(
    _itself,
    lambda status: [("", status)],
    Gauge("project_info", "1 for each project.", lambda _: 1),
    Gauge("scored_timestamp_seconds", "When the project was last scored.", _time("time")),
    Gauge("forecast_errors", "Methods that failed on the project.", lambda status: len(status.errors)),
    Gauge("issues", "Issues in each state.", _fields("issues", *IssueCounts.__struct_fields__), by="state"),
    Gauge("test_runs", "Test runs.", _within("tests", "runs")),
    Gauge(
        "test_cases",
        "Test cases, summed over runs.",
        _fields("tests", "passed", "failed", "skipped", "flaky"),
        by="result",
    ),
    Gauge("track_milestones", "Finished milestones that were scored.", _within("track_record", "milestones")),
    Gauge("track_brier_score", "Brier score of past schedule forecasts.", _within("track_record", "brier")),
    Gauge(
        "track_base_rate_brier_score",
        "Brier score of the base rate on the same milestones.",
        _within("track_record", "base_rate_brier"),
    ),
)

_FEEDS: GaugeTable[dict[Feed, datetime], datetime] = GaugeTable(
    attrgetter("last_event"),
    lambda feeds: [(label("feed", feed), time) for feed, time in feeds.items()],
    Gauge("last_event_timestamp_seconds", "Time of the feed's latest event.", methodcaller("timestamp")),
)

Milestones = dict[str, MilestoneStatus]


def _unfinished(status: ProjectStatus) -> Milestones:
    return {key: milestone for key, milestone in status.milestones.items() if milestone.state != "finished"}


def _described_milestones(milestones: Milestones) -> Iterator[tuple[str, None]]:
    for key, milestone in milestones.items():
        words = label("name", milestone.name or key) + label("goal", milestone.goal)
        yield label("milestone", key) + words + label("state", milestone.state), None


def _baselines(milestones: Milestones) -> Iterator[tuple[str, Baseline]]:
    for key, milestone in milestones.items():
        for objective, baseline in milestone.baseline.items():
            yield label("milestone", key) + label("objective", objective), baseline


def _spent_seconds(milestone: MilestoneStatus) -> float | None:
    return None if milestone.spent_hours is None else round(milestone.spent_hours * 3600)


_MILESTONE_NAMES: GaugeTable[Milestones, None] = GaugeTable(
    _unfinished,
    _described_milestones,
    Gauge("milestone_info", "1 for each unfinished milestone.", lambda _: 1),
)

_MILESTONES: GaugeTable[Milestones, MilestoneStatus] = GaugeTable(
    _unfinished,
    lambda milestones: [(label("milestone", key), milestone) for key, milestone in milestones.items()],
    Gauge(
        "success_probability",
        "Probability that the milestone meets the objective.",
        _fields("success", *Success.__struct_fields__),
        by="objective",
    ),
    Gauge("milestone_start_timestamp_seconds", "When the milestone starts.", _time("start")),
    Gauge("milestone_due_timestamp_seconds", "When the milestone is due.", _time("due")),
    Gauge(
        "milestone_finish_timestamp_seconds",
        "Quantiles of the forecast finish.",
        {"p50": _time("finish_p50"), "p85": _time("finish_p85")},
        by="bound",
    ),
    Gauge(
        "milestone_progress_ratio", "Share of the milestone's time that has passed.", attrgetter("progress")
    ),
    Gauge("milestone_scope_points", "Points that the milestone holds.", attrgetter("scope_points")),
    Gauge("milestone_target_points", "Points that must be done in time.", attrgetter("target_points")),
    Gauge("milestone_done_points", "Points that are done.", attrgetter("done_points")),
    Gauge("milestone_spent_seconds", "Working time charged to the milestone.", _spent_seconds),
    Gauge("milestone_open_bugs", "Open bugs in the milestone.", attrgetter("open_bugs")),
    Gauge("milestone_spi", "Schedule performance index: below 1 is behind.", attrgetter("spi")),
    Gauge("milestone_cpi", "Cost performance index: below 1 is over budget.", attrgetter("cpi")),
    Gauge("milestone_defect_rate", "The milestone's bugs for each point done.", attrgetter("defect_rate")),
)

_BASELINES: GaugeTable[Milestones, Baseline] = GaugeTable(
    _unfinished,
    _baselines,
    Gauge("baseline_prior", "Probability of doing better than usual, before the index.", attrgetter("prior")),
    Gauge("baseline_posterior", "Probability of doing better than usual.", attrgetter("posterior")),
    Gauge(
        "baseline_simulated", "1 if the baseline model is the simulated one.", lambda it: int(it.simulated)
    ),
)

_SOURCES: GaugeTable[dict[FailureSource, ReliabilityStatus], ReliabilityStatus] = GaugeTable(
    attrgetter("reliability"),
    lambda sources: [(label("source", source), status) for source, status in sources.items()],
    Gauge("failures", "Failures so far.", attrgetter("failures")),
    Gauge(
        "quiet_seconds", "Time since the last failure, on the source's clock.", attrgetter("quiet_seconds")
    ),
    Gauge(
        "next_failure_seconds",
        "Quantiles of the time to the next failure, on the source's clock.",
        _fields("next_failure", *Quantiles.__struct_fields__),
        by="bound",
    ),
    Gauge("failure_intensity", "Failures per second of the source's clock.", attrgetter("intensity")),
    Gauge("mtbf_seconds", "Mean time between failures.", attrgetter("mtbf")),
    Gauge("mission_seconds", "The mission time.", attrgetter("mission_seconds")),
    Gauge(
        "mission_reliability",
        "Probability of no failure in the mission time.",
        attrgetter("mission_reliability"),
    ),
    Gauge("horizon_seconds", "The horizon for further failures.", attrgetter("horizon_seconds")),
    Gauge(
        "further_failures",
        "Quantiles of the number of failures within the horizon.",
        _fields("further_failures", *Band.__struct_fields__),
        by="bound",
    ),
    Gauge("laplace_factor", "Laplace's trend statistic: below 0 is improving.", attrgetter("laplace")),
    Gauge("failure_trend", "-1 improving, 0 stable, 1 worsening.", lambda it: _TRENDS.get(it.trend or "")),
    Gauge(
        "intensity_target_state",
        "1 reached, 0 in sight, -1 not in sight.",
        lambda source: _TARGETS.get(source.target or ""),
    ),
    Gauge("time_to_target_seconds", "Further time to the target intensity.", attrgetter("seconds_to_target")),
    Gauge("scored_failure_forecasts", "Past forecasts whose failure came.", attrgetter("scored_forecasts")),
    Gauge("failure_coverage_ratio", "Share of failures inside their 90% interval.", attrgetter("coverage")),
    Gauge("flaky_ratio", "Share of watched runs with a flaky test.", attrgetter("flaky_ratio")),
)


def _value_at(level: RiskLevel) -> Reader[RiskStatus]:
    return lambda risk: risk.by_level.get(level)


_RISK_NAMES: GaugeTable[list[RiskStatus], None] = GaugeTable(
    attrgetter("risks"),
    lambda risks: [(label("risk", it.risk) + label("name", it.name or it.risk), None) for it in risks],
    Gauge("risk_info", "1 for each assessed risk.", lambda _: 1),
)

_RISKS: GaugeTable[list[RiskStatus], RiskStatus] = GaugeTable(
    attrgetter("risks"),
    lambda risks: [(label("risk", risk.risk), risk) for risk in risks],
    Gauge(
        "risk_level", "The risk's headline level, 1 (I) to 4 (IV).", lambda it: _LEVEL_NUMBERS.get(it.level)
    ),
    Gauge(
        "risk_value",
        "The risk's largest cell at each level. The largest of them is its headline value.",
        {level: _value_at(level) for level in RISK_LEVELS},
        by="level",
    ),
    Gauge("risk_experts", "Experts whose assessments count.", attrgetter("experts")),
    Gauge("risk_conflict_ratio", "How far the experts conflict, 0 to 1.", attrgetter("conflict")),
    Gauge(
        "risk_contested", "1 if the experts conflict too far for one ranking.", lambda it: int(it.contested)
    ),
)


def _worry_of(voice: Voice) -> Reader[CrossCheck]:
    return lambda check: 1 if voice in check.worried else 0 if voice in check.calm else None


_CROSS_CHECKS: GaugeTable[list[CrossCheck], CrossCheck] = GaugeTable(
    lambda status: [it for it in status.cross_checks if status.milestones[it.milestone].state != "finished"],
    lambda checks: [
        (label("milestone", it.milestone) + label("objective", it.objective), it) for it in checks
    ],
    Gauge("disagreement", "1 if some voices are worried and others calm.", lambda it: int(it.disagreement)),
    Gauge(
        "voice_worried",
        "1 if the voice is worried about the objective, 0 if it is calm.",
        {voice: _worry_of(voice) for voice in get_args(Voice)},
        by="voice",
    ),
)


def _outcome_of(action: Action) -> Reader[PlanStatus]:
    return lambda plan: _OUTCOMES[plan.deliveries[action].outcome] if action in plan.deliveries else None


_PLANS: GaugeTable[list[PlanStatus], PlanStatus] = GaugeTable(
    attrgetter("plans"),
    lambda plans: [(label("plan", plan.plan) + label("subject", plan.subject), plan) for plan in plans],
    Gauge("plan_firing", "1 while the plan fires.", lambda plan: int(plan.state == "firing")),
    Gauge("plan_pending", "1 while the plan waits out its `for`.", lambda plan: int(plan.state == "pending")),
    Gauge("plan_since_timestamp_seconds", "When the plan entered its state.", _time("since")),
    Gauge("plan_acknowledged_timestamp_seconds", "When the plan was acknowledged.", _time("acknowledged")),
    Gauge(
        "plan_delivery_state",
        "The action's latest delivery: 1 done, 0 under way, -1 failed for good.",
        {action: _outcome_of(action) for action in get_args(Action)},
        by="action",
    ),
)

TABLES: tuple[GaugeTable[Any, Any], ...] = (
    _PROJECTS,
    _FEEDS,
    _MILESTONE_NAMES,
    _MILESTONES,
    _BASELINES,
    _SOURCES,
    _RISK_NAMES,
    _RISKS,
    _CROSS_CHECKS,
    _PLANS,
)
