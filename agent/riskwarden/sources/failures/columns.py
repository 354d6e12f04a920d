"""Works out which columns of a failure table hold what: by their names, and then by their values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from riskwarden.errors import InputError
from riskwarden.sources.failures.censoring import find_censoring
from riskwarden.sources.tables import Table, fold, is_missing
from riskwarden.sources.tables.cells import quoted
from riskwarden.sources.tables.units import SECONDS_IN, seconds_named
from riskwarden.sources.values.numbers import is_number

ClockKind = Literal["intervals", "cumulative", "timestamps"]
Kind = Literal["intervals", "cumulative", "timestamps", "counts"]

_FAILURE = "(?:fail(?:ure)?|fault|defect|bug|error)"
_TOTAL = "(?:cum(?:ulative|ulated)?|accumulated|total)"
_CLOCK = f"(?:{_FAILURE}|execution|test|elapsed|cpu)?"
_UNIT = f"(?:in)?(?:cpu)?(?:{'|'.join(SECONDS_IN)}|utc)?"
# Patterns of folded names. A name has the first role that fits it.
_ROLES = {
    "intervals": (
        f"(?:if|m?tbf|gaps?|inter(?:{_FAILURE}|arrival)(?:times?|intervals?)?){_UNIT}",
        f"(?:{_FAILURE}|time)?intervals?(?:length|time)?{_UNIT}",
        f"(?:times?|intervals?|seconds|hours|days)(?:between|since(?:last|previous)){_FAILURE}s?{_UNIT}",
    ),
    "lengths": (f"(?:durations?|periodlength){_UNIT}",),
    "cumulative": (f"(?:ft|{_TOTAL}{_CLOCK}times?|cumulative){_UNIT}",),
    "timestamps": (
        f"{_FAILURE}?(?:timestamps?|dates?|datetime)(?:utc)?",
        "when|(?:created|reported|failed|occurred|detected)(?:at|on)?",
    ),
    "time": (f"(?:t|{_CLOCK}times?|time(?:to|of){_FAILURE}|elapsed){_UNIT}", "seconds|minutes|hours|days"),
    "period": ("(?:test)?(?:period|day|week|month|year|sprint)(?:no|number)?",),
    "counts": (
        f"fc|counts?|fault|(?:number|no|num|new)(?:of)?{_FAILURE}s",
        rf"{_FAILURE}(?:counts?|s(?:found|detected|per\w+)?)",
    ),
    "totals": (f"cfc|{_TOTAL}(?:(?:number|no)of)?(?:{_FAILURE}(?:s|counts?)|counts?)",),
    "number": (f"fn|n|no|id|index|number|{_FAILURE}(?:no|number|id)?",),
}
_PATTERNS = {role: re.compile("|".join(patterns)) for role, patterns in _ROLES.items()}
# Where a table has several columns of time, the first of these is used.
_CLOCK_ROLES = ("intervals", "lengths", "cumulative", "timestamps", "time", "period")
# Intervals this many in rising order would be a one in 720 chance.
_TELLING_ROWS = 6
_EARLIEST_EPOCH_SECONDS = 1e9
# A spreadsheet's number for 1970. A column of dates has no smaller numbers.
_EARLIEST_SERIAL_DAY = 25_569


@dataclass
class FailureColumns:
    clock: int | None
    clock_kind: ClockKind
    counts: int | None = None
    cumulative_counts: bool = False
    # The rows at which watching stopped, and nothing failed.
    censored: frozenset[int] = frozenset()


def is_header(cells: Sequence[str]) -> bool:
    """A date or a time alone is not enough in a wide table, which may be about anything."""
    roles = [_role(cell) for cell in cells if cell]
    if {"intervals", "cumulative", "counts", "totals"}.intersection(roles):
        return True
    return any(role in ("lengths", "timestamps", "time") for role in roles) and roles.count(None) <= 2


def find_layout(table: Table, kind: Kind | None = None, column: str | None = None) -> FailureColumns:
    """`kind` and `column` are the user's word, where the table leaves it open."""
    if not table.rows:
        raise InputError(f"{table.name}: it holds no failures")
    marks, censored = find_censoring(table)
    roles: dict[str | None, int] = {}
    for index, name in enumerate(table.header):
        if index != marks:
            roles.setdefault(_role(name), index)
    clock_role = next((role for role in _CLOCK_ROLES if role in roles), None)
    clock = roles.get(clock_role) if clock_role else None
    counts = roles.get("counts", roles.get("totals"))
    cumulative_counts = "counts" not in roles and "totals" in roles
    if column is not None:
        chosen = table.column(column)
        if chosen is None:
            raise InputError(f"{table.name}: it has no column named {column!r}")
        role = _role(column)
        if kind == "counts" or (kind is None and role in ("counts", "totals")):
            counts, cumulative_counts = chosen, role == "totals"
        else:
            clock, clock_role, counts = chosen, role, None
    if kind not in (None, "counts") or (kind is None and _numbers_the_rows(table, counts, clock)):
        counts = None
    if kind == "counts" and counts is None:
        counts = _only_column(table, besides=clock)
    if counts is not None:
        return FailureColumns(clock, _period_kind(table, clock, clock_role), counts, cumulative_counts)
    if clock is None or (clock_role == "period" and column is None and len(table.header) > 1):
        clock, clock_role = _only_column(table, besides=marks), None
    clock_kind = _failure_kind(table, clock, clock_role) if kind in (None, "counts") else kind
    return FailureColumns(clock, clock_kind, censored=censored)


def seconds_per_unit(table: Table, column: int) -> float:
    """By the unit under the column's name, or in it. Without one, numbers are seconds."""
    name, unit = table.header[column], table.units[column]
    if fold(unit) and seconds_named(unit) is None:
        raise InputError(
            f"{table.name}: {quoted(unit)} under {quoted(name)} is not a unit of time, such as s or hours"
        )
    return seconds_named(unit) or seconds_named(name) or 1.0


def _role(name: str) -> str | None:
    folded = fold(name[:100])
    return next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(folded)), None)


def _only_column(table: Table, besides: int | None = None) -> int:
    filled = [index for index in range(len(table.header)) if index != besides and any(table.cells(index))]
    if filled and _counts_up(table, filled[0]):
        role = _role(table.header[filled[0]])
        if role == "number" or (len(filled) > 1 and role != "period"):
            del filled[0]  # It only numbers the rows.
    if len(filled) != 1:
        raise InputError(
            f"{table.name}: no column is named like `interval`, `cumulative time`, `date` or `failures`; "
            "name one so, or pass --column and --kind"
        )
    return filled[0]


def _counts_up(table: Table, column: int) -> bool:
    return all(cell == str(number) for number, cell in enumerate(table.cells(column), 1))


def _numbers_the_rows(table: Table, counts: int | None, clock: int | None) -> bool:
    """Whether a column of failures only says 1, 2, 3 beside their times."""
    if counts is None or clock is None or not _counts_up(table, counts):
        return False
    if _holds_dates(table, clock):
        return True
    values = _values(table, clock)
    return len(values) < 3 or len({later - earlier for earlier, later in pairwise(values)}) > 1


def _period_kind(table: Table, clock: int | None, role: str | None) -> ClockKind:
    if clock is None or role == "lengths":
        return "intervals"
    if role == "timestamps" or _holds_dates(table, clock):
        return "timestamps"
    values = _values(table, clock)
    return "cumulative" if role in ("cumulative", "period") or _mostly_rises(values) else "intervals"


def _failure_kind(table: Table, clock: int, role: str | None) -> ClockKind:
    if role in ("intervals", "lengths"):
        return "intervals"
    if role == "cumulative":
        return "cumulative"
    if _holds_dates(table, clock):
        return "timestamps"
    values = _values(table, clock)
    if role == "timestamps":
        return (
            "timestamps"
            if min(values, default=_EARLIEST_SERIAL_DAY) >= _EARLIEST_SERIAL_DAY
            else "cumulative"
        )
    if values and max(values) < 2 * min(values) and min(values) >= _EARLIEST_EPOCH_SECONDS:
        return "timestamps"
    if not _mostly_rises(values):
        return "intervals"
    if role == "time":
        return "cumulative"
    if len(values) < _TELLING_ROWS:
        return "intervals"
    raise InputError(
        f"{table.name}: the numbers rise, so they may be intervals or cumulative times; name the column "
        "`interval` or `cumulative time`, or pass --kind"
    )


def _holds_dates(table: Table, column: int) -> bool:
    cells = [cell for cell in table.cells(column)[:20] if not is_missing(cell)]
    return 2 * sum(not is_number(cell) and any(map(str.isdigit, cell)) for cell in cells) > len(cells)


def _values(table: Table, column: int) -> list[float]:
    return [value for value in table.numbers(column) if value is not None]


def _mostly_rises(values: Sequence[float]) -> bool:
    """A cumulative column with a slip in it is still cumulative, and the slip is then reported."""
    falls = sum(later < earlier for earlier, later in pairwise(values))
    rises = sum(later > earlier for earlier, later in pairwise(values))
    return rises > 0 and 8 * falls <= rises
