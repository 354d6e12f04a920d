"""Which projects a tracker's key or path belongs to."""

from fnmatch import fnmatchcase

from riskwarden.sources.options import DEFAULT_PROJECT, ReadOptions
from riskwarden.sources.values import title
from riskwarden_schemas.events import ANY_PROJECT


def projects_of(vendor: str, origin: str | None, options: ReadOptions) -> list[str]:
    """Unless configured otherwise, a Jira key or a repository's path is its project's name."""
    if options.project:
        return [options.project]
    if not origin:
        return [DEFAULT_PROJECT]
    sources = options.config.sources
    listed = [
        name
        for name, parts in sources.projects.items()
        if any(fnmatchcase(origin.lower(), pattern.lower()) for pattern in parts.origins(vendor))
    ]
    return listed if listed or sources.only_listed else [origin]


def any_holder(options: ReadOptions) -> str:
    """The project of a sprint, version or worklog whose payload names none."""
    return options.project or ANY_PROJECT


def default_team(origin: str | None, project: str) -> str | None:
    """Where an issue came from, if its project may have other sources too."""
    return None if origin == project else title(origin)
