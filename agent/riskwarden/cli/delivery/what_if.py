"""`riskwarden what-if`."""

from typing import Annotated

import msgspec
import typer

from riskwarden.cli.offline import At
from riskwarden.cli.options import AgentUrl, AsJson, ConfigFile, print_json
from riskwarden.cli.questions import HistoryFiles, Question
from riskwarden.config import load_config
from riskwarden.errors import InputError
from riskwarden_schemas.queries import Change, WhatIf


def command(
    project: str,
    milestone: Annotated[str, typer.Argument(help="Its id or its name.")],
    drop_issues: Annotated[
        str, typer.Option(metavar="A,B", help="Open issues to take out, by key or id.")
    ] = "",
    drop_points: Annotated[float, typer.Option(help="Open points to take out; negative adds.")] = 0,
    days_later: Annotated[float, typer.Option(help="Calendar days to move the due date by.")] = 0,
    target: Annotated[
        float | None,
        typer.Option(help="Find the smallest cut, and the smallest delay, that reach this chance."),
    ] = None,
    files: HistoryFiles = None,
    at: At = None,
    url: AgentUrl = None,
    config_file: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Show what less scope or a later date would do to a milestone's chances."""
    asked = Change(project, milestone, drop_points, days_later, drop_issues, target)
    try:
        change = msgspec.convert(msgspec.structs.asdict(asked), Change)
    except msgspec.ValidationError as error:
        problem, _, field = str(error).partition(" - at `$.")
        raise InputError(f"--{field.rstrip('`').replace('_', '-')}: {problem}") from None
    answer = Question(load_config(config_file), files, at, url).about_project(
        project,
        "/api/what-if",
        change,
        WhatIf,
        lambda it, scorer, now: scorer.delivery.what_if(it, change, now),
    )
    if as_json:
        print_json(answer)
    else:
        _print(answer, target)


def _print(answer: WhatIf, target: float | None) -> None:

    from riskwarden.cli.status.view import describe_milestone
    from riskwarden.cli.terminal import open_console, plain
    from riskwarden.formatting import counted, percent

    console = open_console()
    console.print(*describe_milestone("As it stands", answer.before), sep="\n")
    if target is None or answer.issues:
        title = (
            "What if" if target is None else f"Without {counted(len(answer.issues), 'issue')} not yet begun"
        )
        console.print(*describe_milestone(title, answer.after), sep="\n")
    if target is None:
        return
    for issue in answer.issues:
        console.print(plain(f"  drop {issue.key or issue.id}  {issue.url or ''}".rstrip()))
    if answer.drop_issues is None:
        console.print(f"No cut of work that has not begun reaches {percent(target)}.")
    if answer.days_later is None:
        console.print(f"No later date within ten years reaches {percent(target)}.")
    elif answer.days_later:
        console.print(
            f"With all its work, it reaches {percent(target)} if it is due "
            f"{counted(answer.days_later, 'day')} later."
        )
    else:
        console.print(f"It already reaches {percent(target)}.")
