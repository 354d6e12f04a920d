"""What differs between Jira sites: the ids of fields and statuses, and the boards of sprints."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from riskwarden.sources.values import fold, is_among
from riskwarden_schemas.config.sources import JiraSettings

POINTS_NAMES = ("Story Points", "Story point estimate")


@dataclass
class Site:
    """An import asks the site. Otherwise this holds what the payloads themselves give away."""

    field_names: dict[str, str] = field(default_factory=dict)
    categories: dict[str, str] = field(default_factory=dict)
    boards: dict[str, int] = field(default_factory=dict)

    def learn_fields(self, names: Mapping[str, object], settings: JiraSettings) -> None:
        wanted = (*POINTS_NAMES, *settings.points_fields, settings.sprint_field or "Sprint")
        for field_id, name in names.items():
            if isinstance(name, str) and is_among(name, wanted):
                self.field_names[field_id] = name

    def points_fields(self, settings: JiraSettings) -> list[str]:
        return [each for name in settings.points_fields or POINTS_NAMES for each in self._ids_of(name)]

    def sprint_fields(self, settings: JiraSettings) -> list[str]:
        return self._ids_of(settings.sprint_field or "Sprint")

    def _ids_of(self, name: str) -> list[str]:
        if name.startswith("customfield_"):
            return [name]
        return sorted(field_id for field_id, each in self.field_names.items() if fold(each) == fold(name))
