"""The inputs for the finish of a milestone that goes on until it is done or closed."""

from collections.abc import Sequence
from datetime import timedelta
from math import ceil
from typing import NamedTuple

import numpy as np

from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.inputs.columns import Array, Columns, table
from riskwarden.forecasts.delivery.inputs.queues import Queue, Turnover
from riskwarden.forecasts.delivery.progress import (
    Progress,
    cut_points,
    doing_points,
    done_points,
    open_points,
)
from riskwarden.forecasts.delivery.throughput import RECENT, Team, Throughput
from riskwarden.state.backlog import DAWN, NEVER
from riskwarden.state.ledger import Ledger, count, unpack

# Each is log(1 + working days) by one way of reckoning, or else a sign that the end is far.
ARITHMETIC = ("queue_by_points", "queue_by_issues")
HABITS = ("team_alone", "own_pace", "issues_wait", "milestones_last", "idle", "little_work", "little_done")
# How far the team and the milestone are from plain, steady work. No cut of open work changes these.
CONDITIONS = (
    *("variation", "drift", "team_done", "other_milestones", "work_elsewhere"),
    *("churn", "quiet", "only_a_plan", "own_undone"),
)
FEATURES = ARITHMETIC + HABITS + CONDITIONS
# Until a team has finished so many issues, the plan has a say in its pace.
_PLAN_COUNTS_UNTIL = 5
# A milestone's clock starts once it holds this share of the issues that ever joined it.
_FILLED = 0.1
# What joins this soon after that is its plan, not growth.
_FILLING = timedelta(days=1)
# An issue that is under way is on average half done.
_DOING_CREDIT = 0.5


class Work(NamedTuple):
    """One team's part of a milestone. Time is in working days."""

    open_issues: int
    open_points: float
    doing_points: float
    done_issues: int
    done_points: float
    # With those that were cut.
    held_issues: int
    issue_size: float
    age: float
    idle: float
    # Until a planned start.
    wait: float
    planned_days: float
    # The share of today that is gone, and the team's issues done in it.
    day_gone: float
    done_today: int
    # In the last two weeks.
    work: int
    # The recent weeks since it began, and what happened in them.
    window: float
    finished: int
    joined: int
    team_finished: int


class Part(NamedTuple):
    team: str | None
    work: Work
    queue: Queue
    throughput: Throughput
    turnover: Turnover


def read_work(
    history: MilestoneHistory, progress: Progress, ledgers: Sequence[Ledger], team: Team, cut: int
) -> Work:
    calendar, version, time, weight = history.calendar, progress.version, progress.time, progress.weight
    position = calendar.tick(time)

    at = ledgers[0].at if len(ledgers) == 1 else lambda moment: sum(each.at(moment) for each in ledgers)
    each_now = [ledger.at(time) for ledger in ledgers]
    now = unpack(sum(each_now) + cut)
    first_work, last_work, filled = NEVER, DAWN, NEVER
    for ledger, packed in zip(ledgers, each_now, strict=True):
        if work := count(packed, "work"):
            first_work = min(first_work, ledger.reached("work", 1) or NEVER)
            last_work = max(last_work, ledger.reached("work", work) or DAWN)
        if joined := count(packed, "joined"):
            filled = min(filled, ledger.reached("joined", ceil(joined * _FILLED + 0.5)) or NEVER)
    is_stated = version.event.start is not None
    began = min(version.start if is_stated else filled, first_work, time)
    # Without a stated start, nothing says how long the work took that was done when it was first seen.
    earlier = unpack(at(team.watched_from) if not is_stated and began < team.watched_from else 0)
    age = position - calendar.position(began)
    # Before it was to start, the team had no reason to work on it.
    watched_from = max(began, team.watched_from, min(version.start, time) if is_stated else DAWN)
    window = min(RECENT * calendar.week, position - calendar.position(watched_from))
    since = min(max(calendar.time(position - RECENT * calendar.week), watched_from), time)
    lately, today = max(calendar.time(position - 2 * calendar.week), team.watched_from), ceil(position) - 1
    done, remaining = done_points(now, weight), open_points(now, weight)
    own_size = (done + remaining + cut_points(now, weight)) / max(now.held_issues, 1)
    size = (team.year(weight)[0] + own_size) / (team.throughput.year_done + 1)
    return Work(
        now.open_issues,
        remaining,
        doing_points(now, weight),
        max(now.done_issues - earlier.done_issues, 0),
        max(done - done_points(earlier, weight), 0),
        now.held_issues,
        size or 1,
        age,
        position - calendar.position(max(last_work, began)),
        0 if now.work else max(calendar.position(version.start) - position, 0),
        version.planned_days,
        position - today,
        team.done_since(calendar.time(today)),
        now.work - count(at(lately), "work"),
        max(window, 0),
        max(now.done_issues - count(at(since), "done_issues"), 0),
        now.joined - count(at(min(max(since, filled + _FILLING), time)), "joined") if filled <= time else 0,
        team.done_since(since),
    )


class FinishInputs:
    def __init__(self, parts: Sequence[Part]) -> None:
        _, *readings = zip(*parts, strict=True)
        it = Columns(*readings)
        self.wait, self.open_issues = it.wait, it.open_issues
        has_plan = it.planned_days > 0
        only_a_plan = np.where(has_plan, np.maximum(1 - it.year_done / _PLAN_COUNTS_UNTIL, 0), 0)
        # What was done before anybody watched shows the pace too.
        unwatched = np.maximum(it.done_issues - it.year_done, 0) * (it.year_done < _PLAN_COUNTS_UNTIL)
        prior_done = unwatched + only_a_plan * it.held_issues / 4 + 1 - only_a_plan
        prior_days = (
            (unwatched > 0) * it.age + only_a_plan * np.maximum(it.planned_days, 1) / 4 + 1 - only_a_plan
        )
        # Issues a day. The recent weeks count twice.
        self.rate = rate = (it.quarter_done + it.recent_done + prior_done) / (
            it.quarter_days + it.recent_days + prior_days
        )
        # The share of the team's work that goes to this milestone and those due no later.
        rivals_done = it.rivals_done * it.window / np.maximum(it.recent_days, np.maximum(it.window, 1))
        usual = np.where(it.others_done > 0, (it.others_done + it.finished + 1) / (it.recent_done + 1), 1)
        self.share = share = np.minimum(
            (it.finished + rivals_done + 3 * usual.clip(0, 1)) / (it.team_finished + 3), 1
        )
        # The other milestones' issues that are done for each of its own, while they last.
        overtaken = (rivals_done + 1 + it.level_milestones) / (it.finished + 1e-3)

        def before(need: Array) -> Array:
            level = np.minimum(it.level, need * it.level_milestones)
            return np.asarray(np.minimum(it.ahead + level, need * overtaken) - rate * it.wait).clip(0)

        # Today's usual work counts as still to come today, or a chance would swing between morning and
        # evening.
        owed = np.minimum(it.done_today / rate, 1) - it.day_gone

        def queued(need: Array) -> Array:
            days = (need + before(need)) / (rate * share)
            return np.asarray(np.log1p(np.maximum(days + owed * (it.wait == 0), days / 2)))

        need = (it.open_points - _DOING_CREDIT * it.doing_points) / it.issue_size
        self.ahead = before(it.open_issues)
        self.days = (it.open_issues + self.ahead) / (rate * share)
        lately = (it.recent_done + 2) / (it.recent_days + 2 / rate)
        yearly = (it.year_done + 2) / (it.year_days + 2 / rate)
        self.rows = table(
            queued(it.open_points / it.issue_size),
            queued(it.open_issues),
            np.log1p(need / rate),
            np.log1p(need * (it.age + 1) / (it.done_points / it.issue_size + 1)),
            np.log1p((it.issue_days + 150) / (it.issues_done + 5)),
            np.log1p((it.milestone_days + 15) / (it.finishes + 1)),
            np.log1p(np.minimum(it.idle, 250)),
            -np.log1p(np.minimum(it.work, 100)),
            -np.log1p(np.minimum(it.done_issues, 60)),
            np.log(it.variation),
            np.abs(np.log(lately / yearly)),
            np.log1p(np.minimum(it.quarter_done, 60)),
            np.log1p(it.milestones),
            -np.log(share),
            np.log1p(it.joined / (it.held_issues + 1)),
            np.log1p(np.minimum(it.idle, 250) * np.minimum(rate, 1)),
            only_a_plan,
            np.log1p((it.held_issues - it.done_issues).clip(0, 60)),
        )
