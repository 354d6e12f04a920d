"""`riskwarden import`."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from riskwarden.cli.options import AgentUrl, ConfigFile, ProjectName
from riskwarden.config import load_config
from riskwarden.errors import InputError, RiskwardenError
from riskwarden.sources.imports.backfill import EventFile, ImportProgress, Place, backfill
from riskwarden.sources.imports.connect import connect
from riskwarden.sources.imports.importer import Scope
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.test_reports.outcomes import digest
from riskwarden.sources.values import parse_time
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.sources import Vendor

_EXAMPLES = {"jira": "WEB", "github": "owner/name", "gitlab": "group/name"}


def command(
    vendor: Annotated[Vendor, typer.Argument(metavar="jira|github|gitlab")],
    origins: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[KEY|PATH]...", help="Jira keys or repositories.", show_default="as configured"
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
    """Backfill from a tracker. The token comes from JIRA_TOKEN, GITHUB_TOKEN or GITLAB_TOKEN."""
    config = load_config(config_file)
    origins = [origin.strip("/") for origin in origins or config.sources.tracker(vendor).imports]
    if not origins or (vendor == "github" and any(origin.count("/") != 1 for origin in origins)):
        raise InputError(f"name what to import, as in `riskwarden import {vendor} {_EXAMPLES[vendor]}`")
    scopes = [Scope(origin, parse_time(since) if since else None, history) for origin in origins]
    logging.basicConfig(format="%(message)s")
    logging.getLogger("riskwarden.sources.imports").setLevel(logging.INFO)

    site = site or config.sources.tracker(vendor).url
    request = digest(repr((vendor, scopes, site, project, None if out else url)).encode())
    bookmark = ImportProgress(
        Path(f"{out}.resume" if out else f".riskwarden-import-{request}.resume"), request
    )
    place = Place(request) if restart else bookmark.load()
    if place != Place(request):
        print(f"Resuming {origins[place.scope]} after {place.issues:,} issues.", file=sys.stderr)
    stopping = threading.Event()
    try:
        with connect(vendor, site, ReadOptions(config, datetime.now(UTC), project), stopping) as importer:
            file = EventFile(out, place.file_size) if out else None
            write = file.append if file else _poster(url, config)
            _show(backfill(importer, scopes, place, bookmark, write), origins)
    except RiskwardenError as error:
        hint = "; the same command resumes, and --restart starts again" if bookmark.path.exists() else ""
        raise type(error)(f"{error}{hint}") from None
    finally:
        stopping.set()
    if file:
        file.finish()
    bookmark.path.unlink(missing_ok=True)
    print(f"Wrote {out}. Try `riskwarden backtest {out}`." if out else "Sent to the agent.")


def _poster(url: str | None, config: Config) -> Callable[[bytes], int]:
    from riskwarden.cli.connect import connect as connect_agent
    from riskwarden_schemas.receipts import Receipt

    agent = connect_agent(url, config)

    def post(lines: bytes) -> int:
        if lines:
            agent.post("/api/events", Receipt, lines=lines)
        return 0

    return post


def _show(places: Iterator[Place], origins: Sequence[str]) -> None:
    for place in places:
        total = f" of {place.total:,}" if place.total else ""
        end = "\r" if place.cursor and sys.stderr.isatty() else "\n"
        print(f"{origins[place.scope]}: {place.issues:,}{total} issues", end=end, file=sys.stderr, flush=True)
