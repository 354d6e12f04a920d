"""`riskwarden audit`."""

from typing import Annotated

import typer

from riskwarden.cli.connect import connect
from riskwarden.cli.options import AgentUrl, AsJson, ConfigFile, OnlyProject, print_json
from riskwarden.cli.status.view import print_transitions
from riskwarden.config import load_config
from riskwarden_schemas.status.plans import Transition


def command(
    project: OnlyProject = None,
    plan: Annotated[str | None, typer.Option(help="Only this plan.")] = None,
    url: AgentUrl = None,
    config_file: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """List when plans fired, were acknowledged and resolved."""
    agent = connect(url, load_config(config_file))
    transitions = agent.get("/api/audit", list[Transition], {"project": project, "plan": plan})
    (print_json if as_json else print_transitions)(transitions)
