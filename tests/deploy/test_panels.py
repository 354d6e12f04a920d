"""What each panel shows, by Grafana's own library, from a real Prometheus. Nothing is drawn."""

import json
import math
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from riskwarden.metrics.instruments import Instruments
from riskwarden.metrics.page import CONTENT_TYPE, MetricsPage
from riskwarden.signals.verdict import conclude
from tests.deploy.boards import DASHBOARDS, expression, panels
from tests.signals.projects import THRESHOLDS, project
from tests.support import needs
from tests.support.processes import eventually
from tests.support.prometheus import INSTALL, Prometheus
from tests.support.statuses import FULL, NOW, PLAN

pytestmark = pytest.mark.integration
MODULES = needs.TOOLS / "grafana" / "node_modules"
STATUSES = {
    "web": conclude(FULL, [PLAN], THRESHOLDS),
    "calm": project(0.9, labels={}),
    "unjudged": project(test_health=None, reliability={}),
}


class Metrics(BaseHTTPRequestHandler):
    def do_GET(self):
        instruments = Instruments()
        instruments.ready.set(1)
        self.send_response(200)
        self.send_header("Content-Type", CONTENT_TYPE)
        self.end_headers()
        self.wfile.write(MetricsPage(instruments).render(STATUSES))

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """By dashboard and title, the table's rows, the figure, or each line's last value."""
    if not (MODULES / "@grafana" / "data").exists():
        needs.missing(f"@grafana/data is needed: {INSTALL}")
    views = {name: (name, "web") for name in DASHBOARDS} | {"calm": ("project", "calm")}
    with HTTPServer(("127.0.0.1", 0), Metrics) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with Prometheus(tmp_path_factory.mktemp("panels"), [f"127.0.0.1:{server.server_port}"]) as prometheus:
            eventually(lambda: prometheus.query("count_over_time(riskwarden_ready[1m]) > 1"))

            def answered(query, name):
                text = expression(query, project=name).replace("time()", str(NOW.timestamp()))
                return query | {"answer": [it for it in prometheus.query(text) if not math.isnan(it[1])]}

            asked = {
                (view, panel["title"]): panel | {"targets": [answered(it, name) for it in panel["targets"]]}
                for view, (board, name) in views.items()
                for panel in panels(board)
            }
        server.shutdown()
    for (view, title), panel in asked.items():
        assert view not in ("portfolio", "project") or all(it["answer"] for it in panel["targets"]), title
    command = [needs.program("node", INSTALL), Path(__file__).with_name("panels.cjs")]
    env = os.environ | {"NODE_PATH": str(MODULES)}
    done = subprocess.run(
        command, input=json.dumps([*asked.values()]), env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return dict(zip(asked, json.loads(done.stdout), strict=True))


def lines(rows):
    return [" | ".join(rows[0]), *(" | ".join(row.values()) for row in rows)]


MILESTONE_COLUMNS = (
    "Name | Milestone | On schedule | On budget | Quality | Due | Finish, P50 | Finish, P85"
    " | P85 past due | Stuck issues | Time used | SPI"
)
TABLES = {
    ("portfolio", "Project states"): [
        "Project | State | Tests | Red for | Broken | Flaky | Next run red",
        "web | At risk [red] | red [red] | 3 days [red] | 1 [red] | 1 | 96%",
        "unjudged | Unknown | unknown | unknown | unknown | unknown | unknown",
        "calm | On track [green] | green [green] | 0 seconds | 0 | 0 | 5%",
    ],
    ("portfolio", "Risks"): [
        "Project | Risk | Name | Level | Risk value",
        "web | R1 | Changing requirements | IV [red] | 7.62",
    ],
    ("portfolio", "Plans that have started"): [
        "Project | Plan | Subject | Since",
        "web | cut-scope | s12 | 2026-03-09 12:00",
    ],
    ("project", "Unfinished milestones"): [
        MILESTONE_COLUMNS,
        "Sprint 12 | s12 | 21% [red] | 44% [orange] | 90% | 2026-03-14 11:59 | 2026-03-17 | 2026-03-23"
        " | 9 days [orange] | 2 | 65% | 0.69",
    ],
    # Two of this table's queries find nothing.
    ("calm", "Unfinished milestones"): [
        MILESTONE_COLUMNS,
        "Sprint 12 | s12 | 90% | unknown | unknown | 2026-03-14 11:59 | 2026-03-17 | 2026-03-18"
        " | 4 days | 2 | 65% | 0.69",
    ],
    ("project", "Failure sources"): [
        "Source | Failures | Trend | MTBF | Horizon | Further failures"
        " | At least (P05) | At most (P95) | Coverage",
        "tests | 31 | improving [green] | 19 minutes | 10 hours | 27 | 12 | 55 | 88%",
    ],
    ("project", "Ranking"): [
        "Risk | Name | Level | Risk value | Experts | Conflict",
        "R1 | Changing requirements | IV [red] | 7.62 | 3 | 35%",
    ],
}


@pytest.mark.parametrize("panel", TABLES, ids=" ".join)
def test_a_table_has_these_rows(shown, panel):
    assert lines(shown[panel]) == TABLES[panel]


def test_the_portfolios_other_tables_have_a_row_for_each_subject(shown):
    milestones = shown["portfolio", "Unfinished milestones"]
    assert lines(milestones)[0] == f"Project | {MILESTONE_COLUMNS} | Age of data"
    assert [(row["Project"], row["On schedule"], row["Age of data"]) for row in milestones] == [
        ("web", "21% [red]", "1 day"),
        ("calm", "90%", "1 day"),
        ("unjudged", "unknown", "1 day"),
    ]
    assert sorted(lines(shown["portfolio", "Reliability"])[1:]) == [
        f"{name} | tests | improving [green] | 11 minutes | 7%" for name in ("calm", "web")
    ]
    feeds = [(row["Feed"], row["Age of data"]) for row in shown["portfolio", "Feeds"]]
    assert feeds == [("tracker", "1 day")] * 3 + [("tests", "0 seconds")] * 3


def test_figures_and_lines_have_their_words_units_and_colours(shown):
    expected = {
        ("agent", "Agent"): ["Ready [green]"],
        ("portfolio", "Silent feeds"): ["0"],
        ("portfolio", "Milestones at risk"): ["1 [red]"],
        ("portfolio", "Milestones late"): ["1 [red]"],
        ("portfolio", "Tests red"): ["1 [red]"],
        ("portfolio", "On schedule: the ten worst"): {"web: Sprint 12": "21%", "calm: Sprint 12": "90%"},
        ("project", "State"): ["At risk [red]"],
        ("project", "Red for"): ["3 days [red]"],
        ("project", "Track record"): ["42%"],
        ("project", "P85 past due"): {"Sprint 12": "9 days"},
        ("project", "Hours at completion"): {
            "Sprint 12: p50": "290 h",
            "Sprint 12: p85": "340 h",
            "Sprint 12: spent": "131 h",
        },
        ("project", "Main line"): {"Tests": "red [red]"},
        ("project", "Broken and flaky tests"): {"Broken": "1", "Flaky": "1"},
        ("project", "Plans"): {"cut-scope: s12": "firing [red]"},
        ("calm", "State"): ["On track [green]"],
        ("calm", "Ranking"): [],
    }
    assert {panel: shown[panel] for panel in expected} == expected
