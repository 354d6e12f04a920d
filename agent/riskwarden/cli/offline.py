"""What the commands that run files through the core share."""

import gc
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from riskwarden.errors import InputError
from riskwarden.sources.event_files import NotEventsError
from riskwarden.sources.files import read_files, read_large_event_files
from riskwarden.sources.options import ReadOptions
from riskwarden.state.portfolio import by_project
from riskwarden.state.versions import time_of
from riskwarden_schemas.events import Assessment, Event, Failure, Risk, TestRun, parse_day_or_time

T = TypeVar("T")
At = Annotated[
    str | None,
    typer.Option(
        "--at",
        metavar="TIME",
        help="An RFC 3339 time, a day's end in UTC, or `now`.",
        show_default="the last event",
    ),
]


def read_history(files: list[Path], options: ReadOptions, at: str | None) -> tuple[list[Event], datetime]:
    """The files' events, and the moment to judge them at."""
    # Nearly all that a replay allocates lives until it exits, so collecting is wasted time.
    gc.disable()
    moment = None if at is None else _parse_moment(at, options.now)
    events = read_files(files, options)
    if moment is None:
        return events, max(map(time_of, events), default=options.now).astimezone(UTC)
    # Undated reports and tables are stamped a microsecond apart, up to now. They hold at any moment.
    first_stamp = options.now - timedelta(microseconds=len(events))
    for event in events:
        if first_stamp <= event.time <= options.now and (
            isinstance(event, TestRun | Failure) or (isinstance(event, Assessment | Risk) and not event.sent)
        ):
            event.time += moment - options.now
    return events, moment


def with_histories(
    files: list[Path],
    options: ReadOptions,
    at: str | None,
    use: Callable[[Mapping[str, Collection[Event]], datetime], T],
) -> T:
    """Calls `use` with each project's events and the moment. It must read them all, to validate them."""
    gc.disable()
    moment = None if at is None else _parse_moment(at, options.now)
    with suppress(NotEventsError):
        lines, latest = read_large_event_files(files, options)
        return use(lines, moment or latest.astimezone(UTC))
    events, moment = read_history(files, options, at)
    return use(by_project(events), moment)


def _parse_moment(text: str, now: datetime) -> datetime:
    try:
        moment = now if text == "now" else parse_day_or_time(text)
        return (
            moment.astimezone(UTC)
            if isinstance(moment, datetime)
            else datetime.combine(moment, time.max, UTC)
        )
    except (ValueError, OverflowError):
        raise InputError(
            f"--at {text!r}: give a date, or a time with its zone such as 2026-03-31T12:00:00Z"
        ) from None
