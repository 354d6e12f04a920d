"""Status and audit trail for a terminal: are we all right, when will it ship, and what to do today."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from riskwarden.cli.terminal import open_console, plain
from riskwarden.formatting import UNKNOWN, counted, day, duration, minute, percent, some_of
from riskwarden.signals import delivery
from riskwarden.signals.advice import next_steps
from riskwarden.signals.project import WORST_FIRST
from riskwarden_schemas.status import ProjectStatus, Status
from riskwarden_schemas.status.milestones import MilestoneStatus
from riskwarden_schemas.status.plans import Transition

# Without --all, so that the answer fits a screen.
_DETAILED_PROJECTS, _LISTED_PROJECTS, _LISTED_TRANSITIONS, _SHOWN = 2, 16, 12, 3
# Up to this many, a row may wrap, and --all describes each.
_FEW_PROJECTS = 8
_STYLES = {"at-risk": "red", "stale": "magenta", "watch": "yellow", "unknown": "dim", "on-track": "green"}


def print_status(status: Status, *, everything: bool = False) -> None:
    console = open_console()
    projects = sorted(status.projects.items(), key=lambda item: _urgency(item[1]))
    if not projects:
        console.print("No project has any events yet.")
    elif len(projects) > (_FEW_PROJECTS if everything else _DETAILED_PROJECTS):
        # Plain lines, because laying out a table of thousands of rows takes seconds.
        console.out("\n".join(_portfolio(projects, None if everything else console.width)))
    else:
        for name, project in projects:
            console.print(*_describe(name, project, None if everything else _SHOWN), "", sep="\n")
    if status.rejected:
        console.print(f"{status.rejected:,} events were rejected.", style="yellow")
    if status.transitions is not None:
        transitions = status.transitions
        if not everything and len(transitions) > _LISTED_TRANSITIONS:
            firings = Counter(each.plan for each in transitions if each.status == "firing")
            plans = [f"{plan} {count:,}" for plan, count in firings.most_common()]
            console.print(plain(f"Times fired: {some_of(plans, _LISTED_TRANSITIONS)}", "bold"))
            console.print(f"The last {_LISTED_TRANSITIONS} of {len(transitions):,} transitions (--all):")
            transitions = transitions[-_LISTED_TRANSITIONS:]
        print_transitions(transitions)


def print_transitions(transitions: Sequence[Transition]) -> None:
    console = open_console()
    if not transitions:
        console.print("No plan has fired.")
    for each in transitions:
        line = f"{minute(each.time)}  {each.status:<12}  {each.plan}  {each.project}: {each.summary}"
        console.out(plain(line).plain)


def describe_milestone(
    title: str, milestone: MilestoneStatus, *, why: bool = True
) -> Iterator[RenderableType]:
    due = "no due date" if milestone.due is None else f"due {delivery.due_day(milestone)}"
    overdue = ", overdue" if milestone.state == "overdue" else ""
    yield plain(f"{title}: {delivery.work_done(milestone)}, {due}{overdue}")
    success = milestone.success
    chances = {"on schedule": success.schedule, "on budget": success.budget, "on quality": success.quality}
    known = [f"{percent(chance)} {words}" for words, chance in chances.items() if chance is not None]
    if len(known) > 1:
        known.append(f"{percent(success.overall)} all together")
    dates = [f"likely {day(milestone.finish_p50)}, 85% by {day(milestone.finish_p85)}"]
    forecast = "; ".join(filter(None, [", ".join(known), *(dates if milestone.finish_p50 else ())]))
    yield _indented(forecast[:1].upper() + forecast[1:] or "No forecast yet", "bold")
    if priced := milestone.with_risks:
        figures = f"{percent(priced.schedule)} on schedule; likely {day(priced.finish_p50)}"
        yield _indented(f"With the experts' risks: {figures}, 85% by {day(priced.finish_p85)}")
    for reason in milestone.reasons if why else ():
        yield _indented(reason.text, "dim")


def _urgency(project: ProjectStatus) -> tuple[int, float]:
    chances = map(delivery.lowest_chance, delivery.watched_milestones(project).values())
    return WORST_FIRST.index(project.state), min(chances, default=delivery.UNKNOWN_LAST)


def _portfolio(projects: list[tuple[str, ProjectStatus]], width: int | None) -> Iterator[str]:
    """Without a `width`, every project and its whole reason."""
    states = Counter(project.state for _, project in projects)
    yield f"{len(projects):,} projects: " + ", ".join(f"{n:,} {_words(state)}" for state, n in states.items())
    listed = projects[: width and _LISTED_PROJECTS]
    room = min(max(len("Project"), *(len(name) for name, _ in listed)), 30)
    yield f"{'Project':<{room}}  {'State':<8}  {'On time':>7}  {'85% by':<10}  Why"
    for name, project in listed:
        chance, finish = None, None
        if watched := delivery.watched_milestones(project):
            worst = watched[delivery.open_milestones(project)[0]]
            chance, finish = worst.success.schedule, worst.finish_p85
        why = project.findings[0].text if project.findings else ""
        line = f"{name:<{room}}  {_words(project.state):<8}  {percent(chance):>7}  {day(finish):<10}  {why}"
        text = plain(line.rstrip())
        if width and len(projects) > _FEW_PROJECTS:
            text.truncate(width, overflow="ellipsis")
        yield text.plain
    if len(listed) < len(projects):
        yield f"and {len(projects) - len(listed):,} more (--all)"
    doubts = [f"{name}: {each.text}" for name, project in projects for each in project.data_findings]
    for doubt in _first(doubts, width and _SHOWN):
        yield plain(f"Data: {doubt}").plain


def _describe(name: str, project: ProjectStatus, shown: int | None) -> Iterator[RenderableType]:
    title = plain(f"{name}: ", "bold").append(_words(project.state), _STYLES[project.state])
    yield title.append(f"  at {minute(project.time)} UTC", "not bold dim")
    for finding in _first([each.text for each in project.findings], shown):
        yield _indented(finding)
    yield from _milestones(project, shown)
    for heading, lines in (
        ("Today", list(next_steps(project))),
        ("Doubts about the data", [each.text for each in project.data_findings]),
    ):
        if lines:
            yield Text(heading, "bold")
            yield from map(_indented, _first(lines, shown))
    yield from (plain(line, "dim") for line in _background(project, shown))


def _milestones(project: ProjectStatus, shown: int | None) -> Iterator[RenderableType]:
    keys = [key for key in delivery.open_milestones(project) if project.milestones[key].state != "dormant"]
    for key in keys[:shown]:
        milestone = project.milestones[key]
        title = f"{milestone.name} [{key}]" if milestone.name not in (None, key) else key
        yield from describe_milestone(title, milestone, why=shown is None or len(keys) == 1)
    if hidden := len(keys) - len(keys[:shown]):
        yield f"and {counted(hidden, 'more open milestone')} (--all)"


def _background(project: ProjectStatus, shown: int | None) -> Iterator[str]:
    if (health := project.test_health) and health.state != "unknown":
        ahead = (
            ""
            if health.next_run_red is None
            else f"; the next run is {percent(health.next_run_red)} likely red"
        )
        yield f"Tests: {health.state}, {health.broken_count:,} broken, {health.flaky_count:,} flaky{ahead}"
    for source, status in project.reliability.items():
        outlook = status.note or UNKNOWN
        if runs := status.next_failure_runs:
            outlook = f"next in {counted(runs.p50, 'run')} (90%: {runs.p05:,.0f} to {runs.p95:,.0f})"
        elif wait := status.next_failure:
            outlook = f"next in {duration(wait.p50)} (90%: {duration(wait.p05)} to {duration(wait.p95)})"
        yield f"Failures ({source}): {status.failures:,}, {status.trend or 'no trend yet'}; {outlook}"
    if risks := [f"{it.name or it.risk} ({it.level or 'unrated'})" for it in project.risks]:
        yield f"Risks: {some_of(risks, shown or len(risks))}"
    if firing := [f"{it.plan} ({it.subject})" for it in project.plans if it.state == "firing"]:
        yield f"Plans firing: {some_of(firing, shown or len(firing))}"
    milestones = project.milestones
    if dormant := [it.name or key for key, it in milestones.items() if it.state == "dormant"]:
        yield f"Dormant milestones: {some_of(dormant, shown or len(dormant))}"
    if "tracker" in project.last_event:
        issues = project.issues
        outcomes = [each.success.schedule for each in milestones.values() if each.state == "finished"]
        judged = f"{outcomes.count(1):,} of {len(outcomes) - outcomes.count(None):,}"
        record = f"; {judged} milestones ended on time" if set(outcomes) - {None} else ""
        yield f"Issues: {issues.todo:,} to do, {issues.doing:,} doing, {issues.done:,} done{record}"
    # A dead feed looks like a quiet project, so its age stands beside the figures.
    ages = (
        f"{feed} {duration((project.time - it).total_seconds())}" for feed, it in project.last_event.items()
    )
    yield f"Since the last event: {', '.join(ages)}"


def _first(lines: list[str], shown: int | None) -> list[str]:
    if shown is None or len(lines) <= shown + 1:
        return lines
    return [*lines[:shown], f"and {len(lines) - shown:,} more (--all)"]


def _indented(text: str, style: str = "") -> RenderableType:
    return Padding(plain(text, style), (0, 0, 0, 2), expand=False)


def _words(state: str) -> str:
    return state.replace("-", " ")
