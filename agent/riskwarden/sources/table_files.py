"""The kinds of table, told apart by their headers. A new kind is its own file, and an entry in `KINDS`."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from riskwarden.errors import InputError
from riskwarden.sources.assessments import sheets
from riskwarden.sources.failures import tables as failures
from riskwarden.sources.jira import export
from riskwarden.sources.options import DEFAULT_PROJECT, ReadOptions
from riskwarden.sources.tables import Table, read_table
from riskwarden.sources.tables.cells import quoted
from riskwarden.sources.translated import finished
from riskwarden.sources.work_items import columns as work_item_columns
from riskwarden.sources.work_items.table import work_item_events
from riskwarden_schemas.events import Event

_DATE = re.compile(r"^(\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/. ]\w+[-/. ]\d\d)")


class TableKind(NamedTuple):
    name: str
    is_header: Callable[[list[str], ReadOptions], bool]
    events: Callable[[Table, ReadOptions], Sequence[Event]]


def _assessments(table: Table, options: ReadOptions) -> Sequence[Event]:
    project = options.project or DEFAULT_PROJECT
    return sheets.assessment_events(table, project, options.now, options.config, day_first=options.day_first)


def _failures(table: Table, options: ReadOptions) -> Sequence[Event]:
    if table.column(*export.KEY_COLUMNS) is not None:
        raise InputError(
            f"{table.name}: a Jira export needs the column `Status`, and other work items `Done`"
        )
    known = work_item_columns.find_columns(table.header, options)
    if known.keys() >= {"id", "created"}:
        for column, name in enumerate(table.header):
            if column not in known.values() and any(map(_DATE.search, table.cells(column)[:100])):
                raise InputError(
                    f"{table.name}: if these are work items, name their columns, as in --column done=NAME; "
                    f"if they are failures, leave out the column {quoted(name)}"
                )
    project = options.project or DEFAULT_PROJECT
    return failures.failure_events(table, project, options.now, options.day_first, options.zone)


_FAILURES = TableKind("failures (`interval`)", lambda cells, _: failures.is_header(cells), _failures)
# The first that knows the header reads the table.
KINDS = (
    TableKind(
        "assessments (`risk`, `expert`)",
        lambda cells, options: sheets.is_header(cells, options.config.risks.scales),
        _assessments,
    ),
    TableKind("work items (`ID`, `Created`, `Done`)", work_item_columns.is_header, work_item_events),
    TableKind(
        "a Jira export (`Issue key`, `Status`)",
        lambda cells, _: export.is_header(cells),
        export.export_events,
    ),
    _FAILURES,
)


def table_events(content: bytes, name: str, options: ReadOptions) -> list[Event]:
    def kind_of(cells: list[str]) -> TableKind | None:
        return next((kind for kind in KINDS if kind.is_header(cells, options)), None)

    table = read_table(content, name, lambda cells: kind_of(cells) is not None, decimal=options.decimal)
    is_bare_list = not any(table.header) or len(table.header) == 1
    kind = kind_of(table.header) or (_FAILURES if is_bare_list else None)
    if kind is None:
        raise InputError(
            f"{name}: its header is not that of {' or '.join(each.name for each in KINDS)}. "
            "Name the columns of work items like this: --column done=Shipped"
        )
    events = kind.events(table, options)
    try:
        return finished(events, options.now)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
