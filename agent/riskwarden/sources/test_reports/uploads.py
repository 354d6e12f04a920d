"""Test reports that a CI job uploads."""

from dataclasses import replace

from riskwarden.errors import InputError
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.payloads import Payload
from riskwarden.sources.test_reports.outcomes import run_events
from riskwarden_schemas.events import Event


def translate_report(body: bytes, options: ReadOptions) -> list[Event]:
    is_empty = not body or body.isspace()
    if is_empty and options.run and options.job_status in (None, "unknown"):
        # A step that runs after the tests, and finds no report: the job crashed.
        options = replace(options, status="failed")
    payload = Payload(body, options, is_xml=is_empty)
    if payload.events or not (payload.reports or options.may_lack_report):
        raise InputError("expected a JUnit, TRX, NUnit 3, xUnit.net or CTRF report")
    return [*run_events(payload.reports, options)]
