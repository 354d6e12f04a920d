"""What trackers have in common whose issues are open or closed, with labels."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from riskwarden.sources.trackers.changelog import Change, rewind, steps, was
from riskwarden.sources.trackers.meanings import Guesses, is_blocked, role_of
from riskwarden.sources.trackers.names import english
from riskwarden.sources.trackers.projects import default_team
from riskwarden.sources.values import has_label, title
from riskwarden_schemas.config.sources import LabelSettings, Sources
from riskwarden_schemas.events import NO_HISTORY, STATUS, Issue, IssueState

_TEAM_LABEL = re.compile(r"(?:team|squad) ?[:/]+ ?(.+)", re.IGNORECASE)
_SCOPE = re.compile(r".*[:/]")


class Ticket(Struct, frozen=True):
    """The part of an issue that changes."""

    state: IssueState
    milestone: str | None = None
    iteration: str | None = None
    epic: str | None = None
    points: float | None = None
    spent_hours: float | None = None
    team: str | None = None
    rank: str | None = None
    blocked: bool = False
    # As in an event, which is partial if there are any.
    unseen: tuple[str, ...] = ()
    has_status: bool = False
    guessed: Guesses = ()


class Identity(Struct, frozen=True, kw_only=True):
    id: str
    key: str
    url: str | None
    origin: str | None
    projects: list[str]
    kind: Literal["bug"] | None
    created: datetime | None


def labelled(closed: bool, dropped: bool, labels: Sequence[str], settings: LabelSettings) -> Ticket:
    """What its labels say about an issue."""
    state: IssueState = "doing" if has_label(labels, settings.doing_labels) else "todo"
    if closed:
        state = "dropped" if dropped or has_label(labels, settings.dropped_labels) else "done"
    return Ticket(
        state,
        team=min((found[1] for found in map(_TEAM_LABEL.match, labels) if found), default=None),
        blocked=not closed and any(is_blocked(_SCOPE.sub("", label[:256])) for label in labels),
    )


def kind_of(
    vendor: str, type_name: str | None, labels: Sequence[str], sources: Sources
) -> Literal["bug"] | None:
    """Never `task`, which would win the tie with a label that a bot adds in the same second."""
    # "Error" is Spanish for a bug, but as a label it is more often an area of the code.
    words = (_SCOPE.sub("", label[:256]) for label in labels)
    translated = [english("types", word) or "" for word in words if word.strip().lower() != "error"]
    is_bug = role_of(vendor, type_name, sources)[0] == "bug" or has_label(
        [*labels, *translated], sources.bugs
    )
    return "bug" if is_bug else None


def past_of(
    present: Ticket,
    identity: Identity,
    updated: datetime,
    closed: datetime | None,
    states: Sequence[tuple[datetime, IssueState]],
    changes: Iterable[Change[Ticket]] | None,
) -> list[tuple[datetime, Ticket]]:
    """Without a log of `states`, it was to do until it closed. `changes` is None if no log was asked for."""
    settled = closed if closed and present.state in ("done", "dropped") else updated
    log: list[Change[Ticket]] = steps("state", "todo", states or [(settled, present.state)])
    log += [*(changes or ()), was(settled, spent_hours=None), was(updated, blocked=False)]
    timeline = rewind(present, log, identity.created or updated, updated)
    if changes is None and len(timeline) > 1:
        time, first = timeline[0]
        timeline[0] = time, replace(first, guessed=(*first.guessed, NO_HISTORY))
    return timeline


def issue_events(identity: Identity, timeline: Iterable[tuple[datetime, Ticket]]) -> list[Issue]:
    return [_issue(identity, project, *version) for version in timeline for project in identity.projects]


def _issue(identity: Identity, project: str, time: datetime, ticket: Ticket) -> Issue:
    unseen = tuple(each for each in ticket.unseen if not (each == "team" and ticket.team))
    # A whole event says so too, so that a later hook can take back what only a label said.
    lacks_status = not ticket.has_status and (unseen or ticket.state in ("doing", "dropped"))
    return Issue(
        project,
        time,
        identity.id,
        ticket.state,
        kind=identity.kind,
        points=ticket.points,
        milestones=tuple(filter(None, (ticket.milestone, ticket.iteration, ticket.epic))),
        spent_hours=ticket.spent_hours,
        created=identity.created,
        partial=bool(unseen),
        key=title(identity.key),
        url=identity.url,
        team=title(ticket.team) or default_team(identity.origin, project),
        rank=ticket.rank,
        blocked=ticket.blocked or None,
        unseen=(*unseen, STATUS) if lacks_status and STATUS not in unseen else unseen,
        guessed=ticket.guessed,
    )
