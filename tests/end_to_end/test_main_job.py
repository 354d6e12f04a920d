"""Events in Kafka become forecasts in Prometheus, and every way through gives the same status."""

import csv
import json
from collections import Counter
from datetime import timedelta

import pytest
from kafka import KafkaProducer

from tests.support import needs
from tests.support.agents import AgentProcess
from tests.support.events import days_ago, event, write_lines
from tests.support.kafka import Broker
from tests.support.processes import eventually, run
from tests.support.prometheus import Prometheus
from tests.support.traffic import history_lines

pytestmark = pytest.mark.integration
TEAMS = [f"project-{number}" for number in range(5)]


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def history():
    events = [json.loads(each) for each in history_lines(6000, projects=len(TEAMS), days=120)]
    for index, row in enumerate(rows(needs.PAPERS / "musa-sys1.csv")):
        interval = float(row["Failure Interval Length"])
        events.append(event("failure", days_ago(200 - index), "musa", id=str(index), interval=interval))
    for row in rows(needs.PAPERS / "dderm-table8.csv"):
        probability, severity = (
            {key: float(row[key]) for key in keys if row[key]} for keys in ("12345", "ABCDE")
        )
        who = {"risk": row["risk"], "expert": row["expert"]}
        events.append(
            event("assessment", days_ago(9), "panel", **who, probability=probability, severity=severity)
        )
    return events


@pytest.fixture(scope="module")
def history_file(history, tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("history") / "events.jsonl", history)


@pytest.fixture(scope="module")
def broker():
    with Broker() as broker:
        yield broker


def produce(broker, events, topic="riskwarden.events"):
    producer = KafkaProducer(bootstrap_servers=broker.address, linger_ms=50)
    for each in events:
        producer.send(topic, json.dumps(each).encode(), key=each["project"].encode())
    producer.close()


def assert_status_is_replays(agent, history_file):
    """Each project is compared at the moment when the agent last scored it."""
    served = agent.status()
    assert served["rejected"] == 0
    assert served["projects"].keys() == {*TEAMS, "musa", "panel"}
    projects = served["projects"]
    for moment in {status["time"] for status in projects.values()}:
        replayed = json.loads(run("replay", history_file, "--at", moment, "--json").stdout)["projects"]
        for name, status in projects.items():
            if status["time"] == moment:
                assert status | {"plans": None} == replayed[name] | {"plans": None}


def assert_prometheus_has_the_forecasts(prometheus, history):
    states = {(each["project"], each["id"]): each["state"] for each in history if each["type"] == "issue"}
    counts = {
        (labels["project"], labels["state"]): count
        for labels, count in prometheus.query("riskwarden_issues > 0")
    }
    assert counts == Counter((project, state) for (project, _), state in states.items())
    chances = prometheus.query('riskwarden_success_probability{objective="schedule"}')
    assert {labels["project"] for labels, _ in chances} == set(TEAMS)
    series = prometheus.query('riskwarden_next_failure_seconds{project="musa",source="failures"}')
    forecast = json.loads(run("forecast", needs.PAPERS / "musa-sys1.csv", "--json").stdout)["next_failure"]
    assert {labels["bound"]: seconds for labels, seconds in series} == pytest.approx(forecast, rel=1e-3)
    values = {
        (each["risk"], each["level"]): value
        for each, value in prometheus.query('riskwarden_risk_value{project="panel"}')
    }
    for risk in json.loads((needs.PAPERS / "dderm-expected.json").read_text()):
        assert values.get((risk["risk"], risk["level"])) == pytest.approx(risk["value"], abs=1e-4)
    return True


def test_from_kafka_to_prometheus(broker, history, history_file, tmp_path):
    with (
        AgentProcess(tmp_path, "--kafka", broker.address) as agent,
        Prometheus(tmp_path / "prometheus", [agent.address]) as prometheus,
    ):
        produce(broker, history)
        eventually(lambda: assert_prometheus_has_the_forecasts(prometheus, history), 120)
        ranking = json.loads((needs.PAPERS / "dderm-expected.json").read_text())
        assert [each["risk"] for each in agent.project("panel")["risks"]] == [
            each["risk"] for each in ranking
        ]
        assert_status_is_replays(agent, history_file)
        agent.kill()
        agent.start()
        eventually(agent.status)
        assert_status_is_replays(agent, history_file)


def test_a_live_milestone_falls_while_work_stalls_and_rises_when_it_gets_done(broker, tmp_path):
    config = tmp_path / "riskwarden.yaml"
    config.write_text("calendar: {weekends: []}\nruntime: {rescore: 1s}\nkafka: {topic: live, group: live}")
    with (
        AgentProcess(tmp_path, "--kafka", broker.address, "--config", config) as agent,
        Prometheus(tmp_path / "prometheus", [agent.address]) as prometheus,
    ):

        def chance():
            series = prometheus.query('riskwarden_success_probability{milestone="m",objective="schedule"}')
            assert len(series) == 1
            return series[0][1]

        # A milestone of two minutes, so that a few seconds of silence are a real share of it.
        start = days_ago(0) - timedelta(seconds=30)
        dates = {"start": start.isoformat(), "due": (start + timedelta(seconds=120)).isoformat()}
        issues = [event("issue", start, id=str(n), state="todo", milestones=["m"]) for n in range(20)]
        done = [each | {"state": "done", "time": days_ago(0).isoformat()} for each in issues[:6]]
        produce(broker, [event("milestone", start, id="m", **dates), *issues, *done], "live")
        eventually(lambda: agent.project("web")["issues"]["done"] == 6)
        first = eventually(chance)
        stalled = eventually(lambda: chance() < first - 0.05 and chance())
        produce(
            broker,
            [each | {"state": "done", "time": days_ago(0).isoformat()} for each in issues[6:19]],
            "live",
        )
        eventually(lambda: chance() > max(first, stalled + 0.2))


def test_the_embedded_log_agrees_with_replay_before_and_after_a_kill(history_file, tmp_path):
    with AgentProcess(tmp_path) as agent:
        assert run("send", history_file, "--url", agent.url).returncode == 0
        for _ in range(2):
            eventually(lambda: assert_status_is_replays(agent, history_file) is None)
            agent.kill()
            agent.start()
        assert agent.terminate() == 0
