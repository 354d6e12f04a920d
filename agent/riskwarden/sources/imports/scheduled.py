"""Imports that the agent repeats, for sites that send no hooks and to make up for lost ones."""

import logging
import threading
from collections.abc import Callable, Collection
from datetime import UTC, datetime, timedelta
from itertools import chain

from msgspec.structs import replace

from riskwarden.codec import EARLIEST_TIME
from riskwarden.errors import RiskwardenError
from riskwarden.sources.imports.connect import connect
from riskwarden.sources.imports.importer import Importer, ImportScope
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.projects import projects_of
from riskwarden.sources.translated import finished
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.base import seconds
from riskwarden_schemas.config.sources import VENDORS
from riskwarden_schemas.events import Event, Issue, Milestone

Submit = Callable[[list[Event]], None]
# The ids of a project's issues that are not dropped. Empty where this replica does not hold the project.
KnownIssues = Callable[[str], Collection[str]]

# Trackers' search indexes lag, and their clocks differ from ours.
_OVERLAP = timedelta(minutes=10)
_FEW = 10

logger = logging.getLogger(__name__)


def scheduled_imports(config: Config) -> list["ScheduledImport"]:
    return [ScheduledImport(vendor, config) for vendor in VENDORS if config.sources.tracker(vendor).imports]


class ScheduledImport:
    """The first run imports everything, and each later one what changed since the last that succeeded."""

    def __init__(self, vendor: str, config: Config) -> None:
        self._vendor, self._config = vendor, config
        self._settings = config.sources.tracker(vendor)
        self.name = f"import-{vendor}"
        self.seconds = seconds(self._settings.every)
        self._stopping = threading.Event()
        self._imported: dict[str, datetime] = {}
        self._reconciled: datetime | None = None
        self._sent: dict[str, dict[str, Milestone]] = {}
        # Any thread may add to these. Their next run imports everything again.
        self.retired: set[str] = set()

    def run(self, submit: Submit, known_issues: KnownIssues, runs: Callable[[str], bool]) -> bool:
        """Imports each key or path whose project this replica `runs`, and returns whether there was one.

        Raises the first RiskwardenError, after trying them all.
        """
        errors, worked = [], False
        options = ReadOptions(self._config, datetime.now(UTC))
        if any(time > options.now for time in self._imported.values()):  # The clock was put back.
            self._imported, self._reconciled = {}, None
        with connect(self._vendor, None, options, self._stopping) as importer:
            retired = {self.retired.pop() for _ in range(len(self.retired))}
            for origin in self._settings.imports:
                projects = projects_of(self._vendor, importer.home(origin), options)
                if not retired.isdisjoint(projects):
                    self._imported.pop(origin, None)
                    self._sent.pop(origin, None)
                if not runs(min(projects, default=origin)):
                    continue
                worked = True
                try:
                    self._import(importer, origin, submit)
                except RiskwardenError as error:
                    errors.append(error)
            if errors:
                raise errors[0]
            interval = timedelta(seconds=seconds(self._settings.reconcile_every))
            if self._reconciled is None or options.now - self._reconciled >= interval:
                for project, origins in self._wholly_imported(importer).items():
                    self._reconcile(importer, project, origins, submit, known_issues(project))
                self._reconciled = options.now
        return worked

    def stop(self) -> None:
        """Ends a run that is under way, at its next request."""
        self._stopping.set()

    def _import(self, importer: Importer, origin: str, submit: Submit) -> None:
        started = datetime.now(UTC)
        # Some milestones are dated by when they were listed. Sending those every run would only fill the log.
        listed = [
            each
            for each in finished(importer.milestones(origin), importer.options.now)
            if type(each) is Milestone
        ]
        latest = {each.id: replace(each, time=EARLIEST_TIME) for each in listed}
        sent = self._sent.get(origin, {})
        if changed := [each for each in listed if latest[each.id] != sent.get(each.id)]:
            submit([*changed])
        self._sent[origin] = latest
        since, lacked = self._imported.get(origin), len(importer.missing)
        for page in importer.pages(ImportScope(origin, since and since - _OVERLAP), None):
            if page.events:
                submit(finished(page.events, importer.options.now))
        # Milestones are listed anew each run, but issues that are missing must be asked for again.
        if len(importer.missing) == lacked:
            self._imported[origin] = started
        importer.check_complete()

    def _wholly_imported(self, importer: Importer) -> dict[str, list[str]]:
        """An issue missing from the imports may be in a part of its project that only sends hooks."""
        origins: dict[str, list[str]] = {}
        for origin in self._settings.imports:
            for project in projects_of(self._vendor, importer.home(origin), importer.options):
                origins.setdefault(project, []).append(origin)
        for project, parts in self._config.sources.projects.items():
            imported = {importer.home(origin).lower() for origin in origins.get(project, ())}
            if any(pattern.lower() not in imported for pattern in parts.origins(self._vendor)):
                origins.pop(project, None)
        return origins

    def _reconcile(
        self, importer: Importer, project: str, origins: list[str], submit: Submit, known: Collection[str]
    ) -> None:
        """A poll for changes shows no deletions, so compare ids."""
        started = datetime.now(UTC)
        missing = {name for name in known if name.startswith(f"{self._vendor}:issue:")}
        held = len(missing)
        # Twice, because a deletion during a listing shifts its pages and hides an issue that is still there.
        for _ in range(2):
            if missing:
                missing.difference_update(chain.from_iterable(map(importer.issue_ids, origins)))
                importer.check_complete()
        if len(missing) > max(held / 2, _FEW) or (len(missing) == held > 1):
            logger.warning(
                "%s: %d of %d issues are not listed. None is dropped, as the token may have lost access",
                *(project, len(missing), held),
            )
        elif missing:
            submit([Issue(project, started, name, "dropped", partial=True) for name in sorted(missing)])
