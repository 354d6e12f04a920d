"""What `replay --json` and `GET /api/status` answer. Unknown is `null`, never 0."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from riskwarden_schemas.status.findings import DataFinding, Finding, ProjectState
from riskwarden_schemas.status.milestones import MilestoneStatus, TrackRecord
from riskwarden_schemas.status.plans import PlanStatus, Transition
from riskwarden_schemas.status.reliability import FailureSource, ReliabilityStatus, TestTotals
from riskwarden_schemas.status.risks import CrossCheck, RiskStatus
from riskwarden_schemas.status.tests import TestHealth

Feed = Literal["tracker", "tests", "failures", "assessments"]


class IssueCounts(Struct, gc=False):
    todo: int = 0
    doing: int = 0
    done: int = 0
    dropped: int = 0


class ProjectStatus(Struct, kw_only=True):
    time: datetime
    state: ProjectState = "unknown"
    findings: list[Finding] = []
    labels: dict[str, str] = {}
    last_event: dict[Feed, datetime]
    silent_feeds: list[Feed] = []
    issues: IssueCounts
    data_findings: list[DataFinding] = []
    tests: TestTotals | None = None
    test_health: TestHealth | None = None
    milestones: dict[str, MilestoneStatus] = {}
    track_record: TrackRecord | None = None
    reliability: dict[FailureSource, ReliabilityStatus] = {}
    risks: list[RiskStatus] = []
    cross_checks: list[CrossCheck] = []
    plans: list[PlanStatus] = []
    errors: list[str] = []


class Status(Struct, kw_only=True, omit_defaults=True):
    rejected: int
    projects: dict[str, ProjectStatus]
    transitions: list[Transition] | None = None
