"""What GitHub's and GitLab's issues have in common: open or closed, with labels."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

from riskwarden.sources.trackers.changelog import Change, rewind, steps, was
from riskwarden.sources.values import has_label, is_among
from riskwarden_schemas.config.sources import LabelledTracker, Sources
from riskwarden_schemas.events import Issue, IssueState


class Ticket(Struct, frozen=True):
    """The part of an issue that changes."""

    state: IssueState
    milestone: str | None = None
    iteration: str | None = None
    points: float | None = None
    spent_hours: float | None = None


class Identity(Struct, frozen=True):
    id: str
    projects: list[str]
    kind: Literal["bug"] | None
    created: datetime | None


def state_of(closed: bool, dropped: bool, labels: Sequence[str], settings: LabelledTracker) -> IssueState:
    if closed:
        return "dropped" if dropped or has_label(labels, settings.dropped_labels) else "done"
    return "doing" if has_label(labels, settings.doing_labels) else "todo"


def kind_of(type_name: str | None, labels: Sequence[str], sources: Sources) -> Literal["bug"] | None:
    """Never `task`, which would win the tie with a label that a bot adds in the same second."""
    return "bug" if is_among(type_name, sources.bugs) or has_label(labels, sources.bugs) else None


def past_of(
    present: Ticket,
    identity: Identity,
    updated: datetime,
    closed: datetime | None,
    states: Sequence[tuple[datetime, IssueState]],
    changes: Iterable[Change[Ticket]],
) -> list[tuple[datetime, Ticket]]:
    """Without a log of `states`, it was to do until it closed. What has no log was always as it is."""
    settled = closed if closed and present.state in ("done", "dropped") else updated
    log: list[Change[Ticket]] = steps("state", "todo", states or [(settled, present.state)])
    log += [*changes, was(settled, spent_hours=None)]
    return rewind(present, log, identity.created or updated, updated)


def issue_events(identity: Identity, timeline: Iterable[tuple[datetime, Ticket]]) -> list[Issue]:
    return [
        Issue(
            project,
            time,
            identity.id,
            ticket.state,
            identity.kind,
            ticket.points,
            tuple(filter(None, (ticket.milestone, ticket.iteration))),
            ticket.spent_hours,
            identity.created,
        )
        for time, ticket in timeline
        for project in identity.projects
    ]
