"""Reading requests and writing answers."""

from typing import TypeVar

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from riskwarden.errors import InputError
from riskwarden.runtime.agent import Agent
from riskwarden.web.uploads import Upload

T = TypeVar("T")


class QueryError(InputError):
    def __init__(self, error: msgspec.ValidationError) -> None:
        super().__init__(f"query: {error}")
        # msgspec ends its message with the field, as `name` or `$.name`.
        self.field = str(error).rstrip("`").rpartition("`")[2].removeprefix("$.")


def agent_of(request: Request) -> Agent:
    agent: Agent = request.app.state.agent
    return agent


def read_query(request: Request, shape: type[T]) -> T:
    given = {name: value for name, value in request.query_params.items() if value}
    try:
        return msgspec.convert(given, shape, strict=False)
    except msgspec.ValidationError as error:
        raise QueryError(error) from None


async def read_body(request: Request, limit: int | None = None) -> bytes:
    """Without a `limit`, it is the one that the guard chose for this route."""
    upload: Upload = request.state.upload
    return await upload.read(request, limit)


def json_response(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")
