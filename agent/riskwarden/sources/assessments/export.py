"""A ranking as a spreadsheet. Users' text stays text: no cell can become a formula."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from riskwarden.errors import InputError
from riskwarden.sources.assessments.entries import delay_text
from riskwarden_schemas.events import PROBABILITY_LEVELS, SEVERITY_LEVELS
from riskwarden_schemas.status.risks import RISK_LEVELS, RiskStatus

Cell = str | float | None

_FIELDS = (
    "risk",
    "name",
    "category",
    "owner",
    "level",
    "value",
    "experts",
    "conflict",
    "contested",
    "hesitant",
)
_REGISTER = ("status", "mitigation", "mitigation_due", "delay_days", "milestones", "chance")
_HEADER = (
    *_FIELDS,
    *(f"value at {level}" for level in RISK_LEVELS),
    *(f"fused {level}" for level in PROBABILITY_LEVELS + SEVERITY_LEVELS),
    *_REGISTER,
)
_UNKNOWN = (None,) * len(PROBABILITY_LEVELS)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def export_ranking(risks: Sequence[RiskStatus], path: Path) -> None:
    write = {".csv": _write_csv, ".xlsx": _write_workbook}.get(path.suffix.lower())
    if write is None:
        raise InputError(f"{path}: an export's name must end in .csv or .xlsx")
    write([_HEADER, *map(_row, risks)], path)


def _row(risk: RiskStatus) -> list[Cell]:
    return [
        *(getattr(risk, field) for field in _FIELDS),
        *(risk.by_level.get(level) for level in RISK_LEVELS),
        *(risk.probability or _UNKNOWN),
        *(risk.severity or _UNKNOWN),
        risk.status,
        risk.mitigation,
        risk.mitigation_due.isoformat() if risk.mitigation_due else None,
        delay_text(risk.delay_days) if isinstance(risk.delay_days, tuple) else risk.delay_days,
        ", ".join(risk.milestones or ()),
        risk.chance,
    ]


def _write_csv(rows: Sequence[Sequence[Cell]], path: Path) -> None:
    # The byte-order mark tells Excel that this is UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(
            [
                f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
                for cell in row
            ]
            for row in rows
        )


def _write_workbook(rows: Sequence[Sequence[Cell]], path: Path) -> None:
    import openpyxl

    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "Ranking", "B2"
    for line, row in enumerate(rows, 1):
        for column, value in enumerate(row, 1):
            if isinstance(value, str):
                sheet.cell(line, column, _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", value)).data_type = "s"
            else:
                sheet.cell(line, column, value)
    book.save(path)
