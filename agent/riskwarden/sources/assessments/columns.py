"""Which column of a workshop's sheet holds what."""

import re
from dataclasses import dataclass, field

from riskwarden.errors import InputError
from riskwarden.sources.assessments.cells import LevelScale, mass_number
from riskwarden.sources.tables import Table, fold
from riskwarden.sources.tables.cells import quoted
from riskwarden.sources.values.names import plain
from riskwarden_schemas.config.risks import Scales
from riskwarden_schemas.events import PROBABILITY_LEVELS, SEVERITY_LEVELS

_RISK_IDS = ("riskid", "riskcode", "riskno", "risknumber", "riskref", "code")
_RISKS = ("risk", "risks", "riskname", "riskitem", "riskfactor", "risktitle", "riskdescription")
_EXPERTS = (
    "expert",
    "experts",
    "expertname",
    "expertid",
    "assessor",
    "assessedby",
    "rater",
    "participant",
    "reviewer",
    "evaluator",
    "respondent",
    "person",
    "who",
    "name",
    "yourname",
)
_AXES = {
    "probability": ("probability", "likelihood", "prob", "p"),
    "severity": ("severity", "impact", "consequence", "sev", "s"),
}
_SURENESS = ("confidence", "certainty", "sure", "sureness", "belief", "mass")
_TOTALS = ("total", "sum", "rest", "unassigned")
_HINT = re.compile(r"\s*[(\[][^()\[\]]*[)\]]$")
_LONGEST_TITLE = 200


@dataclass
class AxisColumns:
    """Probability or severity: one column for each set of levels, or one column that names levels."""

    scale: LevelScale
    masses: dict[int, str] = field(default_factory=dict)
    levels: int | None = None
    sureness: int | None = None


class Columns:
    def __init__(self, table: Table, scales: Scales) -> None:
        self._table = table
        above = table.above[-1] if table.above else []
        above = (above + [""] * len(table.header))[: len(table.header)]
        # Under a header of two rows, `Risk` may stand in the upper one.
        self._titles = [_title(name or group) for name, group in zip(table.header, above, strict=True)]
        self._names = [fold(title) for title in self._titles]
        self.axes = _axes(scales)
        self._find_masses(above)
        self._find_levels()
        self.risk, self.name = self._find_risk()
        self.expert = self._find(*_EXPERTS)
        self.project = self._find("project")
        self.date = self._find("timestamp", "assessed", "assessedon", "date", "time")

    def _find(self, *names: str) -> int | None:
        return next((self._names.index(name) for name in names if name in self._names), None)

    def _fail(self, cause: str) -> InputError:
        return InputError(f"{self._table.name}: {cause}")

    def _find_risk(self) -> tuple[int, int | None]:
        code, risk, row_id = self._find(*_RISK_IDS), self._find(*_RISKS), self._find("id", "ref")
        # A form's `ID` numbers the answers, not the risks.
        if code is None and row_id is not None and (risk is None or self._identifies(row_id, risk)):
            code = row_id
        key = risk if code is None else code
        if key is None:
            raise self._fail("no column is named risk; a sheet needs risk, expert, probability and severity")
        names = (self._find(name) for name in (*_RISKS, "description", "title"))
        return key, next((name for name in names if name not in (None, key)), None)

    def _identifies(self, code: int, risk: int) -> bool:
        pairs = {(row[code], row[risk]) for row in self._table.rows if row[code] or row[risk]}
        codes, risks = {code for code, _ in pairs}, {risk for _, risk in pairs if risk}
        return len(codes) == len(risks) and all(code and not code.isdigit() for code in codes)

    def _find_masses(self, above: list[str]) -> None:
        group = None
        for column, title in enumerate(self._titles):
            if above[column]:
                name = fold(_title(above[column]))
                group = next((axis for axis in self.axes if name in _AXES[axis.scale.name]), None)
            places = _level_columns(title, self.axes)
            # `4` fits both scales: the name above it decides, or else probability comes first.
            places.sort(key=lambda place: (place[0] is not group, place[1] in place[0].masses.values()))
            for axis, key in places[:1]:
                if key in axis.masses.values():
                    raise self._fail(f"two columns hold {axis.scale.name} {key}")
                axis.masses[column] = key
        taken = {column: axis for axis in self.axes for column in axis.masses}
        for column, name in enumerate(self._names):
            neighbour = taken.get(column - 1) or taken.get(column + 1)
            if neighbour and column not in taken and name not in (*_TOTALS, *_RISKS, *_RISK_IDS, *_EXPERTS):
                self._reject_unknown_level(column, neighbour)

    def _reject_unknown_level(self, column: int, axis: AxisColumns) -> None:
        """Ignoring a column `6`, or a misspelt level, would lose its masses without a word."""
        if len(self._names[column]) <= 1 or any(0 < len(each.masses) < 5 for each in self.axes):
            for row, cell in enumerate(self._table.cells(column)):
                if 0 < (mass_number(cell) or 0) <= 1:
                    cause = axis.scale.unknown_level(self._titles[column])
                    raise InputError(f"{self._table.place(row, column)}: {cause}")

    def _find_levels(self) -> None:
        for axis in self.axes:
            names = _AXES[axis.scale.name]
            if axis.masses:
                continue
            found = [column for column, name in enumerate(self._names) if _names_axis(name, names)]
            if not found:
                levels = ", ".join(axis.scale.levels)
                raise self._fail(f"no column is named {axis.scale.name}, and none {levels}")
            if len(found) > 1:
                raise self._fail(
                    f"{len(found)} columns are named like {quoted(self._titles[found[0]])}; "
                    "give each expert a row, with one probability and one severity"
                )
            axis.levels = found[0]
            own = [pair for name in names for sure in _SURENESS for pair in (name + sure, sure + name)]
            axis.sureness = self._find(*own, *(f"{sure}in{name}" for name in names for sure in _SURENESS))
        # One plain `confidence` serves both scales. Of two, each follows its own.
        shared = [column for column, name in enumerate(self._names) if name in _SURENESS]
        for axis in self.axes:
            if axis.levels is not None and axis.sureness is None and shared:
                axis.sureness = next((column for column in shared if column > axis.levels), shared[0])


def is_header(cells: list[str], scales: Scales | None = None) -> bool:
    titles = [_title(cell) for cell in cells if cell]
    names = {fold(title) for title in titles}
    has_risk = not (names - {"code"}).isdisjoint((*_RISKS, *_RISK_IDS))
    if has_risk and not names.isdisjoint(_EXPERTS):
        return True
    if all(any(_names_axis(name, axis) for name in names) for axis in _AXES.values()):
        return has_risk or not names.isdisjoint(("id", "code", "ref", *_EXPERTS))
    if not 10 <= len(titles) <= 100:
        return False
    axes = _axes(scales or Scales())
    keys = [places[0][1] for title in titles if (places := _level_columns(title, axes))]
    # The lower row of a header of two, and not a row of data that happens to hold small numbers.
    return "".join(keys) in ("12345ABCDE", "ABCDE12345", "1234512345", "54321EDCBA")


def _axes(scales: Scales) -> tuple[AxisColumns, AxisColumns]:
    return (
        AxisColumns(LevelScale("probability", PROBABILITY_LEVELS, scales.shown()["probability"])),
        AxisColumns(LevelScale("severity", SEVERITY_LEVELS, scales.shown()["severity"])),
    )


def _title(cell: str) -> str:
    """Without a hint such as `(1-5)` or `[%]`, unless that is the level: `Probability [4]`."""
    title = plain(cell[:_LONGEST_TITLE]).lower()
    hint = _HINT.search(title)
    return title[: hint.start()] if hint and len(fold(hint[0])) != 1 else title


def _names_axis(name: str, names: tuple[str, ...]) -> bool:
    return name.removeprefix("risk").removesuffix("level").removesuffix("rating") in names


def _level_columns(title: str, axes: tuple[AxisColumns, AxisColumns]) -> list[tuple[AxisColumns, str]]:
    """The sets of levels that a title such as `4`, `P4`, `Severity D`, `3|4` or `Serious` can stand for."""
    places = []
    for axis in axes:
        rests = [
            title.removeprefix(prefix).lstrip(" _-:.")
            for prefix in _AXES[axis.scale.name]
            if title.startswith(prefix)
        ]
        if key := next(filter(None, map(axis.scale.key, (title, *rests))), None):
            places.append((axis, key))
    return places
