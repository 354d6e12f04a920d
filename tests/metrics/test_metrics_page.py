"""The metrics page. After a deliberate change: `python -m tests.metrics.test_metrics_page`."""

import math
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

from riskwarden.forecasts.scorer import Scorer
from riskwarden.metrics.instruments import Instruments
from riskwarden.metrics.page import MetricsPage
from riskwarden.metrics.series import RESERVED_LABELS, TABLES
from riskwarden.replay import replay
from riskwarden.sources.files import read_files
from riskwarden.sources.options import ReadOptions
from riskwarden_schemas.config import Config
from riskwarden_schemas.status import IssueCounts, ProjectStatus
from riskwarden_schemas.status.milestones import MilestoneStatus, Success
from riskwarden_schemas.status.reliability import ReliabilityStatus
from tests.support import needs
from tests.support.agents import AgentProcess
from tests.support.processes import eventually
from tests.support.prometheus import Prometheus, promtool
from tests.support.statuses import CHECK, FULL, MILESTONE, NOW, PLAN, RISK, SOURCE

EXPECTED = Path(__file__).with_name("every-signal.prom")
FROM_EVENTS = Path(__file__).with_name("from-events.txt")
# These come and go with a model's opinion, which training again may change.
OPINIONS = ("voice_worried", "milestone_finish", "plan_since")
AWKWARD = 'a "quoted" \\n back\\slash,\nline} 1\r\t# é 🚀 \\'


def render(statuses, page=None):
    """Without the agent's own instruments, which vary."""
    text = (page or MetricsPage(Instruments())).render(statuses).decode()
    return text[text.index("# HELP riskwarden_project_info") :] if statuses else text


def samples(text):
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def named_everywhere(text):
    return replace(
        FULL,
        labels={"team": text},
        milestones={text: replace(MILESTONE, name=text)},
        cross_checks=[replace(CHECK, milestone=text)],
        risks=[replace(RISK, risk=text, name=text)],
        plans=[replace(PLAN, plan=text, subject=text)],
    )


def test_a_full_status_gives_the_checked_in_page():
    assert render({"web": FULL}) == EXPECTED.read_text()


def series_from_events():
    """Names and labels alone: every-signal.prom pins the values, and no model moves them there."""
    events = read_files([Path(__file__).with_name("events.jsonl")], ReadOptions(Config(), NOW))
    lines = render(replay(events, Config(), Scorer.from_config(Config()), NOW).projects).splitlines()
    kept = [
        line for line in lines if line[0] != "#" and not line.removeprefix("riskwarden_").startswith(OPINIONS)
    ]
    return "".join(f"{line.rpartition(' ')[0]}\n" for line in kept)


def test_fixed_events_give_the_checked_in_series():
    assert series_from_events() == FROM_EVENTS.read_text()


def test_the_checked_in_page_and_the_manual_have_every_gauge():
    names = {gauge.name for table in TABLES for gauge in table.gauges}
    assert {sample.name.removeprefix("riskwarden_") for sample in samples(EXPECTED.read_text())} == names
    own = {
        family.name.removeprefix("riskwarden_") + ("_total" if family.type == "counter" else "")
        for family in Instruments().registry.collect()
        if "_process_" not in family.name
    }
    manual = (needs.ROOT / "docs" / "reference/signals.md").read_text()
    assert names | own <= set(re.findall(r"`(\w+)[`{]", manual))


def test_promtool_accepts_the_page():
    page = MetricsPage(Instruments()).render({"web": FULL, AWKWARD: named_everywhere(AWKWARD)})
    result = promtool("check", "metrics", input=page)
    assert (result.returncode, result.stdout + result.stderr) == (0, b"")


def test_unknown_is_absent_and_zero_is_zero():
    milestone = MilestoneStatus(
        state="active",
        goal="scope",
        scope_points=3,
        done_points=0,
        open_bugs=0,
        success=Success(schedule=0.0),
    )
    status = ProjectStatus(
        time=NOW,
        last_event={},
        issues=IssueCounts(),
        tests=None,
        milestones={"m": milestone},
        reliability={"bugs": ReliabilityStatus(failures=1, mtbf=math.inf, laplace=math.nan)},
        risks=[replace(RISK, level=None, value=None, by_level={}, conflict=None)],
        errors=["the reliability forecast failed"],
    )
    found = samples(render({"web": status}))
    assert [(it.labels["objective"], it.value) for it in found if "objective" in it.labels] == [
        ("schedule", 0)
    ]
    values = {sample.name.removeprefix("riskwarden_"): sample.value for sample in found}
    assert values["forecast_errors"] == 1
    unknown = {"test_runs", "test_cases", "next_failure_seconds", "mtbf_seconds", "laplace_factor"}
    assert not values.keys() & {*unknown, "failure_trend", "risk_level", "risk_value", "milestone_spi"}


def test_finished_milestones_and_people_are_left_out():
    assert FULL.milestones["s11"].success.schedule is not None
    page = render({"web": FULL})
    assert not [text for text in ("s11", "Sprint 11", RISK.owner, PLAN.owner) if text in page]


def test_every_series_carries_the_projects_labels_and_none_replaces_ours():
    ours = {name for sample in samples(EXPECTED.read_text()) for name in sample.labels} - {"team"}
    assert ours <= RESERVED_LABELS
    theirs = dict.fromkeys([*ours, "job", "team"], "theirs")
    for sample in samples(render({"web": replace(FULL, labels=theirs)})):
        assert sample.labels["project"] == "web"
        assert {name for name, value in sample.labels.items() if value == "theirs"} == {
            "team",
            *(f"label_{name}" for name in [*ours, "job"]),
        }


@pytest.mark.parametrize("text", [AWKWARD, "null", "1,null", "\\", '"', "{x}"])
def test_names_stay_text(text):
    found = samples(render({text: named_everywhere(text)}))
    assert [sample.value for sample in found] == [sample.value for sample in samples(EXPECTED.read_text())]
    for name in ("project", "team", "milestone", "risk", "name", "plan", "subject"):
        assert {sample.labels[name] for sample in found if name in sample.labels} == {text}


@pytest.mark.integration
def test_a_real_prometheus_reads_awkward_names_back(tmp_path):
    names = {AWKWARD, "nul\0 and \u2028", " ", "x" * 256}
    with AgentProcess(tmp_path) as agent, Prometheus(tmp_path, [agent.address]) as prometheus:
        now = datetime.now(UTC).isoformat()  # An old milestone would be dormant.
        agent.send(*({"type": "milestone", "project": it, "id": it, "time": now} for it in names))

        def scraped():
            return {
                (it["project"], it["milestone"]) for it, _ in prometheus.query("riskwarden_milestone_info")
            }

        eventually(lambda: scraped() == {(name, name) for name in names}, seconds=30)


STATUSES = st.builds(
    replace,
    st.just(FULL),
    labels=st.sampled_from([{}, {"team": "a"}, {"team": "b"}]),
    milestones=st.sampled_from(["active", "finished"]).map(
        lambda state: FULL.milestones | {"s12": replace(MILESTONE, state=state)}
    ),
    reliability=st.sampled_from([{}, {"bugs": SOURCE}, {"bugs": replace(SOURCE, mtbf=None)}]),
    risks=st.sampled_from([[], [RISK], [replace(RISK, name="Renamed")]]),
    plans=st.sampled_from([[], [PLAN], [replace(PLAN, state="ok")]]),
)


@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.just(FULL) | STATUSES, min_size=1), max_size=5))
def test_earlier_scrapes_never_change_a_page(scrapes):
    page = MetricsPage(Instruments())
    for statuses in scrapes:
        assert render(statuses, page) == render(dict(reversed(statuses.items())))


def test_a_page_of_many_projects_has_the_series_of_each():
    page = MetricsPage(Instruments())
    statuses = {f"p{number}": replace(FULL, risks=[RISK] * (number % 2)) for number in range(100)}
    render(statuses, page)
    statuses |= {"p7": replace(FULL, milestones={}), "new": FULL}
    del statuses["p50"]
    alone = {line for name in statuses for line in render({name: statuses[name]}).splitlines()}
    assert sorted(render(statuses, page).splitlines()) == sorted(alone)


def test_a_project_that_left_has_no_series():
    page = MetricsPage(Instruments())
    render({"web": FULL}, page)
    text = render({}, page)
    assert "project=" not in text
    assert "riskwarden_events_total 0" in text


if __name__ == "__main__":
    EXPECTED.write_text(render({"web": FULL}))
    FROM_EVENTS.write_text(series_from_events())
