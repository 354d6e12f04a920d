"""`riskwarden demo`."""

import logging
import threading
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import msgspec
import typer

from riskwarden.cli.options import Listen
from riskwarden_schemas.config.http import HttpSettings


def command(
    listen: Listen = None,
    speed: Annotated[
        float, typer.Option(min=1, max=1e7, help="How many times faster than real time.")
    ] = 17280,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Only write the history, as events that end on 2026-03-18."),
    ] = None,
) -> None:
    """Run the agent on bundled data. Within a minute, one of its projects goes wrong."""
    if out is None:
        _play(listen, speed)
    else:
        _write(out)


def _write(out: Path) -> None:
    from riskwarden.demo.history import FIXED_END, demo_events

    events = demo_events(FIXED_END)
    out.write_bytes(msgspec.json.Encoder().encode_lines(events))
    print(f"Wrote {len(events):,} events of {len({each.project for each in events})} projects to {out}.")


def _play(listen: str | None, speed: float) -> None:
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
            f"Open {url_of(port)} and watch `checkout`. Its history is simulated. Ctrl-C stops.", flush=True
        )
        clock, stop = FastClock(speed), threading.Event()
        agent = Agent(read_config(CONFIG), data=Path(folder), brokers=None, url=url_of(port), clock=clock)
        for job in (play, narrate):
            threading.Thread(target=job, args=(agent, clock, stop), daemon=True).start()
        try:
            serve(agent, port)
        finally:
            stop.set()
