"""A digest on one screen."""

import re
from collections import Counter, defaultdict
from datetime import tzinfo

from riskwarden.formatting import counted, day, some_of
from riskwarden.signals.project import WORST_FIRST
from riskwarden_schemas.status.digest import Digest, DigestItem, ProjectDigest
from riskwarden_schemas.status.findings import ProjectState

STATE_WORDS: dict[ProjectState, str] = {
    "at-risk": "at risk",
    "stale": "stale",
    "watch": "on watch",
    "unknown": "unknown",
    "on-track": "on track",
}
_PROJECTS, _ITEM_LINES, _NAMES, _LINE_LENGTH = 6, 18, 8, 320
_MARKUP = re.compile(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[#>+=-]")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)] )")
_HTML = re.compile(r"<(?=[^\d\s])|&(?=#?\w+;)")


def as_markdown(digest: Digest, zone: tzinfo, url: str | None) -> str:
    since, until = (day(time.astimezone(zone)) for time in (digest.since, digest.time))
    blocks = [f"# Projects from {since} to {until}", headline(digest)]
    shown, rest = digest.projects[:_PROJECTS], digest.projects[_PROJECTS:]
    for project in shown:
        findings = "".join(f" {_text(finding)}." for finding in project.findings)
        lines = [f"**{_text(project.project)}**: {standing(project)}.{findings}"]
        items = _first(project.items, _ITEM_LINES // len(shown))
        lines += [f"- {_text(item.text)}." for item in items]
        if more := len(project.items) - len(items):
            lines[-1] += f" (And {more:,} more.)"
        blocks.append("\n".join(lines))
    others: defaultdict[str, list[str]] = defaultdict(list)
    for project in rest:
        others[STATE_WORDS[project.state]].append(project.project)
    for title, groups in (("Also", others), ("No news", quiet_groups(digest))):
        if groups:
            parts = (f"{_names(names)} ({state})" for state, names in groups.items())
            blocks.append(f"{title}: {'; '.join(parts)}.")
    if digest.not_compared:
        blocks.append(f"Too many to compare with their past: {_names(digest.not_compared)}.")
    if url:
        blocks.append(f"In full: {url.rstrip('/')}/digest?since={since}")
    return "\n\n".join(blocks) + "\n"


def headline(digest: Digest) -> str:
    states = Counter(project.state for project in digest.projects)
    states.update({state: len(names) for state, names in digest.quiet.items()})
    parts = [f"{states[state]:,} {STATE_WORDS[state]}" for state in WORST_FIRST if states[state]]
    if digest.not_compared:
        parts.append(f"{len(digest.not_compared):,} not compared")
    if not parts:
        return "There are no projects yet."
    items = [item for project in digest.projects for item in project.items]
    tallies = (
        (sum(item.kind == "date" and (item.days or 0) > 0 for item in items), "date", "slipped"),
        (sum(item.kind == "plan" for item in items), "plan", "fired"),
        (sum(item.kind == "mitigation" for item in items), "mitigation", "overdue"),
    )
    news = ", ".join(f"{counted(count, noun)} {verb}" for count, noun, verb in tallies if count)
    total = counted(states.total() + len(digest.not_compared), "project")
    return f"{total}: {', '.join(parts)}." + (f" {news}." if news else "")


def standing(project: ProjectDigest) -> str:
    changed = project.state_before not in (None, project.state)
    was = f", was {STATE_WORDS[project.state_before]}" if project.state_before and changed else ""
    return STATE_WORDS[project.state] + was + (", not compared with its past" if project.skipped else "")


def quiet_groups(digest: Digest) -> dict[str, list[str]]:
    return {STATE_WORDS[state]: names for state, names in digest.quiet.items()}


def _first(items: list[DigestItem], count: int) -> list[DigestItem]:
    """One of each kind before a second of any, and what needs action before what is only news."""
    seen: Counter[str] = Counter()
    ranks = []
    for index, item in enumerate(items):
        seen[item.kind] += 1
        ranks.append((seen[item.kind], item.kind not in ("date", "plan", "mitigation"), index))
    return [items[index] for index in sorted(index for *_, index in sorted(ranks)[:count])]


def _names(names: list[str]) -> str:
    return some_of([*map(_text, names[:_NAMES]), *names[_NAMES:]], _NAMES)


def _text(text: str) -> str:
    """Users' words must not become markup, start a line, drive a terminal or call @channel in a chat."""
    text = "".join(filter(str.isprintable, " ".join(text.split())))
    if len(text) > _LINE_LENGTH:
        text = text[:_LINE_LENGTH] + "…"
    text = _LIST_NUMBER.sub(r"\g<0>\\", _MARKUP.sub(r"\\\g<0>", text))
    text = _HTML.sub(lambda match: "&lt;" if match[0] == "<" else "&amp;", text)
    return text.replace("@", "@\N{ZERO WIDTH SPACE}")
