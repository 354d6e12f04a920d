"""Which column of a workshop's sheet, or of a register, holds what."""

import re
from dataclasses import dataclass, field

from riskwarden.errors import InputError
from riskwarden.sources.assessments.cells import LevelScale, mass_number
from riskwarden.sources.assessments.entries import EntryColumns, is_delay
from riskwarden.sources.assessments.scales import candidates, recognise
from riskwarden.sources.tables import Table, fold
from riskwarden.sources.tables.cells import quoted
from riskwarden.sources.values.names import plain
from riskwarden_schemas.config.risks import Scales

_RISK_IDS = ("riskid", "riskcode", "riskno", "risknumber", "riskref", "refid", "code")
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
    "probability": ("probability", "likelihood", "proba", "prob", "p"),
    "severity": ("severity", "impact", "consequence", "sev", "s"),
}
# A register may rate a risk before, with and after its treatment. The rating that holds now comes first.
_PRESENT = ("current", "")
_OTHER_STAGES = ("inherent", "initial", "gross", "premitigation", "residual", "net", "postmitigation")
_DATES = "timestamp assessed assessedon dateassessed assessmentdate lastreviewed lastupdated date time"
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


class SheetColumns:
    def __init__(self, table: Table, scales: Scales) -> None:
        self._table = table
        above = table.above[-1] if table.above else []
        above = (above + [""] * len(table.header))[: len(table.header)]
        # Under a header of two rows, `Risk` may stand in the upper one.
        self._titles = [_title(name or group) for name, group in zip(table.header, above, strict=True)]
        self._names = [fold(title) for title in self._titles]
        self.axes = _axes(scales, self._titles)
        self._find_masses(above)
        self._find_levels(is_register=_is_register(self._titles))
        self._recognise_scales(scales)
        self.risk, self.name = self._find_risk()
        self.expert = next(
            (each for each in map(self._find, _EXPERTS) if each not in (None, self.risk, self.name)), None
        )
        self.project = self._find("project")
        self.date = self._find(*_DATES.split())
        read = {self.risk, self.name, self.expert, self.project, self.date}
        read.update(column for axis in self.axes for column in (*axis.masses, axis.levels, axis.sureness))
        free = [column for column in range(len(self._names)) if column not in read]
        self.entries = EntryColumns(table, self._names, free)
        read.update(self.entries.fields.values(), self.entries.delays)
        self.unread = [
            table.header[column] or above[column] or f"column {column + 1}"
            for column in free
            if column not in read and self._names[column] not in _TOTALS and any(table.cells(column))
        ]

    def _recognise_scales(self, scales: Scales) -> None:
        worded = [(axis, axis.levels) for axis in self.axes if axis.levels is not None]
        try:
            found = recognise(
                {axis.scale.name: dict.fromkeys(self._table.cells(column)) for axis, column in worded}, scales
            )
        except ValueError as error:
            raise self._fail(str(error)) from None
        for axis, _ in worded:
            axis.scale = found[axis.scale.name]

    def _find(self, *names: str) -> int | None:
        return next((self._names.index(name) for name in names if name in self._names), None)

    def _fail(self, cause: str) -> InputError:
        return InputError(f"{self._table.name}: {cause}")

    def _find_risk(self) -> tuple[int, int | None]:
        code, risk, row_id = self._find(*_RISK_IDS), self._find(*_RISKS), self._find("id", "ref")
        # A form's `ID` numbers the answers, not the risks.
        if code is None and row_id is not None and (risk is None or self._identifies(row_id, risk)):
            code = row_id
        # `Name` is the expert's, unless nothing else names the risk and it goes with the id.
        if risk is None and (name := self._find("name")) is not None and self._names_risk(name, code):
            risk = name
        key = next(
            (each for each in (code, risk, self._find("title", "description")) if each is not None), None
        )
        if key is None:
            raise self._fail("no column is named risk; a sheet needs risk, expert, probability and severity")
        names = (risk, *map(self._find, (*_RISKS, "title", "description")))
        return key, next((name for name in names if name not in (None, key)), None)

    def _names_risk(self, name: int, code: int | None) -> bool:
        if code is None:
            return self._find("title", "description") is None
        if self._find(*(title for title in _EXPERTS if title != "name")) is not None:
            return True
        pairs = {(row[code], row[name]) for row in self._table.rows}
        one_to_one = len(pairs) == len(dict(pairs)) == len({name for _, name in pairs})
        return one_to_one and (len(pairs) > 1 or self._names[code] == "refid" or _is_register(self._titles))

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

    def _find_levels(self, *, is_register: bool) -> None:
        rated = {axis.scale.name: _axis_columns(self._names, axis.scale.name) for axis in self.axes}
        if is_register and not any(axis.masses or rated[axis.scale.name] for axis in self.axes):
            return
        for axis in self.axes:
            names = _AXES[axis.scale.name]
            if axis.masses:
                continue
            found = rated[axis.scale.name]
            if not found:
                levels = ", ".join(axis.scale.levels)
                raise self._fail(f"no column is named {axis.scale.name}, and none {levels}")
            if len({_stage(self._names[column]) for column in found}) > 1:
                titles = " and ".join(quoted(self._table.header[column]) for column in found)
                raise self._fail(f"{titles} could each hold now: name one of them Current {axis.scale.name}")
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
    if has_risk and (not names.isdisjoint(_EXPERTS) or _is_register(titles)):
        return True
    if all(_axis_columns(list(names), axis) for axis in _AXES):
        return has_risk or not names.isdisjoint(("id", "code", "ref", "title", "description", *_EXPERTS))
    if not 10 <= len(titles) <= 100:
        return False
    axes = _axes(scales or Scales(), titles)
    keys = [places[0][1] for title in titles if (places := _level_columns(title, axes))]
    # The lower row of a header of two, and not a row of data that happens to hold small numbers.
    return "".join(keys) in ("12345ABCDE", "ABCDE12345", "1234512345", "54321EDCBA")


def _is_register(titles: list[str]) -> bool:
    names = set(map(fold, titles))
    return (
        any(map(is_delay, titles))
        or any(name.startswith("mitigation") for name in names)
        or ("status" in names and "riskid" in names)
    )


def _axes(scales: Scales, titles: list[str]) -> list[AxisColumns]:
    """With the scale whose five words head columns, if one does."""
    axes = []
    for name in _AXES:
        usual, rarer = candidates(name, scales)
        heading = (
            scale
            for scale in (*usual, *rarer)
            if len({_level_key(title, scale) for title in titles} - {None}) >= len(scale.levels)
        )
        axes.append(AxisColumns(next(heading, usual[0])))
    return axes


def _title(cell: str) -> str:
    """Without a hint such as `(1-5)` or `[%]`, unless it counts: `Probability [4]`, `Impact (days)`."""
    title = plain(cell[:_LONGEST_TITLE]).lower()
    hint = _HINT.search(title)
    return title[: hint.start()] if hint and len(fold(hint[0])) != 1 and not is_delay(title) else title


def _stage(name: str) -> str:
    return next((stage for stage in ("current", *_OTHER_STAGES) if name.startswith(stage)), "")


def _axis_columns(names: list[str], axis: str) -> list[int]:
    stages = {
        column: _stage(name)
        for column, name in enumerate(names)
        if re.sub(f"^{_stage(name)}(risk)?|(level|rating|score)$", "", name) in _AXES[axis]
    }
    # Beside `Impact`, an `Impact score` is worked out from it.
    stages = {column: stages[column] for column in stages if not names[column].endswith("score")} or stages
    best = next((stage for stage in _PRESENT if stage in stages.values()), None)
    return [column for column, stage in stages.items() if best in (None, stage)]


def _level_columns(title: str, axes: list[AxisColumns]) -> list[tuple[AxisColumns, str]]:
    return [(axis, key) for axis in axes if (key := _level_key(title, axis.scale))]


def _level_key(title: str, scale: LevelScale) -> str | None:
    """The set of levels that a title such as `4`, `P4`, `Severity D`, `3|4` or `Serious` stands for."""
    rests = [title.removeprefix(each).lstrip(" _-:.") for each in _AXES[scale.name] if title.startswith(each)]
    return next(filter(None, map(scale.key, (title, *rests))), None)
