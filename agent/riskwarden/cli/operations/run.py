"""`riskwarden run`."""

import faulthandler
import logging
from pathlib import Path
from typing import Annotated

import typer

from riskwarden.cli.options import Brokers, ConfigFile, Listen


def command(
    config: ConfigFile = None,
    data: Annotated[Path, typer.Option(metavar="DIR", help="The embedded log's folder.")] = Path(
        "riskwarden-data"
    ),
    kafka: Brokers = None,
    listen: Listen = None,
) -> None:
    """Run the agent. Without --kafka it uses the embedded log."""
    from riskwarden.addresses import open_port, url_of
    from riskwarden.config import read_config
    from riskwarden.runtime.agent import Agent
    from riskwarden.web.app.serve import serve

    # A crash in a native library would otherwise end the agent without a line in its log.
    faulthandler.enable()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("riskwarden").setLevel(logging.INFO)
    loaded = read_config(config)
    settings = loaded.config.http
    with open_port(listen or settings.listen) as port:
        serve(Agent(loaded, data=data, brokers=kafka, url=settings.advertise or url_of(port)), port)
