"""How long a JUnit report of 100,000 cases takes to read, beside junitparser."""

import argparse
import random
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime

from junitparser import JUnitXml, Skipped

from riskwarden.sources.options import ReadOptions
from riskwarden.sources.test_reports.uploads import translate_report
from riskwarden_schemas.config import Config

TRACE = "\n".join(f"  at com.example.Service.step{line}(Service.java:{line})" for line in range(20))
RESULTS = {
    "": 93,
    "<skipped/>": 2,
    "<system-out>Started in 0.2 s</system-out>": 4,
    f'<failure message="expected 1">{TRACE}</failure>': 1,
}


def report(cases):
    chance = random.Random(0)
    lines = ["<testsuites>"]
    for suite in range(cases // 50):
        lines.append(f'<testsuite name="com.example.Suite{suite}" timestamp="2026-03-01T10:00:00">')
        lines += [
            f'<testcase classname="com.example.Suite{suite}" name="test_case_{number}" '
            f'time="{chance.random():.3f}">{result}</testcase>'
            for number, result in enumerate(chance.choices(list(RESULTS), RESULTS.values(), k=50))
        ]
        lines.append("</testsuite>")
    return "\n".join([*lines, "</testsuites>"]).encode()


def ours(content):
    [run] = translate_report(content, ReadOptions(Config(), datetime.now(UTC)))
    return run.passed, len(run.failed), run.skipped


def peer(content):
    """Only the counts, where riskwarden also collects the names and the seconds."""
    counts = Counter()
    for suite in JUnitXml.fromstring(content):
        for case in suite:
            result = case.result
            counts["passed" if not result else "skipped" if isinstance(result[0], Skipped) else "failed"] += 1
    return counts["passed"], counts["failed"], counts["skipped"]


def peer_with_names(content):
    """The same job as riskwarden's."""
    names, seconds = defaultdict(list), 0.0
    for suite in JUnitXml.fromstring(content):
        for case in suite:
            result = case.result
            outcome = "passed" if not result else "skipped" if isinstance(result[0], Skipped) else "failed"
            names[outcome].append(f"{case.classname}.{case.name}")
            seconds += case.time
    return len(names["passed"]), len(names["failed"]), len(names["skipped"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    cases = parser.parse_args().cases
    content = report(cases)
    print(f"{cases:,} cases, {len(content) / 1e6:.1f} MB; CPU seconds, best of 5")
    for name, read in (
        ("riskwarden", ours),
        ("junitparser, counts", peer),
        ("junitparser, names", peer_with_names),
    ):
        timings = []
        for _ in range(5):
            start = time.process_time()
            counts = read(content)
            timings.append(time.process_time() - start)
        print(f"{name:20} {min(timings):.3f}  passed, failed, skipped: {counts}")


if __name__ == "__main__":
    main()
