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

from riskwarden.addresses import is_loopback
from riskwarden.errors import InputError, TooLargeError, UnavailableError
from riskwarden.sources.values import amount, parse_time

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

logger = logging.getLogger(__name__)


class GoneError(InputError):
    """The site has no such thing for us: it was deleted, or the tier or the token does not cover it."""


class TrackerResponse(NamedTuple):
    body: Any
    headers: httpx.Headers
    next_url: str | None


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

    def get(self, path: str, query: Query | None = None) -> TrackerResponse:
        """`path` is relative to the site, or a link that the site gave."""
        url = self._base.join(path).copy_merge_params(query) if query else self._base.join(path)
        for _ in range(MAX_REDIRECTS):
            response, content = self._persist(self._on_site(url))
            if not response.has_redirect_location:
                break
            url = url.join(response.headers["location"])
        if not response.is_success:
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

    def _persist(self, url: httpx.URL) -> tuple[httpx.Response, bytes]:
        failures = throttles = 0
        while failures < MAX_FAILURES and throttles < MAX_THROTTLES:
            self._wait()
            try:
                response, content = self._fetch(url)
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
                if not response.is_server_error:
                    self._hold(stated or 0)
                    return response, content
                failures += 1
            self._hold(2**failures / 4 if stated is None else stated)
        raise UnavailableError(f"{_shown(url)} keeps failing ({cause})")

    def _fetch(self, url: httpx.URL) -> tuple[httpx.Response, bytes]:
        content = bytearray()
        with self._http.stream("GET", url) as response:
            for piece in response.iter_bytes():
                content += piece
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
        if status == httpx.codes.UNAUTHORIZED:
            advice = f"check {self._token_hint}"
        elif status == httpx.codes.BAD_REQUEST:
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                advice = f"{str(json.loads(content)['errorMessages'][0])[:200]!r}; {advice}"
        kind = GoneError if status in (400, 403, 404, 410) else InputError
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
