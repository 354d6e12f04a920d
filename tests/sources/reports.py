"""JUnit reports to order."""

from riskwarden.sources.test_reports.uploads import translate_report
from tests.sources.samples import fold, options

PASS, FAIL, SKIP = "", "<failure/>", "<skipped/>"


def suite(*cases, attributes=""):
    body = "".join(
        f'<testcase classname="c" name="{name}" time="1">{result}</testcase>' for name, result in cases
    )
    return f"<testsuite {attributes}>{body}</testsuite>"


def read(text, **more):
    return translate_report(text.encode(), options(**more))


def history(events):
    return fold(events)["default"].runs.history(("main",))


def totals(events):
    """Runs, and cases passed, failed, skipped and flaky."""
    sums = history(events).tally
    return sums.runs, sums.passed, sums.failed, sums.skipped, sums.flaky
