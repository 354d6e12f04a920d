"""Finds the rows of a failure table at which watching stopped, and nothing failed."""

import re

from riskwarden.errors import InputError
from riskwarden.sources.tables import Table, fold
from riskwarden.sources.tables.cells import quoted

_SAYS_CENSORED = re.compile(r"(is|right)?(cens(or(ed|ing)?)?|suspen(ded|sion))(flag|indicator|[01].*)?")
_SAYS_FAILED = re.compile(r"(is)?(event|observed|failed|failure|delta)(observed|flag|indicator|[01].*)?")
_MAY_SAY = re.compile(r"(event|failure)?(status|state|type|outcome|result)")
_YES, _NO = {"1", "true", "t", "yes", "y", "x"}, {"0", "false", "no", "n"}
_FAILED = {"f", "fail", "failed", "failure", "event", "observed", "uncensored"}
_CENSORED = {
    "s",
    "c",
    "censored",
    "rightcensored",
    "suspended",
    "suspension",
    "end",
    "endoftest",
    "nofailure",
}


def find_censoring(table: Table) -> tuple[int | None, frozenset[int]]:
    """The column that marks them, if there is one, and the rows."""
    for column, name in enumerate(map(fold, table.header)):
        is_named = _SAYS_CENSORED.fullmatch(name)
        if not (is_named or _SAYS_FAILED.fullmatch(name) or _MAY_SAY.fullmatch(name)):
            continue
        words = [fold(re.sub(r"[.,]0+$", "", cell)) for cell in table.cells(column)]
        censored, failed = (_YES, _NO | {""}) if is_named else (_NO, _YES)
        censored, failed = censored | _CENSORED, failed | _FAILED
        rows = frozenset(row for row, word in enumerate(words) if word in censored)
        unknown = [row for row, word in enumerate(words) if word not in censored | failed]
        if is_named and unknown:
            cell = quoted(table.rows[unknown[0]][column])
            raise InputError(f"{table.place(unknown[0], column)}: {cell} is neither 1, for censored, nor 0")
        # A `status` of 0 and 1 may mean anything, unless only the last row differs.
        is_clear = not _MAY_SAY.fullmatch(name) or rows == {len(words) - 1} or _NO.isdisjoint(words)
        if is_named or (rows and not unknown and is_clear):
            return column, rows
    return None, frozenset()
