"""`riskwarden status`."""

from riskwarden.cli.connect import connect
from riskwarden.cli.options import AgentUrl, AsJson, ConfigFile, OnlyProject, print_json
from riskwarden.cli.status.options import Everything
from riskwarden.config import load_config
from riskwarden_schemas.status import Status


def command(
    project: OnlyProject = None,
    url: AgentUrl = None,
    config_file: ConfigFile = None,
    everything: Everything = False,
    as_json: AsJson = False,
) -> None:
    """Ask a running agent how its projects stand."""
    status = connect(url, load_config(config_file)).get("/api/status", Status, {"project": project})
    if as_json:
        print_json(status)
    else:
        from riskwarden.cli.status.view import print_status

        print_status(status, everything=everything)
