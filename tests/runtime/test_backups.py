import gzip
import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest

from riskwarden.errors import InputError
from riskwarden.runtime.backups import Backup, _lay_out, restore_backup
from riskwarden.runtime.state_store import StateStore, read_frames
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Worklog
from riskwarden_schemas.status import IssueCounts
from tests.support import needs
from tests.support.processes import eventually, run
from tests.support.receivers import Receiver
from tests.support.traffic import GRAVE, assert_as_replayed, events_of, grave_risk, history_lines, line

SAMPLE = needs.ROOT / "tests" / "data" / "state-v1"


def succeeds(*arguments):
    result = run(*arguments)
    assert result.returncode == 0, result.stderr


@pytest.fixture(params=["log.sqlite", "backup"])
def open_sample(request, start_agent, write_config, tmp_path):
    """Gives an agent on a frozen sample, and the key of the webhook that it still owed."""

    def open_sample(version):
        file = SAMPLE.with_name(f"state-v{version}") / request.param
        if request.param == "backup":
            restore_backup(file, Config(), tmp_path / "data", None)
        else:
            (tmp_path / "data").mkdir()
            shutil.copy(file, tmp_path / "data")
        offset = datetime.now(UTC) - datetime(2026, 4, 10, 1, tzinfo=UTC)
        with Receiver() as receiver:
            config = write_config(plans=[GRAVE | {"webhook": receiver.url}])
            agent = start_agent(config, clock=lambda: datetime.now(UTC) - offset)
            return agent, eventually(lambda: receiver.requests)[0].key

    return open_sample


def test_the_frozen_sample_of_version_2_opens(open_sample):
    agent, key = open_sample(2)
    assert key == "332dc362e1fe057cb63340823a3c122e"
    statuses = agent.statuses()
    assert sorted(statuses) == ["ci", "project-0", "project-1", "web"]
    aged, named, web = statuses["project-1"], statuses["ci"].tests, statuses["web"]
    assert (aged.issues, aged.tests.runs, aged.reliability["failures"].failures) == (
        IssueCounts(3, 5, 40),
        42,
        9,
    )
    assert (named.runs, named.passed, named.failed) == (30, 897, 3)
    assert (web.issues, web.milestones["s"].name) == (IssueCounts(doing=1, done=1), "Shared")
    assert [(each.risk, each.name) for each in web.risks] == [("grave-1", "Vendor")]
    assert [each.status for each in agent.audit()] == ["firing", "acknowledged"]


def test_the_frozen_sample_of_version_1_opens(open_sample):
    agent, key = open_sample(1)
    assert key == "04f0988cd0f2a203f8b6673b3ad7b91a"
    statuses = agent.statuses()
    assert sorted(statuses) == ["project-0", "project-1", "web"]
    aged = statuses["project-1"]
    assert (aged.issues, aged.tests.runs, aged.tests.failed) == (IssueCounts(11, 14, 73), 79, 6)
    assert {name: each.failures for name, each in aged.reliability.items()} == {
        "tests": 6,
        "bugs": 39,
        "failures": 18,
    }
    assert statuses["web"].issues == IssueCounts(todo=1, done=1)
    assert statuses["web"].milestones["s"].name == "Shared"
    assert [each.status for each in agent.audit()] == ["firing", "acknowledged"]


@pytest.mark.integration
def test_a_backup_moves_state_to_kafka_and_back_and_no_plan_fires_again(
    start_agent, write_config, broker, topic, tmp_path
):
    then = datetime.now(UTC) - timedelta(days=1)
    lines = [
        *history_lines(900, projects=9),
        line("milestone", "*", then, id="later", name="Shared", due="2099-01-01"),
    ]
    lines += [grave_risk(f"project-{number}", "grave-1") for number in range(9)]
    settings = {"kafka": {"topic": topic, "partitions": 4}, "actions": {"history_pause": 0}}
    config, file = write_config(plans=[GRAVE], **settings), tmp_path / "state.backup"
    agent = start_agent(config)
    agent.submit(events_of(lines))
    eventually(lambda: len(agent.audit()) == 9 and assert_as_replayed(agent.statuses(), lines))
    fired = {each.key for each in agent.audit()}
    eventually(lambda: all(each.plans[0].state == "firing" for each in agent.statuses().values()))
    succeeds("backup", file, "--data", tmp_path / "data")
    succeeds("restore", file, "--kafka", broker.address, "--config", config)

    agent = start_agent(config, broker.address)
    assert_as_replayed(agent.statuses(), lines)
    more = [
        line("issue", f"project-{number}", id="new", state="todo", milestones=["later"])
        for number in range(9)
    ]
    agent.submit(events_of(more))
    eventually(lambda: assert_as_replayed(agent.statuses(), lines + more))
    assert "stop them first" in run("restore", file, "--kafka", broker.address, "--config", config).stderr
    succeeds("backup", file, "--kafka", broker.address, "--config", config)
    succeeds("restore", file, "--data", tmp_path / "back")

    back = start_agent(config, data="back")
    assert_as_replayed(back.statuses(), lines + more)
    time.sleep(1.5)
    assert {each.key for each in agent.audit()} == {each.key for each in back.audit()} == fired


def test_a_restore_never_overwrites_projects(tmp_path):
    backup = SAMPLE / "backup"
    restore_backup(backup, Config(), tmp_path, None)
    with pytest.raises(InputError, match="already holds projects"):
        restore_backup(backup, Config(), tmp_path, None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a whole"),
        (b'{"type": "issue"}', "not a whole"),
        ((SAMPLE / "backup").read_bytes()[:-20], "not a whole"),
        (gzip.compress(b"riskwarden backup 3\n"), "format version 3"),
    ],
    ids=["empty", "events", "cut short", "newer"],
)
def test_a_file_that_is_no_usable_backup_is_refused(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=message):
        restore_backup(tmp_path / "file", Config(), tmp_path / "data", None)


def test_a_folder_without_a_log_gives_no_empty_backup(tmp_path):
    result = run("backup", tmp_path / "file", "--data", tmp_path)
    assert "holds no embedded log" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_events_for_any_project_are_no_larger_after_a_restore():
    store = StateStore({})
    store.append([Worklog("*", datetime.now(UTC), "w", str(number), 1) for number in range(500)], [])
    states = [store.take_changes()] * 12
    restored = _lay_out(Backup(states), 12)
    assert [list(read_frames(state)) for state in restored] == [list(read_frames(state)) for state in states]
