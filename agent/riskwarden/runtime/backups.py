"""Backups: the stored state of either log in one file, which restores into either log."""

import gzip
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from riskwarden.codec import decode_event, encode_event
from riskwarden.errors import InputError
from riskwarden.log.embedded import EmbeddedLog
from riskwarden.log.interface import FORMAT_VERSION, LOG_PREFIX, Changes, DamageError, State, check_version
from riskwarden.log.placement import home_of
from riskwarden.log.sqlite_file import FILE_NAME, has_log, read_folder, sync_folder
from riskwarden.runtime.partition import HEAD, Head, read_head
from riskwarden.runtime.plans import PLANS_PREFIX
from riskwarden.runtime.state_store import Frame, StateStore, read_frames
from riskwarden.state.records import Record
from riskwarden.state.versions import project_of
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import ANY_PROJECT, Retirement

_MAGIC = b"riskwarden backup "
# An embedded log keeps the offsets of the Kafka backup that it was restored from, for the way back.
_OFFSETS = "kafka-offsets"


class Backup(Struct):
    partitions: list[State]
    # Events that had been accepted or forwarded, and not yet read.
    unread: list[bytes] = []
    # How far Kafka's topics had been read. Format 1 does not say.
    offsets: dict[str, int] = {}
    # Events that were accepted and lie after the offsets, for a target that cannot read them there.
    beyond: list[bytes] = []


class _Owned(Struct):
    """Enough of an event or of a plan's record to tell whose it is."""

    project: str = ANY_PROJECT
    transition: "_Owned | None" = None


def take_backup(path: Path, config: Config, data: Path, brokers: str | None) -> None:
    """An earlier backup at `path` stays until the new one is whole and verified."""
    if path.resolve() == (data / FILE_NAME).resolve():
        raise InputError(f"{path} is the log itself: name another file")
    if brokers is None:
        state, unread = read_folder(data, path.parent)
        offsets = msgspec.json.decode(state.pop(_OFFSETS, b"{}"), type=dict[str, int])
        backup = Backup([state], unread, offsets)
    else:
        from riskwarden.log.kafka.transfer import open_group

        with open_group(config.kafka, brokers) as group:
            backup = Backup(*group.export())
    if not _projects(backup, f"the state in {brokers or data}") and _holds_projects(path):
        raise InputError(f"the state holds no projects, so it does not replace {path}, which holds some")
    _write(backup, path)


def restore_backup(path: Path, config: Config, data: Path, brokers: str | None) -> list[str]:
    """Returns what the operator should know."""
    backup = _read(path)
    projects = _projects(backup, str(path))
    if brokers is None:
        # Before the log is opened for writing, which would upgrade it.
        _require_empty([read_folder(data)[0]] if has_log(data) else [])
        (state,) = _lay_out(backup, 1)
        with closing(EmbeddedLog(data)) as log:
            stale = dict.fromkeys(log.claim(0, held=False) or ())
            log.append(_by_project(backup.unread + backup.beyond))
            log.commit({0: Changes(stale | state | {_OFFSETS: msgspec.json.encode(backup.offsets)})})
        return []
    from riskwarden.log.kafka.transfer import open_group

    with open_group(config.kafka, brokers) as group:
        _require_empty(present := group.open_for_restore())
        # A retirement counts once, so one that is stored as known is undone, and any other is done again.
        coming = {
            (each.project, each.time): each for each in _retirements(group.values_after(backup.offsets))
        }
        known = {(each.project, each.time) for each in _records(backup) if type(each) is Retirement}
        latest = dict(sorted(known))
        undone = [
            each
            for (name, time), each in coming.items()
            if name in projects and (name not in latest or time > latest[name])
        ]
        again = [] if group.knows(backup.offsets) else [coming[key] for key in known & coming.keys()]
        notes = [f"The retirement of {name!r} is undone." for name in sorted(set(map(project_of, undone)))]
        if lost := group.count_lost(backup.offsets):
            notes.append(
                f"Kafka has deleted {lost:,} record{'s' * (lost > 1)} that the backup may lack: "
                "import or send them again."
            )
        if backup.offsets and not group.knows(backup.offsets):
            notes.append(
                "The events topic is another than the backup's: import or send again what came after it."
            )
        unread = _by_project(backup.unread + ([] if group.knows(backup.offsets) else backup.beyond))
        group.fill(_lay_out(backup, len(present), undone, again), unread, backup.offsets)
    return notes


def _write(backup: Backup, path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, "partial")
        with partial.open("wb") as file:
            with gzip.GzipFile(filename="", fileobj=file, mode="wb", compresslevel=1, mtime=0) as packed:
                packed.write(b"%s%d\n" % (_MAGIC, FORMAT_VERSION))
                packed.write(msgspec.msgpack.encode(backup))
            file.flush()
            os.fsync(file.fileno())
        if _read(partial) != backup:
            raise DamageError(f"the disk of {path} did not give back what was written")
        partial.replace(path)
    sync_folder(path.parent)


def _read(path: Path) -> Backup:
    """Reading to the end makes gzip verify its checksum."""
    try:
        with gzip.open(path) as file:
            title = file.readline(64)
            if not title.startswith(_MAGIC):
                raise ValueError("it does not start as one")
            content = file.read()
        check_version(int(title.removeprefix(_MAGIC)), str(path))
        return msgspec.msgpack.decode(content, type=Backup)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is not a whole riskwarden backup: {error}") from None


def _projects(backup: Backup, name: str) -> set[str]:
    """Decodes all of it on the way, which is the only check that format 1's state allows."""
    with _decoding(name):
        for state in backup.partitions:
            read_head(state)
            for key in filter(lambda key: key.startswith(PLANS_PREFIX), state):
                _owner(state[key])
        projects = {record.project for record in _records(backup) if type(record) is not Retirement}
        return projects.union(_by_project(backup.unread + backup.beyond)) - {ANY_PROJECT}


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, ValueError) as error:
        raise DamageError(f"{name} is damaged: {error}") from None


def _holds_projects(path: Path) -> bool:
    with suppress(InputError, FileNotFoundError):
        return bool(_projects(_read(path), str(path)))
    return False


def _require_empty(states: Sequence[State]) -> None:
    with _decoding("the target"):
        if any(next(read_frames(state), None) for state in states):
            raise InputError(
                "the target already holds projects. Restore into a new --data folder or `kafka.group`"
            )


def _lay_out(
    backup: Backup, count: int, added: Sequence[Record] = (), left_out: Sequence[Record] = ()
) -> list[State]:
    """Deals the projects out again, since the target may have another number of partitions."""
    stores, states = [StateStore({}) for _ in range(count)], [State() for _ in range(count)]
    shared: set[bytes] = set()

    def homes(project: str) -> Sequence[int]:
        return range(count) if project == ANY_PROJECT else (home_of(project, count),)

    def deal(frame: Frame) -> None:
        shares = [Frame() for _ in stores]
        for record in frame.records:
            if record.project == ANY_PROJECT:  # Every partition of the backup holds these.
                if (encoded := encode_event(record)) in shared:
                    continue
                shared.add(encoded)
            for home in () if record in left_out else homes(record.project):
                shares[home].records.append(record)
        for late in frame.late:
            for home in homes(late.project):
                shares[home].late.append(late)
        for store, share in zip(stores, shares, strict=True):
            store.append(share.records, share.late)

    deal(Frame(list(added)))
    for number, source in enumerate(backup.partitions):
        for frame in read_frames(source):
            deal(
                Frame(
                    frame.records, [late for late in frame.late if late.project != ANY_PROJECT or not number]
                )
            )
        for key, value in source.items():
            if key.startswith(PLANS_PREFIX):
                for home in homes(_owner(value)):
                    states[home][key] = value
            elif key.startswith(LOG_PREFIX):  # The start of a large event, whose end will come here.
                states[number % count][key] = value
    for state, store in zip(states, stores, strict=True):
        state |= {key: value for key, value in store.take_changes().items() if value is not None}
        state[HEAD] = msgspec.json.encode(Head())
    rejected = sum(read_head(source).rejected for source in backup.partitions)
    states[0][HEAD] = msgspec.json.encode(Head(rejected))
    return states


def _records(backup: Backup) -> Iterator[Record]:
    return (record for state in backup.partitions for frame in read_frames(state) for record in frame.records)


def _retirements(values: Iterable[bytes]) -> Iterator[Retirement]:
    for value in values:
        for line in [value, *value.split(b"\n")] if b'"retirement"' in value else ():
            with suppress(InputError):
                if type(event := decode_event(line, None)) is Retirement:
                    yield event


def _by_project(values: Iterable[bytes]) -> dict[str, list[bytes]]:
    lines: dict[str, list[bytes]] = {}
    for value in values:
        for line in value.split(b"\n"):
            lines.setdefault(_owner(line), []).append(line)
    return lines


def _owner(document: bytes) -> str:
    owned = msgspec.json.decode(document, type=_Owned)
    return (owned.transition or owned).project
