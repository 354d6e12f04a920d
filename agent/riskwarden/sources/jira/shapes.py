"""The parts of Jira's issues that we read."""

from msgspec import Struct, field

from riskwarden.sources.jira.milestones import Version
from riskwarden.sources.values import Document


class Named(Struct, rename="camel"):
    name: str | None = None
    untranslated_name: str | None = None


class Keyed(Struct):
    key: str | None = None


class Parent(Struct):
    id: int | str | None = None


class JiraStatus(Named, rename="camel"):
    id: str | int | None = None
    status_category: Keyed | None = None


class IssueType(Named, rename="camel"):
    subtask: bool | None = None
    hierarchy_level: int | None = None


class WorkEntry(Struct, rename="camel"):
    id: int | str
    issue_id: int | None = None
    time_spent_seconds: float | None = None
    updated: str | None = None
    created: str | None = None


class WorkPage(Struct):
    total: int = 0
    worklogs: list[WorkEntry] = []


class Fields(Struct, rename="camel"):
    status: JiraStatus | None = None
    resolution: Named | str | None = None
    issuetype: IssueType | None = None
    project: Keyed | None = None
    fix_versions: list[Version] | None = None
    parent: Parent | None = None
    duedate: str | None = None
    timespent: float | None = None
    aggregatetimespent: float | None = None
    worklog: WorkPage | list[WorkEntry] | None = None
    created: str | float | None = None
    updated: str | float | None = None
    resolutiondate: str | float | None = None
    statuscategorychangedate: str | None = None


class Item(Struct, rename="camel"):
    """One field's change."""

    name: str = field(name="field", default="")
    field_id: str | None = None
    from_id: str | int | None = field(name="from", default=None)
    to_id: str | int | None = field(name="to", default=None)
    from_string: str | float | None = None
    to_string: str | float | None = None


class ChangelogEntry(Struct):
    id: int = 0
    created: str | float | None = None
    items: list[Item] | None = None


class Changelog(Struct):
    total: int = 0
    # Null in what an automation rule sends.
    histories: list[ChangelogEntry] | None = None


class JiraIssue(Struct):
    id: int | str
    key: str = ""
    address: str = field(name="self", default="")
    fields: Document | None = None
    names: Document | None = None
    changelog: Changelog | None = None
