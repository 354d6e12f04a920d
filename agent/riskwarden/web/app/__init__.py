"""The web application: every route behind one guard."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from riskwarden.errors import RiskwardenError
from riskwarden.metrics.page import CONTENT_TYPE, MetricsPage
from riskwarden.runtime.agent import Agent
from riskwarden.web.api import digest, gate, intake, queries, risks, room, tests
from riskwarden.web.app.digests import send_digests
from riskwarden.web.app.guard import Guard, refuse
from riskwarden.web.pages import routes as page
from riskwarden.web.replicas import watch_replicas


def create_app(agent: Agent, *, on_loopback: bool) -> Starlette:
    metrics_page = MetricsPage(agent.instruments)

    async def healthy(request: Request) -> Response:
        return PlainTextResponse("healthy\n") if agent.healthy else PlainTextResponse("stuck\n", 503)

    async def ready(request: Request) -> Response:
        return PlainTextResponse("ready\n") if agent.ready else PlainTextResponse("not ready\n", 503)

    def metrics(request: Request) -> Response:
        return StreamingResponse(metrics_page.stream(agent.statuses()), media_type=CONTENT_TYPE)

    app = Starlette(
        routes=[
            Route("/-/healthy", healthy),
            Route("/-/ready", ready),
            Route("/metrics", metrics),
            *intake.ROUTES,
            *queries.ROUTES,
            *gate.ROUTES,
            *tests.ROUTES,
            *risks.ROUTES,
            *digest.ROUTES,
            *room.ROUTES,
            *page.ROUTES,
        ],
        lifespan=_in_the_background,
        middleware=[Middleware(Guard, on_loopback=on_loopback)],
        exception_handlers=dict.fromkeys((HTTPException, RiskwardenError, ClientDisconnect), refuse),
    )
    app.state.agent = agent
    app.state.had_room = set()
    app.state.replicas = httpx.AsyncClient(trust_env=False)
    return app


@asynccontextmanager
async def _in_the_background(app: Starlette) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(job(app)) for job in (watch_replicas, send_digests)]
    yield
    for task in tasks:
        task.cancel()
