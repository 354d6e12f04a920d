"""Units, as a column's name or a row under the header gives them."""

import re

from riskwarden.sources.values import fold
from riskwarden.sources.values.names import plain

_DAY = 86400
SECONDS_IN = {
    word: seconds
    for words, seconds in (
        ("us \N{GREEK SMALL LETTER MU}s microsecond microseconds", 1e-6),
        ("ms msec millisecond milliseconds", 1e-3),
        ("s sec secs second seconds", 1),
        ("min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", _DAY),
        ("week weeks", 7 * _DAY),
        ("month months", 365.25 / 12 * _DAY),
        ("year years", 365.25 * _DAY),
    )
    for word in words.split()
}
_OTHER_UNIT = re.compile(r"\(\D{0,20}\)|\[\D{0,20}\]|[-%$€£¥]")
_PLURAL = re.compile(r"(?<=\w)\(s\)")
# Also the words of `IntervalHours`.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")


def is_unit(cell: str) -> bool:
    return bool(_OTHER_UNIT.fullmatch(cell)) or fold(cell) in SECONDS_IN


def seconds_named(text: str) -> float | None:
    """How long the last unit of time is that this text names."""
    words = _WORD.findall(_PLURAL.sub("", plain(text)))
    return next((SECONDS_IN[word] for word in map(str.lower, words[::-1]) if word in SECONDS_IN), None)
