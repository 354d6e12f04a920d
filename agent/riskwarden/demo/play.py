"""Plays the last days of a few projects at speed, and arrives at the present."""

import time
from bisect import bisect_right
from datetime import UTC, datetime
from pathlib import Path
from threading import Event as Signal

from riskwarden.demo.history import PLAYED, demo_events
from riskwarden.demo.teams import DAY
from riskwarden.runtime.agent import Agent
from riskwarden.state.versions import time_of

CONFIG = Path(__file__).with_name("config.yaml")


class FastClock:
    """Starts `PLAYED` ago, and runs `speed` times as fast as the real clock until it has caught up."""

    def __init__(self, speed: float) -> None:
        self.end = datetime.now(UTC).replace(microsecond=0)
        self._speed = speed
        self._started = time.monotonic()

    def __call__(self) -> datetime:
        days = (time.monotonic() - self._started) * self._speed / DAY.total_seconds()
        return min(self.end + min(days - PLAYED.days, 36500) * DAY, datetime.now(UTC))


def play(agent: Agent, clock: FastClock, stop: Signal) -> None:
    """Hands each event to the agent when its time comes."""
    events = demo_events(clock.end)
    sent = 0
    while sent < len(events) and not stop.wait(0.2):
        due = bisect_right(events, clock(), key=time_of)
        if agent.ready and due > sent:
            agent.submit(events[sent:due])
            sent = due
