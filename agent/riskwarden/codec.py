"""riskwarden's own format: one JSON event a line. An event is validated once, where it enters."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from operator import attrgetter

import msgspec

from riskwarden.errors import InputError, TooLargeError
from riskwarden_schemas.events import ANY_PROJECT, Acknowledgement, Event, Milestone, Retirement, Worklog

MAX_CLOCK_SKEW = timedelta(minutes=5)
EARLIEST_TIME = datetime(1900, 1, 1, tzinfo=UTC)
MAX_EVENT_BYTES = 64 * 2**20

_decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
_array_decoder = msgspec.json.Decoder(list[Event])
_encoder = msgspec.json.Encoder()
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_time_of, _project_of = attrgetter("time"), attrgetter("project")
encode_event, encode_events = _encoder.encode, _encoder.encode_lines


class ValidEvents(list[Event]):
    """Events that have been validated, so that nothing further on does it again."""


def decode_event(line: bytes, latest: datetime | None) -> Event:
    """`latest` is the time of arrival plus `MAX_CLOCK_SKEW`, or None for an event that was let in before."""
    try:
        event = _decoder.decode(line)
    except RecursionError:
        raise InputError("JSON is nested too deeply") from None
    except _UNREADABLE as error:
        raise InputError(str(error)) from None
    if latest is not None and (fault := _fault(event, latest)):
        raise InputError(fault)
    return event


def decode_if_valid(
    contents: Iterable[bytes], latest: datetime | None, *, arrays: bool = False
) -> ValidEvents | None:
    """The fast path, with one library call for each piece of content. None unless all is valid."""
    events, decode = ValidEvents(), _array_decoder.decode if arrays else _decoder.decode_lines
    try:
        for content in contents:
            events += decode(content)
    except _UNREADABLE:
        return None
    if latest is None or not events:
        return events
    times = list(map(_time_of, events))
    plain = (
        min(times) >= EARLIEST_TIME and max(times) <= latest and ANY_PROJECT not in map(_project_of, events)
    )
    return events if plain or not any(_fault(event, latest) for event in events) else None


def validate(events: Iterable[Event], arrival: datetime) -> ValidEvents:
    """For events made in code. Only decoding checks an event's fields, so they make the round trip."""
    if isinstance(events, ValidEvents):
        return events
    events, latest = list(events), arrival + MAX_CLOCK_SKEW
    try:
        content = encode_events(events)
    except UnicodeEncodeError:
        raise InputError("an id or a name is not valid Unicode") from None
    if valid := decode_if_valid([content], latest):
        return valid
    valid = ValidEvents()
    for number, line in enumerate(content.splitlines(), 1):
        try:
            valid.append(decode_event(line, latest))
        except InputError as error:
            raise InputError(f"event {number}: {error}" if len(events) > 1 else str(error)) from None
    return valid


def lines_by_project(events: ValidEvents) -> dict[str, list[bytes]]:
    lines: dict[str, list[bytes]] = {}
    for number, event in enumerate(events, 1):
        line = encode_event(event)
        if len(line) > MAX_EVENT_BYTES:
            raise TooLargeError(f"event {number} is larger than {MAX_EVENT_BYTES // 2**20} MiB")
        lines.setdefault(event.project, []).append(line)
    return lines


def _fault(event: Event, latest: datetime) -> str | None:
    """The rules that the types alone cannot state."""
    # These two date nothing, and must be able to answer whatever was dated by a wrong clock.
    if event.time > latest and not isinstance(event, Retirement | Acknowledgement):
        return f"`time` {event.time.isoformat()} is more than five minutes in the future"
    if event.time < EARLIEST_TIME:
        return f"`time` {event.time.isoformat()} is before {EARLIEST_TIME.year}"
    if event.project == ANY_PROJECT and not isinstance(event, Milestone | Worklog):
        return f"`project` may be {ANY_PROJECT!r} only for a milestone or a worklog"
    return None
