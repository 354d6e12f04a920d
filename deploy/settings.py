"""The chart's default values, which also set the generated rules' thresholds and the dashboards' colours."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import yaml

from riskwarden.plans.rules import default_plans
from riskwarden.signals.thresholds import Thresholds
from riskwarden_schemas.config import Config
from riskwarden_schemas.status.risks import RISK_LEVELS

ROOT = Path(__file__).parents[1]
CHART = ROOT / "helm" / "riskwarden"
# Where the chart knows no better address of the agent's page.
PAGE = "http://localhost:9464"
DEFAULTS = Thresholds.of(Config())
RULE_SETTINGS: dict[str, Any] = yaml.safe_load((CHART / "values.yaml").read_text())["prometheusRule"]
THRESHOLDS: dict[str, Any] = RULE_SETTINGS["thresholds"]
# The chart's names for the agent's own defaults.
AGENT_THRESHOLDS = {
    "atRiskProbability": DEFAULTS.at_risk_below,
    "minProgress": DEFAULTS.min_progress,
    "recoveredProbability": DEFAULTS.recovered_from,
    "lateDays": DEFAULTS.late_days,
    "redHours": DEFAULTS.red_for // timedelta(hours=1),
    "riskLevel": RISK_LEVELS.index(DEFAULTS.at_risk_level) + 1,
    "silentDays": DEFAULTS.silent_after.days,
    "ignoredPlans": "|".join(plan.name for plan in default_plans(DEFAULTS)),
}
