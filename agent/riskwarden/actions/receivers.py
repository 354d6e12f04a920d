"""Where actions go. A receiver's URL, headers and key are secrets, so no message here quotes them."""

import base64
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from riskwarden.errors import InputError
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.plans import Alertmanager, Webhook

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_HEADER_VALUE = re.compile(r"[!-~]([ -~]*[!-~])?")
_OUR_HEADERS = re.compile(
    r"idempotency-key|content-(type|length)|transfer-encoding|webhook-.*", re.IGNORECASE
)
_ALERTS_PATH = "/api/v2/alerts"


@dataclass(frozen=True, repr=False)
class Receiver:
    url: str
    headers: tuple[tuple[str, str], ...] = ()
    signing_key: bytes | None = None


def webhook_receivers(config: Config) -> dict[str, Receiver]:
    """By plan."""
    return {
        plan.name: _webhook(f"plan {plan.name!r}: `webhook`", plan.webhook, config)
        for plan in config.plans or ()
        if plan.webhook is not None
    }


def digest_receiver(config: Config) -> Receiver | None:
    return _webhook("`digest.webhook`", config.digest.webhook, config) if config.digest else None


def alertmanager_receivers(config: Config) -> list[Receiver]:
    receivers = []
    for index, written in enumerate(config.actions.alertmanagers):
        replica = Alertmanager(written) if isinstance(written, str) else written
        _check(f"`actions.alertmanagers[{index}]`", replica.url, replica.headers)
        parts = urlsplit(replica.url)
        path = parts.path.rstrip("/").removesuffix(_ALERTS_PATH) + _ALERTS_PATH
        receivers.append(Receiver(parts._replace(path=path).geturl(), tuple(replica.headers.items())))
    return receivers


def _webhook(place: str, written: str | Webhook, config: Config) -> Receiver:
    hook = Webhook(written) if isinstance(written, str) else written
    _check(place, hook.url, hook.headers)
    key = _signing_key(place, config.actions.webhook_secret if hook.secret is None else hook.secret)
    return Receiver(hook.url, tuple(hook.headers.items()), key)


def _check(place: str, url: str, headers: dict[str, str]) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or " " in url or not url.isprintable():
        raise InputError(f"{place} must be an http:// or https:// URL without spaces or line breaks")
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise InputError(f"{place} has a header whose name is not valid")
        if _OUR_HEADERS.fullmatch(name):
            raise InputError(f"{place} cannot set the header {name}")
        if not _HEADER_VALUE.fullmatch(value):
            raise InputError(
                f"{place}: the header {name} must be one line of ASCII, with no space at its ends"
            )


def _signing_key(place: str, secret: str | None) -> bytes | None:
    if secret is None:
        return None
    try:
        key = base64.b64decode(secret[6:], validate=True) if secret.startswith("whsec_") else secret.encode()
    except ValueError:
        raise InputError(f"{place}: a secret that starts with whsec_ must go on in base64") from None
    if not key:
        raise InputError(f"{place}: the secret is empty")
    return key
