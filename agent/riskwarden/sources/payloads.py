"""Translates any JSON or XML payload, telling its source from its shape."""

import re
from typing import get_args

from riskwarden.codec import MAX_CLOCK_SKEW, ValidEvents, decode_event, validate
from riskwarden.errors import InputError, TooLargeError
from riskwarden.sources.documents import JsonText
from riskwarden.sources.event_files import put_under
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.test_reports.ctrf import is_ctrf, read_ctrf
from riskwarden.sources.test_reports.other_formats import refuse_other_format
from riskwarden.sources.test_reports.outcomes import CutShortError, RunReport, run_events
from riskwarden.sources.test_reports.xml_reports import read_xml_report
from riskwarden.sources.trackers.interface import Tracker
from riskwarden.sources.trackers.registry import tracker_of
from riskwarden.sources.translated import finished, without_repeats
from riskwarden.sources.values import Document
from riskwarden_schemas.config.sources import VENDORS
from riskwarden_schemas.events import Event

MAX_PAGE_DEPTH = 4

_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<|\xff\xfe<\x00|\xfe\xff\x00<")
_EVENT_TYPES = [kind.__struct_config__.tag for kind in get_args(Event)]
# Where a page of results keeps its items.
_PAGE_KEYS = ("issues", "values", "value", "items", "worklogs", "sprints", "response")
# A resource or a hook may hold such a list too.
_NOT_PAGES = {"id", "sender", "webhookEvent", "object_kind"}


def translate_payload(body: bytes, options: ReadOptions) -> list[Event]:
    """Empty for a kind of payload that we know and do not use."""
    payload = Payload(body, options)
    events = ValidEvents([*payload.events, *validate(run_events(payload.reports, options), options.now)])
    return put_under(options.project, events) if options.project else events


class Payload:
    """What a file or a request held. Test reports stay apart, because several may make one run."""

    def __init__(self, content: bytes, options: ReadOptions, *, is_xml: bool = False) -> None:
        self.events: list[Event] = []
        self.reports: list[RunReport] = []
        self._options = options
        # Each is loaded when a document first gets as far as it.
        self._trackers: dict[str, Tracker] = {}
        try:
            self._read(content, is_xml)
        except InputError as error:
            refuse_other_format(content)
            if not (isinstance(error, CutShortError) and options.may_lack_report):
                raise

    def _read(self, content: bytes, is_xml: bool) -> None:
        if _XML.match(content) or (is_xml and not content.lstrip().startswith(b"{")):
            self.reports.append(read_xml_report(content, self._options.zone))
        else:
            self._read_json(text := JsonText(content))
            if any(tracker.has_learned() for tracker in self._trackers.values()):
                self.events, self.reports = [], []
                self._read_json(text)

    def _read_json(self, text: JsonText) -> None:
        latest = self._options.now + MAX_CLOCK_SKEW
        translated: list[Event] = []
        skipped = None
        for document, span in text.documents():
            try:
                if isinstance(document, dict) and _is_event(document):
                    self.events.append(decode_event(text.source(span), latest))
                else:
                    found = finished(self._translate(document, 0), self._options.now)
                    skipped = skipped or (None if found else span)
                    translated += found
            except InputError as error:
                raise type(error)(f"line {text.line(span.start)}: {error}") from None
            except RecursionError:
                raise TooLargeError(f"line {text.line(span.start)}: JSON is nested too deeply") from None
        if self.events and skipped:
            # It could be a damaged event, which must not be skipped as a kind that we do not use.
            raise InputError(f"line {text.line(skipped.start)}: expected an event, as the other lines are")
        self.events += without_repeats(translated)

    def _translate(self, document: object, depth: int) -> list[Event]:
        if depth > MAX_PAGE_DEPTH:
            raise TooLargeError(f"lists and pages are nested more than {MAX_PAGE_DEPTH} deep")
        if isinstance(document, list):
            return [event for item in document for event in self._translate(item, depth + 1)]
        if not isinstance(document, dict):
            raise InputError("expected a JSON object")
        if is_ctrf(document):
            self.reports.append(read_ctrf(document))
            return []
        items = next((document[key] for key in _PAGE_KEYS if isinstance(document.get(key), list)), None)
        if items is not None and not document.keys() & _NOT_PAGES:
            for vendor in VENDORS:
                self._tracker(vendor).see_page(document)
            return self._translate(items, depth + 1)
        for vendor in VENDORS:
            if (events := self._tracker(vendor).read_saved(document)) is not None:
                return events
        if "$schema" in document:
            return []
        raise InputError(
            "this is neither an event (with `type`, `project` and `time`), nor a payload of a tracker "
            f"({', '.join(tracker_of(vendor).title for vendor in VENDORS)}), nor a CTRF report"
        )

    def _tracker(self, vendor: str) -> Tracker:
        if vendor not in self._trackers:
            self._trackers[vendor] = tracker_of(vendor)(self._options)
        return self._trackers[vendor]


def _is_event(document: Document) -> bool:
    """Also a faulty one, so that its error names the field."""
    marks = (
        document.get("type") in _EVENT_TYPES,
        isinstance(document.get("project"), str),
        "time" in document,
    )
    return sum(marks) >= 2 or (marks[0] and "iid" not in document)
