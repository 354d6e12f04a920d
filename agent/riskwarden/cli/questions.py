"""What the commands share that ask a running agent or, with `--file`, work offline."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import msgspec
import typer

from riskwarden.errors import InputError
from riskwarden_schemas.config import Config

if TYPE_CHECKING:
    from riskwarden.forecasts.scorer import Scorer
    from riskwarden.state.project import Project
    from riskwarden_schemas.events import Event

T = TypeVar("T")
HistoryFiles = Annotated[
    list[Path] | None, typer.Option("--file", help="Use this history, not a running agent. Repeatable.")
]


@dataclass
class Question:
    """Each way imports only what it needs, so that asking an agent starts quickly."""

    config: Config
    files: list[Path] | None
    at: str | None
    url: str | None

    def about_project(
        self,
        project: str,
        route: str,
        query: msgspec.Struct,
        shape: type[T],
        answer: Callable[["Project", "Scorer", datetime], T],
    ) -> T:
        """`answer` is what the route does with the project."""
        if not self.files:
            return self.ask_agent(route, query, shape)
        from riskwarden.forecasts.scorer import Scorer
        from riskwarden.replay import fold_until

        events, moment = self.history(project)
        projects = fold_until(events, moment).projects
        require_project(project, projects)
        return answer(projects[project], Scorer.from_config(self.config), moment)

    def ask_agent(self, route: str, query: msgspec.Struct, shape: type[T]) -> T:
        from riskwarden.cli.connect import connect

        if self.at is not None:
            raise InputError("--at needs --file: a running agent answers for the present")
        return connect(self.url, self.config).get(route, shape, msgspec.to_builtins(query))

    def history(self, project: str | None = None) -> tuple[list["Event"], datetime]:
        """The events that bear on `project`, and the moment. Files that name none are about this one."""
        from riskwarden.cli.offline import read_history
        from riskwarden.sources.options import DEFAULT_PROJECT, ReadOptions
        from riskwarden_schemas.events import ANY_PROJECT

        events, moment = read_history(self.files or [], ReadOptions(self.config, datetime.now(UTC)), self.at)
        if project and all(event.project == DEFAULT_PROJECT for event in events):
            for event in events:
                event.project = project
        # Otherwise all are kept, so that the error can name the projects that there are.
        if project and any(event.project == project and event.time <= moment for event in events):
            events = [event for event in events if event.project in (project, ANY_PROJECT)]
        return events, moment


def require_project(project: str, projects: Collection[str]) -> None:
    if project not in projects:
        known = ", ".join(sorted(projects)[:10]) or "none at that time"
        raise InputError(f"there is no project named {project!r}; the files hold {known}")
