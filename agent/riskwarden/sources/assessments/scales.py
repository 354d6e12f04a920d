"""The five-level scales that people use, and which of them a sheet's words belong to."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache

from riskwarden.sources.assessments.cells import LevelScale
from riskwarden.sources.tables.cells import quoted
from riskwarden_schemas.config.risks import PAPER_PROBABILITY, PAPER_SEVERITY, Scales
from riskwarden_schemas.events import PROBABILITY_LEVELS, SEVERITY_LEVELS

_LEVELS = {"probability": PROBABILITY_LEVELS, "severity": SEVERITY_LEVELS}
_PAPER = {"probability": PAPER_PROBABILITY, "severity": PAPER_SEVERITY}
_LOW_TO_HIGH = "Very low/VL/Negligible, Low/L, Medium/Moderate/Med/M, High/H, Very high/VH/Critical/Extreme"
# Any letter but a severity's code.
_WORD = re.compile(r"[^\W\d_a-e]", re.I)
# Levels are lowest first, with their synonyms. A rarer scale counts only where no usual one fits.
_USUAL = {
    "probability": (
        "Rare/Very unlikely/Highly unlikely/Remote, Unlikely, Possible/Moderate/Medium/Credible, "
        "Likely/Probable, Almost certain/Very likely/Highly likely/Certain/Near certain/Frequent",
        _LOW_TO_HIGH,
    ),
    "severity": (
        "Insignificant/Negligible/Trivial/Minimal, Minor, Moderate/Medium, Major, "
        "Severe/Catastrophic/Extreme/Critical",
        _LOW_TO_HIGH,
    ),
}
_RARER = {
    "probability": ("Improbable, Remote, Occasional, Probable/Likely, Frequent",),
    "severity": (
        "Negligible/Insignificant, Minor/Marginal, Moderate, Severe/Critical/Serious/Significant, "
        "Catastrophic/Extreme",
        "Negligible/Insignificant, Minor, Moderate, Significant/Serious, Severe/Critical",
        "Negligible/Insignificant, Minor, Significant/Serious, Major, Severe/Critical/Catastrophic",
    ),
}


@lru_cache(maxsize=16)
def candidates(axis: str, scales: Scales) -> tuple[list[LevelScale], list[LevelScale]]:
    """The usual scales, with the paper's first, and the rarer ones. A configured scale stands alone."""
    if words := getattr(scales, axis):
        return [LevelScale(axis, _LEVELS[axis], [[word] for word in words])], []
    usual, rarer = (
        [LevelScale(axis, _LEVELS[axis], [level.split("/") for level in text.split(", ")]) for text in texts]
        for texts in ((", ".join(_PAPER[axis]), *_USUAL[axis]), _RARER[axis])
    )
    return usual, rarer


def recognise(cells: dict[str, Collection[str]], scales: Scales) -> dict[str, LevelScale]:
    """Each axis's scale, from its distinct cells. Raises ValueError where the words leave the levels open."""
    cells = {axis: list(filter(_WORD.search, texts)) for axis, texts in cells.items()}
    fitting = {axis: _fitting(texts, *candidates(axis, scales)) for axis, texts in cells.items()}
    # A word that only the paper has, such as `Serious`, says what `Possible` means in the other column.
    is_papers = [[scale.words == _PAPER[axis] for scale in fits] for axis, fits in fitting.items()]
    if [True] not in is_papers or not all(map(any, is_papers)):
        for axis, fits in fitting.items():
            _require_agreement(axis, fits, cells[axis])
    return {axis: fits[0] for axis, fits in fitting.items()}


def _fitting(cells: Collection[str], usual: list[LevelScale], rarer: list[LevelScale]) -> list[LevelScale]:
    """If none reads every cell, the one that reads most, so that the message names the odd one out."""
    readings = {scale: [_reading(scale, cell) for cell in cells] for scale in (*usual, *rarer)}
    fits = [scale for scale, read in readings.items() if None not in read]
    if not fits:
        return [min(readings, key=lambda scale: readings[scale].count(None))]
    # Where `Severe` stands beside `Catastrophic`, the two are not synonyms.
    words = [cell for cell in cells if cell.isalpha()]
    scores = {scale: (-len(set(map(scale.key, words))), scale in rarer) for scale in fits}
    return [scale for scale in fits if scores[scale] == min(scores.values())]


def _reading(scale: LevelScale, cell: str) -> dict[str, float] | None:
    with suppress(ValueError):
        return scale.read(cell, 1)
    return None


def _require_agreement(axis: str, fits: Sequence[LevelScale], cells: Collection[str]) -> None:
    for other in fits[1:]:
        for cell in cells:
            if fits[0].read(cell, 1) != other.read(cell, 1):
                meanings = " but ".join(
                    f"{' or '.join(scale.read(cell, 1))} in [{', '.join(scale.words)}]"
                    for scale in (fits[0], other)
                )
                raise ValueError(
                    f"its words fit two {axis} scales: {quoted(cell)} is {meanings}. "
                    f"Set `risks.scales.{axis}` to your five words, or write the levels as numbers"
                )
