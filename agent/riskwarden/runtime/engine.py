"""The agent's loop: poll, fold, and now and then score, review and commit, in that order."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from types import MappingProxyType

import msgspec

from riskwarden.actions.dispatcher import Dispatcher
from riskwarden.errors import InputError, UnavailableError
from riskwarden.forecasts.scorer import Scorer
from riskwarden.log.interface import Batch, Log
from riskwarden.metrics.instruments import Instruments
from riskwarden.runtime.intake import Intake, refused_lines
from riskwarden.runtime.interpreter import long_lived
from riskwarden.runtime.partition import Committed, Partition
from riskwarden.runtime.plans import PartitionPlans
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.base import seconds
from riskwarden_schemas.status import ProjectStatus

logger = logging.getLogger(__name__)

# Times here are seconds. A checkpoint follows the last after a few times its CPU time, or sooner if
# the two would pass the period: an event waits for the rest of one checkpoint, a pause, and the next.
_SHORTEST_PAUSE, _PAUSE_FACTOR, _PERIOD = 0.1, 3, 0.65
# A poll this large means that more is waiting, and that is read first.
_LARGE_POLL, _PAUSE_BEHIND = 2000, 0.75
_IDLE_PAUSE, _LONGEST_POLL = 1.0, 0.15
# The agent is caught up if it has read all that the log held this long ago.
_TOLERATED_DELAY = 3.0
# Short, so that what is scored is published while it is fresh, and the rest is read again before its turn.
_SCORING_BUDGET, _PAUSE_UNSCORED = 0.15, 0.03
_AGEING_BUDGET = 0.1
# While behind, reading comes first and scores are soon out of date.
_SCORING_PERIOD_BEHIND, _SCORING_BUDGET_BEHIND = 5.0, 0.5
# Projects for which only time has passed fill up a batch, and have a few places even in a full one.
_SCORING_BATCH, _STALE_PLACES = 250, 25
_WARNING_PERIOD = 10
# With no checkpoint for this long, the partitions may have gone to other replicas.
_OUT_OF_TOUCH = 3.0


class Engine:
    """Runs on one thread. Others hold `lock` while they look at `partitions` or call `configure`."""

    def __init__(
        self,
        log: Log,
        config: Config,
        scorer: Scorer,
        instruments: Instruments,
        url: str,
        clock: Callable[[], datetime],
    ) -> None:
        self.lock = threading.RLock()
        self.config, self.scorer = config, scorer
        self.partitions: dict[int, Partition] = {}
        self.statuses: MappingProxyType[str, ProjectStatus] = MappingProxyType({})
        self.log_up = False
        self.has_caught_up = False
        # Partitions that another replica may own by now. The next checkpoint settles it.
        self.ceded: frozenset[int] = frozenset()
        self._log, self._instruments, self._url, self._clock = log, instruments, url, clock
        self._dispatcher = Dispatcher(config, instruments)
        self._has_read = self._flooded = False
        self._checkpointed = self._warned = -math.inf
        self._visible = self._awaited = -math.inf
        self._became_visible = threading.Condition()
        self._pause = 0.0
        # While behind: when scoring was last considered, and the lag then.
        self._behind: tuple[float, int] | None = None

    @property
    def complete(self) -> bool:
        """Whether every project of this replica's partitions has a published status."""
        partitions = self.partitions
        return all(p in partitions and partitions[p].restored for p in self._log.roster.own)

    @property
    def out_of_touch(self) -> bool:
        return not self.log_up or time.monotonic() - self._checkpointed > _OUT_OF_TOUCH

    def cede(self, numbers: Iterable[int]) -> None:
        """For other threads, while this one may be waiting for the log."""
        if self.out_of_touch and (new := (self.partitions.keys() & numbers) - self.ceded):
            logger.warning("Out of touch with the log, so %d partitions are left to other replicas", len(new))
            self.ceded |= new
            for number in new:
                self._dispatcher.withdraw(number)

    @property
    def room(self) -> int:
        """How many more projects may start."""
        held = sum(len(partition.portfolio.projects) for partition in self.partitions.values())
        return max(0, self.config.runtime.max_projects - held)

    def arrival(self) -> datetime:
        """The agent's clock may be playing the past, while events of the present arrive."""
        return max(self._clock(), datetime.now(UTC))

    def configure(self, config: Config, scorer: Scorer) -> None:
        self._dispatcher.configure(config)
        self.config, self.scorer = config, scorer
        for partition in self.partitions.values():
            partition.plans.configure(config)
            partition.rescore_all()

    def await_visible(self, written: float, timeout: float) -> None:
        """For other threads. Waits until what was in the log at that monotonic time shows in `statuses`."""
        with self._became_visible:
            self._awaited = max(self._awaited, written)
            self._became_visible.wait_for(lambda: self._visible >= written or not self.log_up, timeout)

    def turn(self) -> None:
        try:
            wait = 0 if self._log.unclaimed() else self._next_checkpoint() - time.monotonic()
            batches = self._log.poll(min(max(wait, 0), _LONGEST_POLL))
            self._flooded = sum(len(batch.entries) for batch in batches) >= _LARGE_POLL
            for batch in batches:
                self._fold(batch)
            self._follow_roster()
            if time.monotonic() >= self._next_checkpoint():
                self._checkpoint()
        except UnavailableError:
            self.log_up = False
            self._pause_plans()
            raise

    def close(self) -> None:
        """Commits what was read and what was delivered, so that the next owner repeats neither."""
        self._dispatcher.close()
        try:
            if self.log_up:
                self._commit(self._claimed(), compact=False)
        finally:
            self._log.close()

    def _claimed(self) -> dict[int, Partition]:
        unclaimed = self._log.unclaimed()
        return {number: each for number, each in self.partitions.items() if number not in unclaimed}

    def _next_checkpoint(self) -> float:
        if self._dispatcher.has_results:
            return self._checkpointed + _SHORTEST_PAUSE
        if self._flooded:
            return self._checkpointed + _PAUSE_BEHIND
        claimed = self._claimed().values()
        busy = self._has_read or self._visible < self._awaited or not self.has_caught_up
        if busy or any(partition.has_news or partition.awaits_history for partition in claimed):
            return self._checkpointed + self._pause
        return self._checkpointed + _IDLE_PAUSE

    def _follow_roster(self) -> None:
        for number in self.partitions.keys() - self._log.roster.own:
            self._drop(number)
        # Retained partitions first, and one load a turn, so that those in hand keep flowing.
        for number in sorted(self._log.unclaimed(), key=lambda number: number not in self.partitions):
            state = self._log.claim(number, held=number in self.partitions)
            if state is None:
                continue
            if number in self.partitions:
                self._drop(number)
            try:
                with long_lived():
                    plans = PartitionPlans(number, state, self.config, self._url, self._dispatcher)
                    partition = Partition(state, plans, self._clock())
            except (msgspec.DecodeError, ValueError) as error:
                raise InputError(f"the stored state is damaged ({error}): restore a backup") from None
            with self.lock:
                partition.plans.configure(self.config)  # It may have been reloaded meanwhile.
                self.partitions = self.partitions | {number: partition}
            if state:
                break

    def _drop(self, number: int) -> None:
        self._dispatcher.withdraw(number)
        with self.lock:
            self.partitions = dict(self.partitions)
            names = self.partitions.pop(number).names()
        self._publish(dict.fromkeys(names))

    def _fold(self, batch: Batch) -> None:
        self._has_read = True
        partition = self.partitions[batch.partition]
        count = self._log.roster.partitions
        intake = Intake(batch, count, partition.portfolio.projects, self.room, self.arrival())
        read = intake.read(self.config, lambda: self._instruments.ignored.labels("kafka").inc())
        with self.lock:
            partition.fold(batch, read, self._clock())

    def _checkpoint(self) -> None:
        started, used, claimed = time.monotonic(), time.thread_time(), self._claimed()
        progress = self._log.progress(settle=any(each.awaits_history for each in claimed.values()))
        self._instruments.lag.set(progress.lag)
        caught_up = started - progress.read < _TOLERATED_DELAY
        with self.lock:
            for partition in claimed.values():
                partition.follow_clock(self.arrival())
        if caught_up:
            self._behind = None
            self._score_and_review(claimed, progress.settled)
        else:
            self._pause_plans()
            self._score_while_behind(claimed, progress.lag)
        self._commit(claimed, compact=caught_up)
        unscored = sum(partition.unscored for partition in claimed.values())
        self._instruments.unscored.set(unscored)
        self.log_up, self._has_read, self._checkpointed = True, False, time.monotonic()
        if len(claimed) == len(self._log.roster.own):
            self.ceded = frozenset()
        if caught_up and self.complete and len(claimed) == len(self._log.roster.own):
            self.has_caught_up = True
        if not unscored and len(claimed) == len(self._log.roster.own):
            with self._became_visible:
                self._visible = max(self._visible, progress.read)
                self._became_visible.notify_all()
        cost = self._checkpointed - started
        self._instruments.checkpoint.observe(cost)
        if not caught_up:
            self._pause = _PAUSE_BEHIND
        elif unscored:
            self._pause = _PAUSE_UNSCORED
        else:
            rest = _PAUSE_FACTOR * (time.thread_time() - used)
            self._pause = max(min(rest, _PERIOD - cost), _SHORTEST_PAUSE)

    def _pause_plans(self) -> None:
        with self.lock:
            for partition in self.partitions.values():
                partition.plans.pause()

    def _score_while_behind(self, claimed: dict[int, Partition], lag: int) -> None:
        since, lag_then = self._behind = self._behind or (time.monotonic(), lag)
        if time.monotonic() - since > _SCORING_PERIOD_BEHIND:
            # A backlog that has halved will be gone within another period.
            if lag >= lag_then / 2:
                self._score(claimed, _SCORING_BUDGET_BEHIND)
            self._behind = time.monotonic(), lag

    def _score_and_review(self, claimed: dict[int, Partition], settled: float) -> None:
        with self.lock:
            for partition in claimed.values():
                partition.mark_due(settled, seconds(self.config.actions.history_pause), self._clock())
        self._score(claimed, _SCORING_BUDGET)
        deadline = time.monotonic() + _AGEING_BUDGET
        for partition in claimed.values():
            with self.lock:
                partition.review(self._clock())
                retention = timedelta(seconds=seconds(self.config.runtime.retention))
                partition.age(self.scorer, self._clock(), retention, deadline)

    def _score(self, claimed: dict[int, Partition], budget: float) -> None:
        deadline = time.monotonic() + budget
        while time.monotonic() < deadline:
            with self.lock:
                homes = _take_evenly(claimed.values(), _SCORING_BATCH, stale=False)
                room = max(_SCORING_BATCH - len(homes), _STALE_PLACES)
                homes |= _take_evenly(claimed.values(), room, stale=True)
                if not homes:
                    return
                statuses = self.scorer.score(list(homes), self._clock())
                for project, partition in homes.items():
                    partition.scored(project.name, statuses[project.name])

    def _commit(self, claimed: dict[int, Partition], *, compact: bool) -> None:
        refusals = self._log.refusals()
        with self.lock:
            changes = {
                number: partition.prepare(self._clock(), refusals) for number, partition in claimed.items()
            }
            if compact:
                any(partition.compact() for partition in claimed.values())  # One at a time.
        self._log.commit(changes)
        statuses: dict[str, ProjectStatus | None] = {}
        with self.lock:
            for partition in claimed.values():
                committed = partition.committed()
                statuses |= committed.statuses
                self._report(committed)
        self._publish(statuses)

    def _publish(self, changes: Mapping[str, ProjectStatus | None]) -> None:
        if changes:
            statuses = self.statuses.copy()
            for name, status in changes.items():
                if status is None:
                    statuses.pop(name, None)
                else:
                    statuses[name] = status
            self.statuses = MappingProxyType(statuses)

    def _report(self, committed: Committed) -> None:
        self._instruments.events.inc(committed.events)
        self._instruments.rejected.inc(refused_lines(committed.dead_letters))
        if committed.dead_letters and time.monotonic() - self._warned > _WARNING_PERIOD:
            self._warned, first = time.monotonic(), committed.dead_letters[0]
            logger.warning("Refused input, such as at %r: %r", first.origin, first.reason)


def _take_evenly(partitions: Iterable[Partition], count: int, *, stale: bool) -> dict[Project, Partition]:
    """What one partition leaves of its share goes to the others, since a full batch costs least."""
    homes: dict[Project, Partition] = {}
    waiting = sorted(partitions, key=lambda each: each.waiting(stale=stale))
    for done, partition in enumerate(waiting):
        share = max((count - len(homes)) // (len(waiting) - done), 1)
        homes |= dict.fromkeys(partition.take_unscored(share, stale=stale), partition)
    return homes
