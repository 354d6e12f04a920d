"""What a Jira issue is at one moment, and how its changelog turns that back."""

from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from riskwarden.sources.jira.milestones import sprint_id, version_id
from riskwarden.sources.jira.shapes import ChangelogEntry, Item
from riskwarden.sources.jira.site import POINTS_NAMES, Site
from riskwarden.sources.trackers.changelog import Change
from riskwarden.sources.values import estimate, hours, is_among, parse_time
from riskwarden_schemas.config.sources import JiraSettings


class Facts(Struct, frozen=True):
    project_key: str | None
    type_name: str | None
    status: str | None
    category: str | None
    resolution: str | None
    points: float | None
    sprints: frozenset[str]
    versions: frozenset[str]
    spent_hours: float | None


def project_key(issue_key: object) -> str | None:
    return str(issue_key or "").rpartition("-")[0] or None


def points_field_of(item: Item, site: Site, settings: JiraSettings) -> str | None:
    """The points field that this item changes, if any. Data Center names the field and gives no id."""
    known = site.points_fields(settings)
    if item.field_id in known:
        return item.field_id
    for field_id in known:
        if item.field_id is None and is_among(item.name, (site.field_names.get(field_id, ""),)):
            return field_id
    unplaced = not known or (item.field_id is None and not site.field_names)
    names = (*POINTS_NAMES, *settings.points_fields)
    return (known[0] if known else item.name) if unplaced and is_among(item.name, names) else None


def changes_of(
    histories: list[ChangelogEntry], points_field: str | None, site: Site, settings: JiraSettings
) -> dict[str, list[Change[Facts]]]:
    """By field. Cloud lists the newest first and Data Center the oldest, so ids order those of one moment."""
    sprint_fields = site.sprint_fields(settings)
    changes: dict[str, list[Change[Facts]]] = {}
    for history in sorted(histories, key=lambda history: history.id):
        for item in history.items or () if history.created else ():
            name = item.name.lower()
            if item.field_id in sprint_fields:
                name = "sprint"
            elif name not in _UNDONE:
                changed = points_field_of(item, site, settings)
                name = "points" if changed and points_field in (None, changed) else ""
            if name:
                undo = partial(_undo, name, item, site)
                changes.setdefault(name, []).append((parse_time(history.created or 0), undo))
    return changes


_UNDONE = ("status", "resolution", "issuetype", "key", "timespent", "sprint", "fix version")


def _undo(name: str, item: Item, site: Site, facts: Facts) -> Facts:
    text = None if item.from_string is None else str(item.from_string)
    match name:
        case "status":
            return replace(facts, status=text, category=site.categories.get(str(item.from_id)))
        case "resolution":
            return replace(facts, resolution=text)
        case "issuetype":
            return replace(facts, type_name=text)
        case "key":
            return replace(facts, project_key=project_key(text) or facts.project_key)
        case "timespent":
            return replace(facts, spent_hours=hours(item.from_id or text))
        case "points":
            return replace(facts, points=estimate(text))
        case "sprint":
            numbers = filter(None, str(item.from_id or "").replace(" ", "").split(","))
            return replace(facts, sprints=frozenset(map(sprint_id, numbers)))
        case _:
            removed = {version_id(item.from_id)} if item.from_id else set()
            return replace(facts, versions=facts.versions - {version_id(item.to_id)} | removed)
