"""Runs events through the core, offline."""

import os
import sys
from collections import ChainMap
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import chain
from operator import attrgetter
from typing import Any, TypeVar

from riskwarden.forecasts.scorer import Scorer
from riskwarden.plans.dry_run import BUSY_EVENTS, choose_steps, dry_run
from riskwarden.plans.evaluator import PlanEvaluator
from riskwarden.state.portfolio import Portfolio, in_time_order
from riskwarden.state.versions import project_of
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import ANY_PROJECT, Event
from riskwarden_schemas.status import ProjectStatus, Status
from riskwarden_schemas.status.plans import Transition

T = TypeVar("T")
_MOST_WORKERS = 8
# In a worker, the function that it inherited.
_inherited: list[Callable[[int], Any]] = []


def fold_until(events: Sequence[Event], at: datetime) -> Portfolio:
    portfolio = Portfolio()
    portfolio.apply(event for event in events if event.time <= at)
    return portfolio


def replay(events: Sequence[Event], config: Config, scorer: Scorer, at: datetime) -> Status:
    """The status at `at`. Configured plans are run through the history too, and send nothing."""
    steps = choose_steps(events := in_time_order(events), config, at) if config.plans else None
    names = sorted(set(map(project_of, events)) - {ANY_PROJECT})
    shares = max(min(len(names), _cores()), 1) if len(events) > BUSY_EVENTS else 1

    def run(share: int) -> tuple[dict[str, ProjectStatus], list[Transition]]:
        wanted = {ANY_PROJECT, *names[share::shares]}
        own = [each for each in events if each.project in wanted]
        if steps:
            evaluator = dry_run(own, portfolio := Portfolio(), scorer, config, steps)
        else:
            evaluator, portfolio = PlanEvaluator(config, sends=False), fold_until(own, at)
        statuses = scorer.score([project for _, project in sorted(portfolio.projects.items())], at)
        evaluator.review(statuses, at)
        concluded = {name: evaluator.concluded(name, status) for name, status in statuses.items()}
        return concluded, evaluator.trail.read() if steps else []

    projects, transitions = zip(*_side_by_side(run, shares), strict=True)
    return Status(
        rejected=0,
        projects=dict(sorted(ChainMap(*projects).items())),
        transitions=sorted(chain(*transitions), key=attrgetter("time", "project")) if steps else None,
    )


def _cores() -> int:
    """Workers are forked, so that they need no copy of the events, and only Linux does that safely."""
    return min(len(os.sched_getaffinity(0)), _MOST_WORKERS) if sys.platform == "linux" else 1


def _side_by_side(run: Callable[[int], T], shares: int) -> list[T]:
    if shares == 1:
        return [run(0)]
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(shares, get_context("fork"), _inherited.append, (run,)) as workers:
        return list(workers.map(_run_inherited, range(shares)))


def _run_inherited(share: int) -> Any:
    return _inherited[0](share)
