"""Options of the commands that show the status."""

from typing import Annotated

import typer

Everything = Annotated[bool, typer.Option("--all", help="List everything, even past one screen.")]
