"""Shows when plans would have fired, had the agent seen each event as it happened. It sends nothing."""

import logging
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from riskwarden.forecasts.scorer import Scorer
from riskwarden.plans.evaluator import PlanEvaluator
from riskwarden.plans.foresight import Foresight
from riskwarden.plans.rules import Rule, compile_rules
from riskwarden.signals.delivery import MILESTONE, watched_milestones
from riskwarden.signals.reliability import SOURCE
from riskwarden.signals.scales import Seconds
from riskwarden.state.portfolio import Portfolio
from riskwarden.state.versions import project_of, time_of
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import (
    ANY_PROJECT,
    Acknowledgement,
    Assessment,
    Event,
    Failure,
    Issue,
    Milestone,
    Retirement,
    Risk,
    TestRun,
    Worklog,
)
from riskwarden_schemas.status import Feed, ProjectStatus

logger = logging.getLogger(__name__)

# Forecasts dominate a dry run's time, so these bound it however long the history is.
MOMENTS_FOR_A_TYPE = 4000
QUIET_MOMENTS = 2000
QUIET_FORECASTS = 100_000
BUSY_EVENTS = 50_000

_PLAIN = ("schedule_probability", "overdue", "spi", "cpi", "open_bugs", "defect_rate")
_SHORTEST_QUIET = timedelta(hours=1)
_LONGEST_SHARED_QUIET = timedelta(days=1)
_SPACINGS = (60, 600, 3600, 3 * 3600, 6 * 3600, 12 * 3600, *(86400 * 2**power for power in range(11)))
_EVENTS_OF: dict[Feed, tuple[type, ...]] = {
    "tracker": (Issue, Milestone, Worklog),
    "tests": (TestRun,),
    "failures": (Failure,),
    "assessments": (Assessment, Risk),
}


class Steps(NamedTuple):
    """When a dry run looks at projects: at a changed one at `moments`, and at a quiet one every `beat`."""

    start: datetime
    until: datetime
    # With many busy projects there are none, and all wait for the next beat.
    moments: list[datetime]
    beat: timedelta


def dry_run(
    events: Sequence[Event], scorer: Scorer, config: Config, steps: Steps
) -> tuple[PlanEvaluator, Portfolio]:
    """The events are sorted by time. The portfolio is what they make by the end."""
    evaluator, rules = PlanEvaluator(config, sends=False), compile_rules(config)
    subjects = {rule.subject for rule in rules.values()}
    methods = {method for subject in subjects for method in subject.methods}
    now, until, moments, quiet = steps
    events, portfolio = events[: bisect_right(events, until, key=time_of)], Portfolio()
    in_full = any(map(_needs_forecasts, rules.values()))
    beats = [*(now + quiet * beat for beat in range(-((now - until) // quiet))), until]
    foresight = Foresight(scorer.delivery, events, beats, moments, in_full=in_full)
    scorer, methods = scorer.with_delivery(foresight), methods if in_full else methods - {"baseline"}
    # Where plans watch nothing but milestones, the rest is folded only once, by the foresight.
    is_bare = subjects == {MILESTONE} and ANY_PROJECT not in map(project_of, events)
    exact = set(moments)
    drifting: dict[str, datetime] = {}
    tick, folded = now, 0
    while True:
        now = now.astimezone(UTC)
        arrived = events[folded : bisect_right(events, now, folded, key=time_of)]
        folded += len(arrived)
        portfolio.apply(
            [each for each in arrived if type(each) in (Milestone, Retirement)] if is_bare else arrived
        )
        if is_bare:
            portfolio.changed.update(map(project_of, arrived))
        names = evaluator.due(now)
        if moments or now >= tick:
            names |= {name for name, time in drifting.items() if time <= now}
        if now in exact if moments else now >= tick:
            names |= portfolio.changed
        portfolio.changed -= names
        for name in sorted(names):
            drifting.pop(name, None)
            if name not in portfolio.projects:
                evaluator.forget(name, now)
        projects = [portfolio.projects[name] for name in sorted(names) if name in portfolio.projects]
        statuses = scorer.score(projects, now, methods)
        for transition in evaluator.review(statuses, now):
            foresight.explain(transition, rules[transition.plan])
        for event in arrived:
            if type(event) is Acknowledgement:
                evaluator.acknowledge(event)
        if now >= until:
            return evaluator, foresight.at_the_end() if "delivery" in methods else portfolio
        # One beat for all projects, because scoring them together costs less.
        tick += min(quiet * ((now - tick) // quiet + 1), until - tick)
        for name, status in statuses.items():
            if times := _drift(status, tick, now):
                drifting[name] = min(times)
        coming = [moments[bisect_right(moments, now)], *drifting.values()] if moments else [tick]
        now = min(evaluator.next_due() or until, *coming)


def _needs_forecasts(rule: Rule) -> bool:
    """Of milestones, beyond the schedule's chance."""
    return (
        "delivery" in rule.subject.methods and rule.subject is not SOURCE and rule.signal.name not in _PLAIN
    )


def choose_steps(events: Sequence[Event], config: Config, until: datetime) -> Steps:
    events = events[: bisect_right(events, until, key=time_of)]
    start = events[0].time if events else until
    span = until - start
    usual = max(_SHORTEST_QUIET, span / QUIET_MOMENTS)
    shared = min(span / QUIET_FORECASTS * len(set(map(project_of, events))), _LONGEST_SHARED_QUIET)
    busy = len(events) > BUSY_EVENTS
    if shared > usual:
        logger.warning(
            "With so many projects, the dry run looks at %s every %s, and can miss a shorter crossing.",
            *("each" if busy else "a quiet one", Seconds().show(shared.total_seconds())),
        )
    feeds = {feed for rule in compile_rules(config).values() for feed in rule.subject.feeds}
    moments = [] if busy and shared > usual else [*_moments(events, feeds), until]
    return Steps(start, until, moments, max(usual, shared))


def _moments(events: Sequence[Event], feeds: Collection[Feed]) -> list[datetime]:
    """The times of the events that can move a plan. A type with too many keeps the last of each period."""
    wanted = {Acknowledgement, Retirement}.union(*(_EVENTS_OF[feed] for feed in feeds))
    times: defaultdict[type, dict[float, datetime]] = defaultdict(dict)
    for event in events:
        if type(event) in wanted:
            times[type(event)][event.time.timestamp()] = event.time
    moments: set[datetime] = set()
    coarsest = 0
    for exact in times.values():
        kept = exact
        for spacing in _SPACINGS:
            if len(kept) <= MOMENTS_FOR_A_TYPE:
                break
            kept = {stamp // spacing: time for stamp, time in exact.items()}
            coarsest = max(coarsest, spacing)
        moments.update(kept.values())
    if coarsest:
        logger.warning(
            "This history is long: the dry run takes steps of up to %s, and can miss a shorter crossing.",
            Seconds().show(coarsest),
        )
    return sorted(moments)


def _drift(status: ProjectStatus, tick: datetime, now: datetime) -> list[datetime]:
    """When to look again at a project whose signals move with time alone."""
    times = []
    for milestone in watched_milestones(status).values():
        times.append(max(tick, milestone.start or tick))
        if milestone.due is not None and milestone.due > now:
            times.append(milestone.due)
    red = status.test_health is not None and status.test_health.state == "red"
    if red or status.risks or "bugs" in status.reliability:
        times.append(tick)
    return times
