"""Imports an Azure DevOps project, from the feed of its work items' revisions."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from urllib.parse import quote

from msgspec import Struct

from riskwarden.errors import InputError
from riskwarden.sources.azure.iterations import MAX_DEPTH, Node, iteration_events, iteration_id, walk
from riskwarden.sources.azure.work_items import WorkItem, WorkItemReader, issue_id
from riskwarden.sources.imports.importer import GoneError, Importer, ImportScope, Page, basic_authorization
from riskwarden.sources.values import Document, is_among, shaped
from riskwarden_schemas.config.sources import Sources
from riskwarden_schemas.events import Event

_VERSION = {"api-version": "7.1"}


class RevisionBatch(Struct, rename="camel"):
    values: list[WorkItem]
    is_last_batch: bool
    next_link: str | None = None


class AzureList(Struct):
    value: list[Document] = []


class AzureImporter(Importer):
    example = "organization/project"
    public_site = "https://dev.azure.com"
    token_advice = " (with the scope to read work items)"

    @staticmethod
    def headers(token: str, sources: Sources) -> dict[str, str]:
        return {"Authorization": basic_authorization("", token)} if token else {}

    @staticmethod
    def home(origin: str) -> str:
        return origin.rpartition("/")[2]

    def milestones(self, origin: str) -> list[Event]:
        self._reader.listed = ()
        with self.optional(f"the iterations of {origin}"):
            answer = self.client.get(
                _api(origin, "classificationnodes/Iterations"), {"$depth": MAX_DEPTH, **_VERSION}
            )
            root = shaped(answer.body, Node)
            self._reader.listed = {
                iteration_id(path)
                for path, node in walk(root, [])
                if node.children or node.attributes.finish_date
            }
            return [*iteration_events(root, self.options)]
        return []

    def pages(self, scope: ImportScope, cursor: str | None) -> Iterator[Page]:
        reader, seen = self._reader, set[int]()
        reader.site = self.client.address(quote(scope.origin))
        reader.categories_of = cache(partial(self._categories, scope.origin))
        query = {} if scope.history else {"includeLatestOnly": "true"}
        if scope.since:
            query["startDateTime"] = f"{scope.since:%Y-%m-%dT%H:%M:%SZ}"
        for items, following in self._batches(scope.origin, query, cursor):
            options, count, events = self.options, len(seen), []
            follows_import = bool(scope.since or cursor)
            for item in items:
                if follows_import and reader.needs_earlier(item):
                    with suppress(GoneError):
                        path = _api(scope.origin, f"workitems/{item.id}/revisions/{item.rev - 1}")
                        reader.saved_events(shaped(self.client.get(path, _VERSION).body, WorkItem), options)
                events += reader.saved_events(item, options, follows_import=follows_import)
            seen.update(item.id for item in items)
            yield Page(events, len(seen) - count, cursor=following)

    def issue_ids(self, origin: str) -> Iterator[str]:
        for items, _ in self._batches(origin, {"includeLatestOnly": "true"}, None):
            yield from (issue_id(item.id) for item in items if self._reader.is_counted(item))

    @cached_property
    def _reader(self) -> WorkItemReader:
        return WorkItemReader(self._options.config.sources)

    def _batches(
        self, origin: str, query: dict[str, str], cursor: str | None
    ) -> Iterator[tuple[list[WorkItem], str | None]]:
        asked = {"fields": ",".join(self._fields(origin)), "includeDeleted": "true", **query, **_VERSION}
        while True:
            path = _api(origin, "reporting/workitemrevisions")
            batch = shaped(
                (self.client.get(cursor) if cursor else self.client.get(path, asked)).body, RevisionBatch
            )
            if not batch.is_last_batch and cursor and batch.next_link == cursor:
                raise InputError("Azure DevOps keeps giving the same batch of revisions")
            if not batch.is_last_batch and not batch.next_link:
                self.lacks(f"the newest revisions of {origin}, as a batch that is not the last named no next")
            cursor = None if batch.is_last_batch else batch.next_link
            yield batch.values, cursor
            if not cursor:
                return

    def _fields(self, origin: str) -> list[str]:
        """Only those that the site has, since a server with one process lacks the others' fields."""
        reader = self._reader
        with suppress(GoneError):
            listed = shaped(self.client.get(_api(origin, "fields"), _VERSION).body, AzureList).value
            names = {str(each.get("referenceName")): str(each.get("name")) for each in listed}
            reader.points_fields = tuple(
                next(
                    (field for field, name in names.items() if is_among(name, (each,)) and "." not in each),
                    each,
                )
                for each in reader.points_fields
            )
            return [each for each in reader.fields() if each in names or each.startswith("System.")]
        return list(reader.fields())

    def _categories(self, origin: str, type_name: str) -> dict[str, str]:
        with self.optional(f"the states of {origin}"):
            answer = self.client.get(
                _api(origin, f"workitemtypes/{quote(type_name, safe='')}/states"), _VERSION
            )
            return {
                str(each.get("name")): str(each.get("category"))
                for each in shaped(answer.body, AzureList).value
            }
        return {}


def _api(origin: str, path: str) -> str:
    return f"{quote(origin)}/_apis/wit/{path}"
