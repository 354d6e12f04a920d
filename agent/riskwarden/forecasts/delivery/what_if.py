"""What a cut of scope or a later date would make of a forecast, and the least of each that is enough."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from datetime import datetime, timedelta
from functools import partial
from math import ceil

from msgspec.structs import replace

from riskwarden.errors import InputError
from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.inputs.sprints import runs_as_sprint
from riskwarden.forecasts.delivery.predictor import Predictor
from riskwarden.forecasts.delivery.snapshots import NO_CUT, Cut, Snapshot
from riskwarden.state.issue_versions import ends_reopened
from riskwarden.state.ledger import JOINED, Stage, step
from riskwarden_schemas.events import Issue
from riskwarden_schemas.queries import MAX_DAYS_MOVED
from riskwarden_schemas.status.milestones import Rescue

RESCUE_TARGET = 0.85
_NOTHING = 1e-7
# Yields the snapshots whose chance it needs, so that many searches can share each batch.
Search = Generator[Snapshot, float, int | None]


def changed(snapshot: Snapshot, cut: Cut = NO_CUT, days_later: float = 0) -> Snapshot:
    """As if this were done in the tracker now."""
    progress = snapshot.progress
    version = (
        progress.version.moved(timedelta(days=days_later), progress.time) if days_later else progress.version
    )
    after = snapshot.moment.snapshot(progress.key, version, cut)
    assert after is not None
    return after


def open_issues(snapshot: Snapshot) -> list[Issue]:
    """In the order in which to cut them: not begun before begun, then the lowest rank, then the newest."""
    history = snapshot.moment.history
    by_milestone = history.briefly(_by_milestone)
    issues = {it.id: it for key in history.ids(snapshot.progress.key) for it in by_milestone.get(key, ())}
    versions = history.backlog.issues
    return sorted(
        issues.values(),
        key=lambda it: (
            it.state == "todo",
            it.rank is None,
            it.rank or "",
            it.created or versions[it.id][0].time,
            it.id,
        ),
        reverse=True,
    )


def find_issues(snapshot: Snapshot, names: Iterable[str]) -> list[Issue]:
    issues = open_issues(snapshot)
    known = {text.casefold(): it for it in issues for text in (it.key or it.id, it.id)} | {
        it.id: it for it in issues
    }
    found = {}
    for name in names:
        issue = known.get(name) or known.get(name.casefold())
        if issue is None:
            raise InputError(f"the milestone holds no open issue whose key or id is {name!r}")
        found[issue.id] = issue
    return list(found.values())


def cut_of(snapshot: Snapshot, issues: Sequence[Issue], points: float = 0) -> Cut:
    """Drops `issues`, and then so many points of the others in their order. Negative points are new work."""
    progress, versions = snapshot.progress, snapshot.moment.history.backlog.issues
    changes: defaultdict[str | None, int] = defaultdict(int)
    dropped = {each.id for each in issues}
    rest = [each for each in open_issues(snapshot) if each.id not in dropped] if points > 0 else []
    if points < 0:
        issues_held = progress.totals.open_issues + progress.totals.done_issues
        number = min(max(round(-points * issues_held / progress.scope), 1), 10**6) if progress.scope else 1
        team = snapshot.parts[0].team if snapshot.parts else None
        changes[team] += number * step("absent", None, None, "todo", -points / number, None, JOINED)
    for issue in (*issues, *rest):
        stage: Stage = "reopened" if ends_reopened(versions[issue.id]) else issue.state
        size = progress.size_of(issue)
        if issue.id not in dropped and points <= 0:
            break
        if issue.id in dropped or size <= points:
            changes[issue.team] += step(stage, issue.points, issue.kind, "dropped", issue.points, issue.kind)
            points -= size * (issue.id not in dropped)
            dropped.add(issue.id)
        else:
            changes[issue.team] += step(stage, issue.points, issue.kind, stage, size - points, issue.kind)
            changes[issue.team] += step("dropped", 0, None, "dropped", points, None)
            points = 0
    return Cut(changes, frozenset(dropped))


def smallest_cut(snapshot: Snapshot, target: float) -> Search:
    """How many of `open_issues` to drop. Work that has begun stays, and so does at least one issue."""
    progress, issues = snapshot.progress, open_issues(snapshot)
    most = min(sum(each.state == "todo" for each in issues), len(issues) - (not progress.totals.done_issues))
    if progress.time >= progress.version.deadline or progress.rolled_over:
        most = 0
    return _least(most, target, lambda number: _without(snapshot, issues[:number]))


def smallest_delay(snapshot: Snapshot, target: float, hint: int | None = None) -> Search:
    """In whole calendar days."""
    return _least(MAX_DAYS_MOVED, target, partial(_later, snapshot), hint)


def rescues(predictor: Predictor, failing: Sequence[tuple[Snapshot, datetime]]) -> list[Rescue]:
    """What would bring each milestone, which comes with its P85, to 85%."""
    searches, delays = [], []
    for snapshot, p85 in failing:
        version = snapshot.progress.version
        assert version.due is not None
        delays.append(max(ceil((p85 - version.due) / timedelta(days=1)), 1))
        searches.append(smallest_cut(snapshot, RESCUE_TARGET))
        if _has_to_search(snapshot):
            searches.append(smallest_delay(snapshot, RESCUE_TARGET, delays[-1]))
    answers, found = iter(run_searches(predictor, searches)), []
    for (snapshot, _), delay in zip(failing, delays, strict=True):
        issues = next(answers)
        days = next(answers) if _has_to_search(snapshot) else delay
        # A sprint is not extended.
        found.append(
            Rescue(
                target=RESCUE_TARGET,
                drop_issues=issues,
                days_later=None if snapshot.progress.version.is_timeboxed else days,
            )
        )
    return found


def _has_to_search(snapshot: Snapshot) -> bool:
    """P85 is the delay that is needed, unless a later date would change how the milestone is forecast."""
    if snapshot.sprint:
        return not snapshot.progress.version.is_timeboxed
    return snapshot.progress.state == "overdue" or any(each.queue.milestones for each in snapshot.parts)


def _later(snapshot: Snapshot, days: int) -> Snapshot:
    """What `changed` makes of a later date. For a release, that only moves it in the queue."""
    progress = snapshot.progress
    version = progress.version.moved(timedelta(days=days), progress.time)
    if progress.totals.moved_issues or runs_as_sprint(snapshot.moment.history, version, progress.time):
        return changed(snapshot, days_later=days)
    parts = [
        part._replace(
            work=part.work._replace(planned_days=version.planned_days),
            queue=snapshot.moment.queues.of(progress.key, version, part.team),
        )
        for part in snapshot.parts
    ]
    return Snapshot(snapshot.moment, replace(progress, version=version), NO_CUT, parts)


def _without(snapshot: Snapshot, issues: Sequence[Issue]) -> Snapshot:
    """What `changed` makes of dropping issues that have not begun, without reading the history again."""
    progress, parts = snapshot.progress, []
    sizes = [(it.team, progress.size_of(it)) for it in issues]
    for part in snapshot.parts:
        own = [size for team, size in sizes if team == part.team or not snapshot.moment.teams.are_several]
        left, points = part.work.open_issues - len(own), max(part.work.open_points - sum(own), 0)
        if left:
            parts.append(part._replace(work=part.work._replace(open_issues=left, open_points=points)))
    sprint = None
    if snapshot.sprint:
        remaining = (
            min(progress.target, progress.scope + progress.rolled_points - sum(size for _, size in sizes))
            - progress.done
        )
        if remaining > _NOTHING:
            sprint = snapshot.sprint[0]._replace(remaining=remaining), snapshot.sprint[1]
    return Snapshot(
        snapshot.moment, progress if parts or sprint else replace(progress, met=True), NO_CUT, parts, sprint
    )


def run_searches(predictor: Predictor, searches: Sequence[Search]) -> list[int | None]:
    answers: list[int | None] = [None] * len(searches)
    chances: dict[int, float | None] = dict.fromkeys(range(len(searches)))
    while chances:
        asked = {}
        for index, chance in chances.items():
            try:
                asked[index] = next(searches[index]) if chance is None else searches[index].send(chance)
            except StopIteration as end:
                answers[index] = end.value
        chances = {
            index: each or 0
            for index, each in zip(asked, predictor.on_time(list(asked.values())), strict=True)
        }
    return answers


def _least(most: int, target: float, attempt: Callable[[int], Snapshot], hint: int | None = None) -> Search:
    """Bisects from 1 to `most`. A `hint` is tried first, with its neighbour."""
    too_few, enough = 0, most + 1
    guesses = [hint - 1, hint] if hint else [most]
    while enough - too_few > 1:
        number = guesses.pop() if guesses else min((too_few + enough) // 2, 2 * too_few + 8 if hint else most)
        if too_few < number < enough:
            try:
                chance = yield attempt(number)
            except InputError:  # The date cannot move there.
                chance = 0
            if chance >= target:
                enough = number
            else:
                too_few = number
    return enough if enough <= most else None


def _by_milestone(history: MilestoneHistory) -> dict[str, list[Issue]]:
    found = defaultdict(list)
    for issue in history.backlog.open_issues.values():
        for key in issue.milestones or ():
            found[key].append(issue)
    return found
