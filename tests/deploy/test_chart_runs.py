"""The programs start with the arguments, environment and files that the chart gives them."""

import re
import subprocess
from contextlib import ExitStack
from datetime import UTC, datetime

import httpx
import msgspec
import pytest
import yaml

from riskwarden.demo.teams import DemoTeam
from tests.deploy.charts import Container, only, render
from tests.sources.samples import jira_issue
from tests.sources.tracker import Tracker, serving
from tests.support import kafka, needs
from tests.support.agents import AgentProcess
from tests.support.processes import BIN, eventually, run
from tests.support.prometheus import Prometheus

pytestmark = pytest.mark.integration


def issue(project):
    return {"type": "issue", "project": project, "time": "2026-03-02T09:00:00Z", "id": "1", "state": "todo"}


def agent_pod(objects, folder, secrets=None):
    """Only the address differs from the pod's: loopback, and a free port in place of 9464."""
    pod = only(objects, "Deployment")["spec"]["template"]["spec"]
    container = Container(objects, pod, pod["containers"][0], folder, secrets)
    command, *arguments = container.arguments
    arguments.remove(f"--listen=0.0.0.0:{pod['containers'][0]['ports'][0]['containerPort']}")
    token = container.env["RISKWARDEN_TOKEN"]
    agent = AgentProcess(folder / "process", *arguments, command=command, env=container.env, token=token)
    config = folder / "config" / "config.yaml"
    config.write_text(config.read_text().replace(":9464", f":{httpx.URL(agent.url).port}"))
    return agent, token


def test_embedded_mode_answers_its_probes_its_test_and_prometheus_and_keeps_its_data(tmp_path):
    objects = render({"config": {"projects": {"web": {"labels": {"team": "shop"}}}}})
    agent, token = agent_pod(objects, tmp_path / "agent")
    with agent, Prometheus(tmp_path, [agent.address], token=token) as prometheus:
        container = only(objects, "Deployment")["spec"]["template"]["spec"]["containers"][0]
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert httpx.get(agent.url + container[probe]["httpGet"]["path"], trust_env=False).is_success
        assert httpx.get(f"{agent.url}/metrics", trust_env=False).status_code == 401
        agent.send(issue("web"))
        eventually(lambda: prometheus.query('riskwarden_issues{team="shop", state="todo"} == 1'))

        pod = only(objects, "Pod")["spec"]
        test = Container(objects, pod, pod["containers"][0], tmp_path / "test")
        program, *arguments, url = test.arguments
        assert url == "http://riskwarden:9464/metrics"
        subprocess.run([BIN / program, *arguments, f"{agent.url}/metrics"], env=test.env, check=True)

        assert agent.terminate() == 0
        assert list((tmp_path / "agent" / "data").iterdir())
        assert agent.start().project("web")["issues"]["todo"] == 1


def test_two_replicas_share_a_secured_kafka_through_existing_secrets(tmp_path):
    with kafka.Broker(secure=True) as broker, ExitStack() as running:
        security = {
            "partitions": 2,
            "tls": {"ca_file": "/var/run/riskwarden/kafka/ca.crt"},
            "sasl": {"username": "${KAFKA_USER}", "password": "${file:/var/run/riskwarden/kafka/password}"},
        }
        objects = render(
            {
                "kafka": {"brokers": broker.secure_address},
                "replicas": 2,
                "config": {"kafka": security},
                "token": {"existingSecret": "own", "key": "value"},
                "envSecrets": ["user"],
                "fileSecrets": ["kafka"],
            }
        )
        secrets = {
            "own": {"value": "a-token"},
            "user": {"KAFKA_USER": kafka.USER},
            "kafka": {"password": kafka.PASSWORD, "ca.crt": broker.ca_file.read_text()},
        }
        agents = [running.enter_context(agent_pod(objects, tmp_path / name, secrets)[0]) for name in "ab"]
        names = {f"project-{number}" for number in range(12)}
        agents[0].send(*map(issue, names))

        def shared():
            owned = [len(agent.metric("riskwarden_project_info")) for agent in agents]
            return all(owned) and sum(owned) == len(names)

        eventually(shared)
        # Each asks the other, at the address that the chart advertises.
        eventually(lambda: all(agent.status()["projects"].keys() == names for agent in agents))


def test_retraining_imports_and_trains_into_the_models_volume(tmp_path):
    with serving(Tracker([jira_issue(1)])) as tracker:
        retraining = {"enabled": True, "importArguments": ["jira", "WEB", f"--site={tracker.url}"]}
        objects = render({"retraining": retraining, "models": {"existingClaim": "m"}, "envSecrets": ["jira"]})
        pod = only(objects, "CronJob")["spec"]["jobTemplate"]["spec"]["template"]["spec"]

        def step(spec):
            container = Container(objects, pod, spec, tmp_path, {"jira": {"JIRA_TOKEN": "hush"}})
            program, *arguments = container.arguments
            result = run(*arguments, program=program, env=container.env)
            assert result.returncode == 0, result.stderr
            return result.stdout

        step(pod["initContainers"][0])
    (history,) = (tmp_path / "tmp").iterdir()
    assert '"project":"WEB"' in history.read_text()
    # One issue teaches nothing, so a simulated team's sprints join it.
    events = DemoTeam("simulated", points_a_day=4, past_milestones=30).events(
        datetime(2026, 3, 2, tzinfo=UTC)
    )
    with history.open("ab") as file:
        file.write(msgspec.json.Encoder().encode_lines(events))
    report = step(pod["containers"][0])
    assert "schedule: your classifier" in report
    assert (tmp_path / "models" / "success-schedule.onnx").exists() == (
        "schedule: your classifier beat" in report
    )


def test_the_manuals_values_give_a_configuration_that_the_agent_accepts(tmp_path):
    manual = (needs.ROOT / "docs" / "guides/deploying.md").read_text()
    main, retraining = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)[:2])
    objects = render(retraining | main)
    pod = only(objects, "Deployment")["spec"]["template"]["spec"]
    secrets = {
        "riskwarden-token": {"token": "a-token"},
        "riskwarden-hooks": {"GITHUB_HOOK_SECRET": "a-secret"},
        "kafka-user": {"password": "a-password", "ca.crt": ""},
    }
    container = Container(objects, pod, pod["containers"][0], tmp_path, secrets)
    result = run("check", tmp_path / "config" / "config.yaml", env=container.env)
    assert result.returncode == 0, result.stderr
