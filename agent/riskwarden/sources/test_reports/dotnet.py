"""The reports of .NET: TRX, NUnit 3 and xUnit.net. A result that we do not know counts as a failure."""

from datetime import UTC, tzinfo
from pathlib import PureWindowsPath
from xml.etree.ElementTree import Element

from riskwarden.sources.test_reports.junit import parse_seconds
from riskwarden.sources.test_reports.outcomes import Outcome, RunReport, seconds_between
from riskwarden.sources.values import MAX_TITLE_LENGTH

_PASSES = ("passed", "pass", "warning", "completed", "passedbutrunaborted")
_SKIPS = ("skipped", "skip", "notrun", "notexecuted", "inconclusive", "pending")


def read_trx(root: Element, report: RunReport, zone: tzinfo) -> None:
    classes = {
        test.get("id"): method.get("className", "").partition(",")[0][:MAX_TITLE_LENGTH]
        for test in root.iterfind("{*}TestDefinitions/*")
        for method in test.iterfind("{*}TestMethod")
    }
    seconds, failures = 0.0, 0
    for result in root.iterfind("{*}Results/*"):
        # A data-driven test holds its rows.
        rows = result.findall("{*}InnerResults/*")
        if _outcome(result.get("outcome")) not in {_outcome(row.get("outcome")) for row in rows}:
            rows.append(result)
        for row in rows:
            name, owner = row.get("testName", ""), classes.get(result.get("testId"))
            outcome = _outcome(row.get("outcome"))
            failures += outcome == "failed"
            _add(report, name if not owner or name.startswith((owner, "[")) else f"{owner}.{name}", outcome)
        units = map(parse_seconds, reversed(result.get("duration", "").split(":")))
        seconds += sum(count * unit for count, unit in zip(units, (1, 60, 3600), strict=False))
    # When the test host crashes, the tests that it ran until then may all have passed.
    if not failures and any(
        _outcome(each.get("outcome", "Passed")) == "failed" for each in root.iterfind("{*}ResultSummary")
    ):
        report.add_stand_in("test run")
    times = next((each.attrib for each in root.iterfind("{*}Times")), {})
    report.started(times.get("start"), zone)
    report.seconds += seconds_between(times.get("start"), times.get("finish")) or seconds


def read_nunit(root: Element, report: RunReport, zone: tzinfo) -> None:
    for case in root.iter("test-case"):
        _add(report, case.get("fullname") or case.get("name", ""), _outcome(case.get("result")))
    for suite in root.iter("test-suite"):
        # A failed one-time teardown, or an assembly that cannot be loaded, fails no case.
        if suite.get("result") == "Failed" and all(child.get("result") != "Failed" for child in suite):
            is_file = suite.get("type") == "Assembly"
            report.add_stand_in(
                _file_name(suite) if is_file else suite.get("fullname") or suite.get("name", "")
            )
    report.started(root.get("start-time"), UTC)
    cases = (parse_seconds(case.get("duration")) for case in root.iter("test-case"))
    report.seconds += parse_seconds(root.get("duration")) or sum(cases)


def read_xunit(root: Element, report: RunReport, zone: tzinfo) -> None:
    for assembly in root.findall("assembly") or [root]:
        for test in assembly.iter("test"):
            name, owner = test.get("name", ""), test.get("type", "")
            _add(report, name if name.startswith(owner) else f"{owner}.{name}", _outcome(test.get("result")))
        for error in assembly.iterfind("errors/error"):
            report.add_stand_in(
                _file_name(assembly)
                if error.get("type", "").startswith("assembly")
                else error.get("name") or _file_name(assembly)
            )
        report.started(assembly.get("start-rtf"), zone)
        report.started(f"{assembly.get('run-date', '')} {assembly.get('run-time', '')}", zone)
        tests = (parse_seconds(test.get("time")) for test in assembly.iter("test"))
        report.seconds += parse_seconds(assembly.get("time")) or sum(tests)


def _outcome(result: str | None) -> Outcome:
    word = (result or "").strip().lower()
    return "passed" if word in _PASSES else "skipped" if word in _SKIPS else "failed"


def _add(report: RunReport, name: str, outcome: Outcome) -> None:
    if outcome == "failed" and name.startswith("[") and " Cleanup Failure" in name:
        report.add_stand_in(name)
    else:
        report.add(name, outcome)


def _file_name(assembly: Element) -> str:
    """Without its folder, which differs from one build machine to the next."""
    return PureWindowsPath(assembly.get("name", "")[-MAX_TITLE_LENGTH:]).name or "assembly"
