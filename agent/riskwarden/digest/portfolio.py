"""Many projects' news, worst first."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import accumulate
from zoneinfo import ZoneInfo

from msgspec.structs import astuple

from riskwarden.digest.changes import changes, fired_plans, overdue_mitigations
from riskwarden.digest.markdown import as_markdown
from riskwarden.formatting import counted
from riskwarden.signals.project import WORST_FIRST
from riskwarden.signals.thresholds import Thresholds
from riskwarden.signals.verdict import conclude
from riskwarden.state.portfolio import Portfolio
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config
from riskwarden_schemas.status import IssueCounts, ProjectStatus
from riskwarden_schemas.status.digest import Digest, DigestItem, ProjectDigest
from riskwarden_schemas.status.findings import ProjectState
from riskwarden_schemas.status.plans import PlanStatus, Transition

# Scoring a past is the whole cost of a digest, and one screen has room for far fewer.
MAX_COMPARED, MAX_ISSUES_AND_RUNS = 500, 150_000
_FINDINGS = 3
Pasts = Callable[[list[str]], Mapping[str, ProjectStatus | None]]


def project_then(project: Project, since: datetime) -> Project | None:
    """What had happened by then, and nothing later. None if nothing had."""
    past = Portfolio()
    past.apply([record for record in project.records() if record.time <= since])
    return past.projects.get(project.name)


def summarise(
    statuses: Mapping[str, ProjectStatus],
    pasts: Pasts,
    transitions: Iterable[Transition],
    config: Config,
    since: datetime,
) -> list[ProjectDigest]:
    """`pasts` scores the named projects as at `since`. Only those that have had events since are named."""
    zone, thresholds = ZoneInfo(config.calendar.timezone), Thresholds.of(config)
    recent: defaultdict[str, list[Transition]] = defaultdict(list)
    for transition in transitions:
        if transition.time > since:
            recent[transition.project].append(transition)
    active = [name for name, status in statuses.items() if any(t > since for t in status.last_event.values())]
    active.sort(key=lambda name: (WORST_FIRST.index(statuses[name].state), name))
    sizes = accumulate(_size(statuses[name]) for name in active[:MAX_COMPARED])
    count = max(sum(size <= MAX_ISSUES_AND_RUNS for size in sizes), 1)
    before, skipped = pasts(active[:count]), set(active[count:])

    digests = []
    for name, status in statuses.items():
        digest = ProjectDigest(project=name, state=status.state, skipped=name in skipped)
        past = before.get(name)
        if past is not None:
            digest.state_before = conclude(past, _firing_then(status, recent[name], since), thresholds).state
        if name in before and not status.errors and not (past and past.errors):
            empty = ProjectStatus(time=since, last_event={}, issues=IssueCounts())
            digest.items += changes(past or empty, status, zone)
        digest.items += [*fired_plans(status, recent.get(name, ()), zone), *overdue_mitigations(status)]
        digest.findings = _findings(status, digest.items)
        digests.append(digest)
    return digests


def assemble(projects: Iterable[ProjectDigest], config: Config, since: datetime, now: datetime) -> Digest:
    digest = Digest(since=since, time=now, projects=[], quiet={}, not_compared=[])
    quiet: defaultdict[ProjectState, list[str]] = defaultdict(list)
    for each in sorted(projects, key=lambda it: (WORST_FIRST.index(it.state), -len(it.items), it.project)):
        if each.items or each.state == "at-risk" or each.state_before not in (None, each.state):
            digest.projects.append(each)
        elif each.skipped:
            digest.not_compared.append(each.project)
        else:
            quiet[each.state].append(each.project)
    digest.quiet = dict(quiet)
    digest.markdown = as_markdown(digest, ZoneInfo(config.calendar.timezone), config.http.public_url)
    return digest


def _size(status: ProjectStatus) -> int:
    issues: int = sum(astuple(status.issues))
    return issues + (status.tests.runs if status.tests else 0)


def _firing_then(status: ProjectStatus, recent: Sequence[Transition], since: datetime) -> list[PlanStatus]:
    """Or a project that a plan has long kept at risk would look as if it had just become so."""
    plans = [plan for plan in status.plans if plan.state == "firing" and plan.since and plan.since <= since]
    return plans + [
        PlanStatus(plan=each.plan, subject=each.subject, state="firing", signal=each.signal)
        for each in recent
        if each.status == "resolved" and each.fired and each.fired <= since
    ]


def _findings(status: ProjectStatus, items: Sequence[DigestItem]) -> list[str]:
    said = {item.text for item in items}
    texts = [each.text for each in status.findings if each.grade == status.state and each.text not in said]
    more = len(texts) - _FINDINGS
    return [*texts[:_FINDINGS], counted(more, "more finding")] if more > 0 else texts
