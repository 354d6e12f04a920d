"""Tells a table's kind from its header: a Jira export, assessments or failures."""

from riskwarden.errors import InputError
from riskwarden.sources.assessments import sheets as assessment_sheets
from riskwarden.sources.failures import tables as failure_tables
from riskwarden.sources.jira import export
from riskwarden.sources.options import DEFAULT_PROJECT, ReadOptions
from riskwarden.sources.tables import read_table
from riskwarden.sources.translated import finished
from riskwarden_schemas.events import Event


def table_events(content: bytes, name: str, options: ReadOptions) -> list[Event]:
    scales = options.config.risks.scales

    def is_header(cells: list[str]) -> bool:
        return (
            export.is_header(cells)
            or assessment_sheets.is_header(cells, scales)
            or failure_tables.is_header(cells)
        )

    table = read_table(content, name, is_header, decimal=options.decimal)
    project = options.project or DEFAULT_PROJECT
    events: list[Event] = []
    if export.is_header(table.header):
        events += export.export_events(table, options)
    elif assessment_sheets.is_header(table.header, scales):
        events += assessment_sheets.assessment_events(
            table, project, options.now, options.config, day_first=options.day_first
        )
    elif table.column(*export.KEY_COLUMNS) is not None:
        raise InputError(f"{name}: a Jira export needs the column `Status`")
    elif failure_tables.is_header(table.header) or not any(table.header) or len(table.header) == 1:
        events += failure_tables.failure_events(table, project, options.now, options.day_first, options.zone)
    else:
        raise InputError(
            f"{name}: its header is not that of a Jira export (`Issue key`, `Status`), "
            "of assessments (`risk`, `expert`) or of failures (`interval`)"
        )
    try:
        return finished(events, options.now)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
