"""Rebuilds a subject's past from its present state and its changes."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from operator import itemgetter
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from riskwarden.codec import EARLIEST_TIME
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.events import end_of
from riskwarden.sources.values import parse_time
from riskwarden_schemas.events import Milestone

S = TypeVar("S", bound=Struct)
# When something changed, and how to turn the state after it into the state before.
Change = tuple[datetime, Callable[[S], S]]


def rewind(
    present: S, changes: Iterable[Change[S]], created: datetime, updated: datetime
) -> list[tuple[datetime, S]]:
    """The states, oldest first. The last is dated `updated`, so that it outranks whatever hooks said."""
    states: dict[datetime, S] = {}
    state = present
    for time, undo in sorted(changes, key=itemgetter(0))[::-1]:
        states.setdefault(max(time, created), state)
        state = undo(state)
    states.setdefault(created, state)
    states[max(updated, *states)] = present
    timeline = sorted(states.items(), key=itemgetter(0))
    return [
        (time, state)
        for index, (time, state) in enumerate(timeline)
        if index in (0, len(timeline) - 1) or state != timeline[index - 1][1]
    ]


def was(time: datetime, **before: object) -> Change[S]:
    return time, partial(replace, **before)


def steps(field: str, first: object, values: Iterable[tuple[datetime, object]]) -> list[Change[S]]:
    """The changes of a field whose log holds only its new values."""
    changes: list[Change[S]] = []
    before = first
    for time, value in sorted(values, key=itemgetter(0)):
        changes.append(was(time, **{field: before}))
        before = value
    return changes


def milestone_versions(present: Milestone, opened: datetime) -> list[Milestone]:
    """Trackers keep no history of milestones, so this one had its present dates from `opened` on."""
    changes: list[Change[Milestone]] = [was(present.closed, closed=None)] if present.closed else []
    return [replace(state, time=time) for time, state in rewind(present, changes, opened, present.time)]


def timebox_versions(listed: Milestone, options: ReadOptions) -> list[Milestone]:
    """A milestone that only has days: known from its start, and a sprint is over when its last day is."""
    end = end_of(listed.due, options) if listed.due and listed.kind == "sprint" else options.now
    present = replace(listed, closed=end if end < options.now else None)
    start = parse_time(listed.start, options.zone) if listed.start else listed.time
    opened = max(min(start, listed.time), EARLIEST_TIME)
    return milestone_versions(replace(present, time=opened) if present.closed else present, opened)
