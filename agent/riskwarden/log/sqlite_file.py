"""The embedded log's file: its tables, their verification, and what SQLite's errors mean."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from riskwarden.errors import InputError, UnavailableError
from riskwarden.log.checksum import Checksum
from riskwarden.log.interface import FORMAT_VERSION, DamageError, State, check_version

FILE_NAME = "log.sqlite"
# Holds the last offset that was acknowledged, so that a log which lost its end, or all of itself, shows.
LOCK_NAME = "lock"
# A row that exists for a moment, to find out whether the disk has room.
PROBE = "probe"
SPARE_BYTES = 2**20
_FIRST_FORMAT = """
    PRAGMA auto_vacuum = FULL;
    CREATE TABLE unread (offset INTEGER PRIMARY KEY AUTOINCREMENT, lines BLOB NOT NULL);
    CREATE TABLE state (key TEXT PRIMARY KEY, value BLOB NOT NULL);
    PRAGMA user_version = 1;
    PRAGMA journal_mode = WAL;
"""
_PASSING = ("FULL", "IOERR", "BUSY", "LOCKED", "NOMEM", "CANTOPEN", "PERM", "PROTOCOL", "READONLY_")


class Contents(NamedTuple):
    version: int
    state: State
    checksum: Checksum
    # The offsets of the last row that was folded into the state, and of the last that was written.
    read: int
    written: int


class LogFile:
    def __init__(self, folder: Path, mode: str, shown: Path | None = None) -> None:
        """`shown` is the folder to name in messages."""
        self._folder, self._path = folder, folder / FILE_NAME
        self._shown = (shown or folder) / FILE_NAME
        # Before the log is read, since a running agent writes the log first.
        self._acknowledged = _acknowledged(folder)
        if not self._path.exists():
            raise self.damage("it has been deleted")
        if not self._path.stat().st_size:
            raise self.damage("it is empty")
        with self.errors():
            address = f"{self._path.absolute().as_uri()}?mode={mode}"
            self.database = sqlite3.connect(address, uri=True, check_same_thread=False)

    def close(self) -> None:
        self.database.close()

    def verify(self) -> Contents:
        """Reads all of it. Format 1 has no checksums, so only its structure can be checked."""
        ask = self.database.execute
        (version,) = ask("PRAGMA user_version").fetchone()
        check_version(version, str(self._shown))
        if version < 1:
            raise self.damage("it has no format version")
        if (verdict := ask("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise self.damage(verdict.splitlines()[-1])
        state = dict(ask("SELECT CAST(key AS TEXT), CAST(value AS BLOB) FROM state WHERE key != ?", (PROBE,)))
        checksum = Checksum(state)
        (written,) = ask("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'unread'").fetchone()
        (waiting,) = ask("SELECT count(*) FROM unread").fetchone()
        if version > 1:
            if ask("SELECT checksum, read FROM seal").fetchall() != [(checksum.total, written - waiting)]:
                raise self.damage("its state does not match its checksum")
            for _ in self.unread(written - waiting):
                pass
        if written < self._acknowledged:
            raise self.damage(f"it lacks its latest writes, as when {FILE_NAME}-wal is lost")
        return Contents(version, state, checksum, written - waiting, written)

    def unread(self, after: int, version: int = FORMAT_VERSION) -> Iterator[tuple[int, bytes]]:
        stored = "checksum" if version > 1 else "NULL"
        query = f"SELECT offset, CAST(lines AS BLOB), {stored} FROM unread WHERE offset > ? ORDER BY offset"
        with closing(self.database.execute(query, (after,))) as rows:
            for expected, (offset, lines, checksum) in enumerate(rows, after + 1):
                if offset != expected or (version > 1 and checksum != crc32(lines or b"")):
                    raise self.damage("its unread events do not match their checksums")
                yield offset, lines

    def upgrade(self, contents: Contents) -> None:
        """Call inside a transaction, so that an interruption leaves the old format whole."""
        if contents.version == FORMAT_VERSION:
            return
        database = self.database
        database.create_function("crc32", 1, crc32)
        database.execute("ALTER TABLE unread ADD COLUMN checksum INTEGER")
        database.execute("UPDATE unread SET checksum = crc32(lines)")
        database.execute("CREATE TABLE seal (checksum INTEGER NOT NULL, read INTEGER NOT NULL)")
        database.execute("INSERT INTO seal VALUES (?, ?)", (contents.checksum.total, contents.read))
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def damage(self, cause: str) -> DamageError:
        return DamageError(
            f"the embedded log {self._shown} is damaged: {cause}. "
            "Move its folder aside, then run `riskwarden restore`, or start afresh"
        )

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:
            name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
            refusal = _refusal(self._folder) if name.startswith((*_PASSING, "READONLY")) else None
            if refusal is None and not name.startswith(_PASSING):
                raise self.damage(str(error)) from None
            raise UnavailableError(
                f"the embedded log {self._shown} cannot be used: {refusal or error}"
            ) from None


def has_log(folder: Path) -> bool:
    """Or ever had one."""
    return (folder / FILE_NAME).exists() or _acknowledged(folder) >= 0


def create_log(folder: Path) -> None:
    """The file gets its name only when it is whole, so an empty one is always a damaged one."""
    try:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            with closing(sqlite3.connect(partial := Path(scratch, FILE_NAME))) as database:
                database.executescript(_FIRST_FORMAT)
            partial.replace(folder / FILE_NAME)
        sync_folder(folder)
    except (sqlite3.Error, OSError) as error:
        raise InputError(f"no embedded log can be made in {folder}: {_refusal(folder) or error}") from None


def sync_folder(folder: Path) -> None:
    """Makes a new name in it durable."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def read_folder(folder: Path, scratch: Path | None = None) -> tuple[State, list[bytes]]:
    """The verified state and the unread events at one instant. An agent may be running."""
    if not has_log(folder):
        raise InputError(f"{folder} holds no embedded log")
    try:
        return _read(LogFile(folder, "ro"))
    except UnavailableError:
        # With no agent running, even a reader must write beside the log, which a full disk prevents.
        with tempfile.TemporaryDirectory(dir=scratch) as copy:
            for name in (LOCK_NAME, FILE_NAME, f"{FILE_NAME}-wal"):
                with suppress(FileNotFoundError):
                    shutil.copyfile(folder / name, Path(copy, name))
            return _read(LogFile(Path(copy), "rw", shown=folder))


def _read(file: LogFile) -> tuple[State, list[bytes]]:
    with closing(file), file.errors():
        file.database.execute("BEGIN")
        contents = file.verify()
        return contents.state, [lines for _, lines in file.unread(contents.read, contents.version)]


def _acknowledged(folder: Path) -> int:
    try:
        return int((folder / LOCK_NAME).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return -1


def _refusal(folder: Path) -> str | None:
    """Why the folder takes no writes, if it does not. SQLite calls most causes a "disk I/O error"."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(SPARE_BYTES + 1))
    except OSError as error:
        return f"its disk is full or takes no writes ({error.strerror})"
    return None
