"""The routes that write. Each answers 2xx only once its events are durable."""

from collections.abc import Callable
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import asdict
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from riskwarden.errors import InputError
from riskwarden.formatting import minute
from riskwarden.sources.event_files import decode_clean_events, put_under
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.payloads import translate_payload
from riskwarden.sources.test_reports.uploads import translate_report
from riskwarden.sources.trackers.hooks import has_secret, translate_hook, verify_hook
from riskwarden.state.versions import project_of
from riskwarden.web.api.room import check_room_elsewhere
from riskwarden.web.replicas import at_owner, project_status
from riskwarden.web.requests import agent_of, json_response, read_body, read_query
from riskwarden_schemas.config.sources import VENDORS
from riskwarden_schemas.events import Acknowledgement, Event, Name, Retirement
from riskwarden_schemas.receipts import Receipt
from riskwarden_schemas.status.plans import PlanStatus, Transition


class ProjectQuery(Struct, forbid_unknown_fields=True):
    project: str | None = None


class HookQuery(Struct):
    """Jira adds parameters of its own to the address."""

    project: str | None = None


class ReportQuery(ProjectQuery, forbid_unknown_fields=True):
    run: str | None = None
    suite: str | None = None
    shard: str | None = None
    attempt: int | None = None
    branch: str | None = None
    commit: str | None = None
    url: str | None = None
    status: str | None = None


class PlanQuery(Struct, forbid_unknown_fields=True):
    project: str
    plan: str
    subject: str | None = None
    by: Name | None = None


class RetireQuery(Struct, forbid_unknown_fields=True):
    project: str


async def events(request: Request) -> Response:
    def translate(body: bytes, options: ReadOptions) -> list[Event]:
        return decode_clean_events(body, options) or translate_payload(body, options)

    return json_response(await _take(request, ProjectQuery, translate))


async def report(request: Request) -> Response:
    return json_response(await _take(request, ReportQuery, translate_report))


async def hook(request: Request) -> Response:
    agent, vendor = agent_of(request), request.path_params["vendor"]
    if vendor not in VENDORS:
        raise HTTPException(404, f"hooks are taken from {', '.join(VENDORS)}")
    # Not a configuration reloaded since the guard let this request in on the promise of a signature.
    sources = request.state.config.sources

    def translate(body: bytes, options: ReadOptions) -> list[Event]:
        if has_secret(vendor, sources) and not verify_hook(vendor, request.headers, body, sources):
            raise HTTPException(401, "the hook's signature or token is missing or wrong")
        return translate_hook(vendor, request.headers, body, options)

    receipt = await _take(request, HookQuery, translate)
    if not receipt.accepted:
        agent.instruments.ignored.labels(vendor).inc()
    return json_response(receipt)


def is_signed_hook(request: Request) -> bool:
    """Whether the route will demand a vendor's signature, in place of the agent's token."""
    vendor = request.scope["path"].removeprefix("/hooks/")
    return vendor in VENDORS and has_secret(vendor, request.state.config.sources)


@at_owner("project")
def acknowledge(request: Request) -> Response:
    agent, query = agent_of(request), read_query(request, PlanQuery)

    def named(each: PlanStatus | Transition) -> bool:
        return each.plan == query.plan and query.subject in (None, each.subject)

    def firing() -> list[PlanStatus]:
        return [
            each
            for each in project_status(request, query.project).plans
            if each.state == "firing" and named(each)
        ]

    now = agent.clock()
    agent.submit(
        Acknowledgement(query.project, max(now, each.since or now), each.plan, each.subject, query.by)
        for each in firing()
    )
    # Asked again, because the plan may have resolved while the acknowledgement was on its way.
    if taken_up := firing():
        return json_response(Receipt(len(taken_up)))
    problem = f"the plan {query.plan!r} is not firing for {query.subject or query.project!r}"
    if last := next(filter(named, reversed(agent.audit(query.project))), None):
        problem += f". It resolved at {minute(last.time)} UTC, so there is nothing to take up: {last.summary}"
    raise HTTPException(409, problem)


@at_owner("project")
def retire(request: Request) -> Response:
    project = read_query(request, RetireQuery).project
    moment = max(project_status(request, project).time, datetime.now(UTC))
    agent_of(request).submit([Retirement(project, moment)])
    agent_of(request).await_writes()  # So that nothing sent after this answer can overtake it.
    return json_response(Receipt(1))


async def _take(
    request: Request, shape: type[Struct], translate: Callable[[bytes, ReadOptions], list[Event]]
) -> Receipt:
    agent = agent_of(request)

    def read(body: bytes, *, submit: bool) -> list[Event]:
        found = translate(body, options)
        if options.project:
            found = put_under(options.project, found)
        if submit:
            agent.submit(found)
        return found

    try:
        options = ReadOptions(agent.config, datetime.now(UTC), **asdict(read_query(request, shape)))
        body, alone = await read_body(request), not agent.peers()
        # Going to a thread and back costs more than reading an event, so it is done once where possible.
        found = await run_in_threadpool(read, body, submit=alone)
        if found and not alone:
            await check_room_elsewhere(request, set(map(project_of, found)))
            await run_in_threadpool(agent.submit, found)
    except InputError:
        agent.instruments.rejected.inc()
        raise
    return Receipt(len(found))


ROUTES = [
    Route("/api/events", events, methods=["POST"]),
    Route("/api/reports", report, methods=["POST"]),
    Route("/hooks/{vendor}", hook, methods=["POST"]),
    Route("/api/acknowledge", acknowledge, methods=["POST"]),
    Route("/api/retire", retire, methods=["POST"]),
]
