"""What Jira's statuses, resolutions and types mean."""

from typing import Literal

from riskwarden.sources.values import fold, is_among
from riskwarden_schemas.config.sources import Sources
from riskwarden_schemas.events import IssueState

# By key, as REST gives them, and by name, as exports do.
_CATEGORIES: dict[str, IssueState] = {
    **dict.fromkeys(("new", "todo"), "todo"),
    **dict.fromkeys(("indeterminate", "inprogress"), "doing"),
    **dict.fromkeys(("done", "complete", "completed"), "done"),
}
_TODO_STATUSES = (
    *("To Do", "Open", "New", "Backlog", "Reopened", "Selected for Development", "Ready", "Triage"),
    *("Ready for Dev", "Ready for Development", "Needs Triage", "Draft", "Planned", "Not Started"),
)
_DONE_STATUSES = ("Done", "Closed", "Resolved", "Complete", "Completed", "Released", "Fixed", "Shipped")


def state_of(
    status: str | None, category: str | None, resolution: str | None, sources: Sources
) -> IssueState:
    """By the configured status, else by its category, else by its name and whether it is resolved."""
    settings = sources.jira
    name = fold(status or "")
    state = next((state for each, state in settings.statuses.items() if fold(each) == name), None)
    # Boards without resolutions have a status such as "Won't do" instead.
    given_up = state is None and is_among(status, settings.dropped_resolutions)
    state = state or _CATEGORIES.get(fold(category or ""))
    if state is None:
        resolved = resolution and fold(resolution) != "unresolved"
        if is_among(status, _TODO_STATUSES) or not (status or resolved):
            return "todo"
        state = "done" if resolved or given_up or is_among(status, _DONE_STATUSES) else "doing"
    if state == "done" and (given_up or is_among(resolution, settings.dropped_resolutions)):
        return "dropped"
    return state


def kind_of(type_name: str | None, sources: Sources) -> Literal["bug", "task"] | None:
    if not type_name:
        return None
    return "bug" if is_among(type_name, sources.bugs) else "task"
