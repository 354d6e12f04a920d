"""The fields of a JSON payload."""

from typing import Any, TypeVar

import msgspec

from riskwarden.errors import InputError

T = TypeVar("T")
Document = dict[str, Any]

MAX_TITLE_LENGTH = 1024


def shaped(value: object, shape: type[T]) -> T:
    """Picks the fields that we use out of a payload, or names the one that is wrong."""
    try:
        return msgspec.convert(value, shape, strict=False)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise InputError(str(error)) from None


def title(text: str | None) -> str | None:
    """Cut to length. JSON can hold half of a surrogate pair, which no event can."""
    return text[:MAX_TITLE_LENGTH].encode(errors="replace").decode() if text else None
