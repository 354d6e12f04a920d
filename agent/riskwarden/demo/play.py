"""Plays the last days of a few projects at speed, and arrives at the present."""

import time
from bisect import bisect_right
from datetime import UTC, datetime
from pathlib import Path
from threading import Event as Signal

from msgspec.structs import replace

from riskwarden.demo.teams import DAY, DemoTeam
from riskwarden.runtime.agent import Agent
from riskwarden.sources.files import read_files
from riskwarden.sources.options import ReadOptions
from riskwarden.state.versions import time_of
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Assessment, Event

CONFIG = Path(__file__).with_name("config.yaml")
PLAYED = 8 * DAY
_PAPERS = Path(__file__).with_name("papers")
_TEAMS = (
    DemoTeam("checkout", points_a_day=5, trouble_day=3.5),
    DemoTeam("search", points_a_day=4, days_in=8.5, load=0.8),
    DemoTeam(
        "mobile-app",
        points_a_day=3,
        milestone_days=42,
        past_milestones=4,
        days_in=24,
        load=0.9,
        releases=True,
    ),
    DemoTeam(
        "billing-export", points_a_day=2, milestone_days=60, past_milestones=1, days_in=35, silent_days=16
    ),
)


class FastClock:
    """Starts `PLAYED` ago, and runs `speed` times as fast as the real clock until it has caught up."""

    def __init__(self, speed: float) -> None:
        self.end = datetime.now(UTC).replace(microsecond=0)
        self._speed = speed
        self._started = time.monotonic()

    def __call__(self) -> datetime:
        days = (time.monotonic() - self._started) * self._speed / DAY.total_seconds()
        return min(self.end + min(days - PLAYED.days, 36500) * DAY, datetime.now(UTC))


def demo_events(end: datetime) -> list[Event]:
    events = [event for team in _TEAMS for event in team.events(end)]
    failures = _read("musa-sys1.csv", "musa-system-1", end)
    events += [
        replace(each, time=end - (len(failures) - index) * DAY / 4) for index, each in enumerate(failures)
    ]
    panel = _read("dderm-table8.csv", "dderm-panel", end)
    events += [replace(each, time=end - PLAYED + index * DAY / 16) for index, each in enumerate(panel)]
    for expert, doubt in (("product", 0.1), ("engineering", 0.2), ("testing", 0.3)):
        early, late = end - 9 * DAY, end - (4 + doubt) * DAY
        events += [
            Assessment("checkout", early, "R1", expert, {"2": 0.9 - doubt, "3": doubt}, {"C": 0.8}),
            Assessment(
                "checkout", late, "R1", expert, {"5": 0.9 - doubt, "4": doubt}, {"E": 0.6, "D": doubt}
            ),
            Assessment(
                "checkout", early, "S2", expert, {"3": 0.6, "3|4": doubt}, {"C": 0.9 - doubt, "D": doubt}
            ),
            Assessment("checkout", early, "O2", expert, {"2": 0.8}, {"B": 0.9 - doubt, "C": doubt}),
            Assessment(
                "search", early, "R2", expert, {"1": 0.9 - doubt, "2": doubt}, {"B|C": 0.5, "B": doubt}
            ),
        ]
    return sorted(events, key=time_of)


def play(agent: Agent, clock: FastClock, stop: Signal) -> None:
    """Hands each event to the agent when its time comes."""
    events = demo_events(clock.end)
    sent = 0
    while sent < len(events) and not stop.wait(0.2):
        due = bisect_right(events, clock(), key=time_of)
        if agent.ready and due > sent:
            agent.submit(events[sent:due])
            sent = due


def _read(file: str, project: str, now: datetime) -> list[Event]:
    return read_files([_PAPERS / file], ReadOptions(config=Config(), now=now, project=project))
