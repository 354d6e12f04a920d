"""Reading requests and writing answers."""

from typing import TypeVar

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from riskwarden.errors import InputError, TooLargeError
from riskwarden.runtime.agent import Agent

T = TypeVar("T")
MAX_BODY_BYTES = 64 * 2**20


def agent_of(request: Request) -> Agent:
    agent: Agent = request.app.state.agent
    return agent


def read_query(request: Request, shape: type[T]) -> T:
    given = {name: value for name, value in request.query_params.items() if value}
    try:
        return msgspec.convert(given, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"query: {error}") from None


async def read_body(request: Request, limit: int = MAX_BODY_BYTES) -> bytes:
    too_large = TooLargeError(f"the body is larger than {limit:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)


def json_response(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")
