"""Statuses that differ from a healthy one in a few fields."""

from msgspec.structs import replace

from riskwarden.signals.thresholds import Thresholds
from riskwarden.signals.verdict import conclude
from riskwarden_schemas.config import Config
from riskwarden_schemas.status.milestones import Success
from riskwarden_schemas.status.tests import TestHealth
from tests.support.statuses import DAY, FULL, MILESTONE, NOW

THRESHOLDS = Thresholds.of(Config())
SILENT_TRACKER = {"tracker": NOW - 6 * DAY, "tests": NOW}
GREEN = TestHealth(state="green", next_run_red=0.05)


def milestone(*chances, **changes):
    return replace(
        MILESTONE, **{"success": Success(*chances), "finish_p85": NOW + 8 * DAY, "with_risks": None} | changes
    )


def project(*chances, plans=(), thresholds=THRESHOLDS, **changes):
    calm = {"milestones": {"s12": milestone(*chances)}, "risks": [], "cross_checks": [], "test_health": GREEN}
    return conclude(replace(FULL, **calm | changes), list(plans), thresholds)
