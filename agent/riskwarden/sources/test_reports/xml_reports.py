"""XML reports: one document, or several in a row, each read by the format that its root element names."""

import json
import re
from collections.abc import Callable, Iterator
from datetime import tzinfo
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from xml.parsers.expat import ErrorString

from riskwarden.errors import InputError, TooLargeError
from riskwarden.sources.test_reports import dotnet, junit
from riskwarden.sources.test_reports.outcomes import CutShortError, RunReport, digest

MAX_TAGS = 10_000_000

# The formats that are read once their document is whole. JUnit is read as it is parsed.
_FORMATS: dict[str, Callable[[Element, RunReport, tzinfo], None]] = {
    "TestRun": dotnet.read_trx,
    "test-run": dotnet.read_nunit,
    "assemblies": dotnet.read_xunit,
    "assembly": dotnet.read_xunit,
}
_PIECE = 2**14
_MAX_PIECES = 2**10
# Inside one root of our own, documents may follow one another, and none can declare an entity.
_OPEN, _CLOSE = b'<reports xmlns:xsi="xsi">', b"</reports>"
_DECLARATION = re.compile(rb"<\?xml\s[^<>\n]{0,200}\?>")
# The parser copies a namespace into the name of each element.
_LONG_NAMESPACE = re.compile(rb"""xmlns(?::[^\s=:]*+)?\s*+=\s*+(?:"[^"<]{500}|'[^'<]{500})""")
_PROLOG = re.compile(r"<\?xml\s|<!DOCTYPE[^<>\[]{0,500}>")
_FORBIDDEN = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(?:([0-9]{1,8})|x([0-9a-fA-F]{1,8}));")


def read_xml_report(content: bytes, zone: tzinfo) -> RunReport:
    """`zone` is that of timestamps which name none."""
    if not content or content.isspace():
        raise CutShortError("it is empty; did the test run write its report?")
    fingerprint = digest(content)
    declaration = _DECLARATION.match(content)
    try:
        return _read(content, declaration.end() if declaration else 0, RunReport(fingerprint), zone)
    except ParseError:
        content = _legal_text(content)
    try:
        return _read(content, 0, RunReport(fingerprint), zone)
    except ParseError as error:
        line, cause = error.position[0], ErrorString(error.code)
        if re.search(rb"<!(ENTITY|ATTLIST)", content):
            raise InputError(f"line {line}: XML entities and default attributes are not allowed") from None
        if line > content.count(b"\n"):
            raise CutShortError(
                f"line {line}: not well-formed XML: {cause}; is the file cut short?"
            ) from None
        raise InputError(f"line {line}: not well-formed XML: {cause}") from None


def _read(content: bytes, start: int, report: RunReport, zone: tzinfo) -> RunReport:
    builder = TreeBuilder()
    top = builder.start("top", {})
    parser = XMLParser(target=builder, encoding="utf-8")
    parser.feed(_OPEN)
    documents, suites = top[0], junit.JUnitReader(report, zone)

    def take(root: Element, is_whole: bool) -> None:
        tag = junit.local_name(root)
        if tag in junit.SUITE_TAGS:
            suites.take(root, is_whole)
        elif tag not in _FORMATS:
            raise InputError(
                f"the root element is <{tag[:40]}>, not that of JUnit, TRX, NUnit 3 or xUnit.net"
            )
        elif is_whole:
            _FORMATS[tag](root, report, zone)
        if is_whole:
            _refuse_text(root.tail)

    if _LONG_NAMESPACE.search(content):
        raise TooLargeError("an XML namespace is longer than 500 characters")
    if len(content) > 4 * MAX_TAGS and content.count(b"<") > MAX_TAGS:
        raise TooLargeError(f"it holds more than {MAX_TAGS:,} XML tags: split it")
    for chunk in _chunks(content, start):
        parser.feed(chunk)
        for root in documents[:-1]:
            take(root, True)
        del documents[:-1]
        for root in documents:
            take(root, False)
    parser.feed(_CLOSE)
    parser.close()
    _refuse_text(documents.text)
    if not len(documents):
        raise CutShortError("it holds no XML element; is the file cut short?")
    for root in documents:
        take(root, True)
    return report


def _chunks(content: bytes, start: int) -> Iterator[bytes]:
    """Small, so that elements are read while the processor's cache holds them, and then freed."""
    size = max(_PIECE, len(content) // _MAX_PIECES)
    while start < len(content):
        # The parser would scan a long attribute again with each piece of it.
        end = content.find(b"<", start + size) + 1 or len(content)
        yield content[start:end]
        start = end


def _refuse_text(text: str | None) -> None:
    if junk := (text or "").replace("\ufeff", "").strip():
        raise InputError(f"not well-formed XML: junk outside the report: {junk[:40]!r}")


def _legal_text(content: bytes) -> bytes:
    """Runners copy whatever a test printed, colours and stray bytes too. Spelled out, it loses no run.

    A name only has to differ from the others, so neither this nor ignoring the declared encoding harms it.
    """
    text = content.decode(json.detect_encoding(content), "backslashreplace")
    text = _PROLOG.sub(lambda match: "<?was " if match[0][1] == "?" else "\n" * match[0].count("\n"), text)
    text = _FORBIDDEN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    return _REFERENCE.sub(_legal_reference, text).rstrip().encode()


def _legal_reference(match: re.Match[str]) -> str:
    code = int(match[1]) if match[1] else int(match[2], 16)
    is_legal = code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF and not _FORBIDDEN.match(chr(code))
    return match[0] if is_legal else match[0].removeprefix("&")
