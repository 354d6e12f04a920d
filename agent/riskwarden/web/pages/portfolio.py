"""The portfolio: a row for each project, worst first."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from operator import attrgetter
from typing import Annotated

from msgspec import Meta, Struct

from riskwarden.signals.verdict import UNKNOWN_LAST, WORST_FIRST, Grade, judge, lowest_chance, open_milestones
from riskwarden_schemas.config.risks import CrossCheckSettings
from riskwarden_schemas.status import Feed, ProjectStatus
from riskwarden_schemas.status.milestones import Success
from riskwarden_schemas.status.risks import RISK_LEVELS, RiskLevel

PAGE_SIZE = 50


class Selection(Struct):
    q: str = ""
    state: Grade | None = None
    page: Annotated[int, Meta(ge=1)] = 1


class PortfolioRow(Struct, kw_only=True, gc=False):
    order: tuple[float, ...]
    name: str
    labels: dict[str, str]
    grade: Grade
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
    counts: Counter[Grade]
    matching: int
    total: int
    page: int
    pages: int


def summarise(
    statuses: Mapping[str, ProjectStatus], limits: CrossCheckSettings, now: datetime
) -> list[PortfolioRow]:
    return [_row(name, status, limits, now) for name, status in statuses.items()]


def select(rows: list[PortfolioRow], selection: Selection) -> Listing:
    found = list(_search(rows, selection.q.casefold().split()))
    matching = sorted(
        (row for row in found if selection.state in (None, row.grade)), key=attrgetter("order", "name")
    )
    pages = max(1, -(-len(matching) // PAGE_SIZE))
    page = min(selection.page, pages)
    shown = matching[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    return Listing(shown, Counter(row.grade for row in found), len(matching), len(rows), page, pages)


def _row(name: str, status: ProjectStatus, limits: CrossCheckSettings, now: datetime) -> PortfolioRow:
    verdict = judge(status, limits, now)
    level = status.risks[0].level if status.risks else None
    firing = sum(plan.state == "firing" for plan in status.plans)
    key = next(iter(open_milestones(status)), None)
    milestone = status.milestones[key] if key else None
    chance = lowest_chance(milestone) if milestone else UNKNOWN_LAST
    silences = [status.last_event[feed] for feed in verdict.silent]
    return PortfolioRow(
        # A probability that is no cause for concern only breaks ties.
        order=(
            WORST_FIRST.index(verdict.grade),
            min(chance, limits.model_calm_from),
            -RISK_LEVELS.index(level or "I"),
            -firing,
            chance,
        ),
        name=name,
        labels=status.labels,
        grade=verdict.grade,
        finding=verdict.findings[0].text if verdict.findings else None,
        silent=verdict.silent,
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
