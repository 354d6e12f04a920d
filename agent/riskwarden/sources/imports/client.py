"""A tracker's REST interface: retries, rate limits and paging links, without leaving its site."""

import json
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.utils import parsedate_to_datetime
from threading import Event
from typing import Any, NamedTuple, TypeVar

import httpx
from msgspec import Struct

from riskwarden.addresses import is_loopback
from riskwarden.errors import InputError, RiskwardenError, TooLargeError, UnavailableError
from riskwarden.sources.imports.importer import GoneError, RefusedError
from riskwarden.sources.values import Document, amount, parse_time, shaped

T = TypeVar("T")
R = TypeVar("R")
Query = Mapping[str, str | int]

MAX_ANSWER_BYTES = 256 * 2**20
MAX_FAILURES = 6
MAX_THROTTLES = 20
MAX_REDIRECTS = 5
LONGEST_WAIT = 3700.0
# GitHub asks for a minute where it names no time.
_UNSTATED_WAIT = 60.0
_PARALLEL_REQUESTS = 4
_GONE = (400, 404, 405, 410, 501)
_REFUSED = (203, 401, 403)
_GRAPH_ERRORS: dict[str, type[RiskwardenError]] = {
    "FORBIDDEN": RefusedError,
    "INSUFFICIENT_SCOPES": RefusedError,
    "RATE_LIMITED": UnavailableError,
}

logger = logging.getLogger(__name__)


class TrackerResponse(NamedTuple):
    body: Any
    headers: httpx.Headers
    next_url: str | None


class GraphAnswer(Struct):
    data: Document | None = None
    errors: list[Document] | None = None


class Client:
    def __init__(self, url: str, headers: Mapping[str, str], token_hint: str, stopping: Event) -> None:
        """`token_hint` says where the token is set. Setting `stopping` ends any wait."""
        try:
            self._base = httpx.URL(url.rstrip("/") + "/")
        except httpx.InvalidURL:
            raise InputError("the site's address is not a URL") from None
        if self._base.scheme not in ("http", "https") or not self._base.host or self._base.userinfo:
            raise InputError("the site's address must start with https:// and hold no password")
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise InputError(f"the token holds characters that no token has: check {token_hint}")
        self._token_hint, self._stopping = token_hint, stopping
        self._not_before = 0.0
        self._http = httpx.Client(
            headers={"Accept": "application/json", "User-Agent": "riskwarden", **headers},
            timeout=httpx.Timeout(120, connect=10),
            trust_env=not is_loopback(self._base.host),
        )

    def close(self) -> None:
        self._http.close()

    @property
    def has_token(self) -> bool:
        return "authorization" in self._http.headers

    def address(self, path: str) -> str:
        return str(self._base.join(path))

    def get(self, path: str, query: Query | None = None, post: Document | None = None) -> TrackerResponse:
        """`path` is relative to the site, or a link that the site gave. `post` is a query in the body."""
        url = self._base.join(path).copy_merge_params(query) if query else self._base.join(path)
        for _ in range(MAX_REDIRECTS):
            response, content = self._persist(self._on_site(url), post)
            if not response.has_redirect_location:
                break
            url = url.join(response.headers["location"])
        # Some sites answer a bad token with their sign-in page and a 203.
        if not response.is_success or response.status_code == httpx.codes.NON_AUTHORITATIVE_INFORMATION:
            raise self._refusal(response, content)
        try:
            body = json.loads(content)
        except (ValueError, RecursionError):
            raise InputError(
                f"{_shown(url)} did not answer with JSON: is this the tracker's address?"
            ) from None
        link = response.links.get("next", {}).get("url")
        if link and url.join(link) == url:
            raise InputError(f"{_shown(url)} names itself as its next page")
        return TrackerResponse(body, response.headers, str(url.join(link)) if link else None)

    def graphql(self, query: str, **variables: object) -> Document:
        """Asks the endpoint beside the REST interface. An answer with errors counts if it has data too."""
        answer = shaped(
            self.get("../graphql", post={"query": query, "variables": variables}).body, GraphAnswer
        )
        if answer.data and not (answer.errors and None in answer.data.values()):
            return answer.data
        first = answer.errors[0] if answer.errors else {}
        kind = _GRAPH_ERRORS.get(str(first.get("type")), GoneError)
        raise kind(f"{self.address('../graphql')} answered {str(first.get('message'))[:200]!r}")

    def pages(self, path: str, query: Query, resume: str | None = None) -> Iterator[TrackerResponse]:
        """Follows `Link` headers, from the link `resume` if one is given."""
        answer = self.get(resume) if resume else self.get(path, query)
        yield answer
        while answer.next_url:
            yield (answer := self.get(answer.next_url))

    def items(self, path: str, query: Query | None = None) -> Iterator[object]:
        for page in self.pages(path, {"per_page": 100, **(query or {})}):
            yield from page.body if isinstance(page.body, list) else [page.body]

    def each(self, fetch: Callable[[T], R], subjects: Sequence[T]) -> list[R]:
        """A few at a time. A rate limit that one of them meets holds back all."""
        pool = ThreadPoolExecutor(_PARALLEL_REQUESTS)
        try:
            return list(pool.map(fetch, subjects))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _on_site(self, url: httpx.URL) -> httpx.URL:
        if (url.scheme, url.host, url.port) != (self._base.scheme, self._base.host, self._base.port):
            raise InputError(
                f"{self._base} points to {url.scheme}://{url.netloc.decode()}, which is another site and "
                "does not get the token; if that is the tracker's address, give it as the site"
            )
        return url

    def _persist(self, url: httpx.URL, post: Document | None) -> tuple[httpx.Response, bytes]:
        failures = throttles = 0
        while failures < MAX_FAILURES and throttles < MAX_THROTTLES:
            self._wait()
            try:
                response, content = self._fetch(url, post)
            except httpx.HTTPError as error:
                cause, stated = type(error).__name__, None
                # A name that does not resolve or a closed port seldom heals.
                failures += 2 if isinstance(error, httpx.ConnectError) else 1
            else:
                cause, stated = f"status {response.status_code}", _stated_wait(response)
                if _is_throttled(response, content):
                    throttles += 1
                    self._hold(_UNSTATED_WAIT if stated is None else max(stated, throttles / 10))
                    continue
                if not response.is_server_error or response.status_code in _GONE:
                    self._hold(stated or 0)
                    return response, content
                failures += 1
            self._hold(2**failures / 4 if stated is None else stated)
        raise UnavailableError(f"{_shown(url)} keeps failing ({cause})")

    def _fetch(self, url: httpx.URL, post: Document | None) -> tuple[httpx.Response, bytes]:
        content = bytearray()
        with self._http.stream("POST" if post else "GET", url, json=post) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_ANSWER_BYTES:
                    raise TooLargeError(f"{_shown(url)} sent more than {MAX_ANSWER_BYTES // 2**20} MiB")
        return response, bytes(content)

    def _hold(self, seconds: float) -> None:
        seconds = min(seconds, LONGEST_WAIT)
        if time.monotonic() + seconds > max(self._not_before, time.monotonic()) + 5:
            logger.warning("Waiting %.0f s before the next request to %s", seconds, self._base.host)
        self._not_before = max(self._not_before, time.monotonic() + seconds)

    def _wait(self) -> None:
        while not self._stopping.wait(max(self._not_before - time.monotonic(), 0)):
            if time.monotonic() >= self._not_before:
                return
        raise UnavailableError("the import was stopped")

    def _refusal(self, response: httpx.Response, content: bytes) -> InputError:
        status = response.status_code
        advice = f"check the name, and that the token in {self._token_hint} may read it"
        if status in _REFUSED and status != httpx.codes.FORBIDDEN:
            advice = f"check {self._token_hint}"
        elif status == httpx.codes.BAD_REQUEST:
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                said = json.loads(content)
                cause = said["message"] if "message" in said else said["errorMessages"][0]
                advice = f"{str(cause)[:200]!r}; {advice}"
        kind = GoneError if status in _GONE else RefusedError if status in _REFUSED else InputError
        return kind(f"{_shown(response.url)} answered {status}: {advice}")


def _shown(url: httpx.URL) -> str:
    return str(url.copy_with(query=None))


def _is_throttled(response: httpx.Response, content: bytes) -> bool:
    """GitHub also throttles with 403. Jira Data Center puts `Retry-After: 0` on every answer."""
    if response.status_code == httpx.codes.FORBIDDEN:
        return bool(_stated_wait(response)) or b"rate limit" in content.lower()
    return response.status_code == httpx.codes.TOO_MANY_REQUESTS


def _stated_wait(response: httpx.Response) -> float | None:
    """Seconds until the site will answer again, where it says so."""
    headers = response.headers
    with suppress(InputError, ValueError):
        # The site's clock, since ours may differ.
        now = parsedate_to_datetime(headers["date"]).timestamp() if "date" in headers else time.time()
        if after := headers.get("retry-after"):
            seconds = amount(after)
            return max(parsedate_to_datetime(after).timestamp() - now, 0) if seconds is None else seconds
        remaining = headers.get("x-ratelimit-remaining") or headers.get("ratelimit-remaining")
        reset = headers.get("x-ratelimit-reset") or headers.get("ratelimit-reset")
        if reset and (remaining == "0" or response.status_code == httpx.codes.TOO_MANY_REQUESTS):
            return max((amount(reset) or parse_time(reset).timestamp()) - now, 0) + 1
    return None
