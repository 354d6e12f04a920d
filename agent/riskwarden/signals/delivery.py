"""Signals and findings about milestones."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from math import inf

from riskwarden.forecasts.silence import UNDER_WAY
from riskwarden.formatting import counted, day, number, percent, some_of
from riskwarden.signals.entries import WELL, Reader, Reasons, Remark, Signal, Subject, at
from riskwarden.signals.project import PROJECT
from riskwarden.signals.scales import CHANCE, DAY, FLAG, MOMENT, Days, Hours, Scale
from riskwarden.signals.thresholds import Thresholds
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.milestones import MilestoneStatus, Objective

AIMS: dict[Objective, str] = {
    "schedule": "on schedule",
    "budget": "within budget",
    "quality": "within its bug limit",
}
# Sorts an unknown probability after every known one.
UNKNOWN_LAST = 2.0
_NEVER = datetime.max.replace(tzinfo=UTC)
_RECENTLY = timedelta(days=14)
_INDEX = Scale(margin=0.05)
_HOURS = Hours(relative_margin=0.05)


def watched_milestones(status: ProjectStatus) -> dict[str, MilestoneStatus]:
    """Those that have series and can raise an alarm."""
    return {key: it for key, it in status.milestones.items() if it.state not in ("finished", "dormant")}


def open_milestones(status: ProjectStatus) -> list[str]:
    """Those under way, then those planned, then the dormant, each by least likely and then soonest."""
    unfinished = [
        (
            each.state == "dormant",
            each.state == "planned",
            lowest_chance(each),
            each.finish_p50 or _NEVER,
            key,
        )
        for key, each in status.milestones.items()
        if each.state != "finished"
    ]
    return [key for *_, key in sorted(unfinished)]


def milestone_title(key: str, milestone: MilestoneStatus) -> str:
    return milestone.name or f"Milestone {key}"


def lowest_chance(milestone: MilestoneStatus) -> float:
    success = milestone.success
    return min(
        (each for each in (success.schedule, success.budget, success.quality) if each is not None),
        default=UNKNOWN_LAST,
    )


def due_day(milestone: MilestoneStatus) -> str:
    return str(milestone.due_date or day(milestone.due))


def days_late(milestone: MilestoneStatus) -> float | None:
    if milestone.finish_p85 is None or milestone.due is None:
        return None
    return (milestone.finish_p85 - milestone.due).total_seconds() / DAY


def work_done(milestone: MilestoneStatus) -> str:
    target = milestone.scope_points if milestone.target_points is None else milestone.target_points
    if milestone.done_points > target:
        return f"{number(milestone.done_points)} points done, with {number(target)} committed"
    return f"{number(milestone.done_points)} of {number(target)} points done"


def likely_finish(milestone: MilestoneStatus) -> str | None:
    if milestone.finish_p50 is None:
        return None
    surely = f", and 85% likely by {day(milestone.finish_p85)}" if milestone.finish_p85 else ""
    team = f"; {milestone.slowest_team} finishes last" if milestone.slowest_team else ""
    return f"Likely to finish around {day(milestone.finish_p50)}{surely}{team}"


def stuck_issues(milestone: MilestoneStatus) -> str | None:
    names = [
        f"{issue.key or issue.id} ({'blocked, ' if issue.blocked else ''}{counted(issue.days, 'day')})"
        for issue in milestone.stuck
    ]
    return f"Stuck: {some_of(names)}" if names else None


def rescue(milestone: MilestoneStatus) -> str | None:
    if (way := milestone.rescue) is None:
        return None
    ways = [
        *([f"drop {counted(way.drop_issues, 'issue')} not yet begun"] if way.drop_issues else []),
        *([f"move the due date by {counted(way.days_later, 'day')}"] if way.days_later else []),
    ]
    return f"To reach {percent(way.target)}, {' or '.join(ways)}" if ways else None


def _schedule_reasons(milestone: MilestoneStatus) -> list[str]:
    progress = work_done(milestone)
    if milestone.state == "overdue":
        progress += f"; it was due on {due_day(milestone)}"
    elif milestone.due is not None and milestone.progress is not None:
        progress += f" with {milestone.progress:.0%} of the time gone; it is due on {due_day(milestone)}"
    causes = [reason.text for reason in milestone.reasons[:2]]
    phrases = [progress, likely_finish(milestone), *causes, stuck_issues(milestone), rescue(milestone)]
    return [phrase for phrase in phrases if phrase]


def _budget_reasons(milestone: MilestoneStatus) -> list[str]:
    spent = "" if milestone.spent_hours is None else f" for {number(milestone.spent_hours)} hours"
    phrases = [work_done(milestone) + spent]
    if milestone.cpi:
        phrases.append(f"The work so far cost {1 / milestone.cpi:.0%} of what the budget allows for it")
    if milestone.hours_p50 is not None:
        likely, surely = number(milestone.hours_p50), number(milestone.hours_p85)
        phrases.append(f"Likely to take {likely} hours in all, and 85% likely at most {surely}")
    return phrases


def _quality_reasons(milestone: MilestoneStatus) -> list[str]:
    return [f"{counted(milestone.open_bugs, 'bug')} open, with {work_done(milestone)}"]


REASONS: dict[str, Reasons] = {
    "schedule": _schedule_reasons,
    "budget": _budget_reasons,
    "quality": _quality_reasons,
}


def _weakest_reasons(milestone: MilestoneStatus) -> list[str]:
    chances = {aim: chance for aim in AIMS if (chance := getattr(milestone.success, aim)) is not None}
    if not chances:
        return []
    weakest = min(chances, key=chances.__getitem__)
    each = ", ".join(f"{percent(chance)} {AIMS[aim]}" for aim, chance in chances.items())
    return [each, *REASONS[weakest](milestone)]


MILESTONE = Subject(
    kind="milestone",
    part=watched_milestones,
    members=lambda milestones, _: milestones.items(),
    label="milestone",
    selectors=("milestone", "min_progress"),
    feeds=("tracker",),
    methods=("delivery", "baseline"),
    reasons=_schedule_reasons,
)
_DESCRIBED = replace(MILESTONE, details={field: at(field) for field in ("name", "goal", "state")})


def _chance(objective: str, aim: str) -> Signal:
    return Signal(
        MILESTONE,
        at(f"success.{objective}"),
        "The chance of meeting the objective; `overall` is all that are set.",
        name=f"{objective}_probability",
        series="success_probability",
        labels={"objective": objective},
        scale=CHANCE,
        says=lambda it: (
            "{subject} is overdue"
            if it.state == "overdue" and objective in ("schedule", "overall")
            else f"{{subject}} is {{value}} likely to end {aim}"
        ),
        reasons=REASONS.get(objective, _weakest_reasons),
    )


def _finish(percentile: int) -> Signal:
    return Signal(
        MILESTONE,
        at(f"finish_p{percentile}"),
        "When it will have finished, with that chance.",
        name=f"finish_p{percentile}",
        series="milestone_finish_timestamp_seconds",
        labels={"bound": f"p{percentile}"},
        scale=MOMENT,
        says=f"{{subject}} is {percentile}% likely to finish by {{value}}",
    )


def _hours(percentile: int) -> Signal:
    return Signal(
        MILESTONE,
        at(f"hours_p{percentile}"),
        "The work that it will have cost at most, with that chance.",
        name=f"hours_p{percentile}",
        series="milestone_effort_seconds",
        labels={"bound": f"p{percentile}"},
        scale=_HOURS,
        says=f"{{subject}} is {percentile}% likely to cost at most {{value}} hours",
        reasons=_budget_reasons,
    )


def _baseline(field: str) -> dict[str, Reader]:
    def of(objective: Objective) -> Reader:
        return lambda milestone: getattr(milestone.baseline.get(objective), field, None)

    return {objective: of(objective) for objective in AIMS}


SIGNALS = (
    Signal(_DESCRIBED, lambda _: 1, "1 unless it is finished or dormant.", series="milestone_info"),
    *(_chance(objective, aim) for objective, aim in AIMS.items()),
    _chance("overall", "with all its objectives met"),
    *map(_finish, (15, 50, 85)),
    Signal(
        MILESTONE,
        days_late,
        "How far P85 is past the due date.",
        name="days_late",
        series="milestone_late_seconds",
        scale=Days(low=-inf, margin=2),
        says=lambda it: (
            "{subject} may finish {value} late, going by P85"
            if (days_late(it) or 0) > 0
            else "{subject} is 85% likely to finish by its due date"
        ),
    ),
    *map(_hours, (50, 85)),
    Signal(
        MILESTONE,
        lambda it: len(it.stuck),
        "Issues that are blocked or unusually old.",
        name="stuck_issues",
        series="milestone_stuck_issues",
        says=lambda it: f"{{subject}} has {counted(len(it.stuck), 'stuck issue')}",
    ),
    Signal(
        MILESTONE,
        lambda it: None if it.due is None else it.state == "overdue",
        "1 if it is unfinished past its due date.",
        name="overdue",
        series="milestone_overdue",
        scale=FLAG,
        says=lambda it: "{subject} is overdue" if it.state == "overdue" else "{subject} is no longer overdue",
    ),
    Signal(MILESTONE, at("start"), "Its start.", series="milestone_start_timestamp_seconds", scale=MOMENT),
    Signal(MILESTONE, at("due"), "Its due time.", series="milestone_due_timestamp_seconds", scale=MOMENT),
    Signal(MILESTONE, at("progress"), "The share of its time gone.", series="milestone_progress_ratio"),
    Signal(MILESTONE, at("scope_points"), "Points that it holds.", series="milestone_scope_points"),
    Signal(MILESTONE, at("target_points"), "Points due in time.", series="milestone_target_points"),
    Signal(MILESTONE, at("done_points"), "Points done.", series="milestone_done_points"),
    Signal(
        MILESTONE, at("spent_hours"), "Work charged to it.", series="milestone_spent_seconds", scale=_HOURS
    ),
    Signal(
        MILESTONE,
        at("open_bugs"),
        "Its open bugs.",
        name="open_bugs",
        series="milestone_open_bugs",
        says=lambda it: f"{{subject}} has {counted(it.open_bugs, 'open bug')}",
        reasons=_quality_reasons,
    ),
    Signal(
        MILESTONE,
        at("spi"),
        "Schedule performance index: below 1 is behind.",
        name="spi",
        series="milestone_spi",
        scale=_INDEX,
        says="{subject} has a schedule index (SPI) of {value}",
    ),
    Signal(
        MILESTONE,
        at("cpi"),
        "Cost performance index: below 1 is over budget.",
        name="cpi",
        series="milestone_cpi",
        scale=_INDEX,
        says="{subject} has a cost index (CPI) of {value}",
        reasons=_budget_reasons,
    ),
    Signal(
        MILESTONE,
        at("defect_rate"),
        "Its bugs for each point done.",
        name="defect_rate",
        series="milestone_defect_rate",
        says="{subject} has {value} bugs for each point done",
        reasons=_quality_reasons,
    ),
    Signal(
        MILESTONE,
        _baseline("posterior"),
        "The chance of doing better than usual, not of making it.",
        name="baseline_posterior",
        series="baseline_posterior",
        scale=CHANCE,
        by="objective",
        default="schedule",
        says="{subject} is {value} likely to do better than usual on {by}",
        reasons=REASONS,
    ),
    Signal(
        MILESTONE,
        _baseline("prior"),
        "That chance before the index.",
        series="baseline_prior",
        by="objective",
    ),
    Signal(
        MILESTONE,
        _baseline("simulated"),
        "1 while the baseline is the simulated one.",
        series="baseline_simulated",
        scale=FLAG,
        by="objective",
    ),
    Signal(PROJECT, at("track_record.milestones"), "Finished milestones scored.", series="track_milestones"),
    Signal(PROJECT, at("track_record.brier"), "Their forecasts' Brier score.", series="track_brier_score"),
    Signal(
        PROJECT,
        at("track_record.base_rate_brier"),
        "The base rate's Brier score.",
        series="track_base_rate_brier_score",
    ),
)


def remarks(status: ProjectStatus, thresholds: Thresholds) -> Iterator[Remark]:
    """A forecast from a silent tracker is no finding, whether good or bad. A date that has passed is."""
    if "tracker" not in status.last_event and not status.milestones:
        return
    under_way = {key: each for key, each in status.milestones.items() if each.state in UNDER_WAY}
    silent = "tracker" in status.silent_feeds
    for key, each in sorted(under_way.items(), key=lambda item: (lowest_chance(item[1]), item[0])):
        if each.state == "overdue":
            likely = f", and is likely to finish around {day(each.finish_p50)}" if each.finish_p50 else ""
            text = f"{milestone_title(key, each)} is overdue: it was due on {due_day(each)}{likely}"
            yield Remark("at-risk", text, ("schedule_probability", key))
        if not silent:
            yield from _of_forecast(key, each, thresholds)
    if not under_way:
        yield Remark("unknown", "No milestone is under way")
    elif all(each.success.schedule is None for each in under_way.values()):
        titles = some_of([milestone_title(key, each) for key, each in under_way.items()])
        undated = all(each.due is None for each in under_way.values())
        yield Remark("unknown", f"{titles}: {'no due date to judge by' if undated else 'no forecast yet'}")
    for key, each in status.milestones.items():
        # Or a project would look best just after it missed a release.
        missed = each.state == "finished" and each.goal == "scope" and each.success.schedule == 0
        if missed and not silent and each.due and status.time - _RECENTLY < each.due <= status.time:
            yield Remark("watch", f"{milestone_title(key, each)} missed its due date")


def _of_forecast(key: str, milestone: MilestoneStatus, thresholds: Thresholds) -> Iterator[Remark]:
    title = milestone_title(key, milestone)
    # A sprint ends on its date whatever is left, so only a scope goal can run late.
    late = (days_late(milestone) or 0) if milestone.goal == "scope" else 0
    for objective, aim in AIMS.items():
        chance = getattr(milestone.success, objective)
        if chance is None or (objective == "schedule" and milestone.state == "overdue"):
            continue
        if (grade := thresholds.grade(chance)) != "on-track":
            text = f"{title} is {percent(chance)} likely to end {aim}"
            yield Remark(grade, text, (f"{objective}_probability", key))
        elif objective == "schedule" and late > thresholds.late_days:
            text = f"{title} may finish {counted(late, 'day')} late, going by P85"
            yield Remark("watch", text, ("days_late", key))
        else:
            yield WELL
