"""Many ledgers as one table, in which any totals at any time can be looked up."""

from array import array
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskwarden.forecasts.delivery.calendar import DAWN, NEVER, from_seconds
from riskwarden.forecasts.delivery.columns import Array, Indexes, Rows, column, pair
from riskwarden.state.ledger import COUNTS, OFFSETS, ROW_BYTES, UNIT, Ledger, as_rows, from_row

_AT_DAWN = array("d", [DAWN]).tobytes()
_NOTHING = bytes(ROW_BYTES)
# An amount is too wide for one of NumPy's integers, so its higher part is a field of its own.
_ROW = np.dtype(
    {
        "names": [*OFFSETS, *(f"{field} high" for field in OFFSETS if field not in COUNTS)],
        "formats": ["<u4"] * len(OFFSETS) + ["<i8"] * (len(OFFSETS) - len(COUNTS)),
        "offsets": [*OFFSETS.values(), *(at + 4 for field, at in OFFSETS.items() if field not in COUNTS)],
    }
)


class Totals(Rows):
    """The fields of `state.ledger`. Points leave out the unestimated issues, which `weight` stands for."""

    work: Array
    joined: Array
    open_issues: Array
    done_issues: Array
    dropped_issues: Array
    moved_issues: Array
    open_bugs: Array
    done_bugs: Array
    open_unestimated: Array
    done_unestimated: Array
    dropped_unestimated: Array
    moved_unestimated: Array
    hour_reports: Array
    done_hours: Array
    opening_hours: Array
    added_hours: Array

    def __init__(self, table: NDArray[np.void], rows: Indexes) -> None:
        self._table, self._rows = table, rows

    def __getitem__(self, chosen: Indexes | slice) -> "Totals":
        return Totals(self._table, self._rows[chosen])

    @column
    def held_issues(self) -> Array:
        """With those that were cut, so a further cut does not change it."""
        return self.open_issues + self.done_issues + self.dropped_issues + self.moved_issues

    def points(self, stage: str, weight: Array) -> Array:
        """Of the issues that are open, doing, reopened, done, dropped or moved."""
        return np.asarray(getattr(self, f"{stage}_points") + getattr(self, f"{stage}_unestimated") * weight)

    def cut_points(self, weight: Array) -> Array:
        return self.points("dropped", weight) + self.points("moved", weight)

    def _fetch(self, name: str) -> Any:
        if name not in OFFSETS:
            raise AttributeError(name)
        low = self._table[name][self._rows]
        if name in COUNTS:
            return low.astype(np.float64)
        return (self._table[f"{name} high"][self._rows] * 2.0**32 + low) / UNIT


class Timelines:
    """Many series of times in one. Each has a row of its own, at dawn, before its first."""

    def __init__(self, seconds: Sequence["array[float]"]) -> None:
        self.times = from_seconds(np.frombuffer(_AT_DAWN.join([b"", *seconds])))
        self.owner = (self.times == DAWN).cumsum() - 1
        self._keys = pair(self.owner, self.times)

    def row(self, series: Indexes, time: Array) -> Indexes:
        """The last one up to `time` itself."""
        return self._keys.searchsorted(pair(series, time), "right") - 1


class Ledgers(Timelines):
    def __init__(self, ledgers: Sequence[Ledger]) -> None:
        super().__init__([each.settle().times for each in ledgers])
        self._bytes = _NOTHING.join([b"", *[each.rows for each in ledgers]])
        self._table = np.frombuffer(self._bytes, _ROW)
        (self._firsts,) = (self.times == DAWN).nonzero()
        self._next_times = np.append(self.times[1:], NEVER)
        self._next_times[self._firsts - 1] = NEVER
        self.first_time = self._next_times[self._firsts]
        self._rising: dict[str, Indexes] = {}

    def at(self, ledger: Indexes, time: Array) -> Totals:
        return Totals(self._table, self.row(ledger, time))

    def totals(self, rows: Indexes, changes: NDArray[np.object_] | None = None) -> Totals:
        """`changes` are packed, and are added."""
        if changes is None:
            return Totals(self._table, rows)
        changed = (
            from_row(self._bytes, row) + each for row, each in zip(rows.tolist(), changes, strict=True)
        )
        return Totals(np.frombuffer(as_rows(changed), _ROW), np.arange(len(rows)))

    def reached(self, ledger: Indexes, field: str, value: Array) -> Array:
        """When a count that never falls first had this value, which is at least 1."""
        if field not in self._rising:
            self._rising[field] = (self.owner << 32) + self._table[field]
        return np.asarray(
            self._next_times[self._rising[field].searchsorted((ledger << 32) + value.astype(np.intp)) - 1]
        )

    def emptied(self, rows: Indexes) -> Array:
        """When the last open issue had gone. A ledger that never held one, when it was first filled."""
        return self._next_times[self._last_open[rows]]

    @cached_property
    def _last_open(self) -> Indexes:
        is_open = (self._table["open_issues"] > 0) | (self.times == DAWN)
        return np.maximum.accumulate(np.arange(len(is_open)) * is_open)
