"""From each row's dates to its item's history."""

import logging
from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec.structs import replace

from riskwarden.errors import InputError
from riskwarden.sources.jira import workflow
from riskwarden.sources.options import DEFAULT_PROJECT, ReadOptions
from riskwarden.sources.tables import Table, is_missing
from riskwarden.sources.tables.cells import quoted
from riskwarden.sources.trackers.meanings import Guesses, guess, role_of
from riskwarden.sources.values import estimate, is_among, title
from riskwarden.sources.values.names import plain
from riskwarden.sources.work_items.columns import find_columns
from riskwarden_schemas.config.work_items import WorkItemField
from riskwarden_schemas.events import Event, Issue, IssueState, Milestone

# A date alone is the start of its day, and a table's zone may be ahead of ours.
_SLACK = timedelta(days=1)
_MAX_ID_LENGTH = 200
_IN_PROGRESS = ("In Progress", "Doing", "Active", "Started")
_REMOVED = ("Removed", "Deleted", "Dropped")

logger = logging.getLogger(__name__)


def work_item_events(table: Table, options: ReadOptions) -> list[Event]:
    return list(_WorkItems(table, options).events())


class _WorkItems:
    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._table, self._options = table, options
        self._columns = find_columns(table.header, options)
        if not table.rows:
            raise InputError(f"{table.name}: it holds no work items")
        named = options.config.work_items.columns
        needed: tuple[WorkItemField, ...] = ("id", "created", "done", *named)
        for field in needed:
            if field in self._columns or (field == "created" and "started" in self._columns.keys() - named):
                continue
            wanted = f"named {quoted(named[field])}" if field in named else f"for `{field}`"
            raise InputError(f"{table.name}: it has no column {wanted}; pass --column {field}=NAME")
        self._statuses, self._resolutions = self._texts("status"), self._texts("resolution")
        self._created, self._started = self._times("created"), self._times("started")
        self._done, self._cancelled = self._times("done"), self._times("cancelled")
        self._updated = self._times("updated")
        self._misordered: dict[int, None] = {}

    def events(self) -> Iterator[Event]:
        table, sources, project = self._table, self._options.config.sources, self._options.project
        types, teams, urls = self._texts("type"), self._texts("team"), self._texts("url")
        points = table.numbers(self._columns["points"]) if "points" in self._columns else None
        names, dues = self._texts("release"), self._times("release_due", may_lie_ahead=True)
        releases: dict[str, Milestone] = {}
        for row, key in self._keys():
            role, guessed = role_of("jira", types[row], sources)
            if role != "task" and role != "bug":
                continue
            state, doubts = self._state(row)
            history = self._history(row, state)
            first, release = min(history), None
            if name := names[row][:_MAX_ID_LENGTH]:
                new = Milestone(project or DEFAULT_PROJECT, first, name, name=name, kind="release")
                new.unseen = ("start", "due", "closed")
                release = releases.setdefault(name.casefold(), new)
                release.time = min(release.time, first)
                if due := dues[row]:
                    release.unseen = ("start", "closed")
                    release.due = max(
                        release.due or "", due.astimezone(self._options.zone).date().isoformat()
                    )
            issue = Issue(
                project or DEFAULT_PROJECT,
                first,
                f"table:{key}",
                "todo",
                kind=role if types[row] else None,
                points=estimate(points[row]) if points else None,
                milestones=(release.id,) if release else (),
                created=first,
                key=key,
                url=title(urls[row]),
                team=title(teams[row]),
                guessed=guessed + doubts,
            )
            yield from (replace(issue, time=time, state=state) for time, state in history.items())
        yield from releases.values()
        if self._misordered:
            place, count = table.place(min(self._misordered)), len(self._misordered)
            logger.warning("%s: its dates are out of order (%d such rows); check them", place, count)

    def _keys(self) -> Iterator[tuple[int, str]]:
        rows: dict[str, int] = {}
        for row, text in enumerate(self._texts("id")):
            key, place = text.removesuffix(".0"), self._columns["id"]
            if not 0 < len(key) <= _MAX_ID_LENGTH:
                raise self._error(row, place, f"an item needs an id, of at most {_MAX_ID_LENGTH} characters")
            if (first := rows.setdefault(key, row)) == row:
                yield row, key
            elif self._table.rows[first] != self._table.rows[row]:
                raise self._error(row, place, f"{quoted(key)} is also on line {self._table.lines[first]}")

    def _history(self, row: int, state: IssueState) -> dict[datetime, IssueState]:
        """In order of time. Of several steps at one moment, the last holds."""
        updated = self._updated[row]
        ended = self._cancelled[row] or self._done[row]
        if state == "done" and not (ended or updated):
            raise self._error(row, self._columns["done"], "its status says that it is done, but not when")
        steps: list[tuple[datetime | None, IssueState]] = [
            (self._created[row], "todo"),
            (self._started[row], "doing"),
            (ended, "dropped" if state == "dropped" else "done"),
        ]
        history: dict[datetime, IssueState] = {}
        for time, step in steps:
            if time and time < (latest := max(history, default=time)) - _SLACK:
                # An item that was entered afterwards was still done when its row says.
                self._misordered.setdefault(row)
                history = {earlier: was for earlier, was in history.items() if earlier < time} | {time: step}
            elif time:
                history[max(time, latest)] = step
        if not history:
            raise self._error(row, self._columns.get("created"), "an item needs a date")
        last = max(history)
        history[max(last, updated or last)] = state
        if self._options.is_current:
            # It replaces what an earlier table said, also of an item that was since reopened or moved.
            history[self._options.now] = state
        return history

    def _state(self, row: int) -> tuple[IssueState, Guesses]:
        """Dates decide, unless the status says that the item was given up or reopened."""
        status, resolution = self._statuses[row], self._resolutions[row]
        meaning, guesses = workflow.state_of(status, None, resolution, self._options.config.sources.jira)
        said = meaning if status or resolution else None
        if said == "dropped" or self._cancelled[row] or is_among(status, _REMOVED):
            return "dropped", guesses if said == "dropped" and not self._cancelled[row] else ()
        if is_among(status, _IN_PROGRESS):
            return "doing", ()
        if said == "done" or (self._done[row] and said != "todo"):
            return "done", guess("jira.statuses", "done", status) if guesses and said != "done" else guesses
        begun = self._started[row] or (said == "doing" and "started" not in self._columns)
        state: IssueState = "doing" if begun else "todo"
        return state, guess("jira.statuses", state, status) if guesses else ()

    def _texts(self, field: WorkItemField) -> list[str]:
        if field not in self._columns:
            return [""] * len(self._table.rows)
        return ["" if is_missing(cell) else plain(cell) for cell in self._table.cells(self._columns[field])]

    def _times(self, field: WorkItemField, *, may_lie_ahead: bool = False) -> list[datetime | None]:
        if field not in self._columns:
            return [None] * len(self._table.rows)
        column, now = self._columns[field], self._options.now
        times = self._table.times(column, self._options.day_first, self._options.zone)
        for row, time in enumerate(times):
            if time and time > now and not may_lie_ahead:
                if time > now + _SLACK and field != "started":
                    raise self._error(
                        row, column, f"it is in the future, so it cannot be when the item was {field}"
                    )
                # A start that lies ahead is a plan.
                times[row] = now if time <= now + _SLACK else None
        return times

    def _error(self, row: int, column: int | None, cause: str) -> InputError:
        return InputError(f"{self._table.place(row, column)}: {cause}")
