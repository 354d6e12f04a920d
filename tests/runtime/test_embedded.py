import json
import random
import resource
import shutil
import sqlite3
import threading
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial

import httpx
import pytest

from riskwarden.errors import InputError
from riskwarden.forecasts.models import DEFAULT_FOLDER
from riskwarden.log.sqlite_file import FILE_NAME, read_folder
from riskwarden.runtime.state_store import read_frames
from riskwarden.state.failures import Failures
from riskwarden_schemas.events import Failure, Issue, Retirement
from tests.support.agents import AgentProcess
from tests.support.processes import eventually
from tests.support.receivers import Receiver
from tests.support.traffic import (
    GRAVE,
    Traffic,
    assert_as_replayed,
    events_of,
    grave_risk,
    history_lines,
    line,
    measure,
)


def stored_records(folder):
    return [record for frame in read_frames(read_folder(folder)[0]) for record in frame.records]


def test_status_equals_a_replay_before_and_after_a_restart(start_agent):
    lines = history_lines(3000, projects=7)
    agent = start_agent()
    shuffled = random.Random(1).sample(lines * 2, 2 * len(lines))
    for start in range(0, len(shuffled), 500):
        agent.submit(events_of(shuffled[start : start + 500]))
    eventually(lambda: measure(agent, "events_total") == len(shuffled))
    eventually(lambda: assert_as_replayed(agent.statuses(), lines))
    agent.stop()
    assert_as_replayed(start_agent().statuses(), lines)


def test_an_unchanged_project_keeps_its_status_until_time_rescoring(start_agent, write_config):
    agent = start_agent(write_config(runtime={"rescore": "1d"}))
    agent.submit(events_of([grave_risk("quiet", "r")]))
    before = eventually(lambda: agent.statuses().get("quiet"))
    agent.submit(events_of([grave_risk("busy", "r")]))
    eventually(lambda: "busy" in agent.statuses())
    assert agent.statuses()["quiet"] is before
    write_config(runtime={"rescore": 0.2})
    for _ in range(3):
        before = eventually(lambda last=before: (now := agent.statuses()["quiet"]).time > last.time and now)


def test_a_refused_submission_stores_none_of_its_events(start_agent, write_config):
    agent, now = start_agent(write_config(runtime={"max_projects": 2})), datetime.now(UTC)
    good = Issue("web", now, "1", "todo")
    for bad, reason in (
        ([Issue("web", now + timedelta(hours=1), "2", "todo")], "event 2: .*future"),
        ([Issue("w" * 300, now, "2", "todo")], "event 2: .*256"),
        ([Issue(name, now, "2", "todo") for name in "ab"], "'b' would pass `runtime.max_projects`"),
    ):
        with pytest.raises(InputError, match=reason):
            agent.submit([good, *bad])
    agent.submit([Issue("other", now, "1", "todo")])
    assert list(eventually(agent.statuses)) == ["other"]


def test_an_event_that_breaks_the_fold_is_set_aside_alone(start_agent, monkeypatch):
    monkeypatch.setattr(Failures, "add", lambda *_: 1 / 0)
    agent, now = start_agent(), datetime.now(UTC)
    agent.submit(
        [Issue("web", now, "1", "todo"), Failure("web", now, "f", 1), Issue("web", now, "2", "todo")]
    )
    eventually(lambda: agent.rejected == 1)
    agent.stop()
    agent = start_agent()
    assert (agent.statuses()["web"].issues.todo, agent.rejected) == (2, 1)


def test_a_second_agent_on_the_folder_is_refused(start_agent):
    start_agent()
    with pytest.raises(InputError, match="another agent is using"):
        start_agent()


def test_a_newer_format_is_refused_untouched(start_agent, tmp_path):
    start_agent().stop()
    path = tmp_path / "data" / FILE_NAME
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 3")
    before = path.read_bytes()
    with pytest.raises(InputError, match=r"format version 3.*upgrade"):
        start_agent()
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "settings", [{"plans": [GRAVE | {"kafka_topic": "t"}]}, {"kafka": {"raw_topics": [{"topic": "t"}]}}]
)
def test_settings_that_need_kafka_are_refused(start_agent, write_config, settings):
    with pytest.raises(InputError, match="--kafka"):
        start_agent(write_config(**settings))


def test_a_broken_configuration_leaves_the_old_one_and_shows(start_agent, write_config):
    agent = start_agent(path := write_config(projects={"web": {"labels": {"team": "a"}}}))
    agent.submit(events_of([grave_risk("web", "grave-1")]))
    path.write_text("plans: [")
    eventually(lambda: measure(agent, "reload_success", what="config") == 0)
    assert eventually(agent.statuses)["web"].labels == {"team": "a"}
    write_config(projects={"web": {"labels": {"team": "b"}}}, plans=[GRAVE])
    eventually(
        lambda: [(each.plan, each.state) for each in agent.statuses()["web"].plans] == [("grave", "firing")]
    )
    assert agent.statuses()["web"].labels == {"team": "b"}
    assert measure(agent, "reload_success", what="config") == 1


def test_models_are_swapped_in_unless_they_do_not_match_their_manifest(start_agent, write_config, tmp_path):
    (folder := tmp_path / "models").mkdir()
    agent = start_agent(write_config(models="models"))
    agent.submit(events_of([grave_risk("web", "r")]))
    eventually(agent.statuses)
    scorer = agent.inspect("web", lambda project, scorer, now: scorer)
    (folder / "success-schedule.onnx").write_bytes(b"broken")
    shutil.copy(DEFAULT_FOLDER / "success-schedule.json", folder)
    eventually(lambda: measure(agent, "reload_success", what="models") == 0)
    assert agent.inspect("web", lambda project, scorer, now: scorer) is scorer
    shutil.copy(DEFAULT_FOLDER / "success-schedule.onnx", folder)
    eventually(lambda: measure(agent, "reload_success", what="models") == 1)
    assert agent.inspect("web", lambda project, scorer, now: scorer) is not scorer


def test_a_retired_project_leaves_status_and_disk_and_resolves_its_plan(start_agent, write_config, tmp_path):
    agent = start_agent(config := write_config(plans=[GRAVE]))
    events = events_of([grave_risk("old", "grave-1"), grave_risk("kept", "r")])
    agent.submit(events)
    eventually(agent.audit)
    agent.submit([Retirement("old", datetime.now(UTC))])
    eventually(lambda: list(agent.statuses()) == ["kept"])
    eventually(lambda: events[0] not in stored_records(tmp_path / "data"))
    agent.stop()
    agent = start_agent(config)
    assert list(agent.statuses()) == ["kept"]
    assert [each.status for each in agent.audit("old")] == ["firing", "resolved"]


def test_a_history_sent_again_after_a_retirement_is_kept(start_agent):
    agent, wrong, right = start_agent(), history_lines(200, 1, seed=1), history_lines(100, 1, seed=2)
    retirement = Retirement("project-0", datetime.now(UTC))
    for events in (events_of(wrong), [retirement], events_of(right), [retirement]):
        agent.submit(events)
    agent.await_writes()
    assert_as_replayed(agent.statuses(), right)
    agent.stop()
    assert_as_replayed(start_agent().statuses(), right)


def test_detail_ages_by_arrival_and_a_reimport_changes_no_total(start_agent, write_config, tmp_path):
    ahead = [timedelta(0)]
    options = {
        "config": write_config(runtime={"retention": "30d"}),
        "clock": lambda: datetime.now(UTC) + ahead[0],
    }
    agent, folder = start_agent(**options), tmp_path / "data"
    events = events_of(history_lines(3000, projects=2, days=400))

    def totals():
        return {
            name: (each.issues, each.tests, {source: r.failures for source, r in each.reliability.items()})
            for name, each in agent.statuses().items()
        }

    def after_days(days):
        ahead[0] = timedelta(days=days)
        eventually(lambda: json.loads(read_folder(folder)[0]["head"])["aged"][:10] == f"{agent.clock():%F}")
        return len(stored_records(folder))

    agent.submit(events)
    eventually(lambda: measure(agent, "events_total") == len(events))
    whole = after_days(1)
    expected = totals()
    agent.stop()
    agent = start_agent(**options)
    assert after_days(29) == whole
    assert after_days(32) < 0.9 * whole
    agent.stop()
    agent = start_agent(**options)
    assert totals() == expected
    agent.submit(events)
    eventually(lambda: measure(agent, "events_total") == len(events))
    agent.stop()
    agent = start_agent(**options)
    assert totals() == expected


def test_a_history_sent_in_many_requests_fires_only_what_is_true_at_its_end(start_agent, write_config):
    agent, start = (
        start_agent(write_config(plans=[GRAVE], actions={"history_pause": "5s"})),
        datetime.now(UTC),
    )
    mild = {"expert": "a", "probability": {"1": 1}, "severity": {"A": 1}}
    for days in range(9, 0, -1):
        then = start - timedelta(days=days)
        lines = [
            grave_risk("web", f"grave-{days}", then),
            line("assessment", "web", then, risk=f"grave-{days + 1}", **mild),
        ]
        agent.submit(events_of(lines))
        time.sleep(0.3)
    assert [(each.subject, each.status) for each in eventually(agent.audit)] == [("grave-1", "firing")]


@pytest.mark.integration
def test_kill_9_under_load_loses_nothing_and_fires_nothing_twice(tmp_path, write_config):
    accepted, stopping, chance = [], threading.Event(), random.Random(2)

    def send_until_stopped():
        traffic = Traffic(2, projects=5)
        while not stopping.wait(0.02):
            lines = [traffic.event()[1] for _ in range(20)]
            if len(accepted) % 10 == 0:
                lines += [grave_risk("alarms", f"grave-{len(accepted)}")] * 20
            lines.append(traffic.event()[1])
            # A request that got no answer may or may not be stored, so it is repeated until it has one.
            eventually(partial(post, b"\n".join(lines)), errors=(httpx.TransportError,))
            accepted.extend(lines)

    def post(body):
        return agent.http.post("/api/events", content=body).is_success

    with Receiver() as receiver:
        config = write_config(plans=[GRAVE | {"webhook": receiver.url}])
        with AgentProcess(tmp_path, "--config", config) as agent:
            (sender := threading.Thread(target=send_until_stopped, daemon=True)).start()
            for _ in range(4):
                time.sleep(chance.uniform(0.2, 1.2))
                agent.kill()
                agent.start()
            stopping.set()
            sender.join()
            eventually(lambda: assert_as_replayed(agent.status()["projects"], accepted))
            risks = sorted({json.loads(each)["risk"] for each in accepted if b"grave-" in each})
            eventually(
                lambda: sorted({r.key: r.json["subject"] for r in receiver.requests}.values()) == risks
            )
            assert agent.terminate() == 0


@pytest.mark.integration
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="another process's limits cannot be set here")
def test_a_full_disk_refuses_events_and_the_agent_recovers(tmp_path):
    accepted, traffic = [], Traffic(3, projects=3)
    with AgentProcess(tmp_path) as agent:
        unlimited = resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, (2**20, unlimited[1]))
        for _ in range(200):
            lines = [traffic.event()[1] for _ in range(500)]
            response = agent.http.post("/api/events", content=b"\n".join(lines))
            if not response.is_success:
                break
            accepted += lines
        assert response.status_code == 503
        eventually(lambda: agent.metric("riskwarden_log_up") == [0])
        assert agent.http.get("/-/ready").status_code == 503
        assert agent.http.get("/-/healthy").is_success
        resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, unlimited)
        eventually(lambda: assert_as_replayed(agent.status()["projects"], accepted))
        agent.kill()
        assert_as_replayed(agent.start().status()["projects"], accepted)
