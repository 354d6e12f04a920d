"""The log in one SQLite file, for a single agent."""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from zlib import crc32

from riskwarden.errors import InputError, UnavailableError
from riskwarden.log.interface import Batch, Changes, DamageError, Entry, Lines, ReadProgress, Roster, State
from riskwarden.log.sqlite_file import FILE_NAME, LOCK_NAME, PROBE, SPARE_BYTES, LogFile, create_log, has_log
from riskwarden.log.watermark import Watermark

_ROW_LINES = 2000
_POLL_BYTES = 2**21


class EmbeddedLog:
    """Events leave the file in the transaction that stores the state made from them."""

    def __init__(self, folder: Path) -> None:
        self.roster = Roster(own=frozenset({0}))
        self._lock = threading.Lock()
        self._damage: DamageError | None = None
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as opened:
            self._owner = os.open(folder / LOCK_NAME, os.O_RDWR | os.O_CREAT, 0o666)
            opened.callback(os.close, self._owner)
            try:
                fcntl.flock(self._owner, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"another agent is using {folder}. "
                    "Give each its own --data, or share the work with --kafka"
                ) from None
            if not has_log(folder):
                create_log(folder)
            self._file = opened.enter_context(closing(LogFile(folder, "rw")))
            with self._transaction() as database:
                database.executescript(
                    f"PRAGMA synchronous = FULL; PRAGMA journal_size_limit = {2**25}; BEGIN"
                )
                contents = self._file.verify()
                self._file.upgrade(contents)
            self._opened = opened.pop_all()
        self._state: State | None = contents.state
        self._checksum = contents.checksum
        self._position = self._committed = contents.read
        self._written = contents.written
        self._note_written()
        self._appended = threading.Event()
        self._claimed = self._refused = False
        self._watermark: Watermark[int] = Watermark()

    def append(self, lines: Lines) -> None:
        flat = list(chain.from_iterable(lines.values()))
        rows = [b"\n".join(flat[start : start + _ROW_LINES]) for start in range(0, len(flat), _ROW_LINES)]
        try:
            with self._transaction(appending=len(rows)) as database:
                database.executemany(
                    "INSERT INTO unread (lines, checksum) VALUES (?, ?)", [(row, crc32(row)) for row in rows]
                )
        except (UnavailableError, DamageError) as error:
            self._refused = True
            raise UnavailableError(str(error)) from None
        self._appended.set()

    def check_outputs(self, topics: Collection[str]) -> None:
        if topics:
            raise InputError("a plan's `kafka_topic` needs an agent that runs with --kafka")

    def refusals(self) -> Mapping[str, str]:
        return {}

    def poll(self, timeout: float) -> list[Batch]:
        if not self._claimed or not self._appended.wait(timeout):
            return []
        self._appended.clear()
        entries, size = [], 0
        try:
            with self._transaction():
                for offset, lines in self._file.unread(self._position):
                    entries.append(Entry(offset, lines))
                    size += len(lines)
                    if size > _POLL_BYTES:
                        self._appended.set()
                        break
        except UnavailableError:
            self._appended.set()
            raise
        if not entries:
            return []
        self._position = entries[-1].offset
        return [Batch(0, "checked", FILE_NAME, 0, entries, accepted=True)]

    def unclaimed(self) -> Collection[int]:
        return () if self._claimed else (0,)

    def claim(self, partition: int, *, held: bool) -> State | None:
        state, self._state = self._state, None
        if state is None and not held:
            with self._transaction():
                state, self._position = self._file.verify().state, self._committed
        self._claimed = True
        self._appended.set()
        return state

    def progress(self, *, settle: bool) -> ReadProgress:
        if self._damage:
            raise self._damage
        now, end = time.monotonic(), self._written
        read = self._watermark.advance(now, {0: end}, {0: self._position})
        return ReadProgress(end - self._position, read, read)

    def commit(self, changes: Mapping[int, Changes]) -> None:
        if self._refused:
            self._try_for_space()
        if 0 not in changes or not (changes[0] or self._position > self._committed):
            return
        state = changes[0].state
        # Until this succeeds, the agent must not read on and pile up changes.
        self._claimed = False
        with self._transaction() as database:
            database.execute("DELETE FROM unread WHERE offset <= ?", (self._position,))
            database.executemany("DELETE FROM state WHERE key = ?", [(k,) for k in state if state[k] is None])
            database.executemany(
                "REPLACE INTO state VALUES (?, ?)", [(k, v) for k, v in state.items() if v is not None]
            )
            database.execute(
                "UPDATE seal SET checksum = ?, read = ?", (self._checksum.after(state), self._position)
            )
        self._checksum.update(state)
        self._claimed, self._committed = True, self._position

    def close(self) -> None:
        with self._lock:
            self._opened.close()

    def _note_written(self) -> None:
        """Not synced: after a power cut it may say less than the log holds, and never more."""
        with suppress(OSError):
            os.pwrite(self._owner, b"%20d\n" % self._written, 0)

    def _try_for_space(self) -> None:
        """After a refused write, the log counts as down until there is room again."""
        self._claimed = False
        for statement in (
            f"REPLACE INTO state VALUES (?, zeroblob({SPARE_BYTES}))",
            "DELETE FROM state WHERE key = ?",
        ):
            with self._transaction() as database:
                database.execute(statement, (PROBE,))
        self._claimed, self._refused = True, False

    @contextmanager
    def _transaction(self, appending: int = 0) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._damage:
                raise self._damage
            try:
                with self._file.errors(), self._file.database:
                    yield self._file.database
            except DamageError as error:
                self._damage = error
                raise
            if appending:
                self._written += appending
                self._note_written()
