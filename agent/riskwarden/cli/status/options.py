"""Options of the commands that show the status."""

from typing import Annotated

import typer

Only = Annotated[str | None, typer.Option("--only", metavar="PROJECT", help="Show this project alone.")]
Everything = Annotated[bool, typer.Option("--all", help="List everything, even past one screen.")]
