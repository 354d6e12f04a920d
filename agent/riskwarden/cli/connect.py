"""Finds the running agent that a command is meant for."""

from riskwarden.client import AgentClient
from riskwarden.credentials import configured_token
from riskwarden_schemas.config import Config


def connect(url: str | None, config: Config) -> AgentClient:
    """Without `--url`, the agent that this configuration would start."""
    return AgentClient(url or config.http.listen, configured_token(config.http))
