"""Values as trackers and test tools spell them."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Any, TypeVar
from unicodedata import normalize

import msgspec

from riskwarden.errors import InputError
from riskwarden_schemas.events import MAX_NAME_LENGTH

T = TypeVar("T")
Document = dict[str, Any]

MAX_AMOUNT = 1e12
MAX_TITLE_LENGTH = 1024
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def shaped(value: object, shape: type[T]) -> T:
    """Picks the fields that we use out of a payload, or names the one that is wrong."""
    try:
        return msgspec.convert(value, shape, strict=False)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise InputError(str(error)) from None


def parse_time(value: str | float, zone: tzinfo = UTC) -> datetime:
    """ISO 8601, also with a space before the zone or a `UTC` suffix, or epoch milliseconds."""
    try:
        if not isinstance(value, str) or (value.isdigit() and len(value) > len("20260131")):
            return _EPOCH + timedelta(milliseconds=float(value))
        spelling = value.strip().upper().replace(" UTC", "Z").replace(" +", "+").replace(" -", "-")
        moment = datetime.fromisoformat(spelling.replace("T ", "T"))
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(f"{str(value)[:40]!r} is not a time") from None


def optional_time(value: str | float | None) -> datetime | None:
    return parse_time(value) if value else None


def day_of(value: str | None) -> str | None:
    """A due or start day, which some trackers write as a time."""
    return parse_time(value[: len("2026-01-31")]).date().isoformat() if value else None


def amount(value: object, least: float = 0) -> float | None:
    """None for anything but a number that an event can hold."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (ValueError, OverflowError):
        return None
    return number if least <= number <= MAX_AMOUNT else None


def estimate(value: object) -> float | None:
    return amount(value, -MAX_AMOUNT)


def hours(seconds: object) -> float | None:
    number = amount(seconds)
    return None if number is None else number / 3600


def title(text: str | None) -> str | None:
    """Cut to length. JSON can hold half of a surrogate pair, which no event can."""
    return text[:MAX_TITLE_LENGTH].encode(errors="replace").decode() if text else None


def plain(name: str) -> str:
    """Without case, spaces or punctuation."""
    return _plain(name[:MAX_NAME_LENGTH])


def is_among(name: str | None, names: tuple[str, ...]) -> bool:
    return name is not None and plain(name) in _plain_set(names)


def has_label(labels: Iterable[str], names: tuple[str, ...]) -> bool:
    """`bug` also matches the scoped labels `type::bug`, `type: bug` and `kind/bug`."""
    return any(
        is_among(label, names) or is_among(label.replace("/", ":").rpartition(":")[2], names)
        for label in labels
    )


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, normalize("NFKC", name).casefold()))


@lru_cache(maxsize=64)
def _plain_set(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(plain, names)) - {""}
