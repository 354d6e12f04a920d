"""The portfolio: a row for each project, worst first."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from operator import attrgetter

from msgspec import Struct

from riskwarden.signals.delivery import (
    UNKNOWN_LAST,
    due_day,
    lowest_chance,
    milestone_title,
    open_milestones,
    watched_milestones,
)
from riskwarden.signals.project import WORST_FIRST
from riskwarden.signals.thresholds import Thresholds
from riskwarden_schemas.status import Feed, ProjectStatus
from riskwarden_schemas.status.findings import ProjectState
from riskwarden_schemas.status.milestones import MilestoneStatus, Success
from riskwarden_schemas.status.risks import RISK_LEVELS, RiskLevel
from riskwarden_schemas.status.tests import TestState

PAGE_SIZE = 50
_COLUMNS = {"schedule": "On schedule", "budget": "In budget", "quality": "Quality"}
_LABEL_MARK = re.compile(r" ?[:=] ?")


class Selection(Struct):
    q: str = ""
    state: ProjectState | None = None
    page: int = 1


class PortfolioRow(Struct, kw_only=True, gc=False):
    order: tuple[float, ...]
    name: str
    labels: dict[str, str]
    grade: ProjectState
    finding: str | None
    silent: list[Feed]
    last_event: datetime | None
    risk_level: RiskLevel | None
    firing: int
    milestone: str | None
    success: Success
    due_day: str | None = None
    overdue: bool = False
    finish_p50: datetime | None = None
    finish_p85: datetime | None = None
    build: TestState | None = None


class Listing(Struct):
    """One page of the rows that match. `counts` is of those that match the text, whatever their grade."""

    rows: list[PortfolioRow]
    counts: Counter[ProjectState]
    matching: int
    total: int
    page: int
    pages: int


def summarise(statuses: Mapping[str, ProjectStatus], thresholds: Thresholds) -> list[PortfolioRow]:
    return [_row(name, status, thresholds) for name, status in statuses.items()]


def select(rows: list[PortfolioRow], selection: Selection) -> Listing:
    found = list(_search(rows, selection.q))
    matching = sorted(
        (row for row in found if selection.state in (None, row.grade)), key=attrgetter("order", "name")
    )
    pages = max(1, -(-len(matching) // PAGE_SIZE))
    page = min(max(selection.page, 1), pages)
    shown = matching[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    return Listing(shown, Counter(row.grade for row in found), len(matching), len(rows), page, pages)


def leading_milestone(status: ProjectStatus) -> str | None:
    """The one that the project's first finding is about, or else the one most in doubt."""
    watched = watched_milestones(status)
    named = [finding.milestone for finding in status.findings[:1]]
    return next((key for key in (*named, *open_milestones(status)) if key in watched), None)


def aims_set(rows: Iterable[PortfolioRow | MilestoneStatus]) -> list[tuple[str, str]]:
    """The objectives that are worth a column, with its title."""
    known = {aim for row in rows for aim in _COLUMNS if getattr(row.success, aim) is not None}
    return [(aim, title) for aim, title in _COLUMNS.items() if aim in known]


def _row(name: str, status: ProjectStatus, thresholds: Thresholds) -> PortfolioRow:
    level = status.risks[0].level if status.risks else None
    firing = sum(plan.state == "firing" for plan in status.plans)
    key = leading_milestone(status)
    milestone = status.milestones[key] if key else None
    chance = lowest_chance(milestone) if milestone else UNKNOWN_LAST
    silences = [status.last_event[feed] for feed in status.silent_feeds]
    row = PortfolioRow(
        # A probability that is no cause for concern only breaks ties.
        order=(
            WORST_FIRST.index(status.state),
            min(chance, thresholds.watch_below),
            -RISK_LEVELS.index(level or "I"),
            -firing,
            chance,
        ),
        name=name,
        labels=status.labels,
        grade=status.state,
        finding=status.findings[0].text if status.findings else None,
        silent=status.silent_feeds,
        last_event=min(silences) if silences else max(status.last_event.values(), default=None),
        risk_level=level,
        firing=firing,
        milestone=None,
        success=Success(),
        build=status.test_health.state if status.test_health else None,
    )
    if key and milestone:
        row.milestone, row.success = milestone_title(key, milestone), milestone.success
        row.due_day, row.overdue = due_day(milestone) if milestone.due else None, milestone.state == "overdue"
        row.finish_p50, row.finish_p85 = milestone.finish_p50, milestone.finish_p85
    return row


def _search(rows: list[PortfolioRow], query: str) -> Iterable[PortfolioRow]:
    """A label, as `team=web` or `team: web`, must match whole. Any other word may match in part."""
    rest = f" {_plain(query)} "
    labels = {pair for row in rows for pair in row.labels.items()} if "=" in rest else set()
    spelt = {pair: _plain("=".join(pair)) for pair in labels}
    wanted = set()
    # The longest first, because a value may hold spaces.
    for label in sorted(set(spelt.values()), key=len, reverse=True):
        if f" {label} " in rest:
            wanted.add(label)
            rest = rest.replace(f" {label} ", " ")
    words = [word.rstrip("=") for word in rest.split()]
    for row in rows:
        if wanted and not wanted <= {spelt[pair] for pair in row.labels.items()}:
            continue
        text = " ".join((row.name, *row.labels, *row.labels.values())).casefold() if words else ""
        if all(word in (_plain(row.name) if "=" in word else text) for word in words):
            yield row


def _plain(text: str) -> str:
    return _LABEL_MARK.sub("=", " ".join(text.casefold().split()))
