"""`riskwarden send`."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Annotated

import typer

from riskwarden.cli.options import (
    AgentUrl,
    Brokers,
    Columns,
    ConfigFile,
    DayFirst,
    DecimalMark,
    Files,
    ProjectName,
    with_columns,
)
from riskwarden.codec import encode_events
from riskwarden.config import load_config
from riskwarden.errors import RiskwardenError
from riskwarden.sources.files import read_files
from riskwarden.sources.options import ReadOptions
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Event, Issue
from riskwarden_schemas.receipts import Receipt

_REQUEST_BYTES = 16 * 2**20
_REPORTS = "Test reports"


def command(
    files: Files,
    project: ProjectName = None,
    url: AgentUrl = None,
    kafka: Brokers = None,
    config_file: ConfigFile = None,
    day_first: DayFirst = None,
    decimal: DecimalMark = None,
    columns: Columns = None,
    run: Annotated[str | None, typer.Option(help="The CI run's id.", rich_help_panel=_REPORTS)] = None,
    suite: Annotated[str | None, typer.Option(help="The suite's name.", rich_help_panel=_REPORTS)] = None,
    shard: Annotated[
        str | None, typer.Option(help="This part of the suite.", rich_help_panel=_REPORTS)
    ] = None,
    attempt: Annotated[int | None, typer.Option(help="The retry's number.", rich_help_panel=_REPORTS)] = None,
    branch: Annotated[
        str | None, typer.Option(help="The branch under test.", rich_help_panel=_REPORTS)
    ] = None,
    commit: Annotated[
        str | None, typer.Option(help="The commit under test.", rich_help_panel=_REPORTS)
    ] = None,
    run_url: Annotated[
        str | None, typer.Option(help="A link to the CI run.", rich_help_panel=_REPORTS)
    ] = None,
    status: Annotated[
        str | None,
        typer.Option(help="How the job ended. A failed one is red, report or not.", rich_help_panel=_REPORTS),
    ] = None,
) -> None:
    """Send files to a running agent or its Kafka topic. Nothing is sent unless all can be read."""
    config = with_columns(load_config(config_file), columns)
    options = ReadOptions(
        config,
        datetime.now(UTC),
        project,
        day_first,
        decimal,
        is_current=True,
        run=run,
        suite=suite,
        shard=shard,
        attempt=attempt,
        branch=branch,
        commit=commit,
        url=run_url,
        status=status,
    )
    events = read_files(files, options)
    if kafka:
        from riskwarden.log.kafka.writer import send_events

        send_events(config, kafka, events)
    else:
        _post(events, url, config)
    print(f"Sent {len(events):,} event{'' if len(events) == 1 else 's'}.")
    # A CI job that sends a report should not wait for these imports.
    if Issue in map(type, events):
        from riskwarden.cli.data.findings import DataReview

        review = DataReview()
        review.add(events)
        review.print()


def _post(events: Sequence[Event], url: str | None, config: Config) -> None:
    from riskwarden.cli.connect import connect

    agent, sent = connect(url, config), 0
    try:
        for body in _bodies(events):
            sent += agent.post("/api/events", Receipt, lines=body).accepted
    except RiskwardenError as error:
        if not sent:
            raise
        raise type(error)(
            f"{error} ({sent:,} of {len(events):,} events arrived; sending all again is safe)"
        ) from None


def _bodies(events: Sequence[Event]) -> Iterator[bytes]:
    lines, start = encode_events(events), 0
    while start < len(lines):
        end = lines.rfind(b"\n", start, start + _REQUEST_BYTES) + 1 or lines.index(b"\n", start) + 1
        yield lines[start:end]
        start = end
