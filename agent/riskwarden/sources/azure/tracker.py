"""Azure DevOps behind the trackers' interface."""

from msgspec import Struct, field

from riskwarden.credentials import basic_password, same_secret
from riskwarden.errors import InputError
from riskwarden.sources.azure.importer import AzureImporter
from riskwarden.sources.azure.iterations import Node, iteration_events
from riskwarden.sources.azure.work_items import (
    CHANGED,
    DELETED,
    PROJECT,
    STATE,
    TYPE,
    WorkItem,
    WorkItemReader,
)
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.interface import Headers, Tracker
from riskwarden.sources.values import Document, optional_time, shaped
from riskwarden_schemas.events import Event

_KINDS = ("created", "updated", "commented", "deleted", "restored")


class Resource(WorkItem):
    """A work item. In an update, `id` is the update's number and `fields` are the changes."""

    revision: WorkItem | None = None


class AzureHook(Struct):
    resource: Resource
    created: str | None = field(name="createdDate", default=None)


class Azure(Tracker):
    title = "Azure DevOps"
    importer = AzureImporter

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._reader = WorkItemReader(options.config.sources)

    @staticmethod
    def is_authentic(headers: Headers, body: bytes, secret: str) -> bool:
        """Service hooks are not signed."""
        return same_secret(basic_password(headers.get("authorization", "")), secret)

    def read_hook(self, document: Document, headers: Headers) -> list[Event]:
        subject, _, kind = str(document.get("eventType")).partition(".")
        if subject != "workitem" or kind not in _KINDS:
            return []
        hook = shaped(document, AzureHook)
        item = hook.resource.revision or hook.resource
        if TYPE not in item.fields:
            raise InputError("the hook holds no work item: set its `Resource details to send` to All")
        before = dict(item.fields)
        for name, change in hook.resource.fields.items() if hook.resource.revision else ():
            if isinstance(change, dict):
                before[name], item.fields[name] = change.get("oldValue"), change.get("newValue")
        if kind in ("deleted", "restored"):
            # These two may carry the time of the change before.
            times = filter(None, (optional_time(hook.created), optional_time(item.text(CHANGED))))
            item.fields |= {CHANGED: max(times, default=self.options.now).isoformat()}
            item.fields[DELETED] = kind == "deleted"
        earlier = WorkItem(item.id, fields=before) if kind in ("updated", "commented") else None
        return self._reader.events(item, earlier, self.options)

    def read_saved(self, document: Document) -> list[Event] | None:
        if document.keys() >= {"eventType", "resource"}:
            return self.read_hook(document, {})
        fields = document.get("fields")
        if "rev" in document and isinstance(fields, dict):
            if not all(isinstance(fields.get(name), str) for name in (TYPE, STATE, PROJECT)):
                raise InputError(f"a work item needs the fields {TYPE}, {STATE} and {PROJECT}")
            return self._reader.saved_events(shaped(document, WorkItem), self.options)
        if document.get("structureType") == "iteration":
            return [*iteration_events(shaped(document, Node), self.options)]
        return [] if "/_apis/" in str(document.get("url")) else None


TRACKER = Azure
