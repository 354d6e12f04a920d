"""`riskwarden retire`."""

from typing import Annotated

import typer

from riskwarden.cli.connect import connect
from riskwarden.cli.options import AgentUrl, ConfigFile
from riskwarden.config import load_config
from riskwarden_schemas.receipts import Receipt


def command(
    project: str,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    url: AgentUrl = None,
    config_file: ConfigFile = None,
) -> None:
    """Delete a project's state and series. Whatever arrives afterwards starts it again."""
    if not yes:
        typer.confirm(f"Delete all that is known about {project!r}?", abort=True)
    connect(url, load_config(config_file)).post("/api/retire", Receipt, {"project": project})
    print(f"Retired {project!r}.")
