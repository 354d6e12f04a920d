"""`riskwarden digest`."""

from typing import Annotated

import typer

from riskwarden.cli.offline import At
from riskwarden.cli.options import AgentUrl, AsJson, ConfigFile, OnlyProject, print_json
from riskwarden.cli.questions import HistoryFiles, Question
from riskwarden.config import load_config
from riskwarden.digest.period import DigestQuery
from riskwarden.errors import InputError
from riskwarden_schemas.status.digest import Digest


def command(
    since: Annotated[str, typer.Option(help="A duration such as 7d or 24h, a date or a time.")] = "7d",
    project: OnlyProject = None,
    files: HistoryFiles = None,
    at: At = None,
    url: AgentUrl = None,
    config_file: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Say what changed lately and why, as one screen of Markdown."""
    question, query = Question(load_config(config_file), files, at, url), DigestQuery(since, project)
    digest = _from_files(question, query) if files else question.ask_agent("/api/digest", query, Digest)
    if as_json:
        print_json(digest)
    else:
        print(digest.markdown, end="")


def _from_files(question: Question, query: DigestQuery) -> Digest:
    from riskwarden.digest.portfolio import assemble, summarise
    from riskwarden.forecasts.scorer import Scorer
    from riskwarden.replay import fold_until, replay
    from riskwarden.signals.thresholds import Thresholds
    from riskwarden.signals.verdict import conclude
    from riskwarden_schemas.status import ProjectStatus

    config, (events, now) = question.config, question.history(query.project)
    since, scorer = query.start(now, config), Scorer.from_config(config).without_track_records()
    status = replay(events, config, scorer, now)
    statuses = {name: each for name, each in status.projects.items() if query.project in (None, name)}
    if status.transitions is None:  # Only configured plans are run through the history.
        statuses = {name: conclude(each, [], Thresholds.of(config)) for name, each in statuses.items()}
    if query.project and not statuses:
        raise InputError(f"there is no project named {query.project!r} in the files at that time")

    def pasts(names: list[str]) -> dict[str, ProjectStatus | None]:
        projects = fold_until(events, since).projects
        existed = [projects[name] for name in names if name in projects]
        return dict.fromkeys(names) | scorer.in_outline().score(existed, since)

    return assemble(summarise(statuses, pasts, status.transitions or (), config, since), config, since, now)
