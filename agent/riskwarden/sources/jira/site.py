"""What differs between Jira sites: the ids of fields and statuses, and the boards of sprints."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from riskwarden.sources.trackers.names import english
from riskwarden.sources.values import fold, is_among
from riskwarden_schemas.config.sources import JiraSettings

POINTS_NAMES = ("Story Points", "Story point estimate")
CUSTOM_FIELDS = (*POINTS_NAMES, "Sprint", "Epic Link", "Flagged", "Team", "Rank", "Start date")


@dataclass
class Site:
    """An import asks the site. Otherwise this holds what the payloads themselves give away."""

    settings: JiraSettings
    # Of the custom fields that we read: every name that each goes by.
    field_names: dict[str, tuple[str, ...]] = field(default_factory=dict)
    categories: dict[str, str] = field(default_factory=dict)
    boards: dict[str, int] = field(default_factory=dict)
    # Whether the site was asked, so that a field which is not known does not exist.
    was_asked: bool = False
    url: str | None = None
    _ids: dict[str, list[str]] = field(default_factory=dict)

    def learn_fields(self, names: Mapping[str, object]) -> None:
        for field_id, name in names.items():
            if isinstance(name, str) and name not in self.field_names.get(field_id, ()):
                self.learn_field(field_id, name)

    def learn_field(self, field_id: str, *names: str | None) -> None:
        settings = self.settings
        chosen = (*settings.points_fields, settings.sprint_field or "", settings.team_field or "")
        known = tuple(filter(None, (*names, *(english("fields", name) for name in names))))
        if field_id in chosen or any(is_among(name, (*CUSTOM_FIELDS, *chosen)) for name in known):
            self.field_names[field_id] = (*self.field_names.get(field_id, ()), *known)
            self._ids.clear()

    def points_fields(self) -> list[str]:
        return [each for name in self.settings.points_fields or POINTS_NAMES for each in self.ids_of(name)]

    def sprint_fields(self) -> list[str]:
        return self.ids_of(self.settings.sprint_field or "Sprint")

    def team_fields(self) -> list[str]:
        return self.ids_of(self.settings.team_field or "Team")

    def custom_fields(self) -> list[str]:
        chosen = (*self.points_fields(), *self.sprint_fields(), *self.team_fields())
        return sorted({*chosen, *self.field_names})

    def ids_of(self, name: str) -> list[str]:
        if name.startswith("customfield_"):
            return [name]
        if name not in self._ids:
            self._ids[name] = sorted(
                field_id for field_id, each in self.field_names.items() if fold(name) in map(fold, each)
            )
        return self._ids[name]
