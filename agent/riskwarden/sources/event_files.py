"""Files of riskwarden's own events: JSON lines, an array, or pretty-printed objects."""

from riskwarden.codec import MAX_CLOCK_SKEW, decode_if_valid
from riskwarden.sources.options import DEFAULT_PROJECT, ReadOptions
from riskwarden.state.versions import project_of
from riskwarden_schemas.events import Event, Issue


def decode_clean_events(content: bytes, options: ReadOptions) -> list[Event] | None:
    """The fast path: None unless all of the content is valid events."""
    return decode_if_valid([content], options.now + MAX_CLOCK_SKEW, arrays=content.startswith(b"["))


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
