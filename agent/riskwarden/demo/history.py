"""What happens to the demo's projects."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from riskwarden.demo.teams import DAY, DemoTeam
from riskwarden.sources.files import read_files
from riskwarden.sources.options import ReadOptions
from riskwarden.state.versions import time_of
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Assessment, Event, Risk

PLAYED = 8 * DAY
# Where a history that is written to a file ends, so that the tutorial's output never changes.
FIXED_END = datetime(2026, 3, 18, 12, tzinfo=UTC)
_PAPERS = Path(__file__).with_name("papers")
_TEAMS = (
    DemoTeam(
        "checkout", 3, "PAY", 42, past_milestones=13, days_in=22, load=0.82, kind="release", trouble_days=7
    ),
    DemoTeam("search", 4, "FIND", days_in=8.5, load=0.7),
    DemoTeam("mobile-app", 3, "APP", 42, past_milestones=6, days_in=20, load=0.65, kind="release"),
    DemoTeam("support", 3, "HELP", kind=None),
    DemoTeam("billing-export", 2, "BILL", 60, past_milestones=1, days_in=35, silent_days=16),
)


def demo_events(end: datetime) -> list[Event]:
    events = [event for team in _TEAMS for event in team.events(end)]
    failures = _read("musa-sys1.csv", "musa-system-1", end)
    events += [
        replace(each, time=end - (len(failures) - index) * DAY / 4) for index, each in enumerate(failures)
    ]
    panel = _read("dderm-table8.csv", "dderm-panel", end)
    events += [replace(each, time=end - PLAYED + index * DAY / 16) for index, each in enumerate(panel)]
    return sorted([*events, *_risks(end)], key=time_of)


def _risks(end: datetime) -> Iterator[Event]:
    """A late vendor moves the date of `mobile-app`, and a second vendor moves it back."""
    before, raised, mitigated = end - 9 * DAY, end - 6 * DAY, end - 2 * DAY
    yield Risk(
        "checkout", before, "R1", owner="product", mitigation="Agree the refund rules", delay_days=(2, 4, 8)
    )
    yield Risk(
        "mobile-app",
        raised,
        "V1",
        name="Maps vendor is late",
        owner="purchasing",
        mitigation="Sign a second vendor",
        mitigation_due=(end - DAY).date().isoformat(),
        delay_days=(10, 15, 30),
    )
    yield Risk("mobile-app", mitigated, "V1", mitigation_due="", delay_days=(1, 2, 4), partial=True)
    for expert, doubt in (("product", 0.1), ("engineering", 0.2), ("testing", 0.3)):
        sure = round(0.9 - doubt, 1)
        for project, time, risk, probability, severity in (
            ("checkout", before, "R1", {"2": sure, "3": doubt}, {"C": 0.8}),
            ("checkout", end - 4 * DAY, "R1", {"4": sure, "3": doubt}, {"C": 0.6, "D": doubt}),
            ("checkout", before, "S2", {"3": 0.6, "3|4": doubt}, {"C": sure, "D": doubt}),
            ("checkout", before, "O2", {"2": 0.8}, {"B": sure, "C": doubt}),
            ("search", before, "R2", {"1": sure, "2": doubt}, {"B|C": 0.5, "B": doubt}),
            ("mobile-app", raised, "V1", {"4": sure, "5": doubt}, {"D": 0.8}),
            ("mobile-app", mitigated, "V1", {"2": sure, "1": doubt}, {"B": 0.8}),
        ):
            yield Assessment(project, time, risk, expert, probability, severity)


def _read(file: str, project: str, now: datetime) -> list[Event]:
    return read_files([_PAPERS / file], ReadOptions(config=Config(), now=now, project=project))
