"""Events. Each is its subject's whole state at `time`, so a repeat changes nothing."""

import re
from datetime import date, datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

# Some trackers' hooks name no project. Such an event applies to every project that holds its subject.
ANY_PROJECT = "*"
MAX_NAME_LENGTH = 256
# In `Issue.unseen`: the tracker's status, without which to do may be doing and done may be dropped.
STATUS = "status"
# In `Issue.guessed`, beside entries such as `jira.statuses:doing:Parked`.
NO_HISTORY, NO_POINTS, NO_BOARD = "history", "points", "board"
MAX_TITLE_LENGTH = 1024
MAX_DELAY_DAYS = 3650

Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
Title = Annotated[str, Meta(max_length=MAX_TITLE_LENGTH)]
Link = Annotated[str, Meta(max_length=2048, description="Shown as a link only if it is http or https.")]
Time = Annotated[datetime, Meta(tz=True)]
DayOrTime = Annotated[str, Meta(description="A date such as 2026-03-31, or an RFC 3339 time.")]
Amount = Annotated[float, Meta(ge=0, le=1e12)]
# Real trackers hold negative estimates, as corrections.
Points = Annotated[float, Meta(ge=-1e12, le=1e12)]
Count = Annotated[int, Meta(ge=0, le=10**12)]
Masses = dict[str, Annotated[float, Meta(ge=0, le=1)]]
IssueState = Literal["todo", "doing", "done", "dropped"]
RiskState = Literal["open", "accepted", "occurred", "closed"]
MilestoneField = Literal[
    "start", "due", "closed", "dropped", "name", "goal", "budget_hours", "max_open_bugs", "factors", "kind"
]
Days = Annotated[float, Meta(ge=0, le=MAX_DELAY_DAYS)]
Sent = Annotated[Time, Meta(description="Of two versions with one `time`, the one sent later holds.")]

PROBABILITY_LEVELS = "12345"
SEVERITY_LEVELS = "ABCDE"
_MASS_ROUNDING = 1e-6
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


class BaseEvent(Struct, tag_field="type", omit_defaults=True, gc=False):
    project: Name
    time: Time


class Issue(BaseEvent, tag="issue", gc=False):
    """A tracker issue. In a `partial` one, an absent field keeps the value that it had before."""

    id: Name
    state: IssueState
    kind: Literal["bug", "task"] | None = None
    points: Points | None = None
    milestones: tuple[Name, ...] | None = None
    spent_hours: Amount | None = None
    created: Time | None = None
    partial: bool = False
    key: Annotated[Title, Meta(description="What people call it, such as WEB-12.")] | None = None
    url: Link | None = None
    team: Title | None = None
    rank: Annotated[Title, Meta(description="The first in order matters most.")] | None = None
    blocked: bool | None = None
    unseen: Annotated[
        tuple[Name, ...],
        Meta(
            max_length=16,
            description="Narrows what a partial event keeps to these fields, milestones whose ids start so, "
            "and `status`.",
        ),
    ] = ()
    if_known: Annotated[bool, Meta(description="A partial event that is void if it comes first.")] = False
    guessed: Annotated[tuple[Name, ...], Meta(max_length=8, description="For the data findings.")] = ()


class Milestone(BaseEvent, tag="milestone", gc=False):
    """A sprint, a release or a whole project."""

    id: Name
    start: DayOrTime | None = None
    due: DayOrTime | None = None
    closed: Time | None = None
    dropped: bool | None = None
    name: Title | None = None
    goal: Literal["scope", "commitment"] | None = None
    budget_hours: Amount | None = None
    max_open_bugs: Count | None = None
    factors: dict[Name, float | Title] | None = None
    kind: Literal["sprint", "release", "epic"] | None = None
    unseen: Annotated[
        tuple[MilestoneField, ...],
        Meta(max_length=10, description="Fields that keep the value that they had before."),
    ] = ()

    def __post_init__(self) -> None:
        _check_day_or_time("start", self.start)
        _check_day_or_time("due", self.due)


class TestRun(BaseEvent, tag="test_run", gc=False):
    """One attempt at one shard of one suite. Shards and attempts of a run share its `id`."""

    __test__ = False

    id: Name
    seconds: Amount
    failed: tuple[str, ...]
    passed: Count | None = None
    skipped: Count | None = None
    passed_names: tuple[str, ...] | None = None
    flaky: tuple[str, ...] | None = None
    suite: Title | None = None
    shard: Title | Count | None = None
    attempt: Count | None = None
    branch: Title | None = None
    commit: Title | None = None
    url: Link | None = None


class Failure(BaseEvent, tag="failure", gc=False):
    """A failure, `interval` seconds of execution after the previous one, and `quiet` before the present."""

    id: Name
    interval: Amount
    quiet: Amount = 0


class Assessment(BaseEvent, tag="assessment", gc=False):
    """An expert's view of a risk. An empty map abstains, and two withdraw."""

    risk: Name
    expert: Name
    probability: Masses
    severity: Masses
    name: Annotated[Title, Meta(description="What the risk is called.")] | None = None
    sent: Sent | None = None

    def __post_init__(self) -> None:
        _check_masses("probability", self.probability, PROBABILITY_LEVELS)
        _check_masses("severity", self.severity, SEVERITY_LEVELS)


class Risk(BaseEvent, tag="risk", gc=False):
    """An entry of the risk register. In a `partial` one, an absent field stays and an empty one is erased."""

    id: Name
    name: Title | None = None
    status: RiskState | None = None
    owner: Title | None = None
    mitigation: Title | None = None
    mitigation_due: DayOrTime | None = None
    delay_days: Annotated[
        Days | tuple[Days, ...] | None,
        Meta(description="Calendar days if it occurs: a number, or [lowest, likeliest, highest]."),
    ] = None
    milestones: Annotated[
        tuple[Name, ...] | None, Meta(description="The ids or names of those that it threatens. Absent: all.")
    ] = None
    partial: bool = False
    sent: Sent | None = None

    def __post_init__(self) -> None:
        _check_day_or_time("mitigation_due", self.mitigation_due or None)
        delay = self.delay_days
        if isinstance(delay, tuple) and (len(delay) not in (0, 3) or list(delay) != sorted(delay)):
            raise ValueError("`delay_days` must be a number, or [lowest, likeliest, highest] in that order")


class Worklog(BaseEvent, tag="worklog", gc=False):
    """Hours logged on an issue, for trackers that report them apart from it. Zero hours deletes the entry."""

    id: Name
    issue: Name
    hours: Amount
    on: Annotated[
        Literal["issue", "subtask", "subtasks"],
        Meta(description="The hours on one sub-task, or on all, come on top of the issue's own."),
    ] = "issue"


class Acknowledgement(BaseEvent, tag="acknowledgement", gc=False):
    """Somebody has taken up a firing plan."""

    plan: Name
    subject: Title
    by: Name | None = None


class Retirement(BaseEvent, tag="retirement", gc=False):
    """Forgets everything that the project was told up to `time`."""


Event = Issue | Milestone | TestRun | Failure | Assessment | Risk | Worklog | Acknowledgement | Retirement


def parse_day_or_time(text: str) -> date | datetime:
    if _DAY.fullmatch(text):
        return date.fromisoformat(text)
    moment = datetime.fromisoformat(text.upper())
    if moment.tzinfo is None:
        raise ValueError("no time zone")
    return moment


def _check_day_or_time(field: str, text: str | None) -> None:
    if text is not None:
        try:
            parse_day_or_time(text)
        except ValueError:
            raise ValueError(f"`{field}` must be a date or an RFC 3339 time with a zone") from None


def _check_masses(field: str, masses: Masses, levels: str) -> None:
    for key in masses:
        for level in key.split("|"):
            if len(level) != 1 or level not in levels:
                raise ValueError(f"`{field}` has the unknown level {level[:20]!r}: use {', '.join(levels)}")
    total = sum(masses.values())
    if total > 1 + _MASS_ROUNDING:
        raise ValueError(f"`{field}` masses sum to {total:g}, which is more than 1")
