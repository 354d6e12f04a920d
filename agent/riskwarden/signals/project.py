"""Signals about a project as a whole, its feeds and its plans."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple, get_args

from riskwarden.formatting import duration
from riskwarden.signals.entries import Reader, Remark, Signal, Subject, at, each_of
from riskwarden.signals.scales import FLAG, MOMENT, Seconds, Words
from riskwarden.signals.thresholds import Thresholds
from riskwarden_schemas.status import Feed, IssueCounts, ProjectStatus
from riskwarden_schemas.status.findings import ProjectState
from riskwarden_schemas.status.plans import Action

WORST_FIRST: tuple[ProjectState, ...] = get_args(ProjectState)
_OUTCOMES = {"delivered": 1, "waiting": 0, "retrying": 0, "refused": -1, "abandoned": -1}


class _LastEvent(NamedTuple):
    time: datetime
    age: float


def _outcome_of(action: Action) -> Reader:
    return lambda plan: _OUTCOMES[plan.deliveries[action].outcome] if action in plan.deliveries else None


PROJECT = Subject(kind="project", part=lambda status: status, members=lambda status, _: [("", status)])
FEED = Subject(
    kind="feed",
    part=at("last_event"),
    members=lambda feeds, now: [
        (feed, _LastEvent(time, max(0.0, (now - time).total_seconds()))) for feed, time in feeds.items()
    ],
    label="feed",
    selectors=("source",),
    sources=get_args(Feed),
    feeds=get_args(Feed),
)
PLAN = Subject(
    kind="plan",
    part=at("plans"),
    members=lambda plans, _: [(plan.plan, plan) for plan in plans],
    label="plan",
    details={"subject": at("subject")},
)
_RAISED_PLAN = replace(
    PLAN,
    members=lambda plans, _: [(plan.plan, plan) for plan in plans if plan.state != "ok" and plan.signal],
    details={"subject": at("subject"), "signal": at("signal")},
)

SIGNALS = (
    Signal(PROJECT, lambda _: 1, "1 for each project.", series="project_info"),
    Signal(
        PROJECT,
        at("state"),
        "0 on track, 1 unknown, 2 watch, 3 stale, 4 at risk.",
        series="project_state",
        scale=Words(words=WORST_FIRST[::-1]),
    ),
    Signal(PROJECT, at("time"), "When it was last scored.", series="scored_timestamp_seconds", scale=MOMENT),
    Signal(PROJECT, lambda it: len(it.errors), "Methods that failed on it.", series="forecast_errors"),
    Signal(PROJECT, lambda it: len(it.data_findings), "Doubts about its data.", series="data_findings"),
    Signal(
        PROJECT,
        each_of("issues", IssueCounts.__struct_fields__),
        "Issues in each state.",
        series="issues",
        by="state",
    ),
    Signal(FEED, at("time"), "The feed's latest event.", series="last_event_timestamp_seconds", scale=MOMENT),
    Signal(
        FEED,
        at("age"),
        "Time since the feed's latest event.",
        name="silence",
        scale=Seconds(),
        says="The last event of the {subject} feed was {value} ago",
    ),
    Signal(PLAN, lambda it: it.state == "firing", "1 while it fires.", series="plan_firing", scale=FLAG),
    Signal(PLAN, lambda it: it.state == "pending", "1 while it waits.", series="plan_pending", scale=FLAG),
    Signal(
        _RAISED_PLAN,
        lambda it: "alertmanager" in it.actions and _outcome_of("alertmanager")(it) != -1,
        "While it is pending or firing: 1 if it goes to Alertmanager, else 0.",
        series="plan_pushed",
        scale=FLAG,
    ),
    Signal(PLAN, at("since"), "When that began.", series="plan_since_timestamp_seconds", scale=MOMENT),
    Signal(
        PLAN,
        at("acknowledged"),
        "When it was acknowledged.",
        series="plan_acknowledged_timestamp_seconds",
        scale=MOMENT,
    ),
    Signal(
        PLAN,
        {action: _outcome_of(action) for action in get_args(Action)},
        "The latest delivery: 1 done, 0 under way, -1 failed for good.",
        series="plan_delivery_state",
        by="action",
    ),
)


def remarks(status: ProjectStatus, _: Thresholds) -> Iterator[Remark]:
    for feed in status.silent_feeds:
        age = duration((status.time - status.last_event[feed]).total_seconds())
        yield Remark("stale", f"The {feed} feed has been silent for {age}")
    for error in status.errors:
        yield Remark("unknown", error[:1].upper() + error[1:])
