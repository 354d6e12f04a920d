"""Reports that we recognise and do not read, with how their runners write JUnit."""

import re

from riskwarden.errors import InputError

_HEAD_BYTES = 2**16
_FORMATS = {
    "a TestNG report": (
        rb"\A\s*(<[?!][^>]*>\s*)*<testng-results\b",
        "send the files that it writes to test-output/junitreports",
    ),
    "Robot Framework's output": (
        rb"\A\s*(<[?!][^>]*>\s*)*<robot\b",
        "run `robot --xunit FILE`, or `rebot --xunit FILE output.xml`",
    ),
    "an NUnit 2 report": (
        rb"\A\s*(<[?!][^>]*>\s*)*<test-results\b",
        "run `nunit3-console --result FILE`, as NUnit 3 is read too",
    ),
    "a Cucumber report": (
        rb'\A\s*\[\s*\{(?=.*"elements"\s*:)(?=.*"keyword"\s*:)|\A\{"meta":\{.*?"protocolVersion"',
        "run it with `--plugin junit:FILE` (Java), `--format junit:FILE` (JavaScript) or `-f junit` (Ruby)",
    ),
    "TAP": (
        rb"\A(\s*#[^\n]*\n){0,50}\s*(TAP version \d|1\.\.\d+\s|(not )?ok( \d| - ))",
        "use `node --test --test-reporter=junit`, `bats --formatter junit` or `prove --formatter "
        "TAP::Formatter::JUnit`",
    ),
}


def refuse_other_format(content: bytes) -> None:
    for name, (pattern, advice) in _FORMATS.items():
        if re.search(pattern, content[:_HEAD_BYTES], re.S):
            raise InputError(f"this is {name}, which is not read. To get JUnit XML, {advice}") from None
