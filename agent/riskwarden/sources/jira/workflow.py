"""What Jira's statuses and resolutions mean."""

from riskwarden.sources.trackers.meanings import (
    Guesses,
    Outcome,
    configured,
    guess,
    is_undelivered,
    named_state,
    outcome_of,
)
from riskwarden.sources.trackers.names import english
from riskwarden.sources.values import is_among
from riskwarden_schemas.config.sources import JiraSettings
from riskwarden_schemas.events import IssueState

_CATEGORY_KEYS: dict[str | None, IssueState] = {"new": "todo", "indeterminate": "doing", "done": "done"}


def state_of(
    status: str | None, category: str | None, resolution: str | None, settings: JiraSettings
) -> tuple[IssueState, Guesses]:
    """By the configured status, else by its category, else by its name and whether it is resolved."""
    if english("resolutions", resolution) == "Unresolved":
        resolution = None
    guesses: Guesses = ()
    state = configured(settings.statuses, status)
    # Boards without resolutions have a status such as "Won't do" instead.
    given_up = state is None and _is_given_up(status, settings)
    # REST gives a category's key, and an export its name.
    state = state or _CATEGORY_KEYS.get(category) or named_state(category)
    if state is None:
        named = named_state(status)
        if named == "todo" or not (status or resolution):
            return "todo", ()
        state = "done" if resolution or given_up or named in ("done", "dropped") else "doing"
        if status and not (named or given_up):
            guesses = guess("jira.statuses", state, status)
    if state == "done" and given_up:
        return "dropped", ()
    if state == "done" and resolution:
        state, doubt = _outcome(resolution, settings)
        guesses += doubt
    return state, guesses


def _outcome(resolution: str, settings: JiraSettings) -> tuple[Outcome, Guesses]:
    if outcome := configured(settings.resolutions, resolution):
        return outcome, ()
    if settings.dropped_resolutions is None:
        return outcome_of("jira", resolution)
    return "dropped" if _is_given_up(resolution, settings) else "done", ()


def _is_given_up(name: str | None, settings: JiraSettings) -> bool:
    listed = settings.dropped_resolutions
    if listed is None:
        return is_undelivered(name)
    return is_among(name, listed)
