"""Files of riskwarden's own events: JSON lines, an array, or pretty-printed objects."""

import msgspec

from riskwarden.codec import MAX_CLOCK_SKEW, all_timely
from riskwarden.sources.options import DEFAULT_PROJECT, ReadOptions
from riskwarden.state.versions import project_of
from riskwarden_schemas.events import ANY_PROJECT, Event, Issue, Milestone, Worklog

_decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
_array_decoder = msgspec.json.Decoder(list[Event])


def decode_clean_events(content: bytes, options: ReadOptions) -> list[Event] | None:
    """The fast path: None unless all of the content is valid events."""
    try:
        events = (
            _array_decoder.decode(content) if content.startswith(b"[") else _decoder.decode_lines(content)
        )
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    if not all_timely(events, options.now + MAX_CLOCK_SKEW):
        return None
    if ANY_PROJECT in map(project_of, events) and any(
        event.project == ANY_PROJECT and not isinstance(event, Milestone | Worklog) for event in events
    ):
        return None
    return events


def put_under(project: str, events: list[Event]) -> list[Event]:
    """A move is `dropped` in one project and alive in another at once. Under one project it is no change."""
    dropped = {
        (event.id, event.time): event.project
        for event in events
        if type(event) is Issue and event.state == "dropped"
    }
    if dropped and len(set(map(project_of, events))) > 1:
        moves = {
            (event.id, event.time)
            for event in events
            if type(event) is Issue
            and event.state != "dropped"
            and dropped.get((event.id, event.time), event.project) != event.project
        }
        events = [
            event
            for event in events
            if not (type(event) is Issue and event.state == "dropped" and (event.id, event.time) in moves)
        ]
    for event in events:
        if type(event) is Issue and event.team is None and event.project not in (project, DEFAULT_PROJECT):
            event.team = event.project
        event.project = project
    return events
