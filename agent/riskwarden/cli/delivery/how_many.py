"""`riskwarden how-many`."""

from typing import Annotated

import typer

from riskwarden.cli.offline import At
from riskwarden.cli.options import AgentUrl, AsJson, ConfigFile, print_json
from riskwarden.cli.questions import HistoryFiles, Question
from riskwarden.config import load_config
from riskwarden_schemas.queries import HowMany, HowManyQuery


def command(
    project: str,
    by: Annotated[str, typer.Option(metavar="DATE", help="Until the end of this day, or until a time.")],
    files: HistoryFiles = None,
    at: At = None,
    url: AgentUrl = None,
    config_file: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Show how many issues a project will have done by a date, in or out of milestones."""
    answer = Question(load_config(config_file), files, at, url).about_project(
        project,
        "/api/how-many",
        HowManyQuery(project, by),
        HowMany,
        lambda it, scorer, now: scorer.delivery.how_many(it, by, now),
    )
    if as_json:
        print_json(answer)
    elif answer.p50 is None:
        print("Unknown: the project has finished no issue in the last year.")
    else:
        print(f"Issues done by {by}: likely {answer.p50:,}, and 85% likely at least {answer.p15:,}.")
        print(f"Nine times in ten it is from {answer.p05:,} to {answer.p95:,}.")
