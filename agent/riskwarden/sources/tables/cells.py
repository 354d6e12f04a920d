"""What the text of one cell says."""

_MISSING = frozenset({"", "-", "\N{EN DASH}", "\N{EM DASH}", "?", "na", "n/a", "#n/a", "nan", "null"})


class CellError(ValueError):
    """Why the cell at `index` of a column cannot be read. The table adds the place."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(cause)
        self.index = index


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def quoted(text: str) -> str:
    """A cell as a message shows it: short, and with no control characters."""
    return repr(text if len(text) <= 40 else text[:40] + "…")
