"""Turns a table into projects: finds the metric, and picks the factors that can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.stats import spearmanr

from riskwarden.errors import InputError, TooLargeError
from riskwarden.forecasts.baseline.variables import Floats
from riskwarden.sources.tables import Table, fold
from riskwarden.sources.tables.cells import quoted
from riskwarden_trainers.baseline import columns
from riskwarden_trainers.baseline.projects import FOLDS, Column, Projects, Rows

LEAST_ROWS = 10
MOST_ROWS = 10_000
MOST_FACTORS = 60
MOST_FEATURES = 300
_NEARLY_THE_METRIC = 0.99


@dataclass(frozen=True)
class Design:
    """What the user says of the table. Without `factors`, every column that looks like one is used."""

    metric: str
    lower_is_better: bool = False
    factors: Sequence[str] | None = None
    categorical: Sequence[str] = ()
    ordinal: Mapping[str, Sequence[str]] = field(default_factory=dict)
    grids: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    group: str | None = None
    outcome: str | None = None

    def is_header(self, cells: list[str]) -> bool:
        names = set(map(fold, cells))
        return fold(self.metric) in names or all(fold(part) in names for part in self.metric.split("/"))


class ProjectTable:
    """`left_out` says why a column is no factor, and `notes` are other remarks for the user."""

    def __init__(self, table: Table, design: Design) -> None:
        if len(table.rows) > MOST_ROWS:
            raise TooLargeError(
                f"{table.name}: it has more than {MOST_ROWS:,} rows; keep the latest projects"
            )
        self._table, self._design = table, design
        self.left_out: dict[str, str] = {}
        self.notes: list[str] = []
        metric, self._metric_positions = self._read_metric()
        self._rows = self._measured_rows(metric)
        self.outcomes = self._read_outcomes()
        factors = self._read_factors()
        *factors, metric = self._with_grids([*factors, metric])
        self.projects = Projects(tuple(factors), metric, design.lower_is_better, self._read_groups()).take(
            self._rows
        )
        self._note_doubts()

    def _find(self, name: str) -> int:
        table = self._table
        found = [index for index, cell in enumerate(table.header) if cell == name] or table.columns(name)
        if not any(table.header):
            raise InputError(f"{table.name}: it has no header row to find {quoted(name)} in")
        if not found:
            names = ", ".join(quoted(cell) for cell in table.header[:MOST_FACTORS] if cell)
            raise InputError(f"{table.name}: there is no column {quoted(name)}; the columns are {names}")
        if len(found) > 1:
            raise InputError(f"{table.name}: {len(found)} columns are named {quoted(name)}; rename one")
        return found[0]

    def _read_metric(self) -> tuple[Column, list[int]]:
        table, name = self._table, self._design.metric
        is_ratio = name.count("/") == 1 and not table.columns(name)
        positions = [self._find(part.strip()) for part in (name.split("/") if is_ratio else [name])]
        values = columns.read_numeric(table, positions[0])
        if is_ratio:
            divisors = columns.read_numeric(table, positions[1])
            defined = np.abs(values) < np.abs(divisors) * columns.LARGEST_NUMBER
            values = np.divide(values, divisors, out=np.full_like(values, np.nan), where=defined)
        return Column(
            "/".join(table.header[position] for position in positions), "numeric", values
        ), positions

    def _measured_rows(self, metric: Column) -> Rows:
        rows, file, name = np.flatnonzero(~np.isnan(metric.codes)), self._table.name, quoted(metric.name)
        if len(rows) < LEAST_ROWS:
            raise InputError(
                f"{file}: too few rows: {len(rows)} have a value for {name}, and {LEAST_ROWS} are needed"
            )
        if not metric.varies:
            raise InputError(
                f"{file}: the metric {name} is constant ({metric.present[0]:g} in every row), so there is "
                "only one class: no project did better than another"
            )
        if len(rows) < len(metric.codes):
            self.notes.append(f"Rows left out for a missing metric: {len(metric.codes) - len(rows)}.")
        return rows

    def _read_outcomes(self) -> Floats | None:
        if self._design.outcome is None:
            return None
        outcomes = columns.read_verdicts(self._table, self._find(self._design.outcome))[self._rows]
        if np.isnan(outcomes).all():
            raise InputError(
                f"{self._table.name}: the outcome column {quoted(self._design.outcome)} is empty"
            )
        return outcomes

    def _read_factors(self) -> list[Column]:
        table, design = self._table, self._design
        orders = {self._find(name): order for name, order in design.ordinal.items()}
        categorical = {self._find(name) for name in design.categorical}
        positions = self._candidates({*orders, *categorical})
        if len(positions) > MOST_FACTORS:
            raise TooLargeError(
                f"{table.name}: it has more than {MOST_FACTORS} factors; pick some with --factors"
            )
        factors = []
        # By name, so that the order of the columns does not change the result.
        for position in sorted(positions, key=lambda position: fold(table.header[position])):
            self._find(table.header[position])  # Two factors of one name could not be told apart later.
            factor = columns.read_factor(table, position, orders.get(position), position in categorical)
            used = replace(factor, codes=factor.codes[self._rows])
            if 2 * len(used.present) < len(self._rows):
                self.left_out[factor.name] = "mostly missing"
            elif not used.varies:
                self.left_out[factor.name] = "constant"
            else:
                factors.append(factor)
        if not factors:
            reasons = "; ".join(f"{quoted(name)} is {reason}" for name, reason in self.left_out.items())
            raise InputError(
                f"{table.name}: no column can be a factor: {reasons or 'it has only the metric'}"
            )
        if sum(len(factor.labels) or 1 for factor in factors) > MOST_FEATURES:
            widest = quoted(max(factors, key=lambda factor: len(factor.labels)).name)
            raise TooLargeError(
                f"{table.name}: its factors have over {MOST_FEATURES} labels, most in {widest}"
            )
        return factors

    def _candidates(self, declared: set[int]) -> list[int]:
        table, design = self._table, self._design
        if design.factors is not None:
            positions = list(dict.fromkeys(map(self._find, design.factors)))
            if len(self._metric_positions) == 1 and self._metric_positions[0] in positions:
                raise InputError(f"{quoted(design.metric)} is the metric, so it cannot be among --factors")
            return positions
        taken = {
            *self._metric_positions,
            *(self._find(name) for name in (design.group, design.outcome) if name),
        }
        positions = []
        for position, name in enumerate(table.header):
            if position in taken or not name:
                continue
            if position not in declared and (reason := self._why_not_a_factor(position)):
                self.left_out[name] = reason
            else:
                positions.append(position)
        return positions

    def _why_not_a_factor(self, position: int) -> str | None:
        if columns.is_date(self._table, position):
            return "a date"
        if columns.is_outcome(self._table.header[position]):
            return "an outcome"
        return "an identifier" if columns.is_identifier(self._table, position) else None

    def _with_grids(self, variables: list[Column]) -> list[Column]:
        for name, grid in self._design.grids.items():
            index = next((index for index, one in enumerate(variables) if fold(one.name) == fold(name)), None)
            if index is None or variables[index].kind != "numeric":
                raise InputError(f"--range: {quoted(name)} is neither the metric nor a numeric factor")
            variables[index] = replace(variables[index], grid=grid)
        return variables

    def _read_groups(self) -> Rows:
        """Several rows of one project in different folds would pass memory off as skill."""
        table, named = self._table, self._design.group
        identifiers = (
            position
            for position in range(len(table.header))
            if position not in self._metric_positions and columns.is_identifier(table, position)
        )
        for position in identifiers if named is None else [self._find(named)]:
            numbers: dict[str | int, int] = {}
            cells = columns.read_labels(table, position)
            groups = np.array(
                [numbers.setdefault(cell or row, len(numbers)) for row, cell in enumerate(cells)]
            )
            count, name = len(np.unique(groups[self._rows])), quoted(table.header[position])
            if count < FOLDS:
                raise InputError(f"{table.name}: too few groups: {name} has {count}, and {FOLDS} are needed")
            if count < len(self._rows):
                self.notes.append(f"Rows with the same {name} ({count} groups) stay together in every split.")
                return groups
        return np.arange(len(table.rows))

    def _note_doubts(self) -> None:
        metric = self.projects.metric
        if len(np.unique(metric.codes)) == 2:
            self.notes.append(
                "The metric has only two values, so the posterior restates it: read the threshold's skill."
            )
        for factor in self.projects.factors:
            name, present = quoted(factor.name), ~np.isnan(factor.codes)
            if not present.all():
                self.notes.append(f"Missing cells of {name} count as its mean: {(~present).sum()}.")
            if stray := columns.stray_rating(factor):
                self.notes.append(f"{name} is read without order, since {quoted(stray)} is no known rating.")
            if columns.is_outcome(factor.name):
                self.notes.append(f"{name} looks like an outcome, which is not known when a project starts.")
            elif (
                factor.kind == "numeric"
                and _correlation(factor.codes[present], metric.codes[present]) > _NEARLY_THE_METRIC
            ):
                self.notes.append(
                    f"{name} nearly restates the metric. Leave it out unless it is known beforehand."
                )


def _correlation(first: Floats, second: Floats) -> float:
    return abs(float(spearmanr(first, second).statistic)) if np.ptp(second) else 0.0
