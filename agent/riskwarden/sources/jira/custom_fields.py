"""Finds an issue's values in custom fields, whose ids differ between sites: by name, or else by content."""

import re
from collections.abc import Iterable, Iterator

from riskwarden.sources.jira.facts import aspect_of, points_field_of
from riskwarden.sources.jira.milestones import JiraSprint, is_sprint, read_sprint, shown_day, sprint_id
from riskwarden.sources.jira.shapes import Item
from riskwarden.sources.jira.site import Site
from riskwarden.sources.trackers.meanings import is_blocked
from riskwarden.sources.values import Document, estimate

# "Story point estimate" on Cloud sites. It is only a last resort, as older sites number it otherwise.
_USUAL_POINTS_FIELD = "customfield_10016"
_RANK = re.compile(r"\d\|[0-9a-z]{1,16}:[0-9a-z]{0,254}")
_KEY = re.compile(r"[A-Z][A-Z0-9_]{1,99}-\d{1,12}")


class CustomFields:
    def __init__(self, raw: Document, changes: list[Item], site: Site) -> None:
        """`changes` come newest first."""
        self._raw, self._changes, self._site = raw, changes, site
        self._values = [value for name, value in raw.items() if value and name.startswith("customfield_")]

    def sprints(self) -> dict[str, JiraSprint]:
        site = self._site
        values = self._at(site.sprint_fields()) if site.settings.sprint_field else []
        sprints = {}
        for value in (*(values or self._values), *self._at(("closedSprints", "sprint"))):
            for sprint in map(read_sprint, filter(is_sprint, value if isinstance(value, list) else [value])):
                sprints[sprint_id(sprint.id)] = sprint
                if sprint.board:
                    site.boards[sprint_id(sprint.id)] = sprint.board
        return sprints

    def points(self) -> tuple[str | None, float | None]:
        """The field is None where this payload does not show which one holds the points."""
        site = self._site
        known = [name for name in site.points_fields() if site.was_asked or name in self._raw]
        for name in known or ([] if site.settings.points_fields else [_USUAL_POINTS_FIELD]):
            if (points := estimate(self._raw.get(name))) is not None:
                if not known:
                    site.learn_fields({name: "Story point estimate"})
                return name, points
        for item in self._changes:
            if changed := points_field_of(item, self._site):
                return changed, None if changed in known else estimate(item.to_string)
        return (known[0] if known else None), None

    def epic(self) -> tuple[bool, str | None]:
        """Whether the payload shows the epic for certain, and its key."""
        for value in self._at(("parent", "epic", *self._site.ids_of("Epic Link"))):
            if isinstance(key := value.get("key") if isinstance(value, dict) else value, str) and key:
                return True, key
        if self._site.was_asked:
            return True, None
        for item in self._changes:
            if aspect_of(item, self._site) == "parent":
                return True, str(item.to_string or "") or None
        # Data Center keeps the key in a field that a hook does not name.
        return False, next(self._matching(_KEY), None)

    def team(self) -> str | None:
        shaped = (each for each in self._values if isinstance(each, dict) and "isShared" in each)
        fields = self._site.team_fields()
        for value in self._at(fields) if fields else shaped:
            team = value[0] if isinstance(value, list) and value else value
            name = (
                team.get("title") or team.get("name") or team.get("value") if isinstance(team, dict) else team
            )
            # A field that holds a user is no team, and people's names are never stored.
            if name and not (isinstance(team, dict) and "displayName" in team):
                return str(name)
        return None

    def is_flagged(self) -> bool:
        options = (each[0] for each in self._values if isinstance(each, list) and isinstance(each[0], dict))
        return any(self._at(("flagged", *self._site.ids_of("Flagged")))) or any(
            is_blocked(str(option.get("value"))) for option in options
        )

    def rank(self) -> str | None:
        return next(self._matching(_RANK), None)

    def start(self) -> str | None:
        return next((shown_day(str(each)) for each in self._at(self._site.ids_of("Start date"))), None)

    def _at(self, names: Iterable[str]) -> list[object]:
        return [value for name in names if (value := self._raw.get(name))]

    def _matching(self, pattern: re.Pattern[str]) -> Iterator[str]:
        return (each for each in self._values if isinstance(each, str) and pattern.fullmatch(each))
