"""The portfolio: a row for each project, worst first."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from operator import attrgetter
from typing import Annotated

from msgspec import Meta, Struct

from riskwarden.signals.delivery import UNKNOWN_LAST, lowest_chance, open_milestones
from riskwarden.signals.project import WORST_FIRST
from riskwarden.signals.thresholds import Thresholds
from riskwarden_schemas.status import Feed, ProjectStatus
from riskwarden_schemas.status.findings import ProjectState
from riskwarden_schemas.status.milestones import Success
from riskwarden_schemas.status.risks import RISK_LEVELS, RiskLevel

PAGE_SIZE = 50


class Selection(Struct):
    q: str = ""
    state: ProjectState | None = None
    page: Annotated[int, Meta(ge=1)] = 1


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
    due: datetime | None
    success: Success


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
    found = list(_search(rows, selection.q.casefold().split()))
    matching = sorted(
        (row for row in found if selection.state in (None, row.grade)), key=attrgetter("order", "name")
    )
    pages = max(1, -(-len(matching) // PAGE_SIZE))
    page = min(selection.page, pages)
    shown = matching[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    return Listing(shown, Counter(row.grade for row in found), len(matching), len(rows), page, pages)


def _row(name: str, status: ProjectStatus, thresholds: Thresholds) -> PortfolioRow:
    level = status.risks[0].level if status.risks else None
    firing = sum(plan.state == "firing" for plan in status.plans)
    key = next(iter(open_milestones(status)), None)
    milestone = status.milestones[key] if key else None
    chance = lowest_chance(milestone) if milestone else UNKNOWN_LAST
    silences = [status.last_event[feed] for feed in status.silent_feeds]
    return PortfolioRow(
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
        milestone=(milestone.name or key) if milestone else None,
        due=milestone.due if milestone else None,
        success=milestone.success if milestone else Success(),
    )


def _search(rows: list[PortfolioRow], words: list[str]) -> Iterable[PortfolioRow]:
    for row in rows:
        text = " ".join((row.name, *map("=".join, row.labels.items()))).casefold()
        if all(word in text for word in words):
            yield row
