"""Runs events through the core, offline."""

from collections.abc import Sequence
from datetime import datetime

from riskwarden.forecasts.scorer import Scorer
from riskwarden.plans.dry_run import dry_run
from riskwarden.plans.evaluator import PlanEvaluator
from riskwarden.state.portfolio import Portfolio, in_time_order
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Event
from riskwarden_schemas.status import Status


def fold_until(events: Sequence[Event], at: datetime) -> Portfolio:
    portfolio = Portfolio()
    portfolio.apply(event for event in events if event.time <= at)
    return portfolio


def replay(events: Sequence[Event], config: Config, scorer: Scorer, at: datetime) -> Status:
    """The status at `at`. Configured plans are run through the history too, and send nothing."""
    if config.plans:
        portfolio = Portfolio()
        evaluator = dry_run(in_time_order(events), portfolio, scorer, config, at)
    else:
        portfolio, evaluator = fold_until(events, at), PlanEvaluator(config, sends=False)
    projects = scorer.score([project for _, project in sorted(portfolio.projects.items())], at)
    evaluator.review(projects, at)
    projects = {name: evaluator.concluded(name, status) for name, status in projects.items()}
    return Status(rejected=0, projects=projects, transitions=evaluator.trail.read() if config.plans else None)
