"""Jira's sprints, versions and epics."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from riskwarden.codec import EARLIEST_TIME
from riskwarden.errors import InputError
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.changelog import milestone_versions
from riskwarden.sources.trackers.events import end_of
from riskwarden.sources.values import day_of, optional_time, parse_time, shaped, title
from riskwarden_schemas.events import Milestone

_MOMENT = timedelta(seconds=1)
_SPRINT_TEXT = "greenhopper.service.sprint.Sprint"
# Values may hold commas, brackets and line breaks, so only a known attribute's name ends one.
_ATTRIBUTE = re.compile(
    r"[\[,](id|rapidViewId|state|name|goal|startDate|endDate|completeDate|activatedDate|sequence"
    r"|autoStartStop|synced|incompleteIssuesDestinationId|remoteSprintId|closed)="
)


class JiraSprint(Struct, rename="camel"):
    id: int
    state: str | None = None
    name: str | None = None
    start_date: str | None = None
    end_date: str | None = None
    complete_date: str | None = None
    created_date: str | None = None
    board_id: int | None = None
    origin_board_id: int | None = None
    rapid_view_id: int | None = None

    @property
    def board(self) -> int | None:
        return self.origin_board_id or self.board_id or self.rapid_view_id

    def is_in(self, state: str) -> bool:
        return (self.state or "").lower() == state


class Version(Struct, rename="camel"):
    id: int
    name: str | None = None
    released: bool = False
    start_date: str | None = None
    release_date: str | None = None
    user_start_date: str | None = None
    user_release_date: str | None = None


def sprint_id(number: object) -> str:
    return f"jira:sprint:{number}"


def version_id(number: object) -> str:
    return f"jira:version:{number}"


def epic_id(key: str) -> str:
    """By key, since Data Center's issues name their epic by nothing else."""
    return f"jira:epic:{key}"


def is_sprint(value: object) -> bool:
    """The sprint field's id differs between sites, but its values are unmistakable."""
    if isinstance(value, str):
        return _SPRINT_TEXT in value[:100]
    return (
        isinstance(value, dict)
        and "id" in value
        and "name" in value
        and str(value.get("state")).lower() in ("future", "active", "closed")
    )


def read_sprint(value: object) -> JiraSprint:
    if isinstance(value, str):
        parts = _ATTRIBUTE.split(value.rstrip().removesuffix("]"))
        # The first of a name wins: a later one is text inside the goal.
        pairs = reversed(list(zip(parts[1::2], parts[2::2], strict=True)))
        value = {name: None if text in ("<null>", "") else text for name, text in pairs}
    return shaped(value, JiraSprint)


def sprint_at(sprint: JiraSprint, project: str, time: datetime) -> Milestone:
    start, due = optional_time(sprint.start_date), optional_time(sprint.end_date)
    if sprint.is_in("future") and due and due < time:
        start = due = None  # A plan that nobody started is not a failed sprint.
    closed = optional_time(sprint.complete_date) or min(due or time, time) if sprint.is_in("closed") else None
    return Milestone(
        project,
        time,
        sprint_id(sprint.id),
        start=start.isoformat() if start else None,
        due=due.isoformat() if due else None,
        closed=closed,
        name=title(sprint.name),
        goal="commitment",
        kind="sprint",
    )


def sprint_history(sprint: JiraSprint, project: str, seen: datetime, now: datetime) -> list[Milestone]:
    """Dated by the sprint's own dates, so that a stale copy inside an issue never outranks a sprint hook."""
    start = optional_time(sprint.start_date)
    present = sprint_at(sprint, project, now)
    opened = min(optional_time(sprint.created_date) or seen, seen)
    if sprint.is_in("future"):
        opened = min(opened, max(start, EARLIEST_TIME + _MOMENT) - _MOMENT) if start else opened
    elif start and start <= now:
        opened = start
    opened = min(opened, present.closed or opened)
    return milestone_versions(replace(present, time=opened), opened)


def version_at(
    version: Version, project: str, time: datetime, options: ReadOptions, *, is_copy: bool = False
) -> Milestone:
    """A copy inside an issue leaves out the start. A date that cannot be read must not erase one either."""
    start = day_of(version.start_date) or shown_day(version.user_start_date)
    due = day_of(version.release_date) or shown_day(version.user_release_date)
    unseen: list[Literal["start", "due"]] = []
    if not start and (is_copy or version.user_start_date):
        unseen.append("start")
    if not due and version.user_release_date:
        unseen.append("due")
    closed = None
    if version.released:
        # Jira keeps only the day of a release.
        closed = min(end_of(due, options), options.now) if due else time
    return Milestone(
        project,
        time,
        version_id(version.id),
        start=start,
        due=due,
        closed=closed,
        name=title(version.name),
        kind="release",
        unseen=tuple(unseen),
    )


def version_history(
    version: Version, project: str, seen: datetime, options: ReadOptions, *, is_copy: bool = False
) -> list[Milestone]:
    """Known from its stated start on, so that a replay of the past has that start too."""
    present = version_at(version, project, seen, options, is_copy=is_copy)
    start = parse_time(present.start, options.zone) if present.start else seen
    return milestone_versions(present, max(min(seen, start, present.closed or seen), EARLIEST_TIME))


def shown_day(text: str | None) -> str | None:
    """A day as the site shows it. None for one such as 01/02/27, which leaves a doubt."""
    with suppress(InputError):
        return day_of(text)
    return None
