"""`riskwarden what-if`."""

from functools import partial
from typing import Annotated

import typer

from riskwarden.cli.offline import At
from riskwarden.cli.options import AgentUrl, AsJson, ConfigFile, print_json
from riskwarden.cli.questions import HistoryFiles, Question
from riskwarden.config import load_config
from riskwarden.forecasts.what_if import Change, Comparison, compare


def command(
    project: str,
    milestone: str,
    drop_points: Annotated[float, typer.Option(help="Open points to take out; negative adds.")] = 0,
    days_later: Annotated[float, typer.Option(help="Calendar days to move the due date by.")] = 0,
    files: HistoryFiles = None,
    at: At = None,
    url: AgentUrl = None,
    config_file: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Show what less scope or a later date would do to a milestone's chances."""
    change = Change(project, milestone, drop_points, days_later)
    comparison = Question(load_config(config_file), files, at, url).about_project(
        project, "/api/what-if", change, Comparison, partial(compare, change=change)
    )
    if as_json:
        print_json(comparison)
    else:
        from rich.console import Console

        from riskwarden.cli.status.view import describe_milestone

        for title, status in (("As it stands", comparison.before), ("What if", comparison.after)):
            Console(highlight=False).print(*describe_milestone(title, status), sep="\n")
