"""What an expert wrote in one cell: a level, a hesitation between levels, and how sure they are."""

import re
from collections.abc import Sequence

from riskwarden.sources.tables.cells import is_missing, quoted
from riskwarden.sources.values import fold
from riskwarden.sources.values.names import plain
from riskwarden.sources.values.numbers import parse_number

_MAX_LENGTH = 300
_NO_VIEW = frozenset({"dontknow", "idontknow", "donotknow", "unknown", "noidea", "abstain", "notsure"})
_MASS = r"(?:\d*[.,]\d+(?:e-?\d+)?|\d+) ?%|[01]?[.,]\d+(?:e-?\d+)?"
# Levels and then a mass: `4: 80%`, `Possible (0.8)`, `D = 1`, `3 or 4 80%`.
_STATEMENT = re.compile(
    rf"(?P<levels>[^;]+?)(?: ?[:=(@] ?(?P<marked>{_MASS}|\d+) ?\)?|(?: ?[-,])? (?P<bare>{_MASS}))"
    r"(?: ?[;,+] ?| and | |\.?$)"
)
_ALTERNATIVES = re.compile(r" or |[|/,]")
_RANGE = re.compile(r" to |[-\N{EN DASH}\N{EM DASH}]")


class LevelScale:
    """The spellings of five levels: code, number, word, or a code with its word."""

    def __init__(self, name: str, levels: str, synonyms: Sequence[Sequence[str]]) -> None:
        self.name = name
        self.levels = levels
        self.words = tuple(words[0] for words in synonyms)
        self._spellings: dict[str, str] = {}
        named = [(level, word) for level, words in zip(levels, synonyms, strict=True) for word in words]
        for level, word in named:
            for code in (level, str(levels.index(level) + 1)):
                for spelling in (code, f"level {code}", f"{code} {word}", f"{word} {code}"):
                    self._spellings[fold(spelling)] = level
        self._spellings |= {fold(word) or word: level for level, word in named}

    def key(self, text: str) -> str | None:
        """`3|4` for `3 or 4`, `Even/Possible` or `3-4`. None if the text names no levels of this scale."""
        text = _tidy(text)
        if level := self._level(text):
            return level
        parts = _RANGE.split(text)
        ends = [self._level(part) for part in parts]
        # `4 - Possible` is a code with its word, on another scale, and no range.
        if (
            len(ends) == 2
            and ends[0]
            and ends[1]
            and parts[0].strip().isdigit() == parts[1].strip().isdigit()
        ):
            first, last = sorted((self.levels.index(ends[0]), self.levels.index(ends[1])))
            return "|".join(self.levels[first : last + 1])
        named = [self._level(part) for part in _ALTERNATIVES.split(text)]
        # `3,5` may be a decimal number.
        if None in named or re.fullmatch(r"\d,\d", text):
            return None
        return "|".join(level for level in self.levels if level in named)

    def read(self, cell: str, sureness: float) -> dict[str, float]:
        """`sureness` is the mass of levels that come with none. Raises ValueError with the cause."""
        if is_blank(cell):
            return {}
        if key := self.key(cell):
            return {key: sureness}
        text = _tidy(cell)
        masses: dict[str, float] = {}
        position = 0
        while position < len(text):
            statement = _STATEMENT.match(text, position) if len(text) <= _MAX_LENGTH else None
            if statement is None or not (key := self.key(statement["levels"])):
                raise self.unknown_level(cell)
            masses[key] = masses.get(key, 0) + read_mass(statement["marked"] or statement["bare"])
            position = statement.end()
        return masses

    def unknown_level(self, cell: str) -> ValueError:
        return ValueError(
            f"{quoted(cell)} is not a {self.name} level: use {self.levels[0]} to {self.levels[-1]} or "
            f"{', '.join(self.words)}, with how sure you are if you like, as in '{self.levels[3]}: 80%'; "
            f"`risks.scales.{self.name}` sets other words"
        )

    def _level(self, text: str) -> str | None:
        text = text.strip()
        # Folding drops signs, and neither `-4` nor `.4` nor `4%` nor `<4` is level 4.
        if re.search(r"^[-.,<>]|[%+]$", text) or not text:
            return None
        if text[0].isdigit() and (number := parse_number(text, ".") or parse_number(text, ",")):
            text = f"{number:g}"
        return self._spellings.get(fold(text) or text)


def is_blank(cell: str) -> bool:
    return is_missing(cell) or fold(cell) in _NO_VIEW


def mass_number(cell: str) -> float | None:
    """A mass is small, so a comma in it is always a decimal comma."""
    return parse_number(plain(cell).replace(",", "."), ".")


def read_mass(cell: str, *, in_percent: bool = False) -> float:
    """`in_percent` says that a number without a percent sign is a percentage too."""
    if cell.lower() in ("x", "\N{CHECK MARK}"):
        return 1.0
    mass = mass_number(cell)
    if mass is None or mass < 0:
        raise ValueError(f"{quoted(cell)} is not a mass: write it like 80% or 0.8")
    if in_percent and "%" not in plain(cell):
        mass /= 100
    if mass > 1:
        raise ValueError(f"{quoted(cell)} is more than 100%: write it like 80% or 0.8")
    return mass


def _tidy(text: str) -> str:
    lines = (" ".join(line.split()) for line in plain(text[: 2 * _MAX_LENGTH]).lower().splitlines())
    return "; ".join(line for line in lines if line)
