"""`riskwarden gate`."""

import sys
import time
import traceback
from contextlib import suppress
from typing import Annotated

import msgspec
import typer

from riskwarden.cli.offline import At
from riskwarden.cli.options import AgentUrl, AsJson, ConfigFile, print_json
from riskwarden.cli.questions import HistoryFiles, Question, require_project
from riskwarden.config import load_config
from riskwarden.errors import InputError, RiskwardenError, UnavailableError
from riskwarden.signals.gate import GateDetail, GateQuery, decide, gather
from riskwarden_schemas.config.gate import GateSettings
from riskwarden_schemas.status.gate import GateAnswer

_EXIT_STATUS = {"pass": 0, "fail": 1, "unknown": 3}
# Not the other commands' 1, which here is a verdict.
_ERROR_STATUS = 2
_POLL_SECONDS = 1


def command(
    project: str,
    milestone: Annotated[str | None, typer.Option(help="Also judge its open work and bugs.")] = None,
    branch: Annotated[str | None, typer.Option(help="Judge its tests.", show_default="all watched")] = None,
    suite: Annotated[str | None, typer.Option(help="Judge only this suite.")] = None,
    run: Annotated[str | None, typer.Option(help="Judge the tests as of this CI run.")] = None,
    commit: Annotated[str | None, typer.Option(help="Judge the tests as of this commit.")] = None,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for that run or commit.")] = 60,
    files: HistoryFiles = None,
    at: At = None,
    url: AgentUrl = None,
    config_file: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """May we release? Exits 0 for pass, 1 for fail, 3 for unknown, and 2 for an error."""
    query = GateQuery(project, milestone, branch, suite, run, commit)
    try:
        if empty := [name for name, value in msgspec.structs.asdict(query).items() if value == ""]:
            raise InputError(f"`{empty[0]}` is empty")
        question = Question(load_config(config_file), files, at, url)
        answer = (
            judge_files(question, query) if files else _ask(question, query, wait if run or commit else 0)
        )
        if question.config.gate not in (GateSettings(), answer.settings):
            raise InputError(
                "the agent judges by other `gate` settings than those in --config: give it these"
            )
        if as_json:
            print_json(answer)
        else:
            _print(answer)
    except Exception as error:
        if not isinstance(error, RiskwardenError | OSError):
            traceback.print_exc()
        print(f"riskwarden: {error}", file=sys.stderr)
        raise typer.Exit(_ERROR_STATUS) from None
    raise typer.Exit(_EXIT_STATUS[answer.verdict])


def _ask(question: Question, query: GateQuery, wait: float) -> GateAnswer:
    deadline = time.monotonic() + wait
    while time.monotonic() + _POLL_SECONDS < deadline:
        with suppress(UnavailableError):
            if not (answer := question.ask_agent("/api/gate", query, GateAnswer)).waiting:
                return answer
        time.sleep(_POLL_SECONDS)
    return question.ask_agent("/api/gate", query, GateAnswer)


def judge_files(question: Question, query: GateQuery) -> GateAnswer:
    from riskwarden.forecasts.scorer import Scorer
    from riskwarden.replay import fold_until, replay

    events, moment = question.history(query.project)
    scorer, detail = Scorer.from_config(question.config).without_track_records(), GateDetail()
    statuses = replay(events, question.config, scorer, moment).projects
    require_project(query.project, statuses)
    if query.needs_detail:
        detail = gather(fold_until(events, moment).projects[query.project], scorer, moment, query)
    return decide(statuses[query.project], detail, question.config)


def _print(answer: GateAnswer) -> None:
    from riskwarden.cli.terminal import plain

    lines = [answer.verdict.upper(), *(f"- {plain(reason).plain}" for reason in answer.reasons)]
    print("\n".join(lines).encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
