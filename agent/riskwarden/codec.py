"""riskwarden's own format: one JSON event a line."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import msgspec

from riskwarden.errors import InputError
from riskwarden.state.versions import time_of
from riskwarden_schemas.events import ANY_PROJECT, Event, Milestone, Worklog

MAX_CLOCK_SKEW = timedelta(minutes=5)
EARLIEST_TIME = datetime(1900, 1, 1, tzinfo=UTC)

_decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
_encoder = msgspec.json.Encoder()


def decode_event(line: bytes, latest: datetime) -> Event:
    """`latest` is the time of arrival plus `MAX_CLOCK_SKEW`."""
    try:
        event = _decoder.decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(str(error)) from None
    except RecursionError:
        raise InputError("JSON is nested too deeply") from None
    check_event(event, latest)
    return event


def check_event(event: Event, latest: datetime) -> None:
    """The rules that the types alone cannot state."""
    if event.time > latest:
        raise InputError(f"`time` {event.time.isoformat()} is more than five minutes in the future")
    if event.time < EARLIEST_TIME:
        raise InputError(f"`time` {event.time.isoformat()} is before {EARLIEST_TIME.year}")
    if event.project == ANY_PROJECT and not isinstance(event, Milestone | Worklog):
        raise InputError(f"`project` may be {ANY_PROJECT!r} only for a milestone or a worklog")


def all_timely(events: Iterable[Event], latest: datetime) -> bool:
    """The time rules of `check_event`, for a whole batch at once."""
    times = list(map(time_of, events))
    return not times or (min(times) >= EARLIEST_TIME and max(times) <= latest)


def encode_events(events: Iterable[Event]) -> bytes:
    return _encoder.encode_lines(events)
