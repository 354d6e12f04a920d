"""Reads any supported file, telling its format from its name and content."""

import gzip
import logging
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

from riskwarden.errors import InputError, TooLargeError
from riskwarden.sources.event_files import decode_clean_events, put_under
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.test_reports.outcomes import RunReport, run_events
from riskwarden_schemas.events import ANY_PROJECT, Event

MAX_FILE_BYTES = 2**29

_GZIP = b"\x1f\x8b"
_SMALL = 2**25
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls")
_PAYLOAD_SUFFIXES = (".json", ".jsonl", ".ndjson", ".xml")
_PAYLOAD_START = re.compile(rb"\s*(\{|\[\s*[\[\]{]|<|\Z)")

logger = logging.getLogger(__name__)


def read_files(paths: Iterable[Path], options: ReadOptions) -> list[Event]:
    """All of the files, or an error that names the first bad one."""
    events: list[Event] = []
    reports: list[RunReport] = []
    has_tables = False
    # Translators and tables are imported only when needed, so that a file of events is read at once.
    for path in paths:
        with _naming(path):
            content = _read_content(path).removeprefix(BOM_UTF8)
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        if suffix in _TABLE_SUFFIXES or not (suffix in _PAYLOAD_SUFFIXES or _PAYLOAD_START.match(content)):
            from riskwarden.sources.table_files import table_events

            events += table_events(content, str(path), options)
            has_tables = True
        elif suffix == ".json" and not content.strip():
            raise InputError(f"{path}: it is empty")
        elif clean := decode_clean_events(content, options):
            events += clean
        else:
            from riskwarden.sources.payloads import Payload

            with _naming(path):
                payload = Payload(content, options, is_xml=suffix == ".xml")
            events += payload.events
            reports += payload.reports
            if not payload.events and not payload.reports:
                logger.warning("%s: skipped, as it holds nothing that forecasts use", path)
    if has_tables:
        from riskwarden.sources.jira.export import link_named_milestones

        events = link_named_milestones(events)
    events += run_events(reports, options)
    if options.project:
        return put_under(options.project, events)
    if events and all(event.project == ANY_PROJECT for event in events):
        logger.warning("No project is named: this applies where its issues are known, or under --project")
    return events


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _read_content(path: Path) -> bytes:
    with path.open("rb") as file:
        if not file.peek(len(_GZIP)).startswith(_GZIP):
            _check_size(path.stat().st_size)
            content = file.read(MAX_FILE_BYTES + 1)
            _check_size(len(content))
            return content
        with gzip.open(file if file.seekable() else BytesIO(file.read(MAX_FILE_BYTES))) as unpacked:
            content = unpacked.read(_SMALL + 1)
            if len(content) > _SMALL:
                # Measured before it is held, so that a refusal takes little memory.
                _check_size(size := unpacked.seek(MAX_FILE_BYTES + 1))
                unpacked.seek(0)
                content = unpacked.read(size)
        _check_size(len(content))
        return content


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLargeError(f"it holds more than {MAX_FILE_BYTES // 2**20} MiB: split it")
