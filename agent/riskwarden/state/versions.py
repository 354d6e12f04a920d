"""The order of a subject's versions: by time, then by content, so that arrival never decides."""

from bisect import bisect_left
from datetime import datetime
from operator import attrgetter
from typing import TypeVar

from msgspec.structs import astuple

from riskwarden_schemas.events import BaseEvent, Failure, Issue

E = TypeVar("E", bound=BaseEvent)

time_of = attrgetter("time")
project_of = attrgetter("project")
_STATE_RANK = {"todo": 0, "doing": 1, "done": 2, "dropped": 3}


def supersedes(new: E, old: E) -> bool:
    if new.time != old.time:
        return new.time > old.time
    return new != old and _content(new) > _content(old)


def insert_version(versions: list[E], event: E) -> bool:
    """Keeps one version for each moment, oldest first. Returns whether anything changed."""
    index = bisect_left(versions, event.time, key=time_of)
    if index == len(versions) or versions[index].time != event.time:
        versions.insert(index, event)
    elif supersedes(event, versions[index]):
        versions[index] = event
    else:
        return False
    return True


def _content(event: BaseEvent) -> tuple[tuple[float, ...], list[tuple[bool, str]]]:
    rank: tuple[float, ...] = ()
    if isinstance(event, Issue):
        # Of two readings of one moment, the better informed wins, so that importing again mends a guess.
        state = _STATE_RANK[event.state]
        rank = (event.state == "dropped", event.key is not None, -len(event.guessed), state)
    elif isinstance(event, Failure):
        rank = (event.quiet,)
    return rank, [(value is not None, _canonical(value)) for value in astuple(event)]


def _canonical(value: object) -> str:
    """Equal values get one spelling, whatever their zone, key order or number type."""
    if isinstance(value, datetime):
        return repr(value.timestamp())
    if isinstance(value, dict):
        return repr([(key, _canonical(value[key])) for key in sorted(value)])
    return repr(float(value) if isinstance(value, int) else value)
