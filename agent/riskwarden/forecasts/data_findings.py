"""Says what in a tracker's data makes the figures doubtful, and which setting mends it."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from statistics import median
from weakref import WeakKeyDictionary

from riskwarden.formatting import counted
from riskwarden.state.backlog import Backlog
from riskwarden.state.doubts import Doubts
from riskwarden.state.project import Project
from riskwarden_schemas.events import NO_BOARD, NO_HISTORY, NO_POINTS, Milestone
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.findings import DataFinding

_MAX_NAMED = 5
_DAY = 86400
# A bulk closing is at least so many issues within so many seconds, and so many times a usual day's.
_BULK_ISSUES, _BULK_SECONDS, _BULK_RATIO = 10, 600, 3
# It matters if it is this share of recent closings, or this many issues.
_BULK_SHARE, _BULK_ALWAYS = 0.1, 50
# Older ones weigh little in a forecast.
_BULK_DAYS = 180
_GUESSED = {"statuses": "guessed-status", "resolutions": "guessed-resolution", "types": "guessed-type"}
_MEANINGS = {"todo": "to do", "doing": "in progress", "task": "a task", "bug": "a bug"}
_LACKS = {
    NO_HISTORY: (
        "no-history",
        "came without their history, so each seems to have had its last estimate and milestones from the "
        "start, and a backtest flatters. Use `riskwarden import` with history; hooks and schedules keep it "
        "from then on.",
    ),
    NO_POINTS: (
        "no-estimates",
        "have no estimate because the field that holds it was not found. If the team estimates, name the "
        "field in the tracker's `points_fields`, under `sources`.",
    ),
    NO_BOARD: (
        "unread-projects",
        "lack the status, estimate and iteration of GitHub Projects, which the token may not read. Give it "
        "the scope `read:project`, or set `sources.github.projects: false`.",
    ),
}


class DataReviewer:
    def __init__(self) -> None:
        self._known: WeakKeyDictionary[Backlog, tuple[int, list[DataFinding]]] = WeakKeyDictionary()

    def annotate(self, projects: Sequence[Project], statuses: Sequence[ProjectStatus], now: datetime) -> None:
        for project, status in zip(projects, statuses, strict=True):
            backlog = project.backlog
            if not backlog.issues:
                continue
            doubts, known = backlog.doubts(), self._known.get(backlog)
            if known is None or known[0] != backlog.revision:
                latest = (versions[-1] for versions in backlog.milestones.values())
                known = self._known[backlog] = backlog.revision, findings_of(doubts, latest)
            status.data_findings += known[1]


def findings_of(doubts: Doubts, milestones: Iterable[Milestone]) -> list[DataFinding]:
    """`milestones` are the latest version of each."""
    lacks = [
        DataFinding(code, f"{count:,} of {doubts.issues:,} issues {text}")
        for name, (code, text) in _LACKS.items()
        if (count := doubts.guesses.get(name))
    ]
    return [*_guesses(doubts.guesses), *lacks, *_undated(milestones), *_bulk_closings(doubts.closings)]


def _guesses(guesses: Counter[str]) -> Iterator[DataFinding]:
    for kind, code in _GUESSED.items() if guesses else ():
        found = [
            (-count, parts[2], parts[1], parts[0])
            for guess, count in guesses.items()
            if len(parts := guess.split(":", 2)) == 3 and parts[0].endswith(f".{kind}")
        ]
        if found:
            found.sort()
            named = [
                f'"{name}" as {_MEANINGS.get(meaning, meaning)} ({counted(-count, "issue")})'
                for count, name, meaning, _ in found
            ]
            settings = _listed(sorted({f"`sources.{setting}`" for *_, setting in found}))
            yield DataFinding(
                code, f"The meaning of some {kind} was guessed: {_listed(named)}. State it in {settings}."
            )


def _undated(milestones: Iterable[Milestone]) -> Iterator[DataFinding]:
    sprints = (each for each in milestones if each.goal == "commitment" or each.kind == "sprint")
    if names := sorted(each.name or each.id for each in sprints if not each.due and not each.dropped):
        subject = "1 sprint has" if len(names) == 1 else f"{len(names):,} sprints have"
        yield DataFinding(
            "undated-sprints",
            f"{subject} no dates, and so no probability of success: {_listed(names)}. Set the dates in the "
            "tracker, and use `riskwarden import` if they are set: exports and some hooks leave them out.",
        )


def _bulk_closings(closings: Sequence[int]) -> Iterator[DataFinding]:
    if len(closings) < _BULK_ISSUES:
        return
    recent = closings[bisect_right(closings, closings[-1] - _BULK_DAYS * _DAY) :]
    bursts, index = [], 0
    while index <= len(recent) - _BULK_ISSUES:
        if recent[index + _BULK_ISSUES - 1] - recent[index] > _BULK_SECONDS:
            index += 1
            continue
        end = bisect_right(recent, recent[index] + _BULK_SECONDS)
        bursts.append((end - index, recent[index]))
        index = end
    if not bursts:
        return
    days = Counter(second // _DAY for second in recent)
    # Without the busiest day, which may be the only one.
    usual = median(sorted(days.values())[:-1] or [0])
    least = max(_BULK_RATIO * usual, min(_BULK_SHARE * len(recent), _BULK_ALWAYS))
    if bulk := sorted((each for each in bursts if each[0] >= least), reverse=True):
        named = [f"{size:,} on {datetime.fromtimestamp(second, UTC):%Y-%m-%d}" for size, second in bulk]
        yield DataFinding(
            "bulk-closing",
            f"Many issues were closed as done at once: {_listed(named)}. If that was a clean-up, the "
            "team looks faster than it is. Close them as not done, or name their resolution or label in "
            "the tracker's `resolutions` or `dropped_labels`, under `sources`.",
        )


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(names[:_MAX_NAMED]) + more
