"""A workshop's sheet or a register, with one row for each risk and expert, as events."""

import logging
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import cached_property
from itertools import accumulate
from typing import Any
from zoneinfo import ZoneInfo

from riskwarden.errors import InputError
from riskwarden.sources.assessments.cells import is_blank, mass_number, read_mass
from riskwarden.sources.assessments.columns import AxisColumns, SheetColumns, is_header
from riskwarden.sources.tables import Table
from riskwarden.sources.tables.cells import quoted
from riskwarden.sources.values.names import plain
from riskwarden.state.register import name_key
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import MAX_NAME_LENGTH, MAX_TITLE_LENGTH, Assessment, Risk

__all__ = ["assessment_events", "is_header"]

# The expert of a sheet that names none, such as a risk register.
SOLE_EXPERT = "panel"
_ROUNDING = 1e-6
# Masses with no percent sign are percentages if none of them is below this.
_LEAST_BARE_PERCENTAGE = 5
_ERASED = {"owner": "", "mitigation": "", "mitigation_due": "", "delay_days": (), "milestones": ()}

logger = logging.getLogger(__name__)


def assessment_events(
    table: Table, project: str, time: datetime, config: Config, *, day_first: bool | None = None
) -> list[Assessment | Risk]:
    """`time` is when the sheet is sent, and the date of the rows that have none."""
    sheet = _Sheet(table, project, time, config, day_first)
    events: list[Assessment | Risk] = [*sheet.assessments(), *sheet.entries()]
    if not events:
        raise InputError(f"{table.name}: it has no assessments below its header")
    if unread := sheet.columns.unread:
        logger.warning("%s: these columns were not read: %s", table.name, ", ".join(map(quoted, unread)))
    return events


class _Spellings:
    """Gives a name the spelling that it had first, whatever its case and spacing later."""

    def __init__(self, known: Iterable[str]) -> None:
        self._first = {name_key(name): name for name in known}

    def __call__(self, cell: str) -> str:
        name = " ".join(plain(cell).split())
        return self._first.setdefault(name_key(name), name)


class _Sheet:
    def __init__(
        self, table: Table, project: str, now: datetime, config: Config, day_first: bool | None
    ) -> None:
        self.columns = SheetColumns(table, config.risks.scales)
        self._table = table
        self._project, self._now = project, now
        self._sent = None if self.columns.date is None else now
        self._day_first, self._zone = day_first, ZoneInfo(config.calendar.timezone)
        self._risks = _Spellings(config.risks.definitions())
        self._experts = _Spellings(config.risks.expert_weights)
        self._mass_columns = [column for axis in self.columns.axes for column in axis.masses]
        self._mass_columns += [axis.sureness for axis in self.columns.axes if axis.sureness is not None]

    def assessments(self) -> list[Assessment]:
        found: dict[tuple[str, str, datetime], tuple[int, Assessment]] = {}
        for row, risk, expert in self._subjects():
            probability, severity = (self._masses(row, axis) for axis in self.columns.axes)
            time, name = self._times[row], self._risk_names.get(risk)
            assessment = Assessment(
                self._project, time, risk, expert, probability, severity, name, self._sent
            )
            first, known = found.setdefault((risk, expert, time), (row, assessment))
            if known != assessment:
                who = "" if self.columns.expert is None else f" by {quoted(expert)}"
                remedy = "keep one of the two" if who else "add a column named expert"
                raise InputError(
                    f"{self._table.place(row)}: {quoted(risk)} was already assessed{who} "
                    f"on line {self._table.lines[first]}; {remedy}, or give them different dates"
                )
        return [assessment for _, assessment in found.values()]

    def entries(self) -> list[Risk]:
        """A sheet speaks only of its own columns. It erases what it leaves blank on all of a risk's rows."""
        columns = self.columns.entries.read(self._day_first, self._zone)
        if not columns:
            return []
        assessed = {row for row, _, _ in self._subjects()}
        found: dict[tuple[str, datetime], dict[str, Any]] = {}
        filled: set[tuple[str, str]] = set()
        for row, risk in enumerate(self._row_risks):
            stated = {field: values[row] for field, values in columns.items() if values[row] is not None}
            if not stated and row not in assessed:
                continue
            if not risk:
                raise InputError(f"{self._table.place(row, self.columns.risk)}: the risk is not named")
            fields = found.setdefault((risk, self._times[row]), {})
            for field, value in stated.items():
                filled.add((risk, field))
                known = fields.setdefault(field, value)
                if known != value and field not in ("owner", "mitigation"):
                    raise InputError(
                        f"{self._table.place(row)}: {quoted(risk)} has another `{field}` on a row above"
                    )
                if known != value and value not in known:
                    fields[field] = f"{known}; {value}"[:MAX_TITLE_LENGTH]
        entries = []
        for (risk, time), fields in found.items():
            fields |= {field: _ERASED.get(field) for field in columns if (risk, field) not in filled}
            name = self._risk_names.get(risk)
            entries.append(Risk(self._project, time, risk, name, partial=True, sent=self._sent, **fields))
        return entries

    def _subjects(self) -> Iterator[tuple[int, str, str]]:
        """Each row's risk and expert. One of the two may be named only on the first of its rows."""
        columns, rows = self.columns, self._table.rows
        self._require_one_project()
        answers = [*self._mass_columns, *(axis.levels for axis in columns.axes if axis.levels is not None)]
        grouped_by_expert = all(cells[columns.risk] for cells in rows)
        expert = ""
        for row, (cells, risk) in enumerate(zip(rows, self._row_risks, strict=True)):
            named = "" if columns.expert is None else self._name(row, columns.expert, self._experts)
            if not (named and answers) and all(is_blank(cells[column]) for column in answers):
                continue
            expert = named or (SOLE_EXPERT if columns.expert is None else expert if grouped_by_expert else "")
            if not risk:
                raise InputError(f"{self._table.place(row, columns.risk)}: the risk is not named")
            if not expert:
                raise InputError(f"{self._table.place(row, columns.expert)}: the expert is not named")
            yield row, risk, expert

    def _masses(self, row: int, axis: AxisColumns) -> dict[str, float]:
        cells = self._table.rows[row]
        masses: dict[str, float] = {}
        column = None
        try:
            for column, key in axis.masses.items():
                if not is_blank(cells[column]):
                    masses[key] = read_mass(cells[column], in_percent=self._in_percent)
                    _check_total(masses, axis)
            if axis.levels is not None:
                sureness = 1.0
                if (column := axis.sureness) is not None and not is_blank(cells[column]):
                    sureness = read_mass(cells[column], in_percent=self._in_percent)
                masses = axis.scale.read(cells[column := axis.levels], sureness)
                _check_total(masses, axis)
        except ValueError as error:
            raise InputError(f"{self._table.place(row, column)}: {error}") from None
        return {key: round(mass, 12) for key, mass in sorted(masses.items()) if mass}

    @cached_property
    def _risk_names(self) -> dict[str, str]:
        """What the sheet first calls each risk, where it has a column for that beside the id."""
        if (column := self.columns.name) is None:
            return {}
        return {
            self._name(row, self.columns.risk, self._risks): " ".join(cells[column].split())[:MAX_NAME_LENGTH]
            for row, cells in reversed(list(enumerate(self._table.rows)))
            if cells[column]
        }

    @cached_property
    def _row_risks(self) -> list[str]:
        """A risk may be named only on the first of its rows."""
        named = (self._name(row, self.columns.risk, self._risks) for row in range(len(self._table.rows)))
        risks: Iterator[str] = accumulate(named, lambda above, name: name or above)
        return list(risks)

    @cached_property
    def _times(self) -> list[datetime]:
        if (column := self.columns.date) is None:
            return [self._now] * len(self._table.rows)
        times: list[datetime] = []
        for row, time in enumerate(self._table.times(column, self._day_first, self._zone)):
            # Further east, today may begin before it does in the calendar's zone.
            if time and time > self._now + timedelta(days=1):
                raise InputError(
                    f"{self._table.place(row, column)}: an assessment's date cannot be in the future"
                )
            continues = row > 0 and not self._table.rows[row][self.columns.risk]
            times.append(min(time, self._now) if time else times[-1] if continues else self._now)
        return times

    @cached_property
    def _in_percent(self) -> bool:
        cells = {cells[column] for cells in self._table.rows for column in self._mass_columns}
        bare = [number for cell in cells if "%" not in plain(cell) and (number := mass_number(cell))]
        # A largest of 5 is a rating from 1 to 5, and no percentage.
        return bool(bare) and min(bare) >= _LEAST_BARE_PERCENTAGE < max(bare)

    def _name(self, row: int, column: int, spell: _Spellings) -> str:
        name = spell(self._table.rows[row][column])
        if len(name) > MAX_NAME_LENGTH:
            raise InputError(
                f"{self._table.place(row, column)}: it is longer than {MAX_NAME_LENGTH} characters"
            )
        return name

    def _require_one_project(self) -> None:
        if (column := self.columns.project) is not None:
            cells = self._table.cells(column)
            first = next(filter(None, cells), "").casefold()
            for row, cell in enumerate(cells):
                if cell and cell.casefold() != first:
                    raise InputError(f"{self._table.place(row, column)}: a sheet must hold only one project")


def _check_total(masses: dict[str, float], axis: AxisColumns) -> None:
    if (total := sum(masses.values())) > 1 + _ROUNDING:
        raise ValueError(f"the {axis.scale.name} masses add up to {total * 100:g}%, which is more than 100%")
