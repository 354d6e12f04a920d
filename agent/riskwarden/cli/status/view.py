"""Status and audit trail for a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding

from riskwarden.cli.terminal import plain, table
from riskwarden.formatting import UNKNOWN, day, duration, minute, number, percent
from riskwarden_schemas.status import ProjectStatus, Status
from riskwarden_schemas.status.milestones import MilestoneStatus
from riskwarden_schemas.status.plans import Transition

_DETAILED_PROJECTS = 12
_SHOWN_RISKS = 5


def print_status(status: Status) -> None:
    console = Console(highlight=False)
    projects = sorted(status.projects.items(), key=lambda item: (_lowest(item[1]) is None, _lowest(item[1])))
    if not projects:
        console.print("No project has any events yet.")
    elif len(projects) > _DETAILED_PROJECTS:
        # Plain lines, because laying out a table of thousands of rows takes seconds.
        console.out(f"{'Schedule':>8}  {'Open':>6}  {'Firing':>6}  Project")
        console.out("\n".join(_summary(name, project) for name, project in projects))
    else:
        for name, project in projects:
            for part in _describe(name, project):
                console.print(part)
            console.print()
    if status.rejected:
        console.print(f"{status.rejected:,} events were rejected.", style="yellow")
    if status.transitions is not None:
        print_transitions(status.transitions)


def print_transitions(transitions: Sequence[Transition]) -> None:
    console = Console(highlight=False)
    if not transitions:
        console.print("No plan has fired.")
    for each in transitions:
        line = f"{minute(each.time)}  {each.status:<12}  {each.plan}  {each.project}: {each.summary}"
        console.out(plain(line).plain)


def describe_milestone(title: str, milestone: MilestoneStatus) -> Iterator[RenderableType]:
    target = milestone.scope_points if milestone.target_points is None else milestone.target_points
    due = "no due date" if milestone.due is None else f"due {day(milestone.due)}"
    yield plain(f"{title}: {number(milestone.done_points)} of {number(target)} points done, {due}")
    success = milestone.success
    chances = {"on schedule": success.schedule, "on budget": success.budget, "on quality": success.quality}
    known = [f"{percent(chance)} {words}" for words, chance in chances.items() if chance is not None]
    if len(known) > 1:
        known.append(f"{percent(success.overall)} all together")
    yield plain(
        f"  {', '.join(known) or 'No forecast: it needs a due date and something to deliver'}", "bold"
    )
    if milestone.finish_p50 is not None:
        yield f"  Finishes by {day(milestone.finish_p50)} (P50) or {day(milestone.finish_p85)} (P85)"
    for reason in milestone.reasons:
        yield Padding(plain(reason.text, "dim"), (0, 0, 0, 2), expand=False)


def _open_milestones(project: ProjectStatus) -> dict[str, MilestoneStatus]:
    return {key: each for key, each in project.milestones.items() if each.state != "finished"}


def _lowest(project: ProjectStatus) -> float | None:
    chances = (each.success.schedule for each in _open_milestones(project).values())
    return min((chance for chance in chances if chance is not None), default=None)


def _summary(name: str, project: ProjectStatus) -> str:
    firing = sum(plan.state == "firing" for plan in project.plans)
    open_issues = project.issues.todo + project.issues.doing
    return f"{percent(_lowest(project)):>8}  {open_issues:>6}  {firing:>6}  {plain(name)}"


def _describe(name: str, project: ProjectStatus) -> Iterator[RenderableType]:
    yield plain(name, "bold").append(f"  at {minute(project.time)} UTC", "not bold dim")
    # A dead feed looks like a quiet project, so its age stands beside the figures.
    ages = (
        f"{feed} {duration((project.time - time).total_seconds())}"
        for feed, time in project.last_event.items()
    )
    yield f"Since the last event: {', '.join(ages)}"
    for error in project.errors:
        yield plain(error, "red")
    issues, tests = project.issues, project.tests
    if "tracker" in project.last_event:
        yield (
            f"Issues: {issues.todo:,} to do, {issues.doing:,} doing, "
            f"{issues.done:,} done, {issues.dropped:,} dropped"
        )
    if tests and tests.runs:
        yield (
            f"Tests: {tests.runs:,} runs; {tests.passed:,} passed, {tests.failed:,} failed, "
            f"{tests.skipped:,} skipped, {tests.flaky:,} flaky"
        )
    yield from _milestones(project)
    yield from _reliability(project)
    yield from _risks(project)
    for plan in project.plans:
        if plan.state == "firing":
            yield plain(f"Firing: {plan.plan}: {plan.summary}", "red")


def _milestones(project: ProjectStatus) -> Iterator[RenderableType]:
    outcomes = [each.success.schedule for each in project.milestones.values() if each.state == "finished"]
    if outcomes:
        yield f"Finished milestones: {len(outcomes):,}, of which {outcomes.count(1):,} on schedule"
    for key, milestone in _open_milestones(project).items():
        yield from describe_milestone(f"{milestone.name} [{key}]" if milestone.name else key, milestone)


def _reliability(project: ProjectStatus) -> Iterator[RenderableType]:
    rows = table("Source", "Failures", "Next failure", "90% interval", "Trend")
    for source, status in project.reliability.items():
        ahead = status.next_failure
        rows.add_row(
            source,
            f"{status.failures:,}",
            duration(ahead.p50 if ahead else None),
            f"{duration(ahead.p05)} to {duration(ahead.p95)}" if ahead else plain(status.note or UNKNOWN),
            status.trend or UNKNOWN,
        )
    if rows.row_count:
        yield rows


def _risks(project: ProjectStatus) -> Iterator[RenderableType]:
    rows = table(f"Risk (of {len(project.risks)})", "Level", "Value")
    for risk in project.risks[:_SHOWN_RISKS]:
        title = f"{risk.risk} {risk.name or ''}{' (contested)' if risk.contested else ''}"
        rows.add_row(plain(title), risk.level or UNKNOWN, number(risk.value))
    if rows.row_count:
        yield rows
