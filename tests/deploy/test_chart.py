"""What the chart renders, and what a real API server says to it."""

import json
import tomllib

import pytest
import yaml

from deploy.generate import rules
from deploy.settings import CHART
from tests.deploy.charts import EVERYTHING, NAMESPACE, only, render, template
from tests.support import needs
from tests.support.kubernetes import ApiServer, output_of, tool


def test_helm_lints_the_chart_and_its_version_is_the_packages():
    output_of(tool("helm", "lint", "--strict", CHART))
    version = tomllib.loads((needs.ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"replicas": 2}, "kafka.brokers"),
        ({"config": {"http": {"token": "x"}}}, "token.existingSecret"),
        ({"replica": 2}, "replica"),
        ({"service": {"port": 99999}}, "port"),
        ({"kafka": {"brokers": "kafka"}}, "brokers"),
        ({"ingress": {"enabled": True}}, "ingress.host"),
        ({"retraining": {"enabled": True}}, "models.existingClaim"),
        ({"prometheusRule": {"thresholds": {"atRiskProbability": 30}}}, "atRiskProbability"),
        ({"prometheusRule": {"enabled": True, "disabled": ["RiskwardenDwn"]}}, "RiskwardenDwn"),
    ],
)
def test_wrong_values_are_refused_by_name(values, named):
    result = template(values)
    assert result.returncode != 0
    assert named in result.stderr


def test_only_the_embedded_log_has_a_volume_and_only_replicas_a_budget():
    embedded, kafka = ({each["kind"] for each in render(values)} for values in ({}, EVERYTHING))
    assert embedded == {"Secret", "ConfigMap", "PersistentVolumeClaim", "Service", "Deployment", "Pod"}
    assert "PodDisruptionBudget" in kafka
    assert not kafka & {"PersistentVolumeClaim", "Secret"}


def test_selectors_find_the_agent_and_nothing_else():
    objects = render(EVERYTHING)
    service, monitor = only(objects, "Service"), only(objects, "ServiceMonitor")["spec"]
    pods = {
        "agent": only(objects, "Deployment")["spec"]["template"],
        "retraining": only(objects, "CronJob")["spec"]["jobTemplate"]["spec"]["template"],
        "test": only(objects, "Pod"),
    }
    budget = only(objects, "PodDisruptionBudget")["spec"]["selector"]["matchLabels"]
    for selector in (service["spec"]["selector"], budget):
        found = [name for name, pod in pods.items() if selector.items() <= pod["metadata"]["labels"].items()]
        assert found == ["agent"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    (endpoint,) = monitor["endpoints"]
    assert endpoint["port"] == service["spec"]["ports"][0]["name"]
    assert endpoint["authorization"]["credentials"] == {"name": "own-token", "key": "value"}


def test_the_charts_rules_are_the_plain_ones_for_its_job_and_thresholds():
    settings = {"enabled": True, "thresholds": {"minProgress": 0}, "disabled": ["RiskwardenLagging"]}
    objects = render(EVERYTHING | {"prometheusRule": settings})
    job = only(objects, "ServiceMonitor")["spec"]["endpoints"][0]["relabelings"][0]["replacement"]
    expected = yaml.safe_load(rules(f"https://{EVERYTHING['ingress']['host']}", job=job, minProgress=0))
    for group in expected["groups"]:
        group["rules"] = [rule for rule in group["rules"] if rule["alert"] != "RiskwardenLagging"]
    assert only(objects, "PrometheusRule")["spec"] == expected


def test_the_charts_dashboards_are_the_plain_ones_linked_to_its_ingress():
    maps = [each for each in render(EVERYTHING) if "grafana_dashboard" in each["metadata"]["labels"]]
    shipped = {name: json.loads(text) for each in maps for name, text in each["data"].items()}
    assert len(shipped) == 3
    for path in (needs.ROOT / "deploy" / "grafana" / "dashboards").iterdir():
        linked = path.read_text().replace("http://localhost:9464", "https://risk.example.org")
        assert shipped[f"riskwarden-{path.name}"] == json.loads(linked)


def test_pods_restart_for_a_change_to_kafka_and_not_for_a_plan():
    def pod(config):
        return only(render({"config": config}), "Deployment")["spec"]["template"]

    assert pod({}) == pod({"plans": []}) != pod({"kafka": {"topic": "other"}})


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ApiServer(tmp_path_factory.mktemp("cluster")) as server:
        restricted = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        # No controller runs to make the account that pods use.
        objects = [
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE, "labels": restricted}},
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}},
        ]
        output_of(server.run("kubectl", "create", "-n", NAMESPACE, "-f-", input=yaml.safe_dump_all(objects)))
        yield server


def validate(cluster, objects):
    """The Prometheus Operator's kinds are left out: this server does not have their definitions."""
    known = [each for each in objects if not each["apiVersion"].startswith("monitoring.")]
    strict = ["--dry-run=server", "--validate=strict", "--warnings-as-errors"]
    return cluster.run("kubectl", "apply", *strict, "-f-", input=yaml.safe_dump_all(known))


@pytest.mark.integration
@pytest.mark.parametrize(
    ("values", "release"),
    [({}, "riskwarden"), (EVERYTHING, "r" * 53), ({"ipFamily": "IPv6", "token": {"key": "1"}}, "on")],
)
def test_a_real_api_server_accepts_it_under_restricted_pod_security(cluster, values, release):
    output_of(validate(cluster, render(values, release)))


@pytest.mark.integration
@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"resources": {"limit": {}}}, "unknown field"),
        ({"podSecurityContext": {"runAsUser": 0}}, "PodSecurity"),
    ],
)
def test_that_validation_can_fail(cluster, values, cause):
    result = validate(cluster, [only(render(values), "Deployment")])
    assert result.returncode != 0
    assert cause in result.stderr


@pytest.mark.integration
def test_an_upgrade_to_kafka_keeps_the_token_and_uninstalling_keeps_the_data(cluster):
    def run(*command):
        return output_of(cluster.run(*command, "--namespace", NAMESPACE))

    def field(name, path):
        return run("kubectl", "get", f"{name}/live-riskwarden", f"--output=jsonpath={{{path}}}")

    notes = run("helm", "install", "live", CHART)
    assert "get secret live-riskwarden" in notes
    token = field("secret", ".data.token")
    run("helm", "upgrade", "live", CHART, "--set", "kafka.brokers=kafka:9092,replicas=2")
    assert field("secret", ".data.token") == token != ""
    assert field("deployment", ".spec.strategy.type") == "RollingUpdate"
    run("helm", "rollback", "live")
    assert field("deployment", ".spec.strategy.type") == "Recreate"
    run("helm", "uninstall", "live")
    assert field("pvc", ".metadata.deletionTimestamp") == ""
