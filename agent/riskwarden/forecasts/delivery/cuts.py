"""What taking open issues out of a milestone, or adding work to it, does to its ledger."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from riskwarden.errors import InputError
from riskwarden.forecasts.delivery.histories import Histories
from riskwarden.forecasts.delivery.progress import Cut, Progress
from riskwarden.state.issue_versions import ends_reopened
from riskwarden.state.ledger import JOINED, Stage, step
from riskwarden_schemas.events import Issue


class OpenIssues:
    """A milestone's, in the order in which to cut them.

    That is not begun before begun, then the lowest rank, then the newest.
    """

    def __init__(self, histories: Histories, milestone: int) -> None:
        project = histories.project.item(milestone)
        history, by_place = histories.each[project], histories.shared(_by_project)[project]
        self._versions = versions = history.backlog.issues
        if not by_place:
            for issue in history.backlog.open_issues.values():
                for key in issue.milestones or ():
                    by_place[history.places.get(key)][issue.id] = issue
        self._ledger = history.ledgers[place := milestone - histories.firsts.item(project)]
        self.in_order = sorted(
            by_place[place].values(),
            key=lambda it: (
                it.state == "todo",
                it.rank is None,
                it.rank or "",
                it.created or versions[it.id][0].time,
                it.id,
            ),
            reverse=True,
        )

    def find(self, names: Iterable[str]) -> list[Issue]:
        known = {text.casefold(): it for it in self.in_order for text in (it.key or it.id, it.id)}
        known |= {it.id: it for it in self.in_order}
        found = {}
        for name in names:
            issue = known.get(name) or known.get(name.casefold())
            if issue is None:
                raise InputError(f"the milestone holds no open issue whose key or id is {name!r}")
            found[issue.id] = issue
        return list(found.values())

    def without(self, issues: Sequence[Issue]) -> Cut:
        changes: dict[str | None, int] = {}
        for it in issues:
            change = step(self._stage(it), it.points, it.kind, "dropped", it.points, it.kind)
            changes[it.team] = changes.get(it.team, 0) + change
        return Cut(changes, frozenset([it.id for it in issues]))

    def cut(self, progress: Progress, issues: Sequence[Issue], points: float) -> Cut:
        """Drops `issues`, and then so many points of the others. Negative points are new work."""
        dropped, named, others = list(issues), {it.id for it in issues}, defaultdict[str | None, int](int)
        if points < 0:
            held, scope = (
                (progress.totals.open_issues + progress.totals.done_issues).item(),
                progress.scope.item(),
            )
            number = min(max(round(-points * held / scope), 1), 10**6) if scope else 1
            teams = {it.team for it in self.in_order} or self._ledger.teams() or [None]
            team = min(teams, key=lambda name: name or "")
            others[team] += number * step("absent", None, None, "todo", -points / number, None, JOINED)
        for it in self.in_order:
            if points > 0 and it.id not in named:
                size = progress.weight.item() if it.points is None else max(it.points, 0)
                if size <= points:
                    dropped.append(it)
                else:
                    stage = self._stage(it)
                    others[it.team] += step(stage, it.points, it.kind, stage, size - points, it.kind)
                    others[it.team] += step("dropped", 0, None, "dropped", points, None)
                points -= size
        whole = self.without(dropped)
        return Cut(
            {it: whole.changes.get(it, 0) + others[it] for it in {*whole.changes, *others}}, whole.issues
        )

    def _stage(self, issue: Issue) -> Stage:
        return "reopened" if ends_reopened(self._versions[issue.id]) else issue.state


def _by_project(_: Histories) -> defaultdict[int, defaultdict[int | None, dict[str, Issue]]]:
    return defaultdict(lambda: defaultdict(dict))
