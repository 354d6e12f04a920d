"""`riskwarden import`."""

import logging
import re
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from riskwarden.cli.data.findings import DataReview
from riskwarden.cli.options import AgentUrl, ConfigFile, ProjectName
from riskwarden.codec import encode_events
from riskwarden.config import load_config
from riskwarden.errors import InputError, RiskwardenError
from riskwarden.sources.imports.backfill import EventFile, ImportProgress, Place, backfill
from riskwarden.sources.imports.connect import connect
from riskwarden.sources.imports.importer import ImportScope, IncompleteError
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.test_reports.outcomes import digest
from riskwarden.sources.trackers.registry import tracker_of
from riskwarden.sources.values import parse_time
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.sources import VENDORS
from riskwarden_schemas.events import Event


def command(
    vendor: Annotated[str, typer.Argument(metavar="|".join(VENDORS))],
    origins: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[KEY|PATH]...", help="Projects or repositories.", show_default="as configured"
        ),
    ] = None,
    site: Annotated[str | None, typer.Option(metavar="URL", help="The tracker's address.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write events here, and not to an agent.")
    ] = None,
    url: AgentUrl = None,
    project: ProjectName = None,
    config_file: ConfigFile = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Only issues changed since then.")] = None,
    history: Annotated[bool, typer.Option(help="Read each issue's changes, which a backtest needs.")] = True,
    restart: Annotated[bool, typer.Option("--restart", help="Do not resume an interrupted import.")] = False,
) -> None:
    """Backfill from a tracker. The token comes from a variable with its name, such as JIRA_TOKEN."""
    kind, config = tracker_of(vendor).importer, load_config(config_file)
    origins = [origin.strip("/") for origin in origins or config.sources.tracker(vendor).imports]
    if not origins or not all(re.fullmatch(kind.origin_pattern, origin) for origin in origins):
        raise InputError(f"name what to import, as in `riskwarden import {vendor} {kind.example}`")
    scopes = [ImportScope(origin, parse_time(since) if since else None, history) for origin in origins]
    logging.basicConfig(format="%(message)s")
    logging.getLogger("riskwarden.sources").setLevel(logging.INFO)

    site = site or config.sources.tracker(vendor).url
    request = digest(repr((vendor, scopes, site, project, None if out else url)).encode())
    bookmark = ImportProgress(
        Path(f"{out}.resume" if out else f".riskwarden-import-{request}.resume"), request
    )
    place = Place(request) if restart else bookmark.load()
    if place != Place(request):
        print(f"Resuming {origins[place.scope]} after {place.issues:,} issues.", file=sys.stderr)
    stopping, review = threading.Event(), DataReview()
    try:
        with connect(vendor, site, ReadOptions(config, datetime.now(UTC), project), stopping) as importer:
            file = EventFile(out, place.file_size) if out else None
            deliver = file.append if file else _poster(url, config)

            def write(events: list[Event]) -> int:
                size = deliver(events)
                review.add(events)
                return size

            _show(backfill(importer, scopes, place, bookmark, write), origins)
    except IncompleteError as error:
        rest = f"is in {out}.partial" if out else "was sent to the agent"
        raise IncompleteError(f"{error}. The rest {rest}") from None
    except RiskwardenError as error:
        hint = "; the same command resumes, and --restart starts again" if bookmark.path.exists() else ""
        raise type(error)(f"{error}{hint}") from None
    finally:
        stopping.set()
    if file:
        file.finish()
    bookmark.path.unlink(missing_ok=True)
    print(f"Wrote {out}. Try `riskwarden backtest {out}`." if out else "Sent to the agent.")
    review.print()


def _poster(url: str | None, config: Config) -> Callable[[list[Event]], int]:
    from riskwarden.cli.connect import connect as connect_agent
    from riskwarden_schemas.receipts import Receipt

    agent = connect_agent(url, config)

    def post(events: list[Event]) -> int:
        if events:
            agent.post("/api/events", Receipt, lines=encode_events(events))
        return 0

    return post


def _show(places: Iterator[Place], origins: Sequence[str]) -> None:
    for place in places:
        total = f" of {place.total:,}" if place.total else ""
        end = "\r" if place.cursor and sys.stderr.isatty() else "\n"
        print(f"{origins[place.scope]}: {place.issues:,}{total} issues", end=end, file=sys.stderr, flush=True)
