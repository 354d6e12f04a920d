"""What the program of format 1 wrote opens whole, and that program leaves format 2 alone."""

import json
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from riskwarden.config import load_config
from riskwarden.errors import UnavailableError
from riskwarden.log.embedded import EmbeddedLog
from riskwarden.log.sqlite_file import FILE_NAME, read_folder
from riskwarden.runtime.backups import restore_backup
from tests.support import needs
from tests.support.agents import AgentProcess
from tests.support.kafka import read_topic
from tests.support.processes import eventually
from tests.support.receivers import Receiver
from tests.support.released import format_1_programs
from tests.support.traffic import GRAVE, assert_as_replayed, events_of, grave_risk, history_lines, line

# Ends the process without warning just before the SQL statement that starts so.
_DIE_AT = """
import os, pathlib, sqlite3, sys
from riskwarden.log.embedded import EmbeddedLog

def connect(*arguments, real=sqlite3.connect, **options):
    database = real(*arguments, **options)
    database.set_trace_callback(lambda sql: sql.startswith(sys.argv[2]) and os._exit(9))
    return database

sqlite3.connect = connect
EmbeddedLog(pathlib.Path(sys.argv[1]))
"""


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return format_1_programs(tmp_path_factory.mktemp("format-1"))


def run_old(old, *arguments):
    return subprocess.run([old / "riskwarden", *arguments], capture_output=True, text=True, timeout=120)


def as_format_1(line):
    """Without the fields that the old program does not store."""
    event = json.loads(line)
    later = {"key", "url", "team", "rank", "commit", *["kind"] * (event["type"] == "milestone")}
    return json.dumps({name: value for name, value in event.items() if name not in later}).encode()


def test_an_interrupted_upgrade_leaves_format_1_whole(old, tmp_path):
    (data := tmp_path / "data").mkdir()
    shutil.copy(needs.ROOT / "tests/data/state-v1" / FILE_NAME, data)
    before = read_folder(data)
    for statement in ("UPDATE", "INSERT", "COMMIT"):
        assert subprocess.run([sys.executable, "-c", _DIE_AT, data, statement]).returncode == 9
        assert read_folder(data) == before
    assert run_old(old, "backup", tmp_path / "backup", "--data", data).returncode == 0
    EmbeddedLog(data).close()
    upgraded = (data / FILE_NAME).read_bytes()
    assert "format version 2" in run_old(old, "run", "--data", data, "--listen", "127.0.0.1:0").stderr
    assert (read_folder(data), (data / FILE_NAME).read_bytes()) == (before, upgraded)


@pytest.mark.integration
def test_a_kafka_group_and_its_backup_upgrade_while_old_replicas_run(
    old, start_agent, write_config, broker, topic, produce, tmp_path
):
    lines = [*map(as_format_1, history_lines(900, projects=9))]
    lines += [grave_risk(f"project-{n}", "grave-1") for n in range(9)]
    lines.append(line("milestone", "*", datetime.now(UTC) - timedelta(days=1), id="s", due="2099-01-01"))
    later = [line("issue", f"project-{n}", id="new", state="todo", milestones=["s"]) for n in range(9)]
    risk = line("risk", "project-0", id="R9", name="New in format 2")
    with Receiver() as receiver:
        plan = GRAVE | {"webhook": receiver.url, "kafka_topic": f"{topic}.actions"}
        settings = {"plans": [plan], "actions": {"history_pause": 0}}
        config = write_config(kafka={"topic": topic, "partitions": 4}, **settings)
        on_kafka = ("--kafka", broker.address, "--config", config)
        with AgentProcess(tmp_path / "old", *on_kafka, programs=old) as elder:
            produce([*lines, grave_risk("gone", "r"), line("retirement", "gone"), b"{"])
            eventually(
                lambda: len(receiver.requests) == 9 and elder.metric("riskwarden_actions_pending") == [0]
            )
            assert run_old(old, "backup", tmp_path / "backup", *on_kafka).returncode == 0

            agent = start_agent(config, broker.address)
            assert 0 < len(agent.statuses()) < 9
            agent.submit(events_of(later))
            with pytest.raises(UnavailableError, match="older replica"):
                agent.submit(events_of([risk]))
            # It now gets upgraded partitions, and must stop without touching them.
            agent.stop()
            assert elder.process.wait(60) == 1
            assert "format version 2" in elder.log.read_text()

        agent = start_agent(config, broker.address)
        agent.submit(events_of([risk]))
        restored = write_config("restored.yaml", kafka={"topic": topic, "group": f"{topic}.2"}, **settings)
        assert restore_backup(tmp_path / "backup", load_config(restored), tmp_path, broker.address) == []
        for each in (agent, start_agent(restored, broker.address)):
            eventually(lambda each=each: assert_as_replayed(each.statuses(), [*lines, *later, risk]))
            time.sleep(1)
            assert [transition.status for transition in each.audit()] == ["firing"] * 9
        assert agent.rejected == 1
        assert len(receiver.requests) == len(read_topic(broker, f"{topic}.actions")) == 9
