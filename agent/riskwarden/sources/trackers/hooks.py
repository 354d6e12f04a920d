"""Webhooks: who sent them, and what they say. Header names are matched in any case."""

import hmac
from base64 import b64decode, b64encode
from collections.abc import Mapping
from urllib.parse import unquote_to_bytes

from riskwarden.credentials import basic_password, same_secret
from riskwarden.errors import InputError, TooLargeError
from riskwarden.sources.documents import JsonText
from riskwarden.sources.github import payloads as github
from riskwarden.sources.gitlab import payloads as gitlab
from riskwarden.sources.jira import payloads as jira
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.translated import finished
from riskwarden_schemas.config.sources import Sources, Vendor
from riskwarden_schemas.events import Event

MAX_HOOK_BYTES = 32 * 2**20
VENDORS: tuple[Vendor, ...] = ("github", "gitlab", "jira")

_TRANSLATORS = {"github": github.translate_hook, "gitlab": gitlab.translate_hook, "jira": jira.translate_hook}
_GITHUB_KINDS = ("issues", "issue_comment", "milestone")
_FORM_FIELD = b"payload="
_FORM_PIECE = 2**16


def has_secret(vendor: Vendor, sources: Sources) -> bool:
    return sources.tracker(vendor).secret is not None


def verify_hook(vendor: Vendor, headers: Mapping[str, str], body: bytes, sources: Sources) -> bool:
    """False without a configured secret. A replayed hook passes, and changes nothing."""
    secret = sources.tracker(vendor).secret
    if secret is None:
        return False
    named = {name.lower(): value for name, value in headers.items()}
    if vendor == "gitlab":
        return same_secret(named.get("x-gitlab-token", ""), secret) or _signed_by_gitlab(named, body, secret)
    signature = "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()
    if vendor == "github":
        return same_secret(named.get("x-hub-signature-256", ""), signature)
    return same_secret(named.get("x-hub-signature", ""), signature) or same_secret(
        basic_password(named.get("authorization", "")), secret
    )


def translate_hook(
    vendor: Vendor, headers: Mapping[str, str], body: bytes, options: ReadOptions
) -> list[Event]:
    """Empty for a kind that we do not use."""
    if len(body) > MAX_HOOK_BYTES:
        raise TooLargeError(f"the hook is larger than {MAX_HOOK_BYTES // 2**20} MiB")
    kind = next((value for name, value in headers.items() if name.lower() == "x-github-event"), None)
    if vendor == "github" and kind not in (None, *_GITHUB_KINDS):
        return []
    if body.startswith(_FORM_FIELD):
        body = _form_value(body.removeprefix(_FORM_FIELD).partition(b"&")[0])
    documents = [document for document, _ in JsonText(body).documents()]
    if not documents or not all(isinstance(document, dict) for document in documents):
        raise InputError("expected a JSON object")
    events = [event for document in documents for event in _TRANSLATORS[vendor](document, options)]
    return finished(events, options.now)


def _form_value(encoded: bytes) -> bytes:
    """In pieces, since decoding at once takes some sixty bytes for each escape."""
    pieces, start = [], 0
    while start < len(encoded):
        end = encoded.find(b"%", start + _FORM_PIECE)
        end = len(encoded) if end < 0 else end
        pieces.append(unquote_to_bytes(encoded[start:end].replace(b"+", b" ")))
        start = end
    return b"".join(pieces)


def _signed_by_gitlab(headers: Mapping[str, str], body: bytes, secret: str) -> bool:
    try:
        key = b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        return False
    prefix = f"{headers.get('webhook-id')}.{headers.get('webhook-timestamp')}.".encode(errors="replace")
    expected = "v1," + b64encode(hmac.digest(key, prefix + body, "sha256")).decode()
    return bool(key) and any(
        same_secret(given, expected) for given in headers.get("webhook-signature", "").split()
    )
