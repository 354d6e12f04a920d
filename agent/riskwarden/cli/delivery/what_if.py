"""`riskwarden what-if`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import asdict

from riskwarden.cli.offline import At, read_history
from riskwarden.cli.options import AgentUrl, AsJson, ConfigFile, print_json
from riskwarden.config import load_config
from riskwarden.errors import InputError
from riskwarden.forecasts.scorer import Scorer
from riskwarden.forecasts.what_if import Change, Comparison, compare
from riskwarden.replay import fold_until
from riskwarden.sources.options import ReadOptions


def command(
    project: str,
    milestone: str,
    drop_points: Annotated[float, typer.Option(help="Open points to take out; negative adds.")] = 0,
    days_later: Annotated[float, typer.Option(help="Calendar days to move the due date by.")] = 0,
    files: Annotated[
        list[Path] | None, typer.Option("--file", help="Use this history, not a running agent. Repeatable.")
    ] = None,
    at: At = None,
    url: AgentUrl = None,
    config_file: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Show what less scope or a later date would do to a milestone's chances."""
    config = load_config(config_file)
    change = Change(project, milestone, drop_points, days_later)
    if files:
        events, moment = read_history(files, ReadOptions(config, datetime.now(UTC)), at)
        projects = fold_until(events, moment).projects
        if project not in projects:
            raise InputError(f"there is no project named {project!r}")
        comparison = compare(projects[project], Scorer.from_config(config), moment, change)
    elif at is not None:
        raise InputError("--at needs --file: a running agent answers for the present")
    else:
        from riskwarden.cli.connect import connect

        comparison = connect(url, config).get("/api/what-if", Comparison, asdict(change))
    if as_json:
        print_json(comparison)
    else:
        from rich.console import Console

        from riskwarden.cli.status.view import describe_milestone

        for title, status in (("As it stands", comparison.before), ("What if", comparison.after)):
            Console(highlight=False).print(*describe_milestone(title, status), sep="\n")
