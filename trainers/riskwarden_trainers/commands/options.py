"""Options and output that the trainers share."""

from pathlib import Path
from typing import Annotated, Protocol

import typer

from riskwarden.cli.options import print_json

OutFolder = Annotated[
    Path, typer.Option("--out", metavar="DIR", file_okay=False, help="Where the networks are written.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**31, help="Fixes every random choice.")]


class Printable(Protocol):
    def describe(self) -> str: ...


def print_report(report: Printable, as_json: bool) -> None:
    if as_json:
        print_json(report)
    else:
        print(report.describe())
