"""Reading and comparing the secrets that requests offer."""

import hmac
import os
from base64 import b64decode
from contextlib import suppress

from riskwarden_schemas.config.http import HttpSettings

TOKEN_VARIABLE = "RISKWARDEN_TOKEN"


def configured_token(settings: HttpSettings) -> str | None:
    return settings.token or os.environ.get(TOKEN_VARIABLE) or None


def basic_password(authorization: str) -> str:
    """Empty unless the header is HTTP basic authentication."""
    scheme, _, credentials = authorization.partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "basic":
            return b64decode(credentials).decode().partition(":")[2]
    return ""


def same_secret(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
