"""JUnit XML in its dialects. Suites' counters are often wrong, so only `testcase` elements count."""

import json
import re
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import NoReturn
from xml.parsers import expat

from riskwarden.errors import InputError, TooLargeError
from riskwarden.sources.test_reports.outcomes import RunReport, digest
from riskwarden.sources.values import MAX_TITLE_LENGTH, amount, parse_time

MAX_DEPTH = 200
MAX_CASES = 2_000_000

# Of several results in one case, the highest counts.
_PASSED, _FLAKY, _SKIPPED, _FAILED = range(4)
_RESULTS = {
    **dict.fromkeys(("failure", "error"), _FAILED),
    **dict.fromkeys(("flakyFailure", "flakyError"), _FLAKY),
    "skipped": _SKIPPED,
}
_STATUSES = {
    **dict.fromkeys(("disabled", "notrun", "skipped", "ignored", "pending"), _SKIPPED),
    **dict.fromkeys(("fail", "failed", "failure", "error", "errored"), _FAILED),
}
_FIRST_PIECE = 2**12
_NEXT_DOCUMENT = re.compile(rb"(\xef\xbb\xbf)?<(\?xml|testsuite)")
# The characters that XML forbids, and how each is spelled out. A numeric reference may name one too.
_SPELLED_OUT = {b"&#": b"#"} | {
    chr(code).encode(): chr(code).encode("unicode_escape")
    for code in (*range(ord(" ")), 0xFFFE, 0xFFFF)
    if chr(code) not in "\t\n\r"
}
_SUITES = ("testsuite", "testsuites", "testrun")

Attributes = dict[str, str]


def read_junit(content: bytes, zone: tzinfo) -> RunReport:
    """Of one document, or of several in a row. `zone` is that of timestamps which name none."""
    reader = _Reader(RunReport(digest(content)), zone)
    content = _legal_text(content)
    start = len(content) - len(content.lstrip())
    if start == len(content):
        raise InputError("it is empty; did the test run write its report?")
    lines_before = content.count(b"\n", 0, start)
    while start < len(content):
        parser = expat.ParserCreate("utf-8")
        parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
        parser.EntityDeclHandler = parser.AttlistDeclHandler = _refuse_declaration
        try:
            start = _parse_document(parser, content, start, reader)
        except InputError as error:
            raise type(error)(f"line {lines_before + parser.CurrentLineNumber}: {error}") from None
        lines_before += parser.CurrentLineNumber - 1
    return reader.finish()


def _legal_text(content: bytes) -> bytes:
    """Runners copy whatever a test printed, colours and stray bytes too. Spelled out, it loses no run.

    A name only has to differ from the others, so neither this nor ignoring the declared encoding harms it.
    """
    content = content.decode(json.detect_encoding(content), "backslashreplace").encode()
    for written, spelling in _SPELLED_OUT.items():
        content = content.replace(written, spelling)
    return content


def _parse_document(parser: "expat.XMLParserType", content: bytes, start: int, reader: "_Reader") -> int:
    """Returns where the next document starts."""
    try:
        # The parser copies what it is given, so a short document must not be given all that follows it.
        at, size = start, _FIRST_PIECE
        while at < len(content):
            parser.Parse(content[at : at + size], False)
            at, size = at + size, size * 2
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        end = start + parser.ErrorByteIndex
        if reader.depth == 0 and end > start and _NEXT_DOCUMENT.match(content, end):
            return end
        cause = f"{expat.ErrorString(error.code)}{'; is the file cut short?' if reader.depth else ''}"
        raise InputError(f"not well-formed XML: {cause}") from None
    return len(content)


def parse_seconds(text: str | None) -> float:
    """`1,200.058`, `1.200,058` and `0,160` are read in any locale. A bad time is zero, and the case stays."""
    return amount(text and text.removesuffix("s")) or 0.0


def _refuse_declaration(*_: object) -> NoReturn:
    raise InputError("XML entities and default attributes are not allowed")


class _Suite:
    def __init__(self, attributes: Attributes, parent: "_Suite | None") -> None:
        self.name = attributes.get("name", "")[: MAX_TITLE_LENGTH // 4]
        # Playwright repeats a suite for each browser, and tells them apart by `hostname` alone.
        self.place: int = hash((parent and parent.place, self.name, attributes.get("hostname")))
        self.stated_seconds = parse_seconds(attributes.get("time"))
        self.summed_seconds = 0.0


class _Reader:
    def __init__(self, report: RunReport, zone: tzinfo) -> None:
        self.depth = 0
        self._report, self._zone = report, zone
        self._suites = [_Suite({}, None)]
        self._cases: list[Attributes] = []
        self._results: list[int] = []
        self._count = 0
        self._failures: dict[tuple[int, str | None, str], int] = {}

    def start(self, tag: str, attributes: Attributes) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooLargeError(f"elements are nested more than {MAX_DEPTH} deep")
        if tag == "testcase":
            self._cases.append(attributes)
            self._results.append(_PASSED)
        elif tag in _RESULTS and self._results:
            self._results[-1] = max(self._results[-1], _RESULTS[tag])
        elif tag in _SUITES:
            self._suites.append(_Suite(attributes, self._suites[-1]))
            if self._report.time is None and "timestamp" in attributes:
                self._report.time = self._timestamp(attributes["timestamp"])
        elif self.depth == 1:
            raise InputError(f"the root element is <{tag[:40]}>, and JUnit's is <testsuites> or <testsuite>")

    def end(self, tag: str) -> None:
        self.depth -= 1
        if tag == "testcase":
            self._add(self._cases.pop(), self._results.pop())
        elif tag in _SUITES:
            suite = self._suites.pop()
            self._suites[-1].summed_seconds += suite.stated_seconds or suite.summed_seconds

    def finish(self) -> RunReport:
        self._report.seconds = self._suites[0].summed_seconds
        self._report.failed = [name for (*_, name), count in self._failures.items() for _ in range(count)]
        return self._report

    def _add(self, case: Attributes, result: int) -> None:
        self._count += 1
        if self._count > MAX_CASES:
            raise TooLargeError(f"it holds more than {MAX_CASES:,} test cases")
        suite, report = self._suites[-1], self._report
        suite.summed_seconds += parse_seconds(case.get("time"))
        name, owner = case.get("name", ""), case.get("classname") or suite.name
        name = (f"{owner}.{name}" if owner and owner != name else name)[:MAX_TITLE_LENGTH]
        if result == _PASSED and "status" in case:
            # GoogleTest says "run" of a case that skipped itself.
            stated = case["result"] if case.get("result") in _STATUSES else case["status"]
            result = _STATUSES.get(stated.lower(), _PASSED)
        if result == _SKIPPED:
            report.skipped.append(name)
        elif result == _FAILED:
            identity = (suite.place, case.get("file"), name)
            self._failures[identity] = self._failures.get(identity, 0) + 1
        # Some tools write a retry as the same case again. Only a pass after a failure is surely one.
        elif (self._failures and self._failures.pop((suite.place, case.get("file"), name), 0)) or result:
            report.flaky.append(name)
        else:
            report.passed.append(name)

    def _timestamp(self, text: str) -> datetime | None:
        with suppress(InputError):
            return parse_time(text, self._zone)
        return None
