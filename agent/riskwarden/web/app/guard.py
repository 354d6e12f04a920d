"""What every request passes first, and how refusals are answered."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from riskwarden.errors import InputError, TooLargeError
from riskwarden.sources.trackers.hooks import MAX_HOOK_BYTES
from riskwarden.web.access import check_access
from riskwarden.web.api.intake import is_signed_hook
from riskwarden.web.pages.rendering import refusal_page
from riskwarden.web.replicas import FORWARDED, partitions_header
from riskwarden.web.requests import agent_of, json_response
from riskwarden.web.uploads import Uploads
from riskwarden_schemas.receipts import Problem

MAX_BODY_BYTES = 64 * 2**20
_PROBES = ("/-/healthy", "/-/ready")


class Guard:
    def __init__(self, app: ASGIApp, on_loopback: bool) -> None:
        self._app = app
        self._on_loopback = on_loopback
        # A signature is checked only once the body is whole, so hooks come from strangers until then.
        self._hooks = Uploads(2 * MAX_HOOK_BYTES, MAX_HOOK_BYTES)
        self._others = Uploads(4 * MAX_BODY_BYTES, MAX_BODY_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, answer = Request(scope), self._app
        config = request.state.config = agent_of(request).config
        try:
            if scope["path"] not in _PROBES and not is_signed_hook(request):
                check_access(request.method, request.headers, config.http, on_loopback=self._on_loopback)
        except HTTPException as refusal:
            answer = await refuse(request, refusal)

        async def send_to_replica(message: Message) -> None:
            # A probe asks who owns what, which a replica that is out of touch does not know.
            unsure = scope["path"] in _PROBES and agent_of(request).out_of_touch
            if message["type"] == "http.response.start" and not unsure:
                message["headers"] = [*message["headers"], partitions_header(agent_of(request))]
            await send(message)

        uploads = self._hooks if scope["path"].startswith("/hooks/") else self._others
        with uploads.open() as request.state.upload:
            await answer(scope, receive, send_to_replica if FORWARDED in request.headers else send)


async def refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers or {}
    elif isinstance(error, InputError):
        status, message, headers = 413 if isinstance(error, TooLargeError) else 400, str(error), {}
    else:
        status, message, headers = 503, str(error), {"Retry-After": "5"}
    for_a_person = "text/html" in request.headers.get("accept", "") and "/api/" not in request.scope["path"]
    response = (
        refusal_page(request, status, message) if for_a_person else json_response(Problem(message), status)
    )
    response.headers.update(headers)
    return response
