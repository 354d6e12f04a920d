import io
from contextlib import redirect_stdout
from datetime import date

import pytest
from msgspec.structs import replace

from riskwarden.cli.status.view import print_status
from riskwarden_schemas.status import Status
from riskwarden_schemas.status.findings import DataFinding
from tests.signals.projects import milestone, project
from tests.support.plans import LATE, PlanRunner, configured, sprint
from tests.support.statuses import HEALTH, NOW, PLAN, RISK

MIDNIGHT = NOW.replace(day=17, hour=0)
BUSY = project(
    milestones={f"m{n}": milestone(n / 100, name=f"Release {n}") for n in range(60)},
    risks=[replace(RISK, risk=f"R{n}") for n in range(30)],
    plans=[replace(PLAN, subject=f"m{n}") for n in range(30)],
    data_findings=[DataFinding("code", f"Doubt {n}") for n in range(9)],
    test_health=HEALTH,
)


@pytest.fixture(autouse=True)
def screen(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")


def shown(projects, transitions=None, **options):
    with redirect_stdout(io.StringIO()) as output:
        print_status(Status(rejected=0, projects=projects, transitions=transitions), **options)
    return [line.rstrip() for line in output.getvalue().splitlines()]


def test_the_state_the_date_and_what_to_do_come_first():
    late = milestone(0.2, due=MIDNIGHT, due_date=date(2026, 3, 16))
    doubts = [DataFinding("code", "No branch is watched [bold]\x1b[2J")]
    assert shown({"web": project(milestones={"s12": late}, data_findings=doubts)})[:9] == [
        "web: at risk  at 2026-03-10 12:00 UTC",
        "  Sprint 12 is 20% likely to end on schedule",
        "Sprint 12 [s12]: 18 of 40 points done, due 2026-03-16",
        "  20% on schedule; likely 2026-03-17, 85% by 2026-03-18",
        "Today",
        "  Sprint 12. To reach 85%, drop 5 issues not yet begun or move the due date by 9 days",
        "  Sprint 12. Stuck: WEB-12 (31 days), 10014 (blocked, 1 day)",
        "Doubts about the data",
        "  No branch is watched [bold] [2J",
    ]


@pytest.mark.parametrize("count", [1, 3, 500])
def test_much_trouble_fits_a_screen_and_the_rest_is_there_on_request(count):
    projects = {f"p{n}": BUSY for n in range(count)}
    lines = shown(projects)
    assert len(lines) <= 32
    assert any("Doubt 0" in line for line in lines)
    everything = "\n".join(shown(projects, everything=True))
    assert "Doubt 8" in everything and f"p{count - 1}" in everything


def test_a_long_dry_run_is_counted_and_its_end_listed():
    runner = PlanRunner(configured(LATE))
    for chance in (0.1, 0.9) * 20:
        runner.show(sprint(chance), after=3600)
    short, whole = (shown({}, runner.audit(), everything=each)[1:] for each in (False, True))
    assert short == ["Times fired: late 20", "The last 12 of 40 transitions (--all):", *whole[-12:]]
    assert len(whole) == 40


def test_work_beyond_a_commitment_is_no_share_of_it():
    beyond = project(milestones={"s12": milestone(1, done_points=10, target_points=2)})
    assert any("10 points done, with 2 committed" in line for line in shown({"web": beyond}))
