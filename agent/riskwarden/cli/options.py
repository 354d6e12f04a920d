"""Options and output that several commands share."""

import sys
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec
import typer

from riskwarden.errors import InputError
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.work_items import WorkItemField, WorkItemSettings

Files = Annotated[
    list[Path],
    typer.Argument(metavar="FILE...", help="Events, tracker payloads, test reports, tables or folders."),
]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", envvar="RISKWARDEN_CONFIG", help="The YAML configuration.")
]
ProjectName = Annotated[str | None, typer.Option("--project", help="Put everything read under this project.")]
OnlyProject = Annotated[str | None, typer.Option("--project", help="Only this project.")]
DayFirst = Annotated[
    bool | None, typer.Option("--day-first/--month-first", help="How to read a date such as 01/02/2026.")
]
DecimalMark = Annotated[
    Literal[".", ","] | None, typer.Option("--decimal", help="How to read a number such as 1,234.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="FIELD=NAME", help="A column of work items, such as done=Shipped."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AgentUrl = Annotated[
    str | None,
    typer.Option("--url", envvar="RISKWARDEN_URL", help="The agent.", show_default="http://127.0.0.1:9464"),
]
Listen = Annotated[
    str | None, typer.Option("--listen", metavar="HOST:PORT", help="The port.", show_default="127.0.0.1:9464")
]
Brokers = Annotated[str | None, typer.Option("--kafka", metavar="HOST:PORT", help="Kafka brokers.")]


def with_columns(config: Config, columns: list[str] | None) -> Config:
    named = dict(config.work_items.columns)
    for column in columns or ():
        field, _, name = map(str.strip, column.partition("="))
        known = next((each for each in get_args(WorkItemField) if each == field.lower()), None)
        if known is None or not name:
            raise InputError(
                f"--column {column!r}: give FIELD=NAME, with one of {', '.join(get_args(WorkItemField))}"
            )
        named[known] = name
    return msgspec.structs.replace(config, work_items=WorkItemSettings(named))


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
