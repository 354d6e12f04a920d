"""Runs the configured imports on the agent's scheduler."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime

from apscheduler.schedulers.base import BaseScheduler

from riskwarden.errors import RiskwardenError
from riskwarden.metrics.instruments import Instruments
from riskwarden.sources.imports.scheduled import KnownIssues, ScheduledImport, Submit, scheduled_imports
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config

logger = logging.getLogger(__name__)


def undropped_issues(project: Project, *_: object) -> list[str]:
    project.backlog.settle()
    return [key for key, versions in project.backlog.issues.items() if versions[-1].state != "dropped"]


class Imports:
    """`await_ready` blocks until the agent takes events, and returns False if it stops instead.

    `runs` says whether a project's import falls to this replica.
    """

    def __init__(
        self,
        scheduler: BaseScheduler,
        instruments: Instruments,
        await_ready: Callable[[], bool],
        runs: Callable[[str], bool],
        submit: Submit,
        known_issues: KnownIssues,
    ) -> None:
        self._scheduler, self._counter, self._await_ready = scheduler, instruments.imports, await_ready
        self._runs, self._submit, self._known_issues = runs, submit, known_issues
        self._sources = Config().sources
        self._running: dict[str, ScheduledImport] = {}

    def configure(self, config: Config) -> None:
        """Jobs remember what they imported, so they stay unless their settings changed."""
        if config.sources == self._sources:
            return
        self.stop()
        for job_id in self._running:
            self._scheduler.remove_job(job_id)
        self._sources, self._running = config.sources, {}
        for each in scheduled_imports(config):
            for outcome in ("succeeded", "failed"):
                self._counter.labels(each.name, outcome)
            job = self._scheduler.add_job(
                self._run, "interval", [each], seconds=each.seconds, next_run_time=datetime.now(UTC)
            )
            self._running[job.id] = each

    def note_retired(self, project: str) -> None:
        """Or the changes alone would start it again, as a part that looks like the whole."""
        for each in self._running.values():
            each.retired.add(project)

    def stop(self) -> None:
        for each in self._running.values():
            each.stop()

    def _run(self, job: ScheduledImport) -> None:
        if not self._await_ready():
            return
        try:
            if job.run(self._submit, self._known_issues, self._runs):
                self._counter.labels(job.name, "succeeded").inc()
        except Exception as error:
            logger.error("%s failed: %s", job.name, error, exc_info=not isinstance(error, RiskwardenError))
            self._counter.labels(job.name, "failed").inc()
