"""What statuses, resolutions and types mean, and which of those meanings are guesses."""

import re
from collections.abc import Mapping
from typing import Literal, TypeVar

from riskwarden.sources.trackers.names import english
from riskwarden.sources.values import fold, is_among, title
from riskwarden_schemas.config.sources import Sources, TypeRole
from riskwarden_schemas.events import IssueState

T = TypeVar("T")
# Entries of `Issue.guessed`.
Guesses = tuple[str, ...]
Outcome = Literal["done", "dropped"]

_STATES: dict[str | None, IssueState] = {
    "To Do": "todo",
    "In Progress": "doing",
    "Blocked": "doing",
    "Done": "done",
}
_LEFT_OUT: dict[str | None, TypeRole] = {"Epic": "epic", "Sub-task": "subtask"}
_BUG_WORD = re.compile(r"\b(bug|defect)\b", re.IGNORECASE)
_REFUSAL = re.compile(
    r"^(no|not|non|won.?t|can.?t|cannot|nicht|kein|ne|não|niet|nie|не)\b"
    r"|\b(will|wird) n|dupli|obsol|cancel|reject|invalid|stale|abandon|inactiv",
    re.IGNORECASE,
)
_MAX_GUESSED_NAME = 80


def configured(settings: Mapping[str, T], *names: str | None) -> T | None:
    """The setting for the first of these names that has one."""
    if not settings:
        return None
    folded = {fold(name): value for name, value in settings.items()}
    return next((folded[fold(name)] for name in names if name and fold(name) in folded), None)


def guess(setting: str, meaning: str, name: str) -> Guesses:
    return (f"{setting}:{meaning}:{title(name[:_MAX_GUESSED_NAME])}",)


def named_state(status: str | None) -> IssueState | None:
    """What a status of this name usually means."""
    return _STATES.get(english("statuses", status)) or ("dropped" if is_undelivered(status) else None)


def is_undelivered(name: str | None) -> bool:
    return english("resolutions", name) not in (None, "Unresolved", "Done")


def is_blocked(name: str | None) -> bool:
    return english("statuses", name) == "Blocked"


def outcome_of(vendor: str, resolution: str) -> tuple[Outcome, Guesses]:
    """Of a closed issue, by the name of its resolution."""
    if is_undelivered(resolution):
        return "dropped", ()
    if english("resolutions", resolution) or named_state(resolution) == "done":
        return "done", ()
    outcome: Outcome = "dropped" if _REFUSAL.search(resolution) else "done"
    return outcome, guess(f"{vendor}.resolutions", outcome, resolution)


def role_of(vendor: str, type_name: str | None, sources: Sources) -> tuple[TypeRole, Guesses]:
    """A name in the settings stands for its translations too."""
    if not type_name:
        return "task", ()
    known = english("types", type_name)
    if role := configured(sources.tracker(vendor).types, type_name, known):
        return role, ()
    if is_among(type_name, sources.left_out) or is_among(known, sources.left_out):
        return _LEFT_OUT.get(known, "left_out"), ()
    if is_among(type_name, sources.bugs) or is_among(known, sources.bugs):
        return "bug", ()
    if known:
        return "task", ()
    role = "bug" if (word := _BUG_WORD.search(type_name)) and is_among(word[0], sources.bugs) else "task"
    return role, guess(f"{vendor}.types", role, type_name)
