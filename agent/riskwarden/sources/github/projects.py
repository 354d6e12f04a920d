"""GitHub Projects: the status, estimate, iteration, team and order that their boards give to issues."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING

from msgspec import Struct, field
from msgspec.structs import replace

from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.changelog import timebox_versions
from riskwarden.sources.trackers.events import rank_of
from riskwarden.sources.trackers.labels import Ticket
from riskwarden.sources.trackers.meanings import configured, guess, is_blocked, named_state
from riskwarden.sources.trackers.names import english
from riskwarden.sources.values import Document, estimate, fold, is_among, shaped, title
from riskwarden_schemas.config.sources import GitHubSettings
from riskwarden_schemas.events import NO_HISTORY, NO_POINTS, Milestone

if TYPE_CHECKING:
    from riskwarden.sources.imports.client import Client

ITERATIONS = "github:iteration:"
# What only a board knows, beside the status.
ON_BOARD = ("points", "rank", "team", ITERATIONS)

_POINTS_NAMES = ("Estimate", "Story Points", "Points", "Story point estimate", "Effort", "Size")
_PAGE = "pageInfo { hasNextPage endCursor }"
_BOARDS = f"""query($owner: String!, $name: String!, $after: String) {{
  repository(owner: $owner, name: $name) {{
    projectsV2(first: 20, after: $after) {{ {_PAGE} nodes {{ id }} }}
  }}
}}"""
_COMMON = "updatedAt field { ... on ProjectV2FieldCommon { name } }"
_ITEMS = f"""query($id: ID!, $after: String) {{ node(id: $id) {{ ... on ProjectV2 {{
  items(first: 100, after: $after, orderBy: {{field: POSITION, direction: ASC}}) {{ {_PAGE} nodes {{
    updatedAt
    content {{ ... on Issue {{ number repository {{ nameWithOwner }} }} }}
    fieldValues(first: 50) {{ nodes {{
      ... on ProjectV2ItemFieldSingleSelectValue {{ name {_COMMON} }}
      ... on ProjectV2ItemFieldNumberValue {{ number {_COMMON} }}
      ... on ProjectV2ItemFieldIterationValue {{ iterationId title startDate duration {_COMMON} }}
    }} }}
  }} }}
}} }} }}"""


class FieldName(Struct):
    name: str = ""


class FieldValue(Struct, rename="camel"):
    """Empty for a kind of field that was not asked for."""

    of: FieldName = field(name="field", default_factory=FieldName)
    updated_at: datetime | None = None
    name: str | None = None
    number: float | None = None
    iteration_id: str | None = None
    title: str | None = None
    start_date: date | None = None
    duration: int = 0


class FieldValues(Struct):
    nodes: list[FieldValue | None] = []


class Content(Struct):
    number: int = 0
    repository: Document = {}


class BoardItem(Struct, rename="camel"):
    updated_at: datetime
    content: Content | None = None
    field_values: FieldValues = field(default_factory=FieldValues)


class PageInfo(Struct, rename="camel"):
    has_next_page: bool = False
    end_cursor: str | None = None


class Connection(Struct, rename="camel"):
    nodes: list[Document | None] = []
    page_info: PageInfo = field(default_factory=PageInfo)


class Card:
    """An issue on the boards. GitHub keeps only each field's present value, and when that was set."""

    def __init__(self, updated: datetime, rank: str | None, settings: GitHubSettings) -> None:
        self.updated = updated
        self.has_points_field = False
        self._rank, self._settings = rank, settings
        self._values: dict[str, tuple[datetime, FieldValue]] = {}

    def add(self, item: BoardItem) -> None:
        """On several boards, the value that was set last counts."""
        self.updated = max(self.updated, item.updated_at)
        values = [each for each in item.field_values.nodes if each and each.of.name]
        names = [fold(name) for name in self._settings.points_fields or _POINTS_NAMES]
        points = (each for name in names for each in values if fold(each.of.name) == name)
        found = {
            "status": (each for each in values if english("fields", each.of.name) == "Status"),
            "team": (each for each in values if is_among(each.of.name, ("Team", "Squad"))),
            "points": (each for each in points if _number(each) is not None),
            ITERATIONS: (each for each in values if each.iteration_id),
        }
        for aspect, candidates in found.items():
            if value := next(candidates, None):
                time = value.updated_at or item.updated_at
                if aspect not in self._values or time > self._values[aspect][0]:
                    self._values[aspect] = time, value

    @property
    def has_points(self) -> bool:
        return "points" in self._values

    def iterations(self, project: str, options: ReadOptions) -> list[Milestone]:
        _, value = self._values.get(ITERATIONS, (None, FieldValue()))
        if not value.start_date:
            return []
        listed = Milestone(
            project,
            options.now,
            f"{ITERATIONS}{value.iteration_id}",
            start=value.start_date.isoformat(),
            due=(value.start_date + timedelta(days=max(value.duration - 1, 0))).isoformat(),
            name=title(value.title),
            goal="commitment",
            kind="sprint",
        )
        return timebox_versions(listed, options)

    def merged(self, timeline: list[tuple[datetime, Ticket]]) -> list[tuple[datetime, Ticket]]:
        """Before a value was set it is unseen, so that what earlier imports found stays."""
        tickets, first = dict(timeline), timeline[0][0]
        times = {max(time, first) for time, _ in self._values.values()} | {max(self.updated, first)}
        merged, ticket = [], timeline[0][1]
        for time in sorted(times | set(tickets)):
            ticket = tickets.get(time, ticket)
            merged.append((time, self._applied(ticket, time)))
        # The iterations that it was in before are lost, and those are the ones that it missed.
        if ITERATIONS in self._values and NO_HISTORY not in (opening := merged[0][1]).guessed:
            merged[0] = first, replace(opening, guessed=(*opening.guessed, NO_HISTORY))
        return merged

    def _applied(self, ticket: Ticket, time: datetime) -> Ticket:
        values = {aspect: value for aspect, (since, value) in self._values.items() if since <= time}
        is_present = time >= self.updated
        iteration = values.get(ITERATIONS)
        ticket = replace(
            ticket,
            points=_number(values["points"]) if "points" in values else None,
            iteration=f"{ITERATIONS}{iteration.iteration_id}" if iteration else None,
            team=values["team"].name if "team" in values else ticket.team,
            rank=self._rank,
            unseen=() if is_present else tuple(each for each in ON_BOARD if each not in (*values, "rank")),
            has_status=is_present or "status" in values,
            guessed=ticket.guessed if self.has_points_field else (*ticket.guessed, NO_POINTS),
        )
        status = values["status"].name if "status" in values else None
        if not status or ticket.state == "dropped":
            return ticket
        state = configured(self._settings.statuses, status) or named_state(status)
        if ticket.state == "done":
            return replace(ticket, state="dropped") if state == "dropped" else ticket
        guessed = () if state else guess("github.statuses", "doing", status)
        blocked = ticket.blocked or is_blocked(status)
        return replace(ticket, state=state or "doing", blocked=blocked, guessed=(*ticket.guessed, *guessed))


def read_cards(client: "Client", origin: str, settings: GitHubSettings) -> dict[int, Card]:
    """By issue number, from the projects that are linked to a repository."""
    owner, _, name = origin.partition("/")
    cards: dict[int, Card] = {}
    for board in _nodes(client, _BOARDS, "repository", "projectsV2", owner=owner, name=name):
        for position, node in enumerate(_nodes(client, _ITEMS, "node", "items", id=board.get("id"))):
            item = shaped(node, BoardItem)
            if item.content and str(item.content.repository.get("nameWithOwner")).lower() == origin.lower():
                first = Card(item.updated_at, rank_of(position), settings)
                cards.setdefault(item.content.number, first).add(item)
    has_points = any(card.has_points for card in cards.values())
    for card in cards.values():
        card.has_points_field = has_points
    return cards


def _nodes(client: "Client", query: str, root: str, name: str, /, **variables: object) -> Iterator[Document]:
    after = None
    while True:
        holder = shaped(client.graphql(query, after=after, **variables).get(root) or {}, Document)
        page = shaped(holder.get(name) or {}, Connection)
        yield from filter(None, page.nodes)
        if not page.page_info.has_next_page or page.page_info.end_cursor in (None, after):
            return
        after = page.page_info.end_cursor


def _number(value: FieldValue) -> float | None:
    """Of a number field, or of a choice such as "5"."""
    return estimate(value.name if value.number is None else value.number)
