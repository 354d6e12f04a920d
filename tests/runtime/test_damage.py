"""A damaged embedded log or backup stops whatever reads it, with the cause."""

import random
import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from riskwarden.errors import InputError, UnavailableError
from riskwarden.log.embedded import EmbeddedLog
from riskwarden.log.interface import Changes
from riskwarden.log.sqlite_file import FILE_NAME, LogFile, read_folder
from riskwarden.runtime.backups import restore_backup, take_backup
from riskwarden_schemas.config import Config
from tests.support import needs
from tests.support.agents import failure_of
from tests.support.folder_faults import FOLDER_FAULTS, FolderTrial
from tests.support.processes import BIN, eventually, run
from tests.support.traffic import assert_as_replayed, events_of, history_lines, line

PAGE = 4096


@pytest.fixture
def data(tmp_path):
    """A folder with state and unread events."""
    restore_backup(needs.ROOT / "tests/data/state-v1/backup", Config(), tmp_path / "data", None)
    return tmp_path / "data"


def rewrite(path, change):
    path.write_bytes(change(path.read_bytes()))


HARMS = {
    "one bit of a name": lambda log: rewrite(log, lambda old: old.replace(b"\xa3web", b"\xa3veb")),
    "one bit of an unread event": lambda log: rewrite(log, lambda old: old.replace(b'{"type"', b'{"typd"')),
    "emptied": lambda log: log.write_bytes(b""),
    "zeroed": lambda log: rewrite(log, lambda old: bytes(len(old))),
    "a zeroed page": lambda log: rewrite(log, lambda old: old[:-PAGE] + bytes(PAGE)),
    "cut short": lambda log: rewrite(log, lambda old: old[:-PAGE]),
    "deleted": lambda log: log.unlink(),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_log_starts_no_agent_and_replaces_no_backup(harm, data, tmp_path, start_agent):
    take_backup(file := tmp_path / "backup", Config(), data, None)
    good = file.read_bytes()
    HARMS[harm](data / FILE_NAME)
    for use in (lambda: take_backup(file, Config(), data, None), start_agent, start_agent):
        with pytest.raises(InputError, match=r"log\.sqlite is damaged: .*riskwarden restore"):
            use()
    assert file.read_bytes() == good


def test_no_flipped_bit_changes_a_log_or_a_backup_unnoticed(data, tmp_path):
    take_backup(file := tmp_path / "backup", Config(), data, None)
    chance = random.Random(1)

    def restored():
        shutil.rmtree(tmp_path / "copy", ignore_errors=True)
        restore_backup(file, Config(), tmp_path / "copy", None)
        return read_folder(tmp_path / "copy")

    for path, read in ((data / FILE_NAME, lambda: read_folder(data)), (file, restored)):
        good, expected, refused = path.read_bytes(), read(), 0
        # Pages keep their structure at both ends.
        edges = [at for at in range(len(good)) if not 110 < at % PAGE < PAGE - 400]
        for at in chance.sample(edges, 200) + chance.sample(range(len(good)), 100):
            path.write_bytes(good[:at] + bytes([good[at] ^ 1 << chance.randrange(8)]) + good[at + 1 :])
            try:
                assert read() == expected
            except (InputError, UnavailableError):
                refused += 1
        assert refused > 100


def test_a_log_that_lost_its_write_ahead_file_is_refused(data, tmp_path):
    with closing(EmbeddedLog(data)) as log:
        log.append({"web": [line("issue", "web", id="9", state="todo")]})
        shutil.copytree(data, tmp_path / "whole")
        shutil.copytree(data, tmp_path / "partial", ignore=shutil.ignore_patterns("*-wal", "*-shm"))
    assert b'"id":"9"' in read_folder(tmp_path / "whole")[1][-1]
    with pytest.raises(InputError, match="lacks its latest writes"):
        EmbeddedLog(tmp_path / "partial")


def test_damage_under_a_running_agent_stops_it(start_agent, data):
    agent = start_agent(wait=False)
    eventually(lambda: agent.complete)
    # The write makes the agent's connection drop the pages that it has cached.
    with agent._log._lock, closing(sqlite3.connect(data / FILE_NAME)) as database:
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'unread'"
        (page,) = database.execute(query).fetchone()
        database.execute("REPLACE INTO state SELECT * FROM state WHERE key = 'head'")
        database.commit()
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        zero = (
            f"f = open({str(data / FILE_NAME)!r}, 'r+b'); f.seek({(page - 1) * PAGE}); f.write(bytes({PAGE}))"
        )
        subprocess.run([BIN / "python", "-c", zero], check=True)
    with pytest.raises(UnavailableError, match="is damaged"):
        agent.submit(events_of([line("issue", "web", id="9", state="todo")]))
    assert "is damaged" in failure_of(agent)


def test_a_state_without_projects_replaces_no_backup_that_has_some(data, tmp_path):
    take_backup(file := tmp_path / "backup", Config(), data, None)
    EmbeddedLog(tmp_path / "new").close()
    with pytest.raises(InputError, match="holds no projects"):
        take_backup(file, Config(), tmp_path / "new", None)
    with pytest.raises(InputError, match="the log itself"):
        take_backup(data / FILE_NAME, Config(), data, None)


def test_a_state_that_cannot_be_decoded_gives_no_backup(data, tmp_path):
    with closing(EmbeddedLog(data)) as log:
        log.claim(0, held=False)
        log.commit({0: Changes({"journal/99": b"\0\0\0\1?"})})
    with pytest.raises(InputError, match="is damaged"):
        take_backup(tmp_path / "backup", Config(), data, None)


def test_a_log_beside_which_nothing_can_be_written_is_backed_up(start_agent, tmp_path, monkeypatch):
    agent, lines, verify = start_agent(), history_lines(50, projects=2), LogFile.verify
    agent.submit(events_of(lines))
    agent.stop()

    def on_a_full_disk(file):
        if file.database.execute("PRAGMA database_list").fetchone()[2].startswith(str(tmp_path / "data")):
            error = sqlite3.OperationalError("disk I/O error")
            error.sqlite_errorname = "SQLITE_IOERR_SHMSIZE"
            raise error
        return verify(file)

    monkeypatch.setattr(LogFile, "verify", on_a_full_disk)
    take_backup(tmp_path / "backup", Config(), tmp_path / "data", None)
    restore_backup(tmp_path / "backup", Config(), tmp_path / "back", None)
    assert_as_replayed(start_agent(data="back").statuses(), lines)


def test_an_agent_that_cannot_write_at_its_start_names_the_cause(data):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    result = run("run", "--data", data, "--listen", "127.0.0.1:0", preexec_fn=limit)
    assert "its disk is full or takes no writes (File too large)" in result.stderr


def test_an_agent_under_every_kind_of_fault_of_its_folder_stays_exact(tmp_path):
    FolderTrial(tmp_path, seed=1).run(FOLDER_FAULTS)
