"""The manual's tables of signals and commands, and the runbook as the page that alerts link to."""

import re
from collections.abc import Iterable, Mapping
from importlib import import_module

import typer
from markdown_it import MarkdownIt

from riskwarden.cli import COMMANDS
from riskwarden.signals.catalogue import CATALOGUE, SIGNALS
from riskwarden.signals.entries import Signal
from riskwarden.signals.scales import Dates, Scale, Seconds

_GENERATED = re.compile(r"(<!--(?!end)(\S+)-->\n).*?(?=<!--end-->)", re.DOTALL)
# The manual describes these once, for all commands.
_SHARED_OPTIONS = {"--json", "--config", "--url", "--file", "--at", "--day-first", "--decimal"}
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
    """Fills what follows `<!--commands-->`, `<!--thresholds-->`, or subjects' kinds: `<!--risk,plan-->`."""

    def fill(marked: re.Match[str]) -> str:
        kinds = marked[2].split(",")
        chosen = (signal for kind in kinds for signal in CATALOGUE if signal.subject.kind == kind)
        table = {"commands": _commands, "thresholds": _thresholds}.get(marked[2], lambda: _signals(chosen))
        return marked[1] + table() + "\n"

    return _GENERATED.sub(fill, page)


def runbook_page(runbook: str) -> str:
    body = MarkdownIt().enable("table").render(runbook)
    return _PAGE.format(re.sub(r"<h3>(\w+)", lambda name: f'<h3 id="{name[1].lower()}">{name[1]}', body))


def _commands() -> str:
    rows = ["Command | Options | Does", "---|---|---"]
    for name, module in COMMANDS.items():
        app = typer.Typer(add_completion=False)
        app.command(name)(import_module(module).command)
        command = typer.main.get_command(app)
        usage = [name]
        options: list[str] = []
        for each in command.params:
            if each.param_type_name == "argument":
                shown = each.metavar or each.opts[0].upper()
                usage.append(shown if each.required or "[" in shown else f"[{shown}]")
            elif each.opts[0] not in _SHARED_OPTIONS:
                flag = (each.secondary_opts if each.default is True else each.opts)[0]
                (usage if each.required else options).append(flag)
        cells = f"`{' '.join(usage)}`", f"`{' '.join(options)}`" if options else "", command.help or ""
        rows.append(" ".join(" | ".join(cell.replace("|", r"\|") for cell in cells).split()).rstrip("."))
    return "\n".join(rows) + "\n"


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
