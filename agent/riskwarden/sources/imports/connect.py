"""Opens an importer from the configuration and the environment."""

import os
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import Event

from riskwarden.errors import InputError
from riskwarden.sources.github.importer import GitHubImporter
from riskwarden.sources.gitlab.importer import GitLabImporter
from riskwarden.sources.imports.client import Client
from riskwarden.sources.imports.importer import Importer
from riskwarden.sources.jira.importer import JiraImporter
from riskwarden.sources.options import ReadOptions
from riskwarden_schemas.config.sources import Vendor

_GITHUB_API = "https://api.github.com"
_PUBLIC_SITES = {"github": _GITHUB_API, "gitlab": "https://gitlab.com"}
_IMPORTERS: dict[Vendor, type[Importer]] = {
    "jira": JiraImporter,
    "github": GitHubImporter,
    "gitlab": GitLabImporter,
}


def api_url(vendor: Vendor, site: str | None) -> str:
    site = (site or _PUBLIC_SITES.get(vendor, "")).rstrip("/")
    if not site:
        raise InputError(
            "Jira's address is needed: give --site https://NAME.atlassian.net, or set sources.jira.url"
        )
    if vendor == "gitlab":
        return site.removesuffix("/api/v4") + "/api/v4"
    return _GITHUB_API if vendor == "github" and site == "https://github.com" else site


@contextmanager
def connect(vendor: Vendor, site: str | None, options: ReadOptions, stopping: Event) -> Iterator[Importer]:
    """`site` replaces the configured address."""
    sources = options.config.sources
    settings, variable = sources.tracker(vendor), f"{vendor.upper()}_TOKEN"
    token = (settings.token or os.environ.get(variable, "")).strip()
    user = (sources.jira.user or os.environ.get("JIRA_USER")) if vendor == "jira" else None
    credentials = f"Basic {b64encode(f'{user}:{token}'.encode()).decode()}" if user else f"Bearer {token}"
    hint = f"{variable} or sources.{vendor}.token" + (
        " (and JIRA_USER, on Cloud)" if vendor == "jira" else ""
    )
    url = api_url(vendor, site or settings.url)
    with closing(Client(url, {"Authorization": credentials} if token else {}, hint, stopping)) as client:
        yield _IMPORTERS[vendor](client, options)
