"""The web application: probes, metrics, the guard, and how errors are answered."""

import httpx
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from riskwarden.errors import InputError, RiskwardenError, TooLargeError
from riskwarden.metrics.page import CONTENT_TYPE, MetricsPage
from riskwarden.runtime.agent import Agent
from riskwarden.web.access import check_access
from riskwarden.web.api import intake, queries
from riskwarden.web.pages import routes as page
from riskwarden.web.requests import agent_of, json_response
from riskwarden_schemas.receipts import Problem

_PROBES = ("/-/healthy", "/-/ready")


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
            *page.ROUTES,
        ],
        middleware=[Middleware(_Guard, on_loopback=on_loopback)],
        exception_handlers=dict.fromkeys((HTTPException, RiskwardenError, ClientDisconnect), _refuse),
    )
    app.state.agent = agent
    app.state.replicas = httpx.AsyncClient(trust_env=False, timeout=httpx.Timeout(20, connect=2))
    return app


class _Guard:
    def __init__(self, app: ASGIApp, on_loopback: bool) -> None:
        self._app = app
        self._on_loopback = on_loopback

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "http" and scope["path"] not in _PROBES:
            request = Request(scope)
            config = request.state.config = agent_of(request).config
            try:
                if not intake.is_signed_hook(request):
                    check_access(request.method, request.headers, config.http, on_loopback=self._on_loopback)
            except HTTPException as refusal:
                answer = await _refuse(request, refusal)
        await answer(scope, receive, send)


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers or {}
    elif isinstance(error, InputError):
        status, message, headers = 413 if isinstance(error, TooLargeError) else 400, str(error), {}
    else:
        status, message, headers = 503, str(error), {"Retry-After": "5"}
    response = json_response(Problem(message), status)
    response.headers.update(headers)
    return response
