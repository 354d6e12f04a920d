"""A project's status with every signal set, written out so that it does not move when a model does."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from riskwarden_schemas.status import IssueCounts, ProjectStatus
from riskwarden_schemas.status.milestones import (
    Baseline,
    MilestoneStatus,
    Rescue,
    StuckIssue,
    Success,
    TrackRecord,
    WithRisks,
)
from riskwarden_schemas.status.plans import DeliveryStatus, PlanStatus
from riskwarden_schemas.status.reliability import Band, Quantiles, ReliabilityStatus, TestTotals
from riskwarden_schemas.status.risks import CrossCheck, RiskStatus
from riskwarden_schemas.status.tests import BrokenTest, FlakyTest, TestHealth

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
DAY = timedelta(days=1)

MILESTONE = MilestoneStatus(
    name="Sprint 12",
    state="active",
    goal="commitment",
    start=NOW - 8 * DAY,
    due=NOW + 4 * DAY,
    progress=0.65,
    scope_points=42.0,
    target_points=40.0,
    done_points=18.0,
    spent_hours=130.5,
    open_bugs=3,
    spi=0.692308,
    cpi=0.827586,
    defect_rate=0.166667,
    success=Success(schedule=0.21, budget=0.44, quality=0.9, overall=0.15),
    baseline={"schedule": Baseline(prior=0.55, posterior=0.31, simulated=True)},
    finish_p15=NOW + 3 * DAY,
    finish_p50=NOW + 7 * DAY,
    finish_p85=NOW + 13 * DAY,
    hours_p50=290.0,
    hours_p85=340.0,
    stuck=[StuckIssue(id="10012", key="WEB-12", days=31), StuckIssue(id="10014", days=1, blocked=True)],
    rescue=Rescue(target=0.85, drop_issues=5, days_later=9),
    with_risks=WithRisks(schedule=0.12, finish_p50=NOW + 9 * DAY, finish_p85=NOW + 18 * DAY, risks=["R1"]),
)
SOURCE = ReliabilityStatus(
    failures=31,
    quiet_seconds=420.0,
    next_failure=Quantiles(40.0, 260.0, 700.0, 1600.0, 4100.0),
    next_failure_runs=Quantiles(1.0, 2.0, 3.0, 6.0, 14.0),
    next_failure_days=Quantiles(0.25, 0.5, 1.0, 2.0, 4.5),
    intensity=0.000869565,
    mtbf=1150.0,
    mission_seconds=3600.0,
    mission_reliability=0.07,
    horizon_seconds=36000.0,
    further_failures=Band(12.0, 27.0, 55.0),
    laplace=-2.4,
    trend="improving",
    target="in sight",
    seconds_to_target=250000.0,
    scored_forecasts=26,
    coverage=0.884615,
    flaky_ratio=0.02,
)
HEALTH = TestHealth(
    state="red",
    next_run_red=0.96,
    red_since=NOW - 3 * DAY,
    broken_count=1,
    flaky_count=1,
    broken=[BrokenTest(name="cart.test_total", since=NOW - 3 * DAY, runs=4, run="812", commit="9f2c1ab")],
    flaky=[FlakyTest(name="login.test_timeout", rate=0.3)],
)
RISK = RiskStatus(
    risk="R1",
    name="Changing requirements",
    owner="the-risk-owner",
    level="IV",
    value=7.6184,
    by_level={"III": 5.5136, "IV": 7.6184},
    probability=[0.0, 0.0, 0.0, 0.58, 0.42],
    severity=[0.0, 0.0, 0.41, 0.59, 0.0],
    experts=3,
    conflict=0.35,
    days=5.0,
)
PLAN = PlanStatus(
    plan="cut-scope",
    subject="s12",
    state="firing",
    signal="schedule_probability",
    since=NOW - DAY,
    acknowledged=NOW,
    owner="the-plan-owner",
    deliveries={"webhook": DeliveryStatus("delivered")},
)
CHECK = CrossCheck(
    milestone="s12", objective="schedule", worried=["index", "forecast"], calm=["experts"], disagreement=True
)
FULL = ProjectStatus(
    time=NOW,
    labels={"team": "storefront"},
    last_event={"tracker": NOW - DAY, "tests": NOW},
    issues=IssueCounts(todo=4, doing=2, done=9, dropped=1),
    tests=TestTotals(runs=12, passed=1400, failed=9, skipped=30, flaky=2),
    test_health=HEALTH,
    milestones={"s11": replace(MILESTONE, name="Sprint 11", state="finished"), "s12": MILESTONE},
    track_record=TrackRecord(milestones=11, brier=0.14, base_rate_brier=0.24),
    reliability={"tests": SOURCE},
    risks=[RISK],
    cross_checks=[replace(CHECK, milestone="s11"), CHECK],
    plans=[PLAN],
)
