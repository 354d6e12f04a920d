"""`riskwarden demo`."""

import logging
import threading
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from riskwarden.cli.options import Listen
from riskwarden_schemas.config.http import HttpSettings


def command(
    listen: Listen = None,
    speed: Annotated[
        float, typer.Option(min=1, max=1e7, help="How many times faster than real time.")
    ] = 17280,
) -> None:
    """Run the agent on bundled data. Within a minute, one of its projects goes wrong."""
    from riskwarden.addresses import open_port, url_of
    from riskwarden.config import read_config
    from riskwarden.demo.narrator import narrate
    from riskwarden.demo.play import CONFIG, FastClock, play
    from riskwarden.runtime.agent import Agent
    from riskwarden.web.app.serve import serve

    logging.basicConfig(format="%(levelname)s %(message)s")
    with (
        open_port(listen or HttpSettings().listen) as port,
        TemporaryDirectory(prefix="riskwarden-") as folder,
    ):
        print(
            f"Open {url_of(port)} and watch `checkout`. Its sprints are simulated. Ctrl-C stops.", flush=True
        )
        clock, stop = FastClock(speed), threading.Event()
        agent = Agent(read_config(CONFIG), data=Path(folder), brokers=None, url=url_of(port), clock=clock)
        for job in (play, narrate):
            threading.Thread(target=job, args=(agent, clock, stop), daemon=True).start()
        try:
            serve(agent, port)
        finally:
            stop.set()
