"""The options of the commands that read a table of failures."""

from pathlib import Path
from typing import Annotated

import typer

from riskwarden.sources.failures.tables import Kind

FailureFile = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV or xlsx table of failures.")]
TableKind = Annotated[Kind | None, typer.Option(help="What the table holds, if its header does not say.")]
Column = Annotated[str | None, typer.Option(metavar="NAME", help="The column to read.")]
