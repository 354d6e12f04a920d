"""The manual's tables of signals, and the runbook as the page that alerts link to."""

import re
from collections.abc import Iterable, Mapping

from markdown_it import MarkdownIt

from riskwarden.signals.catalogue import CATALOGUE, SIGNALS
from riskwarden.signals.entries import Signal
from riskwarden.signals.scales import Dates, Scale, Seconds

_GENERATED = re.compile(r"(<!--(?!end)(\S+)-->\n).*?(?=<!--end-->)", re.DOTALL)
_PAGE = """<!doctype html>
<!-- Generated from docs/runbook.md by `python -m deploy.generate`. -->
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Runbook · riskwarden</title>
<link rel="stylesheet" href="page.css">
<main>
{}</main>
</html>
"""


def with_tables(page: str) -> str:
    """Fills what follows `<!--thresholds-->`, or a list of subjects' kinds such as `<!--risk,plan-->`."""

    def fill(marked: re.Match[str]) -> str:
        kinds = marked[2].split(",")
        chosen = (signal for kind in kinds for signal in CATALOGUE if signal.subject.kind == kind)
        return marked[1] + (_thresholds() if kinds == ["thresholds"] else _signals(chosen)) + "\n"

    return _GENERATED.sub(fill, page)


def runbook_page(runbook: str) -> str:
    body = MarkdownIt().enable("table").render(runbook)
    return _PAGE.format(re.sub(r"<h3>(\w+)", lambda name: f'<h3 id="{name[1].lower()}">{name[1]}', body))


def _signals(signals: Iterable[Signal]) -> str:
    shared: dict[str | None, list[Signal]] = {}
    for signal in signals:
        shared.setdefault(signal.series or f"signal {signal.name}", []).append(signal)
    rows = ["Series | Signal | Meaning", "---|---|---"]
    for first, *others in shared.values():
        label = ",".join(first.label_names)
        series = f"`{first.series}{f'{{{label}}}' if label else ''}`" if first.series else "none"
        names = ", ".join(f"`{each.name}`" for each in (first, *others) if each.name)
        rows.append(f"{series} |{f' {names} ' if names else ''}| {first.meaning.removesuffix('.')}")
    return "\n".join(rows) + "\n"


def _thresholds() -> str:
    named: dict[tuple[str, str], list[str]] = {}
    for name, signal in SIGNALS.items():
        bounds = ""
        if isinstance(signal.read, Mapping):
            bounds = f" (`{signal.by}`: {signal.default or 'any'})"
        named.setdefault((signal.scale.expected(), _margin(signal.scale)), []).append(f"`{name}`{bounds}")
    rows = [f"{', '.join(names)} | {written} | {margin}" for (written, margin), names in named.items()]
    return "\n".join(["Signals | Threshold | Margin", "---|---|---", *rows]) + "\n"


def _margin(scale: Scale) -> str:
    if scale.clear_seconds:
        return f"clear for {scale.clear_seconds / 3600:g} h"
    if scale.relative_margin:
        return f"{scale.relative_margin:.0%} of it"
    if isinstance(scale, Dates):
        return Seconds().show(scale.margin)
    return scale.show(scale.margin) if scale.margin else "none"
