"""Test reports that a CI job uploads."""

from riskwarden.errors import InputError
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.payloads import Payload
from riskwarden.sources.test_reports.outcomes import run_events
from riskwarden_schemas.events import Event


def translate_report(body: bytes, options: ReadOptions) -> list[Event]:
    payload = Payload(body, options)
    if payload.events or not payload.reports:
        raise InputError("expected a JUnit XML or CTRF report")
    return [*run_events(payload.reports, options)]
