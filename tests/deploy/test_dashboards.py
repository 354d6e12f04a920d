"""Every query of the dashboards, on a real Prometheus that scrapes the demo."""

import json
import math
import re
import time

import pytest

from deploy.generate import rules
from tests.deploy.boards import DASHBOARDS, expression, panels
from tests.support.agents import AgentProcess
from tests.support.alertmanager import Alertmanager
from tests.support.processes import eventually
from tests.support.prometheus import Prometheus


@pytest.mark.parametrize("name", DASHBOARDS)
def test_panels_are_described_laid_out_and_follow_the_variables(name):
    board = DASHBOARDS[name]
    assert len({panel["id"] for panel in board["panels"]}) == len(board["panels"])
    cells = [
        (place["x"] + x, place["y"] + y)
        for place in (panel["gridPos"] for panel in board["panels"])
        for x in range(place["w"])
        for y in range(place["h"])
    ]
    assert len(set(cells)) == len(cells)
    assert max(x for x, _ in cells) == 23
    for panel in panels(name):
        assert panel["description"] and panel["fieldConfig"]["defaults"]["unit"]
        assert {each["datasource"]["uid"] for each in (panel, *panel["targets"])} == {"${datasource}"}
        assert panel["fieldConfig"]["defaults"]["thresholds"]["steps"][0]["color"] != "green"
    declared = {variable["name"] for variable in board["templating"]["list"]}
    assert set(re.findall(r"\$\{?([a-z]\w*)", json.dumps(board))) == declared


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    (folder / "rules.yaml").write_text(rules(projectFor="0s", downFor="0s"))
    with (
        AgentProcess(folder, "--speed", "200000", command="demo") as demo,
        Alertmanager(folder) as alertmanager,
        Prometheus(
            folder, [demo.address], rules=[folder / "rules.yaml"], alertmanager=alertmanager
        ) as prometheus,
    ):
        eventually(
            lambda: prometheus.query('time() - riskwarden_scored_timestamp_seconds{project="checkout"} < 60')
        )
        yield demo, prometheus, alertmanager


@pytest.mark.integration
@pytest.mark.parametrize("name", DASHBOARDS)
def test_every_query_finds_finite_values_with_the_labels_that_it_shows(stack, name):
    _, prometheus, _ = stack

    def check(query, shown):
        if query.get("instant"):
            found = [(labels, [value]) for labels, value in prometheus.query(expression(query))]
        else:
            found = prometheus.query_range(expression(query), time.time() - 60, time.time(), 1)
        # The demo lacks some signals, and test_panels has them all.
        assert found or (name != "agent" and "refId" in query), query["expr"]
        for labels, values in found:
            assert all(map(math.isfinite, values)), query["expr"]
            assert set(re.findall(r"{{(\w+)}}", shown)) <= labels.keys(), query["expr"]
        return found

    for panel in panels(name):
        for query in panel["targets"]:
            [found] = eventually(lambda it=query: [check(it, it.get("legendFormat", ""))], seconds=10)
            if panel["type"] == "stat":
                assert len(found) <= 1, panel["title"]
            if panel["type"] == "table" and found:
                columns = panel["transformations"][-1]["options"]["renameByName"]
                assert found[0][0].keys() == {each for each in columns if not each.startswith("Value")}
    for query in DASHBOARDS[name]["annotations"]["list"]:
        check(query, query["titleFormat"] + query["textFormat"])
    for variable in DASHBOARDS[name]["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            check({"expr": series}, f"{{{{{label}}}}}")


@pytest.mark.integration
def test_the_demos_troubles_reach_alertmanager_with_their_teams(stack):
    _, _, alertmanager = stack

    def alerts():
        return {
            tuple(map(it["labels"].get, ("alertname", "project", "team"))) for it in alertmanager.alerts()
        }

    expected = {
        ("RiskwardenMilestoneAtRisk", "checkout", "payments"),
        ("RiskwardenRiskLevelHigh", "dderm-panel", "research"),
        ("RiskwardenSourceSilent", "billing-export", "payments"),
    }
    eventually(lambda: expected <= alerts())


@pytest.mark.integration
def test_over_a_dead_agent_no_figure_stays_green(stack):
    """It ends the demo, so it is last."""
    demo, prometheus, alertmanager = stack
    demo.kill()
    eventually(lambda: "RiskwardenDown" in [alert["labels"]["alertname"] for alert in alertmanager.alerts()])
    for name in ("portfolio", "project"):
        figures = {
            panel["title"]: [value for _, value in prometheus.query(expression(query))]
            for panel in panels(name)
            for query in panel["targets"]
            if query.get("instant")
        }
        assert {title: values for title, values in figures.items() if values} == {"Agent": [0]}
