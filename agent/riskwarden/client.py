"""Calls a running agent."""

from collections.abc import Mapping
from typing import TypeVar
from urllib.parse import urlsplit

import httpx
import msgspec

from riskwarden.addresses import is_loopback
from riskwarden.errors import InputError, UnavailableError
from riskwarden_schemas.receipts import Problem

T = TypeVar("T")
Query = Mapping[str, str | float | None]
_TIMEOUT = httpx.Timeout(120, connect=3)


class AgentClient:
    def __init__(self, url: str, token: str | None) -> None:
        self.url = url if "://" in url else f"http://{url}"
        try:
            self._http = httpx.Client(
                base_url=self.url,
                headers={"Authorization": f"Bearer {token}"} if token else {},
                timeout=_TIMEOUT,
                trust_env=not is_loopback(urlsplit(self.url).hostname),
            )
        except (httpx.InvalidURL, ValueError) as error:
            raise InputError(f"{url!r} is not an agent's address: {error}") from None

    def get(self, path: str, shape: type[T], query: Query) -> T:
        return self._call("GET", path, shape, query, b"")

    def post(self, path: str, shape: type[T], query: Query | None = None, lines: bytes = b"") -> T:
        return self._call("POST", path, shape, query or {}, lines)

    def _call(self, method: str, path: str, shape: type[T], query: Query, lines: bytes) -> T:
        given = {name: value for name, value in query.items() if value is not None}
        headers = {"Content-Type": "application/x-ndjson"} if lines else {}
        try:
            response = self._http.request(method, path, params=given, content=lines, headers=headers)
            if response.is_success:
                return msgspec.json.decode(response.content, type=shape)
            problem = msgspec.json.decode(response.content, type=Problem)
        except httpx.HTTPError as error:
            raise UnavailableError(
                f"no agent answers at {self.url} ({error}); `riskwarden run` starts one"
            ) from None
        except msgspec.DecodeError:
            raise UnavailableError(
                f"{self.url} answered {response.status_code}, and not as an agent does"
            ) from None
        raise (InputError if response.is_client_error else UnavailableError)(problem.error)
