"""Asks a new project's owner for room before its events are accepted, since they cannot be refused after."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from riskwarden.errors import InputError, UnavailableError
from riskwarden.web.replicas import ask_replica
from riskwarden.web.requests import agent_of, read_body
from riskwarden_schemas.receipts import Problem

_PATH = "/api/room"
_PATIENCE_SECONDS = 1
_REMEMBERED = 2**17


async def check_room_elsewhere(request: Request, projects: Collection[str]) -> None:
    """An owner that does not answer is taken to have room: passing the limit harms less than a lost hook."""
    agent, asked = agent_of(request), request.app.state.had_room
    if len(asked) > _REMEMBERED:
        asked.clear()
    by_owner: defaultdict[str, list[str]] = defaultdict(list)
    for name in projects:
        if name not in asked and (owner := agent.locate(name)):
            by_owner[owner].append(name)
    for owner, names in by_owner.items():
        with suppress(UnavailableError, TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                answer = await ask_replica(request.app, "POST", owner + _PATH, msgspec.json.encode(names))
            if answer.status_code == 400:
                raise InputError(msgspec.json.decode(answer.content, type=Problem).error)
            asked.update(names)


async def room(request: Request) -> Response:
    try:
        names = msgspec.json.decode(await read_body(request), type=list[str])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"expected a list of projects: {error}") from None
    agent_of(request).check_room(names)
    return Response(status_code=204)


ROUTES = [Route(_PATH, room, methods=["POST"])]
