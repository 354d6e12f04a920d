"""Opens an importer from the configuration and the environment."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import Event

from riskwarden.errors import InputError
from riskwarden.sources.imports.client import Client
from riskwarden.sources.imports.importer import Importer
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.registry import tracker_of


@contextmanager
def connect(vendor: str, site: str | None, options: ReadOptions, stopping: Event) -> Iterator[Importer]:
    """`site` replaces the configured address."""
    tracker, sources = tracker_of(vendor), options.config.sources
    importer, settings, variable = tracker.importer, sources.tracker(vendor), f"{vendor.upper()}_TOKEN"
    site = site or settings.url or importer.public_site
    if not site:
        raise InputError(f"{tracker.title}'s address is needed: give --site, or set sources.{vendor}.url")
    headers = importer.headers((settings.token or os.environ.get(variable, "")).strip(), sources)
    hint = f"{variable} or sources.{vendor}.token{importer.token_advice}"
    with closing(Client(importer.api_url(site.rstrip("/")), headers, hint, stopping)) as client:
        yield importer(client, options)
