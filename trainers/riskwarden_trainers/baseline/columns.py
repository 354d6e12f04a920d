"""Tells what a column of a table of projects holds."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from riskwarden.errors import InputError
from riskwarden.forecasts.baseline.variables import Floats, fold
from riskwarden.sources.tables import Table, is_missing
from riskwarden.sources.tables.cells import quoted
from riskwarden.sources.values.numbers import is_number
from riskwarden_trainers.baseline.projects import FOLDS, Column

MOST_LABELS = 20
# Squares of larger numbers overflow the networks' 32-bit floats.
LARGEST_NUMBER = 1e18

SCALES = (
    ("vl", "l", "n", "h", "vh", "xh"),
    ("vl", "l", "m", "h", "vh"),
    ("none", "very low", "low", "nominal", "high", "very high", "extra high"),
    ("none", "very low", "low", "medium", "high", "very high", "extra high"),
    ("none", "very low", "low", "moderate", "high", "very high", "extra high"),
    ("none", "very low", "low", "average", "high", "very high", "extra high"),
    ("xs", "s", "m", "l", "xl", "xxl"),
    ("very small", "small", "medium", "large", "very large"),
    ("junior", "mid", "senior"),
)
_ID_ENDINGS = frozenset({"id", "key", "name", "uuid"})
_ID_NAMES = frozenset(
    {
        "project",
        "projectno",
        "projectnumber",
        "projectid",
        "run",
        "record",
        "recordnumber",
        "row",
        "index",
        "no",
    }
)
_OUTCOME_WORDS = frozenset(
    {"final", "actual", "act", "success", "successful", "outcome", "result", "overrun"}
)
_OUTCOME_NAMES = frozenset({"spi", "cpi", "defectrate", "ontime", "onbudget"})
_VERDICTS = {"1": 1.0, "yes": 1.0, "true": 1.0, "0": 0.0, "no": 0.0, "false": 0.0}


def read_numeric(table: Table, position: int) -> Floats:
    numbers = np.array(table.numbers(position), dtype=np.float64)
    for row in np.flatnonzero(np.abs(numbers) > LARGEST_NUMBER)[:1]:
        raise InputError(f"{table.place(int(row), position)}: {numbers[row]:g} is above {LARGEST_NUMBER:g}")
    return numbers


def read_verdicts(table: Table, position: int) -> Floats:
    verdicts = np.full(len(table.rows), np.nan)
    for row, label in enumerate(read_labels(table, position)):
        if label is not None:
            if label not in _VERDICTS:
                raise InputError(f"{table.place(row, position)}: {quoted(label)} is not 1, 0, yes or no")
            verdicts[row] = _VERDICTS[label]
    return verdicts


def read_labels(table: Table, position: int) -> list[str | None]:
    return [None if is_missing(cell) else fold(cell) for cell in table.cells(position)]


def read_factor(table: Table, position: int, order: Sequence[str] | None, categorical: bool) -> Column:
    name, cells = table.header[position], read_labels(table, position)
    coded = _words(name)[-1:] == ["code"]
    if order is None and not categorical and not coded and _is_numeric(cells):
        return Column(name, "numeric", read_numeric(table, position))
    seen = {cell for cell in cells if cell is not None}
    scale = order or (None if categorical else next((one for one in SCALES if seen <= set(one)), None))
    labels = tuple(map(fold, scale or sorted(seen)))
    codes: dict[str | None, float] = {label: float(code) for code, label in enumerate(labels)}
    codes[None] = np.nan
    for row, cell in enumerate(cells):
        if cell not in codes:
            raise InputError(
                f"{table.place(row, position)}: {quoted(cell or '')} is not in its --ordinal list"
            )
    return Column(
        name, "ordinal" if scale else "categorical", np.array([codes[cell] for cell in cells]), labels
    )


def is_outcome(name: str) -> bool:
    words = _words(name)
    return "".join(words) in _OUTCOME_NAMES or not _OUTCOME_WORDS.isdisjoint(words)


def stray_rating(factor: Column) -> str | None:
    """A label that keeps a column of ratings from being read in order."""
    for scale in SCALES if factor.kind == "categorical" else ():
        strays = [
            factor.labels[int(code)] for code in factor.present if factor.labels[int(code)] not in scale
        ]
        if 0 < 5 * len(strays) < len(factor.present):
            return strays[0]
    return None


def is_date(table: Table, position: int) -> bool:
    if "date" in _words(table.header[position]):
        return True
    cells = read_labels(table, position)
    if _is_numeric(cells) or not all(re.search(r"\d", cell) for cell in cells if cell):
        return False
    for day_first in (True, False):
        with suppress(InputError):
            return any(table.times(position, day_first))
    return False


def is_identifier(table: Table, position: int) -> bool:
    cells, words = read_labels(table, position), _words(table.header[position])
    distinct = len(set(cells) - {None})
    if distinct < FOLDS:
        return False
    if not words or words[-1] in _ID_ENDINGS or "".join(words) in _ID_NAMES:
        return True
    if _is_numeric(cells):
        return position == 0 and cells == [str(row + 1) for row in range(len(cells))]
    is_rating = any(set(cells) <= {None, *scale} for scale in SCALES)
    return not is_rating and distinct > min(MOST_LABELS, 0.8 * len(cells)) and not is_date(table, position)


def _is_numeric(cells: Sequence[str | None]) -> bool:
    """A few words among numbers are mistakes, which reading the column then names."""
    present = [cell for cell in cells if cell is not None]
    return 2 * sum(map(is_number, present)) >= len(present)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
