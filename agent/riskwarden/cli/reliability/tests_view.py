"""Test health for a terminal. A name has a line to itself, so that it can be copied."""

from collections.abc import Sequence

from riskwarden.cli.terminal import open_console, plain, table
from riskwarden.formatting import counted, minute, percent
from riskwarden.signals.reliability import FLAKE_EVIDENCE
from riskwarden_schemas.status.tests import BrokenTest, FlakyTest, TestHealth

_COLOURS = {"green": "green", "red": "red", "unknown": "yellow"}


def print_health(project: str, health: TestHealth) -> None:
    console = open_console(soft_wrap=True)
    since = f" since {minute(health.red_since)} UTC" if health.red_since else ""
    console.print(plain(f"{project}: {health.state}{since}", f"bold {_COLOURS[health.state]}"))
    if health.note:
        console.print(plain(f"{health.note}."))
    if health.last_run:
        console.print(f"{counted(health.runs, 'run')}, the last at {minute(health.last_run)} UTC.")
    if health.next_run_red is not None and health.state != "unknown":
        console.print(f"The next run is {percent(health.next_run_red)} likely to be red.")
    several = len(health.suites) > 1
    if several:
        suites = table("Branch", "Suite", "State", "Last run", "")
        for each in health.suites:
            cells = each.branch, each.suite or "", each.state, minute(each.last_run), each.note or ""
            suites.add_row(*map(plain, cells))
        console.print("", suites)
    lists: dict[str, Sequence[BrokenTest | FlakyTest]] = {
        "Broken": health.broken,
        "Failing, too soon to call broken": health.failing,
        "Flaky": health.flaky,
    }
    for title, tests in lists.items():
        if tests:
            console.print(f"\n{title}", style="bold")
        for test in tests:
            console.print(plain(f"  {test.name}"))
            console.print(plain(f"    {_facts(test, several)}", "dim"))
    whole = health.broken_count + health.failing_count + health.quarantined_count + health.flaky_count
    if more := whole - sum(map(len, lists.values())):
        console.print(f"\n{more:,} more are not shown: raise --limit.")


def _facts(test: BrokenTest | FlakyTest, with_place: bool) -> str:
    facts: list[str | None]
    if isinstance(test, FlakyTest):
        facts = [f"{percent(test.rate)} of recent runs", FLAKE_EVIDENCE[test.evidence]]
    else:
        first = test.run and f"from run {test.run}", test.commit and f"commit {test.commit[:12]}", test.url
        facts = [f"{counted(test.runs, 'run')} since {minute(test.since)}", *first]
    if with_place:
        facts.append(f"{test.suite} on {test.branch}" if test.suite else f"on {test.branch}")
    facts += [test.owner and f"owner {test.owner}", "in quarantine" if test.quarantined else None]
    return ", ".join(filter(None, facts))
