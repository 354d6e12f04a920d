"""`riskwarden rank`: DDERM from a workshop's sheet."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from riskwarden.cli.options import AsJson, ConfigFile, DayFirst, print_json
from riskwarden.config import load_config
from riskwarden.errors import InputError
from riskwarden.forecasts.risks import RiskRanker, rank_within_levels
from riskwarden.sources.assessments.columns import SheetColumns
from riskwarden.sources.assessments.export import export_ranking
from riskwarden.sources.assessments.sheets import assessment_events, is_header
from riskwarden.sources.tables import read_table_file
from riskwarden.state.project import Project


def command(
    file: Annotated[Path, typer.Argument(help="CSV, TSV or xlsx, with a row for each risk and expert.")],
    config_file: ConfigFile = None,
    explain: Annotated[
        str | None, typer.Option(metavar="RISK", help="Show who weighed how much in this risk.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the ranking as .csv or .xlsx.")
    ] = None,
    day_first: DayFirst = None,
    as_json: AsJson = False,
) -> None:
    """Rank risks from a register, or from a sheet of experts' assessments."""
    if export is not None and export.exists() and export.samefile(file):
        raise InputError(f"{export}: the export would overwrite the assessments; choose another name")
    config = load_config(config_file)
    now = datetime.now(UTC)
    project = Project("workshop")
    table = read_table_file(file, partial(is_header, scales=config.risks.scales))
    for event in assessment_events(table, project.name, now, config, day_first=day_first):
        project.apply(event)
    ranker = RiskRanker(config)
    (risks,) = ranker.score([project], now)
    closed = ranker.closed(project, now)
    for risk in (*risks, *closed):
        if risk.reviewed == now:  # The sheet does not say when.
            risk.reviewed = None

    explanation = None
    if explain is not None and (explanation := ranker.explain(project, explain, now)) is None:
        raise InputError(f"{file}: nobody has assessed a risk named {explain!r}")
    if export is not None:
        export_ranking(risks, export)
    if as_json:
        print_json(explanation or {"risks": risks, "levels": rank_within_levels(risks), "closed": closed})
        return

    from riskwarden.cli.risks.view import print_explanation, print_ranking

    if explanation is not None:
        words = {axis.scale.name: axis.scale.words for axis in SheetColumns(table, config.risks.scales).axes}
        print_explanation(explanation, replace(config.risks.scales, **words))
    else:
        known = {each.known().id for each in project.register.risks.values()}
        unassessed = known - {risk.risk for risk in (*risks, *closed)}
        print_ranking(risks, closed, sorted(unassessed), config.risks.scales)
