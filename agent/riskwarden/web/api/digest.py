"""The digest of every replica's projects."""

import asyncio
from datetime import datetime, timedelta
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from riskwarden.digest.period import DigestQuery
from riskwarden.digest.portfolio import assemble, project_then, summarise
from riskwarden.errors import InputError
from riskwarden.web.replicas import from_peers, require_complete
from riskwarden.web.requests import agent_of, json_response, read_query
from riskwarden_schemas.config.base import seconds
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.digest import Digest, ProjectDigest

_PART_PATH = "/replica/digest"
# A large digest takes longer than other questions, and the command waits for two minutes.
_PEER_SECONDS = 100


async def whole_digest(request: Request) -> Digest:
    agent, query = agent_of(request), read_query(request, DigestQuery)
    config, now = agent.config, agent.clock()
    since = query.start(now, config)
    if now - since > timedelta(seconds=seconds(config.runtime.retention)):
        raise InputError(f"since {query.since!r}: the agent keeps detail only for `runtime.retention`")
    asked = urlencode({"since": since.isoformat(), "project": query.project or ""})
    own, others = await asyncio.gather(
        run_in_threadpool(_own_part, request, query.project, since),
        from_peers(request, f"{_PART_PATH}?{asked}", list[ProjectDigest], _PEER_SECONDS),
    )
    # While a partition moves, two replicas may both list its projects.
    projects = {each.project: each for part in (own, *others) for each in part}
    if query.project and not projects:
        raise HTTPException(404, f"there is no project named {query.project!r}")
    return await run_in_threadpool(assemble, projects.values(), config, since, now)


async def digest(request: Request) -> Response:
    return json_response(await whole_digest(request))


def _part_for_peer(request: Request) -> Response:
    agent, query = agent_of(request), read_query(request, DigestQuery)
    return json_response(_own_part(request, query.project, query.start(agent.clock(), agent.config)))


def _own_part(request: Request, only: str | None, since: datetime) -> list[ProjectDigest]:
    agent = agent_of(request)
    require_complete(request)
    agent.await_writes()

    def pasts(names: list[str]) -> dict[str, ProjectStatus | None]:
        projects = agent.inspect_all(lambda project, *_: project_then(project, since), names)
        return dict.fromkeys(projects) | agent.outline([each for each in projects.values() if each], since)

    return summarise(
        {name: status for name, status in agent.statuses().items() if only in (None, name)},
        pasts,
        agent.audit(only),
        agent.config,
        since,
    )


ROUTES = [Route("/api/digest", digest), Route(_PART_PATH, _part_for_peer)]
