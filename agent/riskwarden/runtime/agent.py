"""The running agent, as the server and the commands see it."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.background import BackgroundScheduler

from riskwarden.codec import lines_by_project, validate
from riskwarden.config import LoadedConfig
from riskwarden.errors import InputError, RiskwardenError, UnavailableError
from riskwarden.log.embedded import EmbeddedLog
from riskwarden.log.interface import Log, Roster
from riskwarden.log.placement import home_of
from riskwarden.metrics.instruments import Instruments
from riskwarden.runtime import interpreter
from riskwarden.runtime.engine import Engine
from riskwarden.runtime.imports import Imports, undropped_issues
from riskwarden.runtime.inspection import Inspector, Look, ProjectCopy
from riskwarden.runtime.intake import no_room_for
from riskwarden.runtime.partition import Partition
from riskwarden.runtime.reloading import Reloader
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.base import seconds
from riskwarden_schemas.events import ANY_PROJECT, Event, Retirement
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.plans import Transition

T = TypeVar("T")
logger = logging.getLogger(__name__)

_RELOAD_SECONDS = 0.5
_RETRY_SECONDS = 0.5
_VISIBLE_SECONDS = 10
_STOP_SECONDS = 15
_STUCK_SECONDS = 600
# How long a project's copy follows it after a request, and how many are made at once for a look at all.
_COPY_SECONDS, _COPIES_AT_ONCE = 120, 100


def utc_now() -> datetime:
    return datetime.now(UTC)


class Agent:
    """Safe for several threads. `url` is where other replicas reach this one."""

    def __init__(
        self,
        loaded: LoadedConfig,
        *,
        data: Path,
        brokers: str | None,
        url: str,
        clock: Callable[[], datetime] = utc_now,
    ) -> None:
        self.clock = clock
        self.instruments = Instruments()
        self._reloader = Reloader(loaded, self.instruments, self._check, self._apply)
        config = self._reloader.config
        self._log = self._open_log(config, data, brokers, url)
        try:
            self._check(config)
        except InputError:
            self._log.close()
            raise
        self._engine = Engine(self._log, config, self._reloader.scorer(), self.instruments, url, clock)
        self._inspector = Inspector(self._reloader.scorer(), clock)
        self._scheduler = BackgroundScheduler(
            timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None}
        )
        self._imports = Imports(
            self._scheduler, self.instruments, self._await_ready, self.runs, self.submit, self._known_issues
        )
        self._thread = threading.Thread(target=self._run, name="engine", daemon=True)
        self._stopping = threading.Event()
        self._on_failure: Callable[[], None] = lambda: None
        self._failure: RiskwardenError | None = None
        # Why the log cannot be used for now.
        self.trouble: str | None = None
        self._turned, self._written = time.monotonic(), -math.inf
        self._date = utc_now()
        self.instruments.ready.set_function(lambda: self.ready)
        self.instruments.log_up.set_function(lambda: self._engine.log_up)
        self.instruments.partitions.set_function(lambda: len(self._log.roster.own))
        self.instruments.projects.set_function(lambda: len(self.statuses()))

    def start(self, on_failure: Callable[[], None] = lambda: None) -> None:
        """`on_failure` is called if the agent cannot go on. `stop` then raises the cause."""
        self._on_failure = on_failure
        interpreter.tune()
        # It warns whenever a job is still busy at its next turn, which is no fault here.
        logging.getLogger("apscheduler.scheduler").setLevel(logging.ERROR)
        self._scheduler.add_job(self._reloader.look, "interval", seconds=_RELOAD_SECONDS)
        self._schedule(self.config)
        self._scheduler.start()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._imports.stop()
        if self._scheduler.running:
            self._scheduler.shutdown(wait=False)
        # An engine that is waiting for a lost broker is left behind. That is as safe as a crash.
        self._thread.join(_STOP_SECONDS if self._engine.log_up else 2)
        if self._failure:
            raise self._failure

    @property
    def config(self) -> Config:
        return self._engine.config

    @property
    def healthy(self) -> bool:
        """An outage of the log is no reason to restart, so it does not count."""
        return self._thread.is_alive() and time.monotonic() - self._turned < _STUCK_SECONDS

    @property
    def ready(self) -> bool:
        """Stays true while this replica takes over more partitions, so that it still accepts events."""
        engine = self._engine
        return engine.log_up and engine.has_caught_up and not engine.ceded and self._thread.is_alive()

    @property
    def complete(self) -> bool:
        """Whether `statuses` has all of this replica's projects."""
        return self.ready and self._engine.complete

    @property
    def rejected(self) -> int:
        """Events and payloads that this replica's partitions ever refused from the log."""
        return sum(partition.rejected for partition in self._engine.partitions.values())

    def submit(self, events: Iterable[Event]) -> None:
        """Returns once the events are durable."""
        lines = lines_by_project(valid := validate(events, self._engine.arrival()))
        self.check_room(lines)
        if lines:
            self._log.append(lines)
            self._written = time.monotonic()
        for event in valid:
            if type(event) is Retirement:
                self._imports.note_retired(event.project)

    def check_room(self, projects: Iterable[str]) -> None:
        """Raises InputError unless this replica has room for those that would start on it."""
        partitions, count = self._engine.partitions, self._log.roster.partitions
        new = [
            name
            for name in projects
            if (home := partitions.get(home_of(name, count)))
            and name not in home.portfolio.projects
            and name != ANY_PROJECT
        ]
        if len(new) > (room := self._engine.room):
            raise InputError(no_room_for(new[room]))

    def await_writes(self) -> None:
        """Waits, for ten seconds at most, until what was submitted for this replica's projects shows."""
        written = self._written
        self._engine.await_visible(written, written + _VISIBLE_SECONDS - time.monotonic())

    def statuses(self) -> Mapping[str, ProjectStatus]:
        """A committed snapshot, which never changes."""
        statuses = self._engine.statuses
        return (
            {name: statuses[name] for name in statuses if self.owns(name)} if self._engine.ceded else statuses
        )

    def inspect(self, project: str, look: Look[T]) -> T:
        """`look` gets a private copy of the project as committed, and may take its time."""
        seen = self._inspector.look_at(self._copies([project], _COPY_SECONDS), look)
        if not seen:
            raise UnavailableError(f"the project {project!r} has just left this replica; try again shortly")
        return seen[project]

    def inspect_all(self, look: Look[T], names: Sequence[str]) -> dict[str, T]:
        """As `inspect`, for many of this replica's projects."""
        seen: dict[str, T] = {}
        for start in range(0, len(names), _COPIES_AT_ONCE):
            seen |= self._inspector.look_at(self._copies(names[start : start + _COPIES_AT_ONCE], 0), look)
        return seen

    def outline(self, projects: Sequence[Project], time: datetime) -> dict[str, ProjectStatus]:
        """Scores a request's own projects, without rescues and track records."""
        return self._inspector.outline(projects, time)

    def audit(self, project: str | None = None) -> list[Transition]:
        """The committed trail."""
        audits = [partition.plans.audit for partition in self._engine.partitions.values()]
        trail = [
            each
            for audit in audits
            for name in ([project] if project else audit)
            for each in audit.get(name, ())
        ]
        return sorted(trail, key=lambda each: each.time)

    @property
    def roster(self) -> Roster:
        return self._log.roster

    @property
    def out_of_touch(self) -> bool:
        """Whether the log has not lately confirmed the roster."""
        return self._engine.out_of_touch

    def cede(self, partitions: Iterable[int]) -> None:
        """While out of touch, stops serving and sending for partitions that another replica may own."""
        self._engine.cede(partitions)

    def owns(self, name: str) -> bool:
        roster = self._log.roster
        home = home_of(name, roster.partitions)
        return home in roster.own and home not in self._engine.ceded

    def runs(self, name: str) -> bool:
        """Whether scheduled work of this name falls to this replica: it does to one of them at a time."""
        return self.ready and self._home(name) is not None and self.owns(name)

    def last_run(self, name: str) -> datetime | None:
        """When any replica last did the work of this name. Ask the one that `runs` it."""
        with self._engine.lock:
            return home.plans.last_runs.get(name) if (home := self._home(name)) else None

    def note_run(self, name: str, moment: datetime) -> None:
        """Waits for the commit, after which no restart or other replica does that work again."""
        with self._engine.lock:
            if home := self._home(name):
                home.plans.note_run(name, moment)
        self._engine.await_visible(time.monotonic(), _VISIBLE_SECONDS)

    def peers(self) -> list[str]:
        return sorted(self._log.roster.peers)

    def locate(self, project: str) -> str | None:
        """The owner's URL, or None if it is this replica."""
        roster = self._log.roster
        home = home_of(project, roster.partitions)
        return next((url for url, partitions in roster.peers.items() if home in partitions), None)

    def _open_log(self, config: Config, data: Path, brokers: str | None, url: str) -> Log:
        if brokers is None:
            if config.kafka.raw_topics:
                raise InputError("`kafka.raw_topics` needs an agent that runs with --kafka")
            return EmbeddedLog(data)
        from riskwarden.log.kafka.log import KafkaLog

        return KafkaLog(config.kafka, brokers, url, self.instruments.offset_gaps.inc)

    def _check(self, config: Config) -> None:
        self._log.check_outputs({plan.kafka_topic for plan in config.plans or () if plan.kafka_topic})

    def _apply(self) -> None:
        config, scorer = self._reloader.config, self._reloader.scorer()
        with self._engine.lock:
            self._engine.configure(config, scorer)
        self._inspector.scorer = self._reloader.scorer()
        self._schedule(config)

    def _schedule(self, config: Config) -> None:
        self._imports.configure(config)
        period = seconds(config.runtime.rescore)
        self._scheduler.add_job(
            self._rescore, "interval", seconds=period, id="rescore", replace_existing=True
        )

    def _await_ready(self) -> bool:
        while not self.ready and not self._stopping.wait(_RETRY_SECONDS):
            pass
        return not self._stopping.is_set()

    def _home(self, name: str) -> Partition | None:
        return self._engine.partitions.get(home_of(name, self._log.roster.partitions))

    def _copies(self, projects: Iterable[str], keep: float) -> list[ProjectCopy]:
        copies = []
        for name in projects:
            with self._engine.lock:
                if partition := self._home(name):
                    copies.append(partition.copies.get(name, keep))
        return copies

    def _known_issues(self, name: str) -> list[str]:
        return self._inspector.look_at(self._copies([name], 0), undropped_issues).get(name, [])

    def _rescore(self) -> None:
        with self._engine.lock:
            for partition in self._engine.partitions.values():
                partition.rescore_all()

    def _follow_clock(self) -> None:
        """The scheduler waits for dates, so after the clock is put back it would sleep until they return."""
        before, self._date = self._date, utc_now()
        if (setback := before - self._date).total_seconds() > 1:
            for job in self._scheduler.get_jobs():
                if job.next_run_time:
                    with suppress(JobLookupError):
                        job.modify(next_run_time=job.next_run_time - setback)
            self._rescore()

    def _run(self) -> None:
        try:
            self._turn_until_stopped()
        except RiskwardenError as error:
            self._failure = error
        except Exception as error:
            logger.exception("The agent failed")
            self._failure = RiskwardenError(f"the agent failed: {error!r}. Nothing committed is lost")
        if self._failure:
            self._engine.log_up = False  # Memory can no longer be trusted, so nothing more is committed.
            self._on_failure()
        with suppress(UnavailableError):
            self._engine.close()

    def _turn_until_stopped(self) -> None:
        while not self._stopping.is_set():
            self._turned = time.monotonic()
            self._follow_clock()
            try:
                self._engine.turn()
            except UnavailableError as error:
                if str(error) != self.trouble:
                    logger.warning("%s; trying again", error)
                self.trouble = str(error)
                self._stopping.wait(_RETRY_SECONDS)
            if self.trouble and self._engine.log_up:
                logger.info("The log can be used again")
                self.trouble = None
