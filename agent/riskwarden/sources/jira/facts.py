"""What a Jira issue is at one moment, and how its changelog turns that back."""

from contextlib import suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from riskwarden.errors import InputError
from riskwarden.sources.jira.milestones import sprint_id, version_id
from riskwarden.sources.jira.shapes import ChangelogEntry, Item
from riskwarden.sources.jira.site import POINTS_NAMES, Site
from riskwarden.sources.trackers.changelog import Change
from riskwarden.sources.trackers.names import english
from riskwarden.sources.values import day_of, estimate, hours, is_among, parse_time

# The changelog's names for fields, in lower case.
_ASPECTS = {
    **{name: name for name in ("status", "resolution", "issuetype", "key", "timespent", "sprint", "duedate")},
    **{name: name for name in ("fix version", "flagged", "team")},
    **dict.fromkeys(("epic link", "parent", "issueparentassociation"), "parent"),
}


class Facts(Struct, frozen=True, kw_only=True):
    key: str
    project_key: str | None
    type_name: str | None
    status: str | None
    category: str | None
    resolution: str | None
    points: float | None
    sprints: frozenset[str]
    versions: frozenset[str]
    spent_hours: float | None
    # The key of its epic.
    parent: str | None
    flagged: bool
    team: str | None
    due: str | None


def project_key(issue_key: object) -> str | None:
    return str(issue_key or "").rpartition("-")[0] or None


def aspect_of(item: Item, site: Site) -> str | None:
    """Which fact an item changes, points aside."""
    if item.field_id:
        if item.field_id in site.sprint_fields():
            return "sprint"
        if item.field_id in site.team_fields():
            return "team"
    aspect = _ASPECTS.get(item.name.lower()) or _ASPECTS.get((english("fields", item.name) or "").lower())
    return None if aspect == "team" and site.settings.team_field else aspect


def points_field_of(item: Item, site: Site) -> str | None:
    """The points field that this item changes, if any. Data Center names the field and gives no id."""
    known = site.points_fields()
    if item.field_id in known:
        return item.field_id
    for field_id in known:
        if item.field_id is None and is_among(item.name, site.field_names.get(field_id, ())):
            return field_id
    unplaced = not known or (item.field_id is None and not any(map(site.field_names.get, known)))
    names = (*POINTS_NAMES, *site.settings.points_fields)
    is_points = is_among(item.name, names) or english("fields", item.name) in POINTS_NAMES
    return (known[0] if known else item.name) if unplaced and is_points else None


def changes_of(
    histories: list[ChangelogEntry], points_field: str | None, site: Site
) -> dict[str, list[Change[Facts]]]:
    """By aspect. Cloud lists the newest first and Data Center the oldest, so ids break ties."""
    changes: dict[str, list[Change[Facts]]] = {}
    for history in sorted(histories, key=lambda history: history.id):
        for item in history.items or () if history.created else ():
            aspect = aspect_of(item, site)
            if not aspect and (changed := points_field_of(item, site)) and points_field in (None, changed):
                aspect = "points"
            if aspect:
                undo = partial(_undo, aspect, item, site)
                changes.setdefault(aspect, []).append((parse_time(history.created or 0), undo))
    return changes


def _undo(aspect: str, item: Item, site: Site, facts: Facts) -> Facts:
    text = None if item.from_string is None else str(item.from_string)
    before: dict[str, object] = {}
    match aspect:
        case "status":
            before = {"status": text, "category": site.categories.get(str(item.from_id))}
        case "resolution" | "parent" | "team":
            before[aspect] = text or None
        case "issuetype":
            before["type_name"] = text
        case "key":
            before["project_key"] = project_key(text) or facts.project_key
            before["key"] = text or facts.key
        case "timespent":
            before["spent_hours"] = hours(item.from_id or text)
        case "points":
            before["points"] = estimate(text)
        case "flagged":
            before["flagged"] = bool(text)
        case "duedate":
            with suppress(InputError):
                before["due"] = day_of(str(item.from_id or text or ""))
        case "sprint":
            numbers = filter(None, str(item.from_id or "").replace(" ", "").split(","))
            before["sprints"] = frozenset(map(sprint_id, numbers))
        case _:
            removed = {version_id(item.from_id)} if item.from_id else set()
            before["versions"] = facts.versions - {version_id(item.to_id)} | removed
    return replace(facts, **before)
