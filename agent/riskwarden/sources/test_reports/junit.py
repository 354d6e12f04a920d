"""JUnit XML in its dialects. Suites' counters are often wrong, so only `testcase` elements count."""

import re
from collections import defaultdict
from datetime import tzinfo
from xml.etree.ElementTree import Element

import msgspec

from riskwarden.errors import TooLargeError
from riskwarden.sources.test_reports.outcomes import Outcome, RunReport
from riskwarden.sources.values import MAX_TITLE_LENGTH, amount
from riskwarden_schemas.events import Amount

MAX_DEPTH = 200
MAX_CASES = 2_000_000
SUITE_TAGS = ("testsuite", "testsuites", "testrun")
_AMOUNTS = list[Amount]

# Of several results in one case, the highest counts.
_PASSED, _FLAKY, _SKIPPED, _FAILURE, _ERROR = range(5)
_OUTCOMES: tuple[Outcome, ...] = ("passed", "flaky", "skipped", "failed", "failed")
_RESULTS = {
    "flakyFailure": _FLAKY,
    "flakyError": _FLAKY,
    "skipped": _SKIPPED,
    "failure": _FAILURE,
    "error": _ERROR,
}
_STATUSES = {
    **dict.fromkeys(("disabled", "notrun", "skipped", "ignored", "pending"), _SKIPPED),
    **dict.fromkeys(("fail", "failed", "failure", "error", "errored"), _FAILURE),
}
# What Gradle, Surefire, unittest, Go, jest and mocha call a failure that belongs to no test.
_STAND_IN = re.compile(
    r"(^|\.)(initializationError|executionError|classMethod|TestMain|Failure|\[(build|setup) failed\])$"
    r"|(^|\.)(setUp|tearDown)(Class|Module)\b|^unittest\.loader\._FailedTest|^pytest\.internal$"
    r'|^Test suite failed to run|Test execution failure: could be|"(before|after) (all|each)" hook'
)
# Gradle retries a class whose set-up failed, and then writes only its tests.
_CLASS_SET_UP = ("initializationError", "classMethod")
# These write the rows of a parameterised test under one name, and never a retry as the same case again.
_WRITES_ROWS = re.compile(r"(jest|vitest|mocha) tests|surefire")


def parse_seconds(text: str | None) -> float:
    """`1,200.058`, `1.200,058` and `0,160` are read in any locale. A bad time is zero, and the case stays."""
    return amount(text and text.removesuffix("s")) or 0.0


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


class _Suite:
    def __init__(self, element: Element, parent: "_Suite | None") -> None:
        self.name: str = element.get("name", "")[: MAX_TITLE_LENGTH // 4]
        self.depth: int = parent.depth + 1 if parent else 1
        signs = " ".join(element.attrib.values())[:2000].lower()
        self.writes_rows: bool = bool(parent and parent.writes_rows) or bool(_WRITES_ROWS.search(signs))
        self.is_pytest: bool = self.name in ("pytest", "pytest tests") or bool(parent and parent.is_pytest)
        self.stated_seconds = parse_seconds(element.get("time"))
        self.summed_seconds = 0.0
        self.names: list[str] = []
        # By position in `names`: the results that are not a plain pass.
        self.results: dict[int, int] = {}
        # By name: where a class's set-up failed for the last time.
        self.failed_set_ups: dict[str, int] = {}


class JUnitReader:
    """Takes finished elements out of a tree that is still being parsed."""

    def __init__(self, report: RunReport, zone: tzinfo) -> None:
        self._report, self._zone = report, zone
        self._open: dict[Element, _Suite] = {}
        self._count = 0

    def take(self, element: Element, is_whole: bool, parent: _Suite | None = None) -> None:
        suite = self._open.pop(element, None) or _Suite(element, parent)
        if suite.depth > MAX_DEPTH:
            raise TooLargeError(f"elements are nested more than {MAX_DEPTH} deep")
        self._report.started(element.get("timestamp"), self._zone)
        children = element[:] if is_whole else element[:-1]
        cases = element.findall("testcase")
        if not is_whole and cases and cases[-1] is element[-1]:
            del cases[-1]
        del element[: len(children)]
        if len(cases) < len(children):
            cases = [child for child in children if self._take_other(child, suite)]
        self._take_cases(cases, suite)
        if not is_whole:
            self._open[element] = suite
            if len(element) and local_name(element[0]) in SUITE_TAGS:
                self.take(element[0], False, suite)
            return
        self._finish(suite)
        if parent is None:
            self._report.seconds += suite.stated_seconds or suite.summed_seconds
        else:
            parent.summed_seconds += suite.stated_seconds or suite.summed_seconds

    def _take_other(self, child: Element, suite: _Suite) -> bool:
        """Whether it is a case after all, and so was left."""
        tag = local_name(child)
        if tag in ("failure", "error"):
            self._report.add_stand_in(suite.name or "suite")
        elif tag in SUITE_TAGS or (tag != "testcase" and len(child)):
            self.take(child, True, suite)
        return tag == "testcase"

    def _take_cases(self, cases: list[Element], suite: _Suite) -> None:
        self._count += len(cases)
        if self._count > MAX_CASES:
            raise TooLargeError(f"it holds more than {MAX_CASES:,} test cases")
        # This loop is most of the time that a large report takes.
        names, times, default = suite.names, [], suite.name
        for case in cases:
            fields = case.attrib
            try:
                name, owner = fields["name"], fields["classname"] or default
                times.append(fields["time"])
            except KeyError:
                name, owner = fields.get("name", ""), fields.get("classname") or default
                times.append(fields.get("time", "0"))
            names.append(f"{owner}.{name}" if owner != name and owner else name)
            if len(case) or "status" in fields:
                self._take_result(case, suite)
        if not suite.stated_seconds:
            suite.summed_seconds += _total_seconds(times)

    def _take_result(self, case: Element, suite: _Suite) -> None:
        result, cause = _PASSED, case
        for child in case:
            if (found := _RESULTS.get(tag := local_name(child), _PASSED)) > result:
                result, cause = found, child
            elif tag == "testcase" or tag in SUITE_TAGS:
                (inner := Element("testsuite", name=suite.name)).append(child)
                self.take(inner, True, suite)
        if result == _PASSED and (status := case.get("status")):
            # GoogleTest says "run" of a case that skipped itself.
            result = _STATUSES.get(case.get("result", ""), _STATUSES.get(status.lower(), _PASSED))
        if result >= _FAILURE:
            name, place = case.get("name", ""), len(suite.names) - 1
            # JUnit 5 gives the same name to one faulty method, which it reports in its own words.
            if name in _CLASS_SET_UP and not cause.get("type", "").startswith("org.junit"):
                suite.failed_set_ups[suite.names.pop()] = place
                return
            if cause.get("message") == "collection failure":
                suite.names.pop()
                self._report.add_stand_in(name)
                return
            is_class = suite.writes_rows and name == case.get("classname") == suite.name
            if is_class or not name or _STAND_IN.search(suite.names[-1][-2000:]):
                self._report.add_stand_in(suite.names.pop())
                return
        if result:
            suite.results[len(suite.names) - 1] = result

    def _finish(self, suite: _Suite) -> None:
        names, results, report = suite.names, suite.results, self._report
        for name, place in suite.failed_set_ups.items():
            owner = name.rpartition(".")[0] + "."
            is_retried = place == 0 and len(results) < len(names) and names[0].startswith(owner)
            if is_retried:
                report.add(name, "flaky")
            else:
                report.add_stand_in(name)
        if names and max(map(len, names)) > MAX_TITLE_LENGTH:
            names = [name[:MAX_TITLE_LENGTH] for name in names]
        if len(set(names)) == len(names):
            start = 0
            for place, result in results.items():
                report.passed += names[start:place]
                report.add(names[place], _OUTCOMES[result])
                start = place + 1
            report.passed += names[start:]
            return
        repeats = defaultdict(list)
        for place, name in enumerate(names):
            repeats[name].append(results.get(place, _PASSED))
        for name, found in repeats.items():
            for result in _merged(name, found, suite) if len(found) > 1 else found:
                report.add(name, _OUTCOMES[result])


def _merged(name: str, results: list[int], suite: _Suite) -> list[int]:
    """One name several times in a suite: attempts at one test, or else rows, of which each counts."""
    *earlier, last = results
    # A method's name is unique, but a sentence may be given to any number of tests.
    is_unique = suite.is_pytest or (not suite.writes_rows and (" " not in name or name.endswith("()")))
    if is_unique and min(earlier) >= _FAILURE:
        return [_FLAKY if last <= _FLAKY else _FAILURE]
    # pytest-rerunfailures writes a failed attempt as if it had passed.
    if suite.is_pytest:
        return [max(*results, _FLAKY)]
    # A failed test's teardown may add an error.
    return [_FAILURE] if results == [_FAILURE, _ERROR] else results


def _total_seconds(texts: list[str]) -> float:
    try:
        return sum(msgspec.convert(texts, _AMOUNTS, strict=False))
    except msgspec.ValidationError:  # Read one by one, which is slower.
        return sum(map(parse_seconds, texts))
