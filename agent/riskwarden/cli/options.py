"""Options and output that several commands share."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import typer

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
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AgentUrl = Annotated[
    str | None,
    typer.Option("--url", envvar="RISKWARDEN_URL", help="The agent.", show_default="http://127.0.0.1:9464"),
]
Listen = Annotated[
    str | None, typer.Option("--listen", metavar="HOST:PORT", help="The port.", show_default="127.0.0.1:9464")
]
Brokers = Annotated[str | None, typer.Option("--kafka", metavar="HOST:PORT", help="Kafka brokers.")]


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
