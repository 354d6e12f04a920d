"""Signals and findings about the failure sources and the health of the tests."""

from collections.abc import Iterator
from datetime import datetime
from math import inf
from typing import NamedTuple

from riskwarden.formatting import counted, day, percent, some_of
from riskwarden.signals.entries import WELL, Reader, Remark, Signal, Subject, at, each_of
from riskwarden.signals.project import PROJECT
from riskwarden.signals.scales import CHANCE, HOUR, MOMENT, Days, Rate, Scale, Seconds, Share, Words
from riskwarden.signals.thresholds import Thresholds
from riskwarden_schemas.status import Feed, ProjectStatus
from riskwarden_schemas.status.reliability import Band, Quantiles, ReliabilityStatus
from riskwarden_schemas.status.tests import BrokenTest, TestHealth

FEED_OF_SOURCE: dict[str, Feed] = {"tests": "tests", "bugs": "tracker", "failures": "failures"}
FLAKE_EVIDENCE = {
    "retry": "passed on a retry",
    "same commit": "passed and failed on one commit",
    "flipping": "keeps flipping",
    None: "",
}
_WAIT = Seconds(relative_margin=0.2)


class _Tests(NamedTuple):
    health: TestHealth
    now: datetime


def red_tests(health: TestHealth) -> list[str]:
    """Names the broken tests, and those that failed too lately to be called so."""
    lists = {
        "Broken": (health.broken, health.broken_count),
        "Failing": (health.failing, health.failing_count),
    }
    return [
        f"{word}: {some_of([_owned(test) for test in tests if not test.quarantined], total=count)}"
        for word, (tests, count) in lists.items()
        if count
    ]


def _owned(test: BrokenTest) -> str:
    return test.name + (f" ({test.owner})" if test.owner else "")


def _red(health: TestHealth) -> str:
    since = f"have been red since {day(health.red_since)}" if health.red_since else "are red"
    counts = {"broken": health.broken_count, "failing": health.failing_count}
    return f"The tests {since}: " + ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)


def _count(field: str) -> Reader:
    """No test is known to be sound while the health is unknown."""
    return lambda tests: getattr(tests.health, field) or (None if tests.health.state == "unknown" else 0)


def _red_seconds(tests: _Tests) -> float | None:
    health = tests.health
    if health.state != "red":
        return 0 if health.state == "green" else None
    return max(0, (tests.now - (health.red_since or tests.now)).total_seconds())


def _test_reasons(tests: _Tests) -> list[str]:
    health = tests.health
    phrases = red_tests(health)
    counting = (test for test in (*health.broken, *health.failing) if not test.quarantined)
    if first := min(counting, key=at("since"), default=None):
        facts = {"on": first.branch, "in run": first.run, "at": first.commit and first.commit[:12]}
        where = "".join(f" {word} {fact}" for word, fact in facts.items() if fact)
        phrases.append(f"First failed{where}, on {day(first.since)} {first.url or ''}".rstrip())
    if flaky := [f"{test.name} ({percent(test.rate)})" for test in health.flaky]:
        phrases.append(f"Flaky: {some_of(flaky, total=health.flaky_count)}")
    return phrases + ([health.note] if health.note else [])


def _source_reasons(source: ReliabilityStatus) -> list[str]:
    ahead = source.next_failure
    phrases = [
        f"{counted(source.failures, 'failure')} so far",
        ahead and f"The next is expected in about {_WAIT.show(ahead.p50)} on the source's clock",
        source.note,
    ]
    return [phrase for phrase in phrases if phrase]


TESTS = Subject(
    kind="tests",
    part=at("test_health"),
    members=lambda health, now: [] if health is None else [("tests", _Tests(health, now))],
    feeds=("tests",),
    methods=("tests", "reliability"),
    reasons=_test_reasons,
)
SOURCE = Subject(
    kind="source",
    part=at("reliability"),
    members=lambda sources, _: sources.items(),
    label="source",
    selectors=("source",),
    sources=tuple(FEED_OF_SOURCE),
    feeds=tuple(FEED_OF_SOURCE.values()),
    # Milestones tell how soon a tracker counts as silent.
    methods=("delivery", "tests", "reliability"),
    reasons=_source_reasons,
)

SIGNALS = (
    Signal(
        TESTS,
        lambda it: None if it.health.state == "unknown" else it.health.state,
        "0 green, 1 red.",
        name="test_health",
        series="test_health",
        scale=Words(words=("green", "red")),
        says="The tests are {value}",
    ),
    Signal(
        TESTS,
        _red_seconds,
        "How long the tests have been red; 0 while green.",
        name="red_for",
        scale=Seconds(),
        says=lambda it: (
            "The tests have been red for {value}" if it.health.state == "red" else "The tests are green"
        ),
    ),
    Signal(
        TESTS,
        lambda it: it.health.red_since if it.health.state == "red" else None,
        "When the tests turned red.",
        series="tests_red_since_timestamp_seconds",
        scale=MOMENT,
    ),
    Signal(
        TESTS,
        lambda it: None if it.health.state == "unknown" else it.health.next_run_red,
        "The chance that the next run is red.",
        name="next_run_red",
        series="next_run_red_probability",
        scale=CHANCE,
        says="The next test run is {value} likely to be red",
    ),
    Signal(
        TESTS,
        _count("broken_count"),
        "Tests that keep failing, outside quarantine.",
        name="broken_tests",
        series="broken_tests",
        says=lambda it: f"The project has {counted(it.health.broken_count, 'broken test')}",
    ),
    Signal(
        TESTS,
        _count("flaky_count"),
        "Tests that fail now and then.",
        name="flaky_tests",
        series="flaky_tests",
        says=lambda it: f"The project has {counted(it.health.flaky_count, 'flaky test')}",
    ),
    Signal(PROJECT, at("tests.runs"), "Test runs.", series="test_runs"),
    Signal(
        PROJECT,
        each_of("tests", ("passed", "failed", "skipped", "flaky")),
        "Test cases, summed over runs.",
        series="test_cases",
        by="result",
    ),
    Signal(SOURCE, at("failures"), "Failures so far.", series="failures"),
    Signal(SOURCE, at("quiet_seconds"), "Time since the last failure.", series="quiet_seconds"),
    Signal(
        SOURCE,
        each_of("next_failure", Quantiles.__struct_fields__),
        "Time to the next failure.",
        name="next_failure",
        series="next_failure_seconds",
        scale=_WAIT,
        by="bound",
        default="p50",
        says="The next failure in {subject} is {by} likely within {value}",
    ),
    Signal(
        SOURCE,
        each_of("next_failure_runs", Band.__struct_fields__),
        "The same in test runs.",
        series="next_failure_runs",
        by="bound",
    ),
    Signal(
        SOURCE,
        each_of("next_failure_days", Band.__struct_fields__),
        "The same by the calendar.",
        series="next_failure_calendar_seconds",
        scale=Days(),
        by="bound",
    ),
    Signal(
        SOURCE,
        at("intensity"),
        "Failures a second.",
        name="intensity",
        series="failure_intensity",
        scale=Rate(relative_margin=0.2),
        says="Failures in {subject} come at {value}",
    ),
    Signal(
        SOURCE,
        at("mtbf"),
        "Mean time between failures.",
        name="mtbf",
        series="mtbf_seconds",
        scale=_WAIT,
        says="Failures in {subject} come {value} apart on average",
    ),
    Signal(SOURCE, at("mission_seconds"), "The mission time.", series="mission_seconds"),
    Signal(
        SOURCE,
        at("mission_reliability"),
        "The chance of no failure in the mission time.",
        name="mission_reliability",
        series="mission_reliability",
        scale=CHANCE,
        says="A mission is {value} likely to see no failure in {subject}",
    ),
    Signal(SOURCE, at("horizon_seconds"), "The horizon.", series="horizon_seconds"),
    Signal(
        SOURCE,
        each_of("further_failures", Band.__struct_fields__),
        "Failures within the horizon.",
        name="further_failures",
        series="further_failures",
        scale=Scale(relative_margin=0.2),
        by="bound",
        default="p50",
        says="At most {value} more failures in {subject} are {by} likely",
    ),
    Signal(
        SOURCE,
        at("laplace"),
        "Laplace's trend statistic: below 0 is improving.",
        name="laplace",
        series="laplace_factor",
        scale=Scale(low=-inf, margin=0.5),
        says="The Laplace factor of {subject} is {value}",
    ),
    Signal(
        SOURCE,
        at("trend"),
        "-1 improving, 0 stable, 1 worsening.",
        name="trend",
        series="failure_trend",
        scale=Words(words=("improving", "stable", "worsening"), first=-1, clear_seconds=HOUR),
        says=lambda it: {
            "improving": "Failures in {subject} are getting rarer",
            "stable": "Failures in {subject} come at a steady rate",
            "worsening": "Failures in {subject} are coming faster",
        }[it.trend],
    ),
    Signal(
        SOURCE,
        at("target"),
        "1 reached, 0 in sight, -1 not in sight.",
        series="intensity_target_state",
        scale=Words(words=("not in sight", "in sight", "reached"), first=-1),
    ),
    Signal(SOURCE, at("seconds_to_target"), "Further time to that target.", series="time_to_target_seconds"),
    Signal(SOURCE, at("scored_forecasts"), "Past forecasts scored.", series="scored_failure_forecasts"),
    Signal(SOURCE, at("coverage"), "The share inside their 90% interval.", series="failure_coverage_ratio"),
    Signal(
        SOURCE,
        at("flaky_ratio"),
        "The share of recent runs with a flaky test.",
        name="flaky_ratio",
        series="flaky_ratio",
        scale=Share(relative_margin=0.2),
        says="{value} of recent runs had a flaky test",
    ),
)


def remarks(status: ProjectStatus, _: Thresholds) -> Iterator[Remark]:
    if (health := status.test_health) is not None:
        if health.state == "red":
            yield Remark("at-risk", _red(health), ("red_for", "tests"))
        elif health.state == "green":
            yield WELL
        elif "tests" not in status.silent_feeds:
            yield Remark("unknown", health.note or "The latest test runs do not show whether the tests pass")
    for source, reliability in status.reliability.items():
        if FEED_OF_SOURCE[source] in status.silent_feeds:
            continue
        if reliability.trend == "worsening":
            yield Remark("watch", f"Reliability is worsening ({source})", ("trend", source))
        elif reliability.trend and source == "failures":
            yield WELL
