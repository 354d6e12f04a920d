"""What the agent would have said of each watched run just before it arrived, beside two simple rules."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from msgspec import Struct

from riskwarden.forecasts.tests.next_run import chances_of_red
from riskwarden.state.runs import Runs
from riskwarden.state.verdicts import suite_key
from riskwarden_schemas.events import Event, TestRun

_SHARE_OF = 30


class RunTrial(Struct, gc=False):
    project: str
    run: str
    time: datetime
    probability: float
    red: bool


class RunScores(Struct):
    """Brier scores, of which lower is better."""

    project: str
    runs: int
    red: int
    brier: float
    as_last_time: float
    share_of_last_30: float


def backtest_runs(events: Iterable[Event], branches: tuple[str, ...]) -> list[RunTrial]:
    """A project's first run has no row. A run is red if a test still failed after its last attempt."""
    by_project: defaultdict[str, list[TestRun]] = defaultdict(list)
    for event in events:
        if type(event) is TestRun:
            by_project[event.project].append(event)
    return [trial for _, parts in sorted(by_project.items()) for trial in _trials(parts, branches)]


def _trials(parts: list[TestRun], branches: tuple[str, ...]) -> Iterator[RunTrial]:
    runs = Runs()
    known: dict[str, tuple[TestRun, bytes]] = {}
    for part in sorted(parts, key=lambda part: (part.time, part.id)):
        if part.id not in known and suite_key(part.branch, part.suite, branches)[1]:
            known[part.id] = part, runs.history(branches).log.recent()
        runs.add(part)
    chances = chances_of_red(outcomes for _, outcomes in known.values())
    for name, (first, outcomes) in known.items():
        if outcomes:
            yield RunTrial(first.project, name, first.time, chances[outcomes], runs.is_red(name, branches))


def score_runs(trials: Sequence[RunTrial]) -> list[RunScores]:
    """Leaves out each project's first row, before which the rules have seen no row."""
    by_project: defaultdict[str, list[RunTrial]] = defaultdict(list)
    for trial in trials:
        by_project[trial.project].append(trial)
    scores = []
    for project, own in by_project.items():
        reds = [trial.red for trial in own]
        said = [
            (own[at].probability, reds[at - 1], sum(reds[max(0, at - _SHARE_OF) : at]) / min(at, _SHARE_OF))
            for at in range(1, len(own))
        ]
        briers = [
            round(sum((chance - red) ** 2 for chance, red in zip(rule, reds[1:], strict=True)) / len(said), 4)
            for rule in zip(*said, strict=True)
        ]
        if briers:
            scores.append(RunScores(project, len(said), sum(reds[1:]), *briers))
    return scores
