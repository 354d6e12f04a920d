"""Runs events through the core, offline."""

import os
import sys
from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from itertools import chain
from math import ceil
from operator import attrgetter
from typing import Any, TypeVar

from msgspec.json import encode

from riskwarden.forecasts.scorer import Scorer
from riskwarden.plans.dry_run import BUSY_EVENTS, choose_steps, dry_run
from riskwarden.plans.evaluator import PlanEvaluator
from riskwarden.state.portfolio import Portfolio, by_project, in_time_order
from riskwarden.state.versions import time_of
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import ANY_PROJECT, Event
from riskwarden_schemas.status import ProjectStatus, Status
from riskwarden_schemas.status.plans import Transition

T = TypeVar("T")
# Each project's events, in order of arrival.
ProjectEvents = Mapping[str, Collection[Event]]
_MOST_WORKERS = 8
# An event costs about so many times more in a dry run.
_DRY_RUN_COST = 10
# Enough to be scored as a batch, and few enough that the next chunk can use the same memory.
_CHUNK_PROJECTS = 250
# In a worker, the function that it inherited.
_inherited: list[Callable[[list[str]], Any]] = []


def fold_until(events: Sequence[Event], at: datetime) -> Portfolio:
    portfolio = Portfolio()
    portfolio.apply(event for event in events if event.time <= at)
    return portfolio


def replay(events: Sequence[Event], config: Config, scorer: Scorer, at: datetime) -> Status:
    """The status at `at`. Configured plans are run through the history too, and send nothing."""
    projects, transitions = _replay(by_project(events), config, scorer, at, lambda status: status)
    return Status(rejected=0, projects=projects, transitions=transitions)


def replay_as_json(histories: ProjectEvents, config: Config, scorer: Scorer, at: datetime) -> list[bytes]:
    """The same, as pieces of JSON. Workers encode their own, which is far cheaper than pickling it."""
    projects, transitions = _replay(histories, config, scorer, at, encode)
    head, brace, tail = encode(Status(rejected=0, projects={}, transitions=transitions)).partition(b"}")
    pieces = [piece for name, status in projects.items() for piece in (b",", encode(name) + b":", status)]
    return [head, *pieces[1:], brace + tail]


def _replay(
    histories: ProjectEvents, config: Config, scorer: Scorer, at: datetime, form: Callable[[ProjectStatus], T]
) -> tuple[dict[str, T], list[Transition] | None]:
    steps = choose_steps(in_time_order([*chain(*histories.values())]), config, at) if config.plans else None

    def run(names: list[str]) -> tuple[dict[str, T], list[Transition]]:
        own = [histories.get(name, ()) for name in (*names, ANY_PROJECT)]
        if steps:
            evaluator, portfolio = dry_run(in_time_order([*chain(*own)]), scorer, config, steps)
        else:
            evaluator, portfolio = PlanEvaluator(config, sends=False), Portfolio()
            for events in map(in_time_order, map(list, own)):
                portfolio.apply(events[: bisect_right(events, at, key=time_of)])
        statuses = scorer.score([project for _, project in sorted(portfolio.projects.items())], at)
        evaluator.review(statuses, at)
        concluded = {name: form(evaluator.concluded(name, status)) for name, status in statuses.items()}
        return concluded, evaluator.trail.read() if steps else []

    names = sorted(histories.keys() - {ANY_PROJECT}, key=lambda name: (-len(histories[name]), name))
    total, shared = sum(map(len, histories.values())), len(histories.get(ANY_PROJECT, ()))
    is_large = total * (_DRY_RUN_COST if steps else 1) > BUSY_EVENTS
    workers = max(min(len(names), _cores()), 1) if is_large else 1
    # Each chunk pays again for a dry run's steps, and for the events that name no project.
    wanted = 1 if steps else min(len(names) / _CHUNK_PROJECTS, total / (4 * shared + 1))
    chunks = workers * max(ceil(wanted / workers), 1)
    projects: dict[str, T] = {}
    transitions: list[Transition] = []
    for statuses, made in _side_by_side(run, [names[first::chunks] for first in range(chunks)], workers):
        projects |= statuses
        transitions += made
    transitions.sort(key=attrgetter("time", "project"))
    return dict(sorted(projects.items())), transitions if steps else None


def _cores() -> int:
    """Workers are forked, so that they need no copy of the events, and only Linux does that safely."""
    return min(len(os.sched_getaffinity(0)), _MOST_WORKERS) if sys.platform == "linux" else 1


def _side_by_side(run: Callable[[list[str]], T], chunks: list[list[str]], workers: int) -> list[T]:
    if workers == 1:
        return list(map(run, chunks))
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(workers, get_context("fork"), _inherited.append, (run,)) as pool:
        return list(pool.map(_run_inherited, chunks))


def _run_inherited(names: list[str]) -> Any:
    return _inherited[0](names)
