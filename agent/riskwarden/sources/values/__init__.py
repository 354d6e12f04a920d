"""Names, numbers and times as people, trackers and test tools spell them."""

from riskwarden.sources.values.names import fold, has_label, is_among
from riskwarden.sources.values.numbers import MAX_AMOUNT, amount, estimate, hours
from riskwarden.sources.values.payloads import MAX_TITLE_LENGTH, Document, shaped, title
from riskwarden.sources.values.times import day_of, optional_time, parse_time

__all__ = [
    "MAX_AMOUNT",
    "MAX_TITLE_LENGTH",
    "Document",
    "amount",
    "day_of",
    "estimate",
    "fold",
    "has_label",
    "hours",
    "is_among",
    "optional_time",
    "parse_time",
    "shaped",
    "title",
]
