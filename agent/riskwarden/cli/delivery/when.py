"""`riskwarden when`."""

from typing import Annotated

import typer

from riskwarden.cli.offline import At
from riskwarden.cli.options import AgentUrl, AsJson, ConfigFile, print_json
from riskwarden.cli.questions import HistoryFiles, Question
from riskwarden.config import load_config
from riskwarden.formatting import day
from riskwarden_schemas.queries import When, WhenQuery


def command(
    project: str,
    issues: Annotated[int, typer.Option(min=1, max=10**9, help="How many more issues.")],
    files: HistoryFiles = None,
    at: At = None,
    url: AgentUrl = None,
    config_file: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Show when a project will have done so many more issues, in or out of milestones."""
    answer = Question(load_config(config_file), files, at, url).about_project(
        project,
        "/api/when",
        WhenQuery(project, issues),
        When,
        lambda it, scorer, now: scorer.delivery.when(it, issues, now),
    )
    if as_json:
        print_json(answer)
    elif answer.finish_p50 is None:
        print(
            "Not in sight: the project has finished no issue in the last year, or would need over ten years."
        )
    else:
        surely = f"by {day(answer.finish_p85)}" if answer.finish_p85 else "only in over ten years"
        print(f"{issues:,} more done: likely by {day(answer.finish_p50)}, and 85% likely {surely}.")
        print(f"It is only 15% likely by {day(answer.finish_p15)}.")
