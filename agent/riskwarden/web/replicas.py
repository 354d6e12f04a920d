"""Lets any replica answer for any project, by asking the one that owns it."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import wraps
from typing import TypeVar

import httpx
import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from riskwarden.credentials import configured_token
from riskwarden.errors import UnavailableError
from riskwarden.forecasts.scorer import Scorer
from riskwarden.state.project import Project
from riskwarden.web.requests import agent_of
from riskwarden_schemas.status import ProjectStatus, Status
from riskwarden_schemas.status.plans import Transition

T = TypeVar("T")
Handler = Callable[[Request], Response]
# Marks a request from another replica, which is answered from this one's own projects.
_FORWARDED = "X-Riskwarden-Forwarded"


def at_owner(parameter: str) -> Callable[[Handler], Callable[[Request], Awaitable[Response]]]:
    """Runs a handler that reads no body on the replica that owns the project named in the query."""

    def decorate(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
        @wraps(handler)
        async def route(request: Request) -> Response:
            project = request.query_params.get(parameter)
            owner = (
                agent_of(request).locate(project) if project and _FORWARDED not in request.headers else None
            )
            if owner is None:
                return await run_in_threadpool(handler, request)
            answer = await ask_replica(
                request, request.method, f"{owner}{request.url.path}?{request.url.query}"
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


def inspect_project(request: Request, project: str, look: Callable[[Project, Scorer, datetime], T]) -> T:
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
        raise UnavailableError("the agent is loading its state or cannot reach its log; try again shortly")


async def from_peers(request: Request, path: str, shape: type[T]) -> list[T]:
    peers = [] if _FORWARDED in request.headers else agent_of(request).peers()
    return await _read_from(request, peers, path, shape)


async def from_owner(request: Request, project: str, path: str, shape: type[T]) -> T | None:
    """None if this replica owns the project."""
    owner = agent_of(request).locate(project)
    return None if owner is None else (await _read_from(request, [owner], path, shape))[0]


async def _read_from(request: Request, peers: list[str], path: str, shape: type[T]) -> list[T]:
    answers = await asyncio.gather(*(ask_replica(request, "GET", peer + path) for peer in peers))
    for peer, answer in zip(peers, answers, strict=True):
        if not answer.is_success:
            raise UnavailableError(f"the replica at {peer} answered {answer.status_code}; try again shortly")
    return [msgspec.json.decode(answer.content, type=shape) for answer in answers]


async def ask_replica(request: Request, method: str, url: str, body: bytes | None = None) -> httpx.Response:
    client: httpx.AsyncClient = request.app.state.replicas
    token = configured_token(agent_of(request).config.http)
    headers = {_FORWARDED: "1"} | ({"Authorization": f"Bearer {token}"} if token else {})
    try:
        return await client.request(method, url, headers=headers, content=body)
    except httpx.HTTPError:
        raise UnavailableError(
            f"the replica at {httpx.URL(url).netloc.decode()} does not answer; try again shortly"
        ) from None
