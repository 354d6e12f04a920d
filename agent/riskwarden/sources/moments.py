"""A table of the moments at which a backtest forecasts."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from riskwarden.errors import InputError
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.tables import fold, read_table_file
from riskwarden.state.project import Project

MAX_MOMENTS = 100_000


class ChosenMoment(NamedTuple):
    project: str
    time: datetime
    # Empty for a forecast of flow.
    milestone: str


def read_moments(path: Path, options: ReadOptions, projects: Mapping[str, Project]) -> list[ChosenMoment]:
    """With a single project, the table need not name it."""
    table = read_table_file(path, lambda header: "time" in map(fold, header))
    names, times, milestones = (table.column(name) for name in ("project", "time", "milestone"))
    if times is None or (names is None and len(projects) != 1):
        raise InputError(f"{path}: the table needs the columns project and time, and may have milestone")
    if len(table.rows) > MAX_MOMENTS:
        raise InputError(f"{path}: a backtest takes at most {MAX_MOMENTS:,} moments")
    moments = []
    for index, (row, time) in enumerate(
        zip(table.rows, table.times(times, options.day_first, options.zone), strict=True)
    ):
        name = options.project or (next(iter(projects)) if names is None else row[names])
        milestone = "" if milestones is None else row[milestones]
        if time is None:
            raise InputError(f"{table.place(index, times)}: the time is missing")
        if name not in projects:
            raise InputError(f"{table.place(index, names)}: the history has no project {name!r}")
        if milestone and milestone not in projects[name].backlog.milestones:
            raise InputError(
                f"{table.place(index, milestones)}: project {name!r} has no milestone with the id "
                f"{milestone!r}"
            )
        moments.append(ChosenMoment(name, time, milestone))
    return moments
