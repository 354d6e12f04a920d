"""Reads any supported file, telling its format from its name and content."""

import gzip
import logging
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from io import BytesIO
from pathlib import Path

from riskwarden.errors import InputError, TooLargeError
from riskwarden.sources.event_files import (
    EventLines,
    NotEventsError,
    decode_clean_events,
    lines_of_projects,
    put_under,
)
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.test_reports.other_formats import refuse_other_format
from riskwarden.sources.test_reports.outcomes import RunReport, run_events
from riskwarden_schemas.events import ANY_PROJECT, Event

MAX_FILE_BYTES = 2**29
LARGE_BYTES = 2**23

_GZIP = b"\x1f\x8b"
_SMALL = 2**25
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls")
_XML_SUFFIXES = (".xml", ".trx")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_PAYLOAD_SUFFIXES = (*_JSON_SUFFIXES, *_XML_SUFFIXES)
_PAYLOAD_START = re.compile(rb"\s*(\{|\[\s*[\[\]{]|<|\Z)")

logger = logging.getLogger(__name__)


def read_files(paths: Iterable[Path], options: ReadOptions) -> list[Event]:
    """All of the files, or an error that names the first bad one."""
    events: list[Event] = []
    reports: list[RunReport] = []
    has_tables = False
    # Translators and tables are imported only when needed, so that a file of events is read at once.
    for path in _each_file(paths, options):
        content, suffix = _content_of(path), _suffix(path)
        if suffix in _TABLE_SUFFIXES or not (suffix in _PAYLOAD_SUFFIXES or _PAYLOAD_START.match(content)):
            from riskwarden.sources.table_files import table_events

            with _naming(path):
                refuse_other_format(content)
            events += table_events(content, str(path), options)
            has_tables = True
        elif suffix == ".json" and not content.strip() and not options.may_lack_report:
            raise InputError(f"{path}: it is empty")
        elif clean := decode_clean_events(content, options):
            events += clean
        else:
            from riskwarden.sources.payloads import Payload

            with _naming(path):
                payload = Payload(content, options, is_xml=suffix in _XML_SUFFIXES)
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


def read_large_event_files(
    paths: Iterable[Path], options: ReadOptions
) -> tuple[dict[str, EventLines], datetime]:
    """As `lines_of_projects`, for files that are worth it and that `read_files` can read a second time."""
    files = list(_each_file(paths, options))
    are_plain = all(path.is_file() and _suffix(path) in _JSON_SUFFIXES for path in files)
    if options.project or not are_plain or sum(path.stat().st_size for path in files) < LARGE_BYTES:
        raise NotEventsError
    return lines_of_projects(map(_content_of, files), options)


def _content_of(path: Path) -> bytes:
    with _naming(path):
        return _read_content(path).removeprefix(BOM_UTF8)


def _each_file(paths: Iterable[Path], options: ReadOptions) -> Iterator[Path]:
    """A folder stands for the files of known kinds in it, at any depth, with `9.xml` before `10.xml`."""
    for path in paths:
        if path.is_dir():
            found = sorted(filter(partial(_is_input, folder=path), path.rglob("*")), key=_natural_order)
            if not found and not options.may_lack_report:
                kinds = ", ".join((*_PAYLOAD_SUFFIXES, *_TABLE_SUFFIXES))
                raise InputError(f"{path}: the folder holds no file that ends in {kinds}")
            yield from found
        elif path.exists() or not options.may_lack_report:
            yield path


def _is_input(path: Path, folder: Path) -> bool:
    """Not what is hidden, nor what macOS and Excel leave beside users' files."""
    is_hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in path.relative_to(folder).parts)
    return _suffix(path) in (*_PAYLOAD_SUFFIXES, *_TABLE_SUFFIXES) and not is_hidden and not path.is_dir()


def _natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path))


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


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
