"""A ranking, and one risk's explanation, for a terminal."""

from collections.abc import Mapping, Sequence

from rich.console import Console

from riskwarden.cli.terminal import open_console, plain, table
from riskwarden.forecasts.risks import rank_within_levels
from riskwarden.formatting import UNKNOWN, percent
from riskwarden_schemas.config.risks import Scales
from riskwarden_schemas.events import PROBABILITY_LEVELS, SEVERITY_LEVELS
from riskwarden_schemas.status.risks import (
    RISK_LEVELS,
    AxisExplanation,
    RiskExplanation,
    RiskLevel,
    RiskStatus,
)

_NOTES = {
    "contested": "the experts are far apart, or a minority outweighed the rest; talk it over",
    "hesitant": "most belief lies between levels, so level and value may be understated",
    "incomplete": "nobody gave its probability, or nobody its severity",
    "occurred": "it has happened, so it is no longer priced",
    "overdue": "its mitigation is past its due date",
    "unreviewed": "nobody has assessed it for longer than `risks.review_every`",
}


def print_ranking(
    risks: Sequence[RiskStatus], closed: Sequence[RiskStatus], unassessed: Sequence[str], scales: Scales
) -> None:
    console = open_console()
    ranking = table("Risk", "Level", "Value", "P", "S", "Experts", "Conflict")
    for risk in risks:
        ranking.add_row(
            plain(_title(risk)),
            risk.level or UNKNOWN,
            _number(risk.value),
            _likeliest(risk.probability, PROBABILITY_LEVELS),
            _likeliest(risk.severity, SEVERITY_LEVELS),
            str(risk.experts),
            _number(risk.conflict),
        )
    console.print(ranking)
    for level, ranked in rank_within_levels(risks).items():
        if ranked:
            console.print(plain(f"At level {_level(level, scales)}: {' > '.join(ranked)}"))
    for note, meaning in _NOTES.items():
        if marked := [risk.risk for risk in risks if note in _notes(risk)]:
            console.print(plain(f"{note.capitalize()}: {', '.join(marked)} ({meaning})"))
    if closed:
        console.print(plain(f"Closed, so not ranked: {', '.join(risk.risk for risk in closed)}"))
    if unassessed:
        console.print(plain(f"Not assessed: {', '.join(unassessed)}"))
    if risks:
        console.print("P and S are the likeliest probability and severity. For more: --explain RISK")


def print_explanation(explanation: RiskExplanation, scales: Scales) -> None:
    console, risk = open_console(), explanation.status
    console.print(plain(f"{_title(risk)}: level {_level(risk.level, scales)}, value {_number(risk.value)}"))
    for note in _notes(risk):
        console.print(f"{note.capitalize()}: {_NOTES[note]}.")
    _print_axis(
        console, "Probability", explanation.probability, PROBABILITY_LEVELS, scales.shown()["probability"]
    )
    _print_axis(console, "Severity", explanation.severity, SEVERITY_LEVELS, scales.shown()["severity"])
    if explanation.cells:
        cells = table("Matrix cell", "Level", "Weight", "Value")
        for cell in explanation.cells:
            cells.add_row(
                cell.probability + cell.severity, cell.level, f"{cell.weight:g}", f"{cell.value:.4f}"
            )
        console.print("", cells)
    for expert, reason in explanation.left_out.items():
        console.print(plain(f"Left out: {expert} ({reason})"))


def _print_axis(
    console: Console, name: str, axis: AxisExplanation | None, levels: str, words: Sequence[str]
) -> None:
    if axis is None:
        console.print(f"\n{name}: everybody abstained.")
        return
    opinions = table(name, "Said", "Entropy", "Weight", "Conflict")
    for opinion in axis.opinions:
        opinions.add_row(
            plain(opinion.expert),
            _masses(opinion.masses, levels),
            _number(opinion.entropy),
            percent(opinion.weight),
            _number(opinion.conflict),
        )
    opinions.add_row("Average", _masses(axis.average, levels), "", "", _number(axis.conflict))
    opinions.add_row("Fused", _masses(axis.fused, levels))
    bounds = table("Level", "Belief", "Plausibility")
    for level, word, belief, plausibility in zip(levels, words, axis.belief, axis.plausibility, strict=True):
        bounds.add_row(plain(f"{level} {word}"), percent(belief), percent(plausibility))
    console.print("", opinions, "", bounds)


def _title(risk: RiskStatus) -> str:
    parts = risk.risk, risk.name, risk.owner and f"({risk.owner})"
    return " ".join(dict.fromkeys(filter(None, parts)))


def _notes(risk: RiskStatus) -> list[str]:
    applies = {"contested": risk.contested, "hesitant": risk.hesitant, "incomplete": risk.level is None}
    applies |= {
        "occurred": risk.status == "occurred",
        "overdue": risk.mitigation_overdue,
        "unreviewed": risk.review_overdue,
    }
    return [note for note in _NOTES if applies[note]]


def _level(level: RiskLevel | None, scales: Scales) -> str:
    return UNKNOWN if level is None else f"{level} {scales.level[RISK_LEVELS.index(level)]}"


def _number(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.2f}"


def _likeliest(masses: Sequence[float] | None, levels: str) -> str:
    mass, level = max(zip(masses, levels, strict=True)) if masses else (0, "")
    return f"{level}: {percent(mass)}" if mass else UNKNOWN


def _masses(masses: Mapping[str, float], levels: str) -> str:
    frame = "|".join(levels)
    return ", ".join(
        f"{'any' if key == frame else key.replace('|', ' or ')}: {percent(mass)}"
        for key, mass in masses.items()
    )
