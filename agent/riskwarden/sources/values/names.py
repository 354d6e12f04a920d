"""Names, whatever their case, spaces and punctuation."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from riskwarden_schemas.events import MAX_NAME_LENGTH

_PUNCTUATION = re.compile(r"[\W_]+")


def plain(text: str) -> str:
    """Turns full-width characters and unusual spaces into ordinary ones."""
    return unicodedata.normalize("NFKC", text)


def fold(name: str) -> str:
    """One spelling for names that differ only in case, spaces or punctuation."""
    return _fold(name[:MAX_NAME_LENGTH])


def is_among(name: str | None, names: tuple[str, ...]) -> bool:
    return name is not None and fold(name) in _folded(names)


def has_label(labels: Iterable[str], names: tuple[str, ...]) -> bool:
    """`bug` also matches the scoped labels `type::bug`, `type: bug` and `kind/bug`."""
    return any(
        is_among(label, names) or is_among(label.replace("/", ":").rpartition(":")[2], names)
        for label in labels
    )


@lru_cache(maxsize=4096)
def _fold(name: str) -> str:
    return _PUNCTUATION.sub("", plain(name).casefold())


@lru_cache(maxsize=64)
def _folded(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(fold, names)) - {""}
