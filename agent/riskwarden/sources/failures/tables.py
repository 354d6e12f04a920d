"""Tables of failures: intervals, cumulative times, timestamps, or counts per period."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Literal

from riskwarden.errors import InputError, TooLargeError
from riskwarden.sources.failures.columns import FailureColumns, Kind, find_layout, is_header, seconds_per_unit
from riskwarden.sources.tables import DecimalMark, Table, read_table_file
from riskwarden_schemas.events import Failure

__all__ = ["FailureTable", "Kind", "failure_events", "is_header", "read_failure_table"]

MAX_FAILURES = 1_000_000
_SMALLEST_TIME, _LARGEST_TIME = 1e-30, 1e15
_LONGEST_EVENT_INTERVAL = 1e12


@dataclass
class FailureTable:
    kind: Kind
    intervals: list[float]
    # Dates are turned into seconds. Numbers stay in the file's own unit.
    unit: Literal["seconds"] | None = None
    # The failure-free time at the end: in a table of counts, or in censored rows.
    quiet: float = 0.0
    # Of a table of timestamps, whose first failure starts the clock and so has no interval.
    times: list[datetime] | None = None

    @property
    def failures(self) -> int:
        return len(self.times or self.intervals)


def read_failure_table(
    path: Path,
    *,
    kind: Kind | None = None,
    column: str | None = None,
    day_first: bool | None = None,
    decimal: DecimalMark | None = None,
) -> FailureTable:
    recognise = is_header if column is None else lambda cells: column.lower() in map(str.lower, cells)
    table = read_table_file(path, recognise, decimal=decimal)
    return _read(table, find_layout(table, kind, column), day_first)


def failure_events(
    table: Table, project: str, time: datetime, day_first: bool | None = None, zone: tzinfo = UTC
) -> list[Failure]:
    """Ids hold the file's name, so a file that is sent again after it grew adds only its new rows."""
    layout = find_layout(table)
    failures = _read(table, layout, day_first, zone)
    unit = 1.0 if failures.unit or layout.clock is None else seconds_per_unit(table, layout.clock)
    intervals = [0.0, *failures.intervals] if failures.times else [each * unit for each in failures.intervals]
    quiet = failures.quiet * unit
    if max([quiet, *intervals]) > _LONGEST_EVENT_INTERVAL:
        raise InputError(f"{table.name}: an interval is longer than {_LONGEST_EVENT_INTERVAL:g} seconds")
    name = Path(table.name.removesuffix(".gz")).stem[:200]
    times = failures.times or [time] * len(intervals)
    return [
        Failure(project, when, f"table:{name}:{number:07}", interval, quiet * (number == len(times)))
        for number, (when, interval) in enumerate(zip(times, intervals, strict=True), 1)
    ]


def _read(table: Table, layout: FailureColumns, day_first: bool | None, zone: tzinfo = UTC) -> FailureTable:
    if len(table.rows) > MAX_FAILURES:
        raise TooLargeError(f"{table.name}: it has more than {MAX_FAILURES:,} rows")
    if layout.counts is not None:
        return _read_counts(table, layout, layout.counts, day_first)
    assert layout.clock is not None
    if len(layout.censored) == len(table.rows):
        raise InputError(f"{table.name}: it holds no failures, as every row is censored")
    if layout.clock_kind == "timestamps":
        watched = _times(table, layout.clock, day_first, zone)
        times = sorted(time for row, time in enumerate(watched) if row not in layout.censored)
        gaps = [(later - earlier).total_seconds() for earlier, later in pairwise(times)]
        return FailureTable("timestamps", gaps, "seconds", (max(watched) - times[-1]).total_seconds(), times)
    intervals, quiet = [], 0.0
    for row, step in enumerate(_steps(table, layout.clock, layout.clock_kind == "cumulative")):
        quiet += step
        if row not in layout.censored:
            intervals.append(quiet)
            quiet = 0.0
    return FailureTable(layout.clock_kind, intervals, quiet=quiet)


def _read_counts(table: Table, layout: FailureColumns, column: int, day_first: bool | None) -> FailureTable:
    counts = _steps(table, column, layout.cumulative_counts)
    for row, count in enumerate(counts):
        if not count.is_integer():
            raise InputError(f"{table.place(row, column)}: a count of failures must be a whole number")
    if sum(counts) > MAX_FAILURES:
        raise TooLargeError(f"{table.name}: it counts more than {MAX_FAILURES:,} failures")
    if layout.clock is None:
        return _spread([1.0] * len(counts), counts)
    if layout.clock_kind == "timestamps":
        starts, ordered = zip(
            *sorted(zip(_times(table, layout.clock, day_first), counts, strict=True)), strict=True
        )
        lengths = [(later - earlier).total_seconds() for earlier, later in pairwise(starts)]
        return _spread([*lengths, lengths[-1] if lengths else 86400.0], ordered, "seconds")
    lengths = _steps(table, layout.clock, layout.clock_kind == "cumulative")
    if layout.clock_kind == "cumulative" and len(set(lengths[1:])) == 1 and (lengths[0] or counts[0]):
        lengths[0] = lengths[1]  # Even periods may be numbered from 0, from week 14, or by their years.
    return _spread(lengths, counts)


def _spread(
    lengths: Sequence[float], counts: Sequence[float], unit: Literal["seconds"] | None = None
) -> FailureTable:
    """Within a period, failures are placed as chance would place them, and the same way every time.

    Even spacing would pass for a regularity that the table does not show.
    """
    chance = random.Random(0)
    positions = [0.0]
    edges = list(accumulate(lengths, initial=0.0))
    for (start, end), count in zip(pairwise(edges), counts, strict=True):
        positions += sorted(min(start + (end - start) * chance.random(), end) for _ in range(int(count)))
    intervals = [later - earlier for earlier, later in pairwise(positions)]
    return FailureTable("counts", intervals, unit, quiet=edges[-1] - positions[-1])


def _steps(table: Table, column: int, cumulative: bool) -> list[float]:
    """A column's numbers, or how much a cumulative one grows in each row."""
    steps, before = [], 0.0
    for row, value in enumerate(table.numbers(column)):
        if value is None:
            raise InputError(f"{table.place(row, column)}: a number is missing")
        if value < 0:
            raise InputError(f"{table.place(row, column)}: {value:g} is negative")
        if value and not _SMALLEST_TIME <= value <= _LARGEST_TIME:
            limits = f"{_SMALLEST_TIME:g} to {_LARGEST_TIME:g}"
            raise InputError(f"{table.place(row, column)}: {value:g} is outside {limits}")
        if value < before:
            raise InputError(
                f"{table.place(row, column)}: {value:g} is less than the {before:g} above it, "
                "but the column is cumulative"
            )
        steps.append(value - before)
        before = value if cumulative else 0.0
    return steps


def _times(table: Table, column: int, day_first: bool | None, zone: tzinfo = UTC) -> list[datetime]:
    times = table.times(column, day_first, zone)
    if None in times:
        raise InputError(f"{table.place(times.index(None), column)}: a date is missing")
    return [time for time in times if time is not None]
