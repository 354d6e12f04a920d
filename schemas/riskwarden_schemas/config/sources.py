"""How trackers' payloads become events. Names are compared without case, spaces or punctuation."""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, defstruct

from riskwarden_schemas.config.base import Duration, Section, seconds
from riskwarden_schemas.events import ANY_PROJECT, IssueState, Name

TypeRole = Literal["task", "bug", "epic", "subtask", "left_out"]
Secret = Annotated[str, Meta(min_length=1)]
Url = Annotated[str, Meta(pattern=r"^https?://[^\s/@]+(/\S*)?$")]

MIN_IMPORT_SECONDS = 60


class TrackerSettings(Section, frozen=True):
    secret: Annotated[Secret | None, Meta(description="The webhook's secret.")] = None
    url: Annotated[Url | None, Meta(description="The site, for imports.")] = None
    token: Annotated[Secret | None, Meta(description="A token that may read issues, for imports.")] = None
    imports: Annotated[tuple[Name, ...], Meta(description="Keys or paths that the agent imports.")] = ()
    every: Annotated[Duration, Meta(description="How often it imports what changed.")] = "15m"
    reconcile_every: Annotated[Duration, Meta(description="How often it looks for deleted issues.")] = "1d"
    statuses: Annotated[dict[str, IssueState], Meta(description="Overrides status categories.")] = {}
    types: Annotated[dict[str, TypeRole], Meta(description="What a type of issue is.")] = {}

    def __post_init__(self) -> None:
        if seconds(self.every) < MIN_IMPORT_SECONDS:
            raise ValueError(f"`every` must be at least {MIN_IMPORT_SECONDS}s")


class FieldSettings(TrackerSettings, frozen=True):
    points_fields: Annotated[tuple[str, ...], Meta(description="Field ids or names, best first.")] = ()
    resolutions: Annotated[
        dict[str, Literal["done", "dropped"]], Meta(description="Whether a resolution delivers the work.")
    ] = {}


class JiraSettings(FieldSettings, frozen=True):
    user: Annotated[str | None, Meta(description="The e-mail address that owns a Cloud token.")] = None
    sprint_field: Annotated[str | None, Meta(description="A field id or name.")] = None
    team_field: Annotated[str | None, Meta(description="A field id or name.")] = None
    dropped_resolutions: Annotated[
        tuple[str, ...] | None, Meta(description="Replaces the built-in list of those that deliver nothing.")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.imports and self.url is None:
            raise ValueError("`imports` needs `url`")


class LabelSettings(TrackerSettings, frozen=True):
    doing_labels: Annotated[tuple[str, ...], Meta(description="Mark an open issue as started.")] = ()
    dropped_labels: Annotated[tuple[str, ...], Meta(description="Mark a closed issue as dropped.")] = (
        *("wontfix", "won't do", "will not fix", "not planned", "declined", "rejected", "out of scope"),
        *("duplicate", "dupe", "invalid", "not a bug", "by design", "as designed", "works as intended"),
        *("works for me", "cannot reproduce", "can't reproduce", "not reproducible", "spam", "obsolete"),
        *("stale", "rotten", "auto closed", "no-issue-activity", "abandoned", "cancelled", "canceled"),
    )


class GitHubSettings(LabelSettings, frozen=True):
    sub_issues: Annotated[bool, Meta(description="Whether issues that have a parent count.")] = True
    projects: Annotated[bool, Meta(description="Whether imports read a repository's Projects.")] = True
    points_fields: Annotated[tuple[str, ...], Meta(description="Fields of Projects, best first.")] = ()


class Trackers(Section, frozen=True):
    """The registry. Each is a package of `riskwarden.sources`. Saved payloads try them in this order."""

    jira: JiraSettings = JiraSettings()
    gitlab: LabelSettings = LabelSettings()
    github: GitHubSettings = GitHubSettings()
    azure: FieldSettings = FieldSettings()


VENDORS: tuple[str, ...] = Trackers.__struct_fields__

if TYPE_CHECKING:
    _Origins = Section
else:
    _Origin = Annotated[tuple[str, ...], Meta(description="Its keys or paths in this tracker.")]
    _Origins = defstruct("Origins", [(name, _Origin, ()) for name in VENDORS], bases=(Section,), frozen=True)


class SourceProject(_Origins, frozen=True):
    """What makes up one project. Keys and paths may hold `*`."""

    boards: Annotated[tuple[int, ...], Meta(description="Only these Jira boards' sprints count.")] = ()

    def __post_init__(self) -> None:
        if self.boards and not self.origins("jira"):
            raise ValueError("`boards` needs `jira` too, because Jira's issues name a key and no board")

    def origins(self, vendor: str) -> tuple[str, ...]:
        patterns: tuple[str, ...] = getattr(self, vendor)
        return patterns


class Sources(Trackers, frozen=True):
    projects: dict[Name, SourceProject] = {}
    only_listed: Annotated[bool, Meta(description="Ignore keys and paths that `projects` omits.")] = False
    bugs: Annotated[tuple[str, ...], Meta(description="The types and labels that mean a bug.")] = (
        *("Bug", "Defect", "Regression"),
    )
    left_out: Annotated[tuple[str, ...], Meta(description="Types that are not issues.")] = (
        *("Epic", "Initiative", "Sub-task"),
    )

    def __post_init__(self) -> None:
        if ANY_PROJECT in self.projects:
            raise ValueError(f"a project may not be named {ANY_PROJECT!r}")

    def tracker(self, vendor: str) -> TrackerSettings:
        settings: TrackerSettings = getattr(self, vendor)
        return settings
