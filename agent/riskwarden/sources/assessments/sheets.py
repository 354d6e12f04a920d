"""A risk workshop's sheet, with one row for each risk and expert, as assessments."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property

from riskwarden.errors import InputError
from riskwarden.sources.assessments.cells import is_blank, mass_number, read_mass
from riskwarden.sources.assessments.columns import AxisColumns, Columns, is_header
from riskwarden.sources.tables import Table
from riskwarden.sources.tables.cells import quoted
from riskwarden.sources.values.names import plain
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import MAX_NAME_LENGTH, Assessment

__all__ = ["assessment_events", "is_header"]

# The expert of a sheet that names none, such as a risk register.
SOLE_EXPERT = "panel"
_ROUNDING = 1e-6
# Masses with no percent sign are percentages if none of them is below this.
_LEAST_BARE_PERCENTAGE = 5


def assessment_events(
    table: Table, project: str, time: datetime, config: Config, *, day_first: bool | None = None
) -> list[Assessment]:
    sheet = _Sheet(table, config, day_first)
    latest: dict[tuple[str, str], tuple[int, Assessment]] = {}
    for row, risk, expert in sheet.subjects():
        probability, severity = (sheet.masses(row, axis) for axis in sheet.columns.axes)
        assessment = Assessment(
            project, time, risk, expert, probability, severity, sheet.risk_names.get(risk)
        )
        first, known = latest.setdefault((risk, expert), (row, assessment))
        if known != assessment and sheet.is_later(row, first, assessment):
            latest[risk, expert] = row, assessment
    if not latest:
        raise InputError(f"{table.name}: it has no assessments below its header")
    return [assessment for _, assessment in latest.values()]


class _Spellings:
    """Gives a name the spelling that it had first, whatever its case and spacing later."""

    def __init__(self, known: Iterable[str]) -> None:
        self._first = {name.casefold(): name for name in known}

    def __call__(self, cell: str) -> str:
        name = " ".join(plain(cell).split())
        return self._first.setdefault(name.casefold().removesuffix("."), name)


class _Sheet:
    def __init__(self, table: Table, config: Config, day_first: bool | None) -> None:
        self.columns = Columns(table, config.risks.scales)
        self._table = table
        self._day_first = day_first
        self._risks = _Spellings(config.risks.definitions())
        self._experts = _Spellings(config.risks.expert_weights)
        self._mass_columns = [column for axis in self.columns.axes for column in axis.masses]
        self._mass_columns += [axis.sureness for axis in self.columns.axes if axis.sureness is not None]

    def subjects(self) -> Iterator[tuple[int, str, str]]:
        """Each row's risk and expert. One of the two may be named only on the first of its rows."""
        columns, rows = self.columns, self._table.rows
        self._require_one_project()
        answers = [*self._mass_columns, *(axis.levels for axis in columns.axes if axis.levels is not None)]
        grouped_by_expert = all(cells[columns.risk] for cells in rows)
        risk = expert = ""
        for row, cells in enumerate(rows):
            risk = self._name(row, columns.risk, self._risks) or risk
            named = "" if columns.expert is None else self._name(row, columns.expert, self._experts)
            if not named and all(is_blank(cells[column]) for column in answers):
                continue
            expert = named or (SOLE_EXPERT if columns.expert is None else expert if grouped_by_expert else "")
            if not risk:
                raise InputError(f"{self._table.place(row, columns.risk)}: the risk is not named")
            if not expert:
                raise InputError(f"{self._table.place(row, columns.expert)}: the expert is not named")
            yield row, risk, expert

    def masses(self, row: int, axis: AxisColumns) -> dict[str, float]:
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

    def is_later(self, row: int, other: int, assessment: Assessment) -> bool:
        """Of two different rows for one risk and expert, only their dates can say which one holds."""
        if self._dates and (date := self._dates[row]) and (known := self._dates[other]) and date != known:
            return date > known
        who = "" if self.columns.expert is None else f" by {quoted(assessment.expert)}"
        remedy = "add a column named expert" if self.columns.expert is None else "keep one of the two"
        raise InputError(
            f"{self._table.place(row)}: {quoted(assessment.risk)} was already assessed{who} "
            f"on line {self._table.lines[other]}; {remedy}"
        )

    @cached_property
    def risk_names(self) -> dict[str, str]:
        """What the sheet first calls each risk, where it has a column for that beside the id."""
        if (column := self.columns.name) is None:
            return {}
        return {
            self._name(row, self.columns.risk, self._risks): " ".join(cells[column].split())[:MAX_NAME_LENGTH]
            for row, cells in reversed(list(enumerate(self._table.rows)))
            if cells[column]
        }

    @cached_property
    def _dates(self) -> list[datetime | None]:
        return [] if self.columns.date is None else self._table.times(self.columns.date, self._day_first)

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
