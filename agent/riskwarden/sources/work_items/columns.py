"""Which column of a table of work items holds which field."""

import re
from collections.abc import Sequence

from riskwarden.sources.jira import export
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.values import fold
from riskwarden_schemas.config.work_items import WorkItemField

_ITEM = "(?:work)?(?:item|issue|ticket|task|card|story)"


def _dates(*words: str) -> tuple[str, ...]:
    return tuple(f"(?:date)?(?:{word})(?:at|on|date|time|datetime)?(?:utc)?" for word in words)


# Patterns of folded names, the best first.
_NAMES: dict[WorkItemField, tuple[str, ...]] = {
    "id": (f"(?:{_ITEM})?(?:key|identifier)", f"(?:{_ITEM})?id", f"(?:{_ITEM})?(?:number|no)|{_ITEM}"),
    "created": _dates("created|creation", "opened|submitted|reported"),
    "started": _dates("started|activated|inprogress|doing", "start"),
    "done": _dates("done", "completed|completion|finished", "closed", "resolved|resolution(?=date)"),
    "cancelled": _dates("cancell?ed|dropped"),
    "updated": _dates("(?:last)?(?:updated|changed|modified)"),
    "status": ("status", "state"),
    "resolution": ("resolution",),
    "type": (f"(?:{_ITEM})?type", "kind|tracker"),
    "points": ("(?:story)?points?", "estimate|effort|weight"),
    "team": ("team(?:name)?",),
    "release": ("release(?:name)?", "(?:fix|target)versions?|milestone", "version"),
    "release_due": ("(?:release|milestone)(?:due|duedate|date)",),
    "url": ("url|link",),
}
_PATTERNS = {field: [re.compile(pattern) for pattern in patterns] for field, patterns in _NAMES.items()}


def find_columns(header: Sequence[str], options: ReadOptions) -> dict[WorkItemField, int]:
    """A column that the user named has that field alone."""
    names = ["id" if cell == "#" else fold(cell) for cell in header]
    named = {field: fold(name) or "id" for field, name in options.config.work_items.columns.items()}
    found = {field: names.index(name) for field, name in named.items() if name in names}
    free = [(column, name) for column, name in enumerate(names) if column not in found.values()]
    for field, patterns in _PATTERNS.items():
        matches = (column for pattern in patterns for column, name in free if pattern.fullmatch(name))
        if field not in named and (column := next(matches, None)) is not None:
            found[field] = column
    return found


def is_header(cells: list[str], options: ReadOptions) -> bool:
    """Also of a table that lacks a needed column, so that its error can say which."""
    found = find_columns(cells, options)
    if found.keys() & options.config.work_items.columns.keys() & {"id", "created", "started", "done"}:
        return True
    # Jira's own reader knows more, but not the columns that somebody added to say when work was done.
    if export.is_header(cells) and ("done" not in found or fold(cells[found["done"]]).startswith("resol")):
        return False
    return len(found.keys() & {"created", "started", "done"}) + ("id" in found) >= 3 or found.keys() >= {
        "id",
        "done",
    }
