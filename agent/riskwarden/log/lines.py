"""Prepares events for a log, refusing any that its reader would."""

from collections.abc import Iterable
from datetime import datetime

import msgspec

from riskwarden.codec import MAX_CLOCK_SKEW, decode_event
from riskwarden.errors import InputError, TooLargeError
from riskwarden_schemas.events import Event

MAX_EVENT_BYTES = 64 * 2**20
encode_event = msgspec.json.Encoder().encode


def checked_lines(events: Iterable[Event], arrival: datetime) -> dict[str, list[bytes]]:
    """JSON lines by project. Only decoding checks an event's fields, so each makes the round trip."""
    latest = arrival + MAX_CLOCK_SKEW
    lines: dict[str, list[bytes]] = {}
    for number, event in enumerate(events, 1):
        try:
            line = encode_event(event)
            decode_event(line, latest)
        except (InputError, UnicodeEncodeError) as error:
            raise InputError(f"event {number}: {error}") from None
        if len(line) > MAX_EVENT_BYTES:
            raise TooLargeError(f"event {number} is larger than {MAX_EVENT_BYTES // 2**20} MiB")
        lines.setdefault(event.project, []).append(line)
    return lines
