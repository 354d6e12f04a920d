"""The tree of iterations: a leaf is a sprint, and a node that has dates and children is a release."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct, field

from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.changelog import timebox_versions
from riskwarden.sources.trackers.projects import projects_of
from riskwarden.sources.values import day_of, title
from riskwarden_schemas.events import Milestone

# Azure DevOps allows no deeper tree.
MAX_DEPTH = 14
_MAX_PATH_IN_ID = 230


class IterationDates(Struct, rename="camel"):
    start_date: str | None = None
    finish_date: str | None = None


class Node(Struct):
    name: str
    attributes: IterationDates = field(default_factory=IterationDates)
    children: list["Node"] = []


def iteration_id(path: list[str]) -> str:
    """By path, since that is all that hooks tell."""
    return "azure:iteration:" + "/".join(path)[-_MAX_PATH_IN_ID:]


def iteration_ids(path: list[str]) -> list[str]:
    """An item is in its iteration and in all above it. The root is the project's backlog."""
    return [iteration_id(path[:depth]) for depth in range(2, len(path) + 1)]


def mentioned_iteration(project: str, time: datetime, path: list[str]) -> Milestone:
    return Milestone(
        project,
        time,
        iteration_id(path),
        name=title(path[-1]),
        goal="commitment",
        kind="sprint",
        unseen=("start", "due", "closed", "goal", "kind"),
    )


def walk(node: Node, above: list[str]) -> Iterator[tuple[list[str], Node]]:
    path = [*above, node.name]
    yield path, node
    for child in node.children:
        yield from walk(child, path)


def iteration_events(root: Node, options: ReadOptions) -> Iterator[Milestone]:
    for path, node in walk(root, []):
        for project in projects_of("azure", root.name, options) if node.attributes.finish_date else ():
            listed = Milestone(
                project,
                options.now,
                iteration_id(path),
                start=day_of(node.attributes.start_date),
                due=day_of(node.attributes.finish_date),
                name=title(node.name),
                goal="scope" if node.children else "commitment",
                kind="release" if node.children else "sprint",
            )
            yield from timebox_versions(listed, options) if node is not root else ()
