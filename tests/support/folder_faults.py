"""One agent on the embedded log, with seeded faults of its folder, its clock and its operator."""

import json
import random
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from riskwarden.config import read_config
from riskwarden.errors import InputError, UnavailableError
from riskwarden.forecasts.scorer import Scorer
from riskwarden.log.sqlite_file import FILE_NAME, read_folder
from riskwarden.replay import replay
from riskwarden.runtime.agent import Agent
from riskwarden.runtime.backups import restore_backup, take_backup
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Retirement, TestRun
from tests.support.events import live_sprint, typed
from tests.support.processes import eventually
from tests.support.traffic import Traffic, assert_as_replayed, events_of

# Each with its weight in a long run.
FOLDER_FAULTS = {
    "flipped bit": 8,
    "zeroed page": 4,
    "emptied": 2,
    "deleted": 2,
    "full": 2,
    "clock": 4,
    "reimport": 8,
    "backfill": 2,
}
_PAGE = 4096


class FolderTrial:
    def __init__(self, folder, seed):
        self._data, self._backup = folder / "data", folder / "data.backup"
        self._random, self._traffic = random.Random(seed), Traffic(seed, projects=3)
        self._lines = [line for _, line in self._traffic.history(300)]
        self._imported, self._ahead = [], timedelta(0)

    def run(self, faults):
        """After each fault, and what the manual says to do about it, the status must equal a replay."""
        self._start()
        try:
            self._agent.submit(events_of(self._lines))
            for fault in faults:
                self._send()
                {
                    "full": self._fill,
                    "clock": self._run_ahead,
                    "reimport": self._reimport,
                    "backfill": self._backfill,
                }.get(fault, self._damage)(fault)
                self._agent.await_writes()
                assert_as_replayed(self._agent.statuses(), self._lines + self._imported)
        finally:
            self._agent.stop()

    def _start(self):
        self._agent = Agent(
            read_config(None),
            data=self._data,
            brokers=None,
            url="http://127.0.0.1:1",
            clock=lambda: datetime.now(UTC) + self._ahead,
        )
        self._agent.start()
        eventually(lambda: self._agent.complete)

    def _send(self, count=5):
        lines = [self._traffic.event()[1] for _ in range(count)]
        self._agent.submit(events_of(lines))
        self._lines += lines

    def _damage(self, fault):
        self._agent.stop()
        take_backup(self._backup, Config(), self._data, None)
        log, before, saved = self._data / FILE_NAME, read_folder(self._data), self._backup.read_bytes()
        content = bytearray(log.read_bytes())
        at = self._random.randrange(len(content))
        if fault == "flipped bit":
            content[at] ^= 1 << self._random.randrange(8)
        elif fault == "zeroed page":
            content[at - at % _PAGE : at - at % _PAGE + _PAGE] = bytes(_PAGE)
        log.unlink() if fault == "deleted" else log.write_bytes(b"" if fault == "emptied" else content)
        try:
            assert read_folder(self._data) == before  # The harm may have met unused space.
        except InputError:
            for use in (self._start, lambda: take_backup(self._backup, Config(), self._data, None)):
                with pytest.raises(InputError):
                    use()
            assert self._backup.read_bytes() == saved
            shutil.rmtree(self._data)
            restore_backup(self._backup, Config(), self._data, None)
        self._start()

    def _fill(self, _):
        """SQLite's own limit on the file's size stands in for the disk's."""

        def limit(pages):
            with self._agent._log._transaction() as database:
                database.execute(f"PRAGMA max_page_count = {pages}")

        limit(1)
        with pytest.raises(UnavailableError, match="full"):
            self._send(2000)
        take_backup(self._backup, Config(), self._data, None)
        eventually(lambda: not self._agent.ready)
        limit(2**30)
        eventually(lambda: self._agent.ready)
        self._send()

    def _run_ahead(self, _):
        self._agent.stop()
        self._ahead = timedelta(days=self._random.uniform(15, 60))
        self._start()
        self._agent.submit([*typed(live_sprint()), TestRun("web", self._agent.clock(), "undated", 1.0, ())])
        self._agent.await_writes()
        self._agent.stop()
        self._ahead = timedelta(0)
        self._start()
        status = self._agent.statuses()["web"]
        assert (status.milestones["s1"].state, status.tests.runs) == ("active", 1)
        self._agent.submit([Retirement("web", datetime.now(UTC))])

    def _backfill(self, _):
        """Older runs arrive after newer ones have aged. In a folder of its own, as ageing drops detail."""
        other, then = FolderTrial(self._data.with_name("aged"), 0), datetime.now(UTC) - timedelta(days=20)
        reds = self._random.sample(range(100), 25)
        runs = [
            TestRun("ci", then + timedelta(hours=n), str(n), 60.0, (f"t{n}",) * (n in reds), passed=9)
            for n in range(250)
        ]
        other._start()
        try:
            other._agent.submit(runs[100:])
            other._agent.await_writes()
            other._ahead = timedelta(days=200)
            eventually(
                lambda: json.loads(read_folder(other._data)[0]["head"])["aged"] > f"{then + other._ahead:%F}"
            )
            other._agent.submit(runs)
            other._agent.await_writes()
            found = other._agent.statuses()["ci"]
        finally:
            other._agent.stop()
        shutil.rmtree(other._data)
        expected = replay(runs, Config(), Scorer.from_config(Config()), found.time).projects["ci"]
        assert (found.tests, found.reliability) == (expected.tests, expected.reliability)

    def _reimport(self, _):
        history = Traffic(self._random.random(), projects=1).history(50)
        self._imported = [line.replace(b'"project-0"', b'"imported"') for _, line in history]
        self._agent.submit([Retirement("imported", datetime.now(UTC))])
        self._agent.submit(events_of(self._imported))
