"""Builds the shipped networks from public histories and simulated teams."""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from random import Random

from msgspec.structs import replace

from riskwarden.errors import InputError
from riskwarden.forecasts.delivery.calendar import EVERY_DAY, WorkingTime
from riskwarden.forecasts.delivery.learning import CHECKPOINTS
from riskwarden.forecasts.delivery.networks import FEATURES, FINISH, FLOW, HOURS, QUALITY, SPRINT
from riskwarden.forecasts.models import Models
from riskwarden.sources.files import read_files
from riskwarden.sources.options import ReadOptions
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.success import Calendar
from riskwarden_schemas.events import Event, Milestone
from riskwarden_trainers.delivery.examples import Examples, read_examples, read_past
from riskwarden_trainers.delivery.fitting import fit
from riskwarden_trainers.delivery.simulation import simulate_teams

WEEKDAYS = WorkingTime(Calendar())
# The real releases set no limit on open bugs, so each is given one of these in turn.
BUG_LIMITS = (0, 2, 5)
_LONG_AFTER = datetime(3000, 1, 1, tzinfo=UTC)
_TEAMS = 500
# Each history is also read as if its team had been this many times slower, and then counts this much.
_SLOWER, _SLOWER_WEIGHT = 3, 0.6
# All simulated teams together count as much as so many real moments. No organisation counts for more.
_SIMULATED_WEIGHT = {FINISH: 2000, HOURS: 600, FLOW: 150, SPRINT: 1200, QUALITY: 1000}
_MOST_WEIGHT = 1000
# Sprints that come without a changelog seem never to lose work, so they count for less.
_TRACKER_WEIGHT = 400
_CREDITS = {
    "delivery": "Jones and Nichols' CESAW data set, and the jQuery and CKAN projects' Trac histories",
    "sprints": "Choetkiertikul, Dam, Tran, Ghose and Grundy's Jira sprints, IEEE TSE 2018",
    "tracker": "Appcelerator's Jira, by TiDev, Inc. and contributors",
}
# The public sprints' totals are real only at the checkpoints, and the tracker has no changelog.
_TEACHES = {"delivery": (FINISH, HOURS, FLOW, QUALITY), "sprints": (SPRINT,), "tracker": (FLOW, SPRINT)}


def read_events(path: Path) -> list[Event]:
    return read_files([path], ReadOptions(Config(), datetime.now(UTC)))


def with_bug_limits(events: Sequence[Event]) -> list[Event]:
    """Where the history tells bugs from other work."""
    if not any(getattr(event, "kind", None) == "bug" for event in events):
        return list(events)
    turns = {key: turn for turn, key in enumerate(sorted({it.id for it in events if type(it) is Milestone}))}
    return [
        replace(it, max_open_bugs=BUG_LIMITS[turns[it.id] % len(BUG_LIMITS)]) if type(it) is Milestone else it
        for it in events
    ]


def slower(events: Sequence[Event], factor: float) -> Iterator[Event]:
    origin = min(event.time for event in events)
    for event in events:
        time = origin + (event.time - origin) * factor
        if type(event) is Milestone:
            start = (
                event.start and (origin + (datetime.fromisoformat(event.start) - origin) * factor).isoformat()
            )
            yield replace(
                event,
                time=time,
                start=start,
                closed=event.closed and origin + (event.closed - origin) * factor,
            )
        else:
            yield replace(event, time=time)


class Corpus:
    """Real examples by network and organisation, and simulated ones by network."""

    def __init__(self, data: Path, seed: int) -> None:
        self._seed = seed
        self.real: dict[str, dict[str, Examples]] = {name: {} for name in FEATURES}
        self._credits: dict[str, dict[str, None]] = {name: {} for name in FEATURES}
        for folder, names in _TEACHES.items():
            files = sorted((data / folder).glob("*.jsonl.gz"))
            if not files:
                raise InputError(
                    f"{data / folder} holds no ORGANISATION.jsonl.gz: "
                    f"set RISKWARDEN_TEST_DATA to the folder that holds {', '.join(_TEACHES)}"
                )
            for file in files:
                for name, examples in _read_organisation(file, folder).items():
                    if name in names:
                        self.real[name][file.name.partition(".")[0]] = examples
                        self._credits[name][_CREDITS[folder]] = None
        self.simulated = simulated_examples(_TEAMS, seed)

    def train(self, folder: Path, without: str | None = None) -> Models:
        for name, organisations in self.real.items():
            real = Examples.join(
                [each for organisation, each in organisations.items() if organisation != without]
            )
            data = f"{'; '.join(self._credits[name])}; and simulated teams"
            network = fit(name, real, self.simulated[name].weighing(_SIMULATED_WEIGHT[name]))
            network.save(folder, name, data=data, seed=self._seed, scores={})
        return Models(folder)


def simulated_examples(teams: int, seed: int) -> dict[str, Examples]:
    random = Random(seed)

    def shares() -> list[float]:
        # Some fall on the start itself, where a forecast rests on plan and history alone.
        return [max(random.uniform(-0.12, 1), 0) for _ in range(4)]

    simulated = (
        events for sprints in (False, True) for events in simulate_teams(teams, seed, sprints=sprints)
    )
    return read_examples(read_past(simulated, EVERY_DAY), shares, _LONG_AFTER)


def build_defaults(folder: Path, seed: int) -> None:
    Corpus(Path(os.environ.get("RISKWARDEN_TEST_DATA", "")), seed).train(folder)


def _read_organisation(file: Path, folder: str) -> dict[str, Examples]:
    def read(events: Sequence[Event]) -> dict[str, Examples]:
        calendar = EVERY_DAY if folder == "sprints" else WEEKDAYS
        return read_examples(read_past([events], calendar), lambda: CHECKPOINTS, _LONG_AFTER)

    events = with_bug_limits(read_events(file))
    found = read(events)
    if folder == "sprints":
        return found
    found = {name: each.weighing(min(len(each), _MOST_WEIGHT)) for name, each in found.items()}
    if SPRINT in found:
        found[SPRINT] = found[SPRINT].weighing(_TRACKER_WEIGHT)
    if folder == "delivery":
        slow = read(list(slower(events, _SLOWER)))
        found = {
            name: Examples.join([each, slow[name].weighing(each.weights.sum() * _SLOWER_WEIGHT)])
            for name, each in found.items()
        }
    return found
