"""The inputs for the finish of a milestone that goes on until it is done or closed."""

from dataclasses import dataclass

import numpy as np

from riskwarden.forecasts.delivery.calendar import DAWN, DAY, NEVER
from riskwarden.forecasts.delivery.columns import Array, Indexes, Rows, between, table
from riskwarden.forecasts.delivery.histories import WHOLE, Shares
from riskwarden.forecasts.delivery.inputs.queues import read_queues
from riskwarden.forecasts.delivery.ledgers import Totals
from riskwarden.forecasts.delivery.progress import Progress
from riskwarden.forecasts.delivery.throughput import RECENT, Throughput, teams_throughput, watching_began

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
_FILLING = DAY
# An issue that is under way is on average half done.
_DOING_CREDIT = 0.5


@dataclass
class Work(Rows):
    """One team's part of a milestone. Time is in working days."""

    open_issues: Array
    open_points: Array
    doing_points: Array
    done_issues: Array
    done_points: Array
    # With those that were cut.
    held_issues: Array
    issue_size: Array
    age: Array
    idle: Array
    # Until a planned start.
    wait: Array
    planned_days: Array
    # The share of today that is gone, and the team's issues done in it.
    day_gone: Array
    done_today: Array
    # In the last two weeks.
    work: Array
    # The recent weeks since it began, and what happened in them.
    window: Array
    finished: Array
    joined: Array
    team_finished: Array


class Parts:
    """Each team's open work in some milestones. Every one of them has a part."""

    def __init__(self, progress: Progress) -> None:
        histories, ledgers = progress.histories, progress.ledgers
        owner, shares = histories.shares(progress.terms.milestone, progress.time)
        rows, changes = ledgers.row(shares.ledger, progress.time[owner]), None
        if progress.cuts is not None:
            cuts = zip(progress.cuts[owner], shares.team.tolist(), shares.name, strict=True)
            changes = np.array(
                [
                    sum(it.changes.values()) if team == WHOLE else it.changes.get(name, 0)
                    for it, team, name in cuts
                ],
                object,
            )
        now = ledgers.totals(rows, changes)
        (kept,) = now.open_issues.nonzero()
        # The milestone that each belongs to, and each milestone's first.
        self.owner: Indexes = owner[kept]
        self.firsts: Indexes = self.owner.searchsorted(np.arange(len(progress.time)))
        self.shares, whole = shares[kept], progress[self.owner]
        self.team = teams_throughput(histories, whole.terms.project, whole.time, self.shares)
        self.work = _read_work(whole, self.shares, self.team, now[kept], ledgers.totals(rows[kept]))
        self.queue, self.turnover = read_queues(histories, whole.terms, self.shares.team, whole.time)


def _read_work(progress: Progress, shares: Shares, team: Throughput, now: Totals, uncut: Totals) -> Work:
    terms, time, weight, ledgers = progress.terms, progress.time, progress.weight, progress.ledgers
    calendar, ledger = terms.calendar, shares.ledger
    position, has_work = calendar.tick(time), uncut.work > 0
    first_work, last_work = ledgers.reached(ledger, "work", np.maximum([has_work, uncut.work], 1))
    filled = ledgers.reached(ledger, "joined", np.ceil(uncut.joined * _FILLED + 0.5))
    filled = np.where(uncut.joined > 0, filled, NEVER)
    began = np.minimum(np.where(terms.has_start, terms.start, filled), np.where(has_work, first_work, NEVER))
    # Without a stated start, nothing says how long the work took that was done when it was first seen.
    first_watched = watching_began(progress.histories, terms.project)
    earlier = ledgers.at(
        ledger, np.where(~terms.has_start & (began < first_watched), team.watched_from, DAWN)
    )
    # Before it was to start, the team had no reason to work on it.
    watched_from = np.maximum(np.maximum(began, first_watched), np.where(terms.has_start, terms.start, DAWN))
    worked = np.where(has_work, np.maximum(last_work, began), began)
    *spans, start = calendar.position(np.array([began, worked, watched_from, terms.start]))
    age, idle, watched = np.maximum(position - spans, 0)
    today = np.ceil(position) - 1
    since, lately, morning = calendar.time(
        np.array([position - RECENT * calendar.week, position - 2 * calendar.week, today])
    )
    since, lately = between(since, watched_from, time), np.maximum(lately, team.watched_from)
    grown_from = np.minimum(np.maximum(since, filled + _FILLING), time)
    done, remaining = now.points("done", weight), now.points("open", weight)
    own_size = (done + remaining + now.cut_points(weight)) / np.maximum(now.held_issues, 1)
    size = (team.year_points(weight) + own_size) / (team.year_done + 1)
    return Work(
        open_issues=now.open_issues,
        open_points=remaining,
        doing_points=now.points("doing", weight),
        done_issues=np.maximum(now.done_issues - earlier.done_issues, 0),
        done_points=np.maximum(done - earlier.points("done", weight), 0),
        held_issues=now.held_issues,
        issue_size=np.where(size > 0, size, 1),
        age=age,
        idle=idle,
        wait=np.maximum(start - position, 0) * (now.work == 0),
        planned_days=terms.planned_days,
        day_gone=position - today,
        done_today=team.done_since(morning),
        work=now.work - ledgers.at(ledger, lately).work,
        window=np.minimum(watched, RECENT * calendar.week),
        finished=np.maximum(now.done_issues - ledgers.at(ledger, since).done_issues, 0),
        joined=(now.joined - ledgers.at(ledger, grown_from).joined) * (filled <= time),
        team_finished=team.done_since(since),
    )


class FinishInputs:
    def __init__(self, parts: Parts) -> None:
        it, queue, team, usually = parts.work, parts.queue, parts.team, parts.turnover
        self.wait, self.open_issues = it.wait, it.open_issues
        has_plan = it.planned_days > 0
        only_a_plan = np.where(has_plan, np.maximum(1 - team.year_done / _PLAN_COUNTS_UNTIL, 0), 0)
        # What was done before anybody watched shows the pace too.
        unwatched = np.maximum(it.done_issues - team.year_done, 0) * (team.year_done < _PLAN_COUNTS_UNTIL)
        prior_done = unwatched + only_a_plan * it.held_issues / 4 + 1 - only_a_plan
        prior_days = (
            (unwatched > 0) * it.age + only_a_plan * np.maximum(it.planned_days, 1) / 4 + 1 - only_a_plan
        )
        # Issues a day. The recent weeks count twice.
        self.rate = rate = (team.quarter_done + team.recent_done + prior_done) / (
            team.quarter_days + team.recent_days + prior_days
        )
        # The share of the team's work that goes to this milestone and those due no later.
        rivals_done = queue.rivals_done * it.window / np.maximum(team.recent_days, np.maximum(it.window, 1))
        usual = np.where(
            queue.others_done > 0, (queue.others_done + it.finished + 1) / (team.recent_done + 1), 1
        )
        self.share = share = np.minimum(
            (it.finished + rivals_done + 3 * usual.clip(0, 1)) / (it.team_finished + 3), 1
        )
        # The other milestones' issues that are done for each of its own, while they last.
        overtaken = (rivals_done + 1 + queue.level_milestones) / (it.finished + 1e-3)

        def before(need: Array) -> Array:
            level = np.minimum(queue.level, need * queue.level_milestones)
            return np.asarray(np.minimum(queue.ahead + level, need * overtaken) - rate * it.wait).clip(0)

        # Today's usual work counts as still to come today, or a chance would swing between morning and
        # evening.
        owed = np.minimum(it.done_today / rate, 1) - it.day_gone

        def queued(need: Array) -> Array:
            days = (need + before(need)) / (rate * share)
            return np.asarray(np.log1p(np.maximum(days + owed * (it.wait == 0), days / 2)))

        need = (it.open_points - _DOING_CREDIT * it.doing_points) / it.issue_size
        self.ahead = before(it.open_issues)
        self.days = (it.open_issues + self.ahead) / (rate * share)
        # For each milestone: what its slowest part needs at its pace, with no allowance for anything.
        self.days_at_pace = np.maximum.reduceat(self.days + it.wait, parts.firsts)
        lately = (team.recent_done + 2) / (team.recent_days + 2 / rate)
        yearly = (team.year_done + 2) / (team.year_days + 2 / rate)
        self.rows = table(
            queued(it.open_points / it.issue_size),
            queued(it.open_issues),
            np.log1p(need / rate),
            np.log1p(need * (it.age + 1) / (it.done_points / it.issue_size + 1)),
            np.log1p((usually.issue_days + 150) / (usually.issues_done + 5)),
            np.log1p((usually.milestone_days + 15) / (usually.finishes + 1)),
            np.log1p(np.minimum(it.idle, 250)),
            -np.log1p(np.minimum(it.work, 100)),
            -np.log1p(np.minimum(it.done_issues, 60)),
            np.log(team.variation),
            np.abs(np.log(lately / yearly)),
            np.log1p(np.minimum(team.quarter_done, 60)),
            np.log1p(queue.milestones),
            -np.log(share),
            np.log1p(it.joined / (it.held_issues + 1)),
            np.log1p(np.minimum(it.idle, 250) * np.minimum(rate, 1)),
            only_a_plan,
            np.log1p((it.held_issues - it.done_issues).clip(0, 60)),
        )
