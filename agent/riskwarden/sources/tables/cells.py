"""What the text of one cell says."""

import re
import unicodedata

_PUNCTUATION = re.compile(r"[\W_]+")
_MISSING = frozenset({"", "-", "\N{EN DASH}", "\N{EM DASH}", "?", "na", "n/a", "#n/a", "nan", "null"})


class StoredNumber(str):
    """A number that a workbook stored as one, so that its point is surely a decimal point."""

    __slots__ = ()


class CellError(ValueError):
    """Why the cell at `index` of a column cannot be read. The table adds the place."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(cause)
        self.index = index


def plain(text: str) -> str:
    """Turns full-width characters and unusual spaces into ordinary ones."""
    return unicodedata.normalize("NFKC", text)


def fold(text: str) -> str:
    """One spelling for names that differ only in case, spaces or punctuation."""
    return _PUNCTUATION.sub("", plain(text).casefold())


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def quoted(text: str) -> str:
    """A cell as a message shows it: short, and with no control characters."""
    return repr(text if len(text) <= 40 else text[:40] + "…")
