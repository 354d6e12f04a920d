"""The Common Test Report Format."""

import json
from datetime import UTC

from msgspec import Struct, field

from riskwarden.errors import InputError
from riskwarden.sources.test_reports.outcomes import RunReport, digest, seconds_between
from riskwarden.sources.values import Document, amount, shaped, title
from riskwarden_schemas.events import MAX_NAME_LENGTH


class CtrfTest(Struct, rename="camel"):
    name: str
    status: str
    duration: object = None
    suite: str | list[str] | None = None
    flaky: bool | None = None
    retries: int | None = None


class Summary(Struct):
    start: float | str | None = None
    stop: float | str | None = None


class Environment(Struct, rename="camel"):
    branch_name: str | None = None
    shard_id: str | int | None = None
    commit: str | None = None
    build_url: str | None = None


class CtrfResults(Struct):
    tests: list[CtrfTest]
    summary: Summary = field(default_factory=Summary)
    environment: Environment | None = None


class Ctrf(Struct, rename="camel"):
    results: CtrfResults
    run_id: str | int | None = None
    timestamp: str | None = None


def is_ctrf(document: Document) -> bool:
    results = document.get("results")
    return "reportFormat" in document or (isinstance(results, dict) and "tests" in results)


def read_ctrf(document: Document) -> RunReport:
    ctrf = shaped(document, Ctrf)
    results = ctrf.results
    report = RunReport(digest(json.dumps(document).encode()))
    for index, case in enumerate(results.tests):
        suites = [case.suite] if isinstance(case.suite, str) else case.suite or []
        name = title(" > ".join([*suites, case.name])) or ""
        match case.status.lower():
            case "passed":
                (report.flaky if case.flaky or case.retries else report.passed).append(name)
            case "failed":
                report.failed.append(name)
            case "skipped" | "pending" | "other":
                report.skipped.append(name)
            case other:
                raise InputError(
                    f"{other[:40]!r} is not a CTRF status - at `$.results.tests[{index}].status`"
                )
    elapsed = seconds_between(results.summary.start, results.summary.stop)
    report.started(results.summary.start, UTC)
    report.started(ctrf.timestamp, UTC)
    report.seconds = elapsed or sum(amount(case.duration) or 0 for case in results.tests) / 1000
    report.run = title(str(ctrf.run_id or "")[:MAX_NAME_LENGTH])
    environment = results.environment or Environment()
    report.branch, report.commit = title(environment.branch_name), title(environment.commit)
    report.url = title(environment.build_url)
    report.shard = None if environment.shard_id is None else title(str(environment.shard_id))
    return report
