"""`riskwarden tests`."""

from typing import Annotated

import typer

from riskwarden.cli.offline import At
from riskwarden.cli.options import AgentUrl, AsJson, ConfigFile, print_json
from riskwarden.cli.questions import HistoryFiles, Question
from riskwarden.config import load_config
from riskwarden_schemas.status.tests import MOST_NAMES, USUAL_NAMES, HealthQuery, TestHealth


def command(
    project: str,
    branch: Annotated[str | None, typer.Option(help="Any branch. Default: all the watched ones.")] = None,
    suite: Annotated[str | None, typer.Option(help="Default: all suites.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=MOST_NAMES, help="Names in each list.")] = USUAL_NAMES,
    files: HistoryFiles = None,
    at: At = None,
    url: AgentUrl = None,
    config_file: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Say whether the tests pass, and name the broken and the flaky ones."""
    health = Question(load_config(config_file), files, at, url).about_project(
        project,
        "/api/tests",
        HealthQuery(project, branch or None, suite or None, limit),
        TestHealth,
        lambda own, scorer, now: scorer.tests.health(own, now, branch, suite or None, limit),
    )
    if as_json:
        print_json(health)
    else:
        from riskwarden.cli.reliability.tests_view import print_health

        print_health(project, health)
