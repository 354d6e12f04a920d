"""`riskwarden acknowledge`."""

from typing import Annotated

import typer

from riskwarden.cli.connect import connect
from riskwarden.cli.options import AgentUrl, ConfigFile
from riskwarden.config import load_config
from riskwarden_schemas.receipts import Receipt


def command(
    project: str,
    plan: str,
    subject: Annotated[
        str | None, typer.Argument(help="A milestone, risk or source.", show_default="all")
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who takes it up.")] = None,
    url: AgentUrl = None,
    config_file: ConfigFile = None,
) -> None:
    """Record that somebody has taken up a firing plan."""
    query = {"project": project, "plan": plan, "subject": subject, "by": by}
    receipt = connect(url, load_config(config_file)).post("/api/acknowledge", Receipt, query)
    print(f"Acknowledged {receipt.accepted} firing.")
