"""Files of riskwarden's own events: JSON lines, an array, or pretty-printed objects."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

import msgspec

from riskwarden.codec import EARLIEST_TIME, MAX_CLOCK_SKEW, decode_if_valid
from riskwarden.sources.options import DEFAULT_PROJECT, ReadOptions
from riskwarden.state.versions import project_of
from riskwarden_schemas.events import ANY_PROJECT, Event, Issue, Time


class NotEventsError(Exception):
    """Some line is not a valid event. The full reader can say which, or may know what else it is."""


class _Address(msgspec.Struct, gc=False):
    project: str
    time: Time


class EventLines(Collection[Event]):
    """Lines that become events when they are read, so that whoever folds them also pays for that."""

    def __init__(self, lines: list[msgspec.Raw], options: ReadOptions) -> None:
        self._lines, self._options = lines, options

    def __len__(self) -> int:
        return len(self._lines)

    def __iter__(self) -> Iterator[Event]:
        if not (events := decode_clean_events(b"\n".join(self._lines), self._options)):
            raise NotEventsError
        return iter(events)

    def __contains__(self, event: object) -> bool:
        return event in list(self)


def lines_of_projects(
    contents: Iterable[bytes], options: ReadOptions
) -> tuple[dict[str, EventLines], datetime]:
    """Each project's lines, and the latest time in any."""
    split, read_address = (
        msgspec.json.Decoder(msgspec.Raw).decode_lines,
        msgspec.json.Decoder(_Address).decode,
    )
    lines: defaultdict[str, list[msgspec.Raw]] = defaultdict(list)
    latest = EARLIEST_TIME
    try:
        for content in contents:
            for line in split(content) or [msgspec.Raw()]:  # An empty file is the full reader's to judge.
                address = read_address(line)
                lines[address.project].append(line)
                if address.time > latest:
                    latest = address.time
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise NotEventsError from None
    if latest > options.now + MAX_CLOCK_SKEW or lines.keys() == {ANY_PROJECT}:
        raise NotEventsError
    return {project: EventLines(own, options) for project, own in lines.items()}, latest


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
