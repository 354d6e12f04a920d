"""Webhooks: who sent them, and what they say. Header names are matched in any case."""

from collections.abc import Mapping
from urllib.parse import unquote_to_bytes

from riskwarden.errors import InputError, TooLargeError
from riskwarden.sources.documents import JsonText
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.interface import Headers
from riskwarden.sources.trackers.registry import tracker_of
from riskwarden.sources.translated import finished
from riskwarden_schemas.config.sources import Sources
from riskwarden_schemas.events import Event

MAX_HOOK_BYTES = 32 * 2**20

_FORM_FIELD = b"payload="
_FORM_PIECE = 2**16


def has_secret(vendor: str, sources: Sources) -> bool:
    return sources.tracker(vendor).secret is not None


def verify_hook(vendor: str, headers: Mapping[str, str], body: bytes, sources: Sources) -> bool:
    """False without a configured secret. A replayed hook passes, and changes nothing."""
    secret = sources.tracker(vendor).secret
    return secret is not None and tracker_of(vendor).is_authentic(_lowered(headers), body, secret)


def translate_hook(vendor: str, headers: Mapping[str, str], body: bytes, options: ReadOptions) -> list[Event]:
    """Empty for a kind that we do not use."""
    if len(body) > MAX_HOOK_BYTES:
        raise TooLargeError(f"the hook is larger than {MAX_HOOK_BYTES // 2**20} MiB")
    if body.startswith(_FORM_FIELD):
        body = _form_value(body.removeprefix(_FORM_FIELD).partition(b"&")[0])
    documents = [document for document, _ in JsonText(body).documents()]
    if not documents or not all(isinstance(document, dict) for document in documents):
        raise InputError("expected a JSON object")
    tracker, named = tracker_of(vendor)(options), _lowered(headers)
    return finished([event for each in documents for event in tracker.read_hook(each, named)], options.now)


def _lowered(headers: Mapping[str, str]) -> Headers:
    return {name.lower(): value for name, value in headers.items()}


def _form_value(encoded: bytes) -> bytes:
    """In pieces, since decoding at once takes some sixty bytes for each escape."""
    chunks, start = [], 0
    while start < len(encoded):
        end = encoded.find(b"%", start + _FORM_PIECE)
        end = len(encoded) if end < 0 else end
        chunks.append(unquote_to_bytes(encoded[start:end].replace(b"+", b" ")))
        start = end
    return b"".join(chunks)
