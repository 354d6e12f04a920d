"""Backups: the stored state of either log in one file, which restores into either log."""

import gzip
import os
import tempfile
import zlib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import Struct

from riskwarden.errors import InputError
from riskwarden.log.embedded import EmbeddedLog, read_folder
from riskwarden.log.interface import FORMAT_VERSION, Changes, State, check_version
from riskwarden.log.placement import home_of
from riskwarden.runtime.partition import HEAD, Head, read_head
from riskwarden.runtime.plans import PLANS_PREFIX
from riskwarden.runtime.state_store import Frame, StateStore, read_frames
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import ANY_PROJECT

_MAGIC = b"riskwarden backup "


class Backup(Struct):
    partitions: list[State]
    # Events that the embedded log had accepted and not yet read.
    unread: list[bytes] = []


class _Owned(Struct):
    """Enough of an event or of a plan's record to tell whose it is."""

    project: str = ANY_PROJECT
    transition: "_Owned | None" = None


def take_backup(config: Config, data: Path, brokers: str | None) -> Backup:
    if brokers is None:
        state, unread = read_folder(data)
        return Backup([state], unread)
    from riskwarden.log.kafka.transfer import read_group

    return Backup(read_group(config.kafka, brokers))


def restore_backup(backup: Backup, config: Config, data: Path, brokers: str | None) -> None:
    """Events go in before the state, so that a restore that failed can be run again."""
    unread: dict[str, list[bytes]] = {}
    for line in (line for lines in backup.unread for line in lines.split(b"\n")):
        unread.setdefault(_owner(line), []).append(line)
    if brokers is not None:
        from riskwarden.log.kafka.transfer import fill_group

        fill_group(config.kafka, brokers, unread, lambda present: _lay_out(backup, present))
        return
    with closing(EmbeddedLog(data)) as log:
        (state,) = _lay_out(backup, [log.claim(0, held=False) or {}])
        log.append(unread)
        log.commit({0: Changes(dict(state))})


def write_backup(backup: Backup, path: Path) -> None:
    """An earlier backup at `path` stays until the new one is whole."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, "partial")
        with partial.open("wb") as file:
            with gzip.GzipFile(filename="", fileobj=file, mode="wb", compresslevel=1, mtime=0) as packed:
                packed.write(b"%s%d\n" % (_MAGIC, FORMAT_VERSION))
                packed.write(msgspec.msgpack.encode(backup))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)


def read_backup(path: Path) -> Backup:
    try:
        with gzip.open(path) as file:
            title = file.readline(64)
            if not title.startswith(_MAGIC):
                raise ValueError("it does not start as one")
            check_version(int(title.removeprefix(_MAGIC)), str(path))
            return msgspec.msgpack.decode(file.read(), type=Backup)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is not a whole riskwarden backup: {error}") from None


def _lay_out(backup: Backup, present: Sequence[State]) -> list[State]:
    """Deals the projects out again, since the target may have another number of partitions."""
    if any(next(read_frames(state), None) for state in present):
        raise InputError(
            "the target already holds projects. Restore into a new --data folder or `kafka.group`"
        )
    count = len(present)
    journals, states = [StateStore(state) for state in present], [State() for _ in present]

    def homes(project: str) -> Sequence[int]:
        return range(count) if project == ANY_PROJECT else (home_of(project, count),)

    for source in backup.partitions:
        for frame in read_frames(source):
            shares = [Frame() for _ in present]
            for record in frame.records:
                for home in homes(record.project):
                    shares[home].records.append(record)
            for late in frame.late:
                for home in homes(late.project):
                    shares[home].late.append(late)
            for journal, share in zip(journals, shares, strict=True):
                journal.append(share.records, share.late)
        for key, value in source.items():
            for home in homes(_owner(value)) if key.startswith(PLANS_PREFIX) else ():
                states[home][key] = value
    for state, journal in zip(states, journals, strict=True):
        state |= {key: value for key, value in journal.take_changes().items() if value is not None}
        state[HEAD] = msgspec.json.encode(Head())
    rejected = sum(read_head(source).rejected for source in backup.partitions)
    states[0][HEAD] = msgspec.json.encode(Head(rejected))
    return states


def _owner(document: bytes) -> str:
    owned = msgspec.json.decode(document, type=_Owned)
    return (owned.transition or owned).project
