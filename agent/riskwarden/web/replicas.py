"""Lets any replica answer for any project, by asking the one that owns it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import TypeVar

import httpx
import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from riskwarden.credentials import configured_token
from riskwarden.errors import UnavailableError
from riskwarden.runtime.agent import Agent
from riskwarden.runtime.inspection import Look
from riskwarden.web.requests import agent_of
from riskwarden_schemas.status import ProjectStatus, Status
from riskwarden_schemas.status.plans import Transition

T = TypeVar("T")
Handler = Callable[[Request], Response]
logger = logging.getLogger(__name__)
# Marks a request from another replica, which is answered from this one's own projects.
FORWARDED = "X-Riskwarden-Forwarded"
# The answer says whose they are, such as `0 3 5/12`, because an address may lead to another replica.
_PARTITIONS = "X-Riskwarden-Partitions"
_WATCH_SECONDS, _PATIENCE = 0.5, 20
_ADVERTISE = "If this lasts, give each replica an `http.listen` or `http.advertise` that the others can reach"
# Apart from the threads that take in events and serve metrics, which slow questions would use up.
_questions = ThreadPoolExecutor(32, "question")


def at_owner(parameter: str) -> Callable[[Handler], Callable[[Request], Awaitable[Response]]]:
    """Runs a handler that reads no body on the replica that owns the project named in the query."""

    def decorate(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
        @wraps(handler)
        async def route(request: Request) -> Response:
            project = request.query_params.get(parameter)
            owner = _owner_of(request, project) if project else None
            if owner is None:
                return await asyncio.wrap_future(_questions.submit(handler, request))
            answer = await ask_replica(
                request.app, request.method, f"{owner}{request.url.path}?{request.url.query}"
            )
            return Response(answer.content, answer.status_code, media_type=answer.headers.get("content-type"))

        return route

    return decorate


def project_status(request: Request, project: str) -> ProjectStatus:
    agent = agent_of(request)
    agent.await_writes()
    status = agent.statuses().get(project)
    if status is None:
        require_complete(request)
        raise HTTPException(404, f"there is no project named {project!r}")
    return status


def inspect_project(request: Request, project: str, look: Look[T]) -> T:
    project_status(request, project)
    return agent_of(request).inspect(project, look)


async def whole_status(request: Request) -> Status:
    """Every replica's projects. A part is never passed off as the whole."""
    require_complete(request)
    agent = agent_of(request)
    await run_in_threadpool(agent.await_writes)
    parts = [Status(rejected=agent.rejected, projects=dict(agent.statuses()))]
    parts += await from_peers(request, "/api/status", Status)
    projects = {name: status for part in parts for name, status in part.projects.items()}
    return Status(rejected=sum(part.rejected for part in parts), projects=dict(sorted(projects.items())))


async def whole_audit(request: Request) -> list[Transition]:
    require_complete(request)
    parts = [await run_in_threadpool(agent_of(request).audit, None)]
    parts += await from_peers(request, "/api/audit", list[Transition])
    return sorted((entry for part in parts for entry in part), key=lambda entry: entry.time)


def require_complete(request: Request) -> None:
    if not agent_of(request).complete:
        raise UnavailableError(
            f"{agent_of(request).trouble or 'the agent is loading its state'}; try again shortly"
        )


async def from_peers(request: Request, path: str, shape: type[T], seconds: float = _PATIENCE) -> list[T]:
    """Raises UnavailableError unless they and this replica together answer for every partition."""
    if FORWARDED in request.headers:
        return []
    roster = agent_of(request).roster
    answers = await asyncio.gather(*(_read_from(request, peer, path, seconds) for peer in roster.peers))
    answered = set(roster.own)
    for given, answer in zip(roster.peers.values(), answers, strict=True):
        # A replica that is still to be upgraded does not say.
        answered.update(_partitions_in(answer, roster.partitions) if _PARTITIONS in answer.headers else given)
    if missing := roster.partitions - len(answered):
        raise UnavailableError(
            f"no replica answered for {missing} of {roster.partitions} partitions. {_ADVERTISE}"
        )
    return [msgspec.json.decode(answer.content, type=shape) for answer in answers]


async def from_owner(request: Request, project: str, path: str, shape: type[T]) -> T | None:
    """None if this replica owns the project."""
    owner = _owner_of(request, project)
    return (
        None
        if owner is None
        else msgspec.json.decode((await _read_from(request, owner, path)).content, type=shape)
    )


def partitions_header(agent: Agent) -> tuple[bytes, bytes]:
    roster = agent.roster
    return _PARTITIONS.encode(), f"{' '.join(map(str, sorted(roster.own)))}/{roster.partitions}".encode()


async def watch_replicas(app: Starlette) -> None:
    """A replica that is cut off from Kafka can learn only from the others that its partitions have gone."""
    agent: Agent = app.state.agent
    warned = None
    while True:
        await asyncio.sleep(_WATCH_SECONDS)
        roster = agent.roster
        if agent.out_of_touch:
            asked = (ask_replica(app, "GET", f"{peer}/-/ready", seconds=2) for peer in roster.peers)
            for answer in await asyncio.gather(*asked, return_exceptions=True):
                if isinstance(answer, BaseException):
                    # It may own them by now. A broker outage alone leaves the series in place.
                    agent.cede(roster.own if agent.trouble else ())
                elif answer.is_success:
                    agent.cede(_partitions_in(answer, roster.partitions))
        elif roster != warned and len(roster.own.union(*roster.peers.values())) < roster.partitions:
            warned = roster
            logger.error("Replicas share one address, so none can answer for all projects. %s", _ADVERTISE)


def _owner_of(request: Request, project: str) -> str | None:
    """Its URL, or None if it is this replica."""
    agent = agent_of(request)
    if agent.owns(project):
        return None
    if FORWARDED not in request.headers and (owner := agent.locate(project)):
        return owner
    require_complete(request)
    raise UnavailableError(f"the owner of {project!r} cannot be asked. {_ADVERTISE}")


async def _read_from(request: Request, peer: str, path: str, seconds: float = _PATIENCE) -> httpx.Response:
    answer = await ask_replica(request.app, "GET", peer + path, seconds=seconds)
    if not answer.is_success:
        raise UnavailableError(f"the replica at {peer} answered {answer.status_code}; try again shortly")
    return answer


def _partitions_in(answer: httpx.Response, count: int) -> set[int]:
    own, _, of = answer.headers.get(_PARTITIONS, "").partition("/")
    return set(map(int, own.split())) if of == str(count) else set()


async def ask_replica(
    app: Starlette, method: str, url: str, body: bytes | None = None, seconds: float = _PATIENCE
) -> httpx.Response:
    client: httpx.AsyncClient = app.state.replicas
    token = configured_token(app.state.agent.config.http)
    headers = {FORWARDED: "1"} | ({"Authorization": f"Bearer {token}"} if token else {})
    try:
        return await client.request(
            method, url, headers=headers, content=body, timeout=httpx.Timeout(seconds, connect=2)
        )
    except httpx.HTTPError:
        place = httpx.URL(url).netloc.decode()
        raise UnavailableError(f"the replica at {place} does not answer. {_ADVERTISE}") from None
