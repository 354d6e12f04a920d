"""One POST to a receiver, and when to try again. Nothing that leaves here holds its URL."""

import asyncio
import logging
import random
import ssl
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property

import httpx

from riskwarden.actions.receivers import Receiver
from riskwarden.metrics.instruments import Instruments
from riskwarden_schemas.status.plans import Action, DeliveryStatus

_TEMPORARY = (408, 425, 429)
_FIRST_RETRY_LIMIT = 4
_LONGEST_BACKOFF = 30
_LONGEST_RETRY_AFTER = 600

_posting: ContextVar[bool] = ContextVar("posting", default=False)
# httpx logs each request's URL, and httpcore its host and the answer's headers.
for _name in ("httpx", "httpcore.connection", "httpcore.http11", "httpcore.proxy", "httpcore.socks"):
    logging.getLogger(_name).addFilter(lambda _record: not _posting.get())


@dataclass(frozen=True)
class Attempt:
    status: DeliveryStatus
    retry_after: float = 0
    # The request may have arrived, but its answer did not come in time.
    unanswered: bool = False

    def backoff(self, failures: int) -> float:
        wait = min(2.0 ** min(failures - 1, 10), _LONGEST_BACKOFF) * random.uniform(0.75, 1)
        return max(wait, min(self.retry_after, _FIRST_RETRY_LIMIT if failures == 1 else _LONGEST_RETRY_AFTER))


class Transport:
    def __init__(self, instruments: Instruments, timeout: float) -> None:
        self._instruments = instruments
        self.timeout = timeout

    @cached_property
    def _client(self) -> httpx.AsyncClient:
        # Callers limit each receiver's connections, so that a slow one cannot use up the others'.
        return httpx.AsyncClient(
            follow_redirects=False,
            # A proxy's loopback is not ours.
            mounts={f"all://{host}": None for host in ("localhost", "127.0.0.1", "[::1]")},
            timeout=httpx.Timeout(None, connect=3),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
            headers={"Content-Type": "application/json", "User-Agent": "riskwarden"},
        )

    async def post(
        self, action: Action, receiver: Receiver, body: bytes, headers: dict[str, str], patience: float = 1
    ) -> Attempt:
        """Waits for the answer `patience` times as long as is configured."""
        token = _posting.set(True)
        try:
            async with (
                asyncio.timeout(self.timeout * patience),
                # Streamed and never read: the body may be endless, or echo the URL.
                self._client.stream(
                    "POST", receiver.url, content=body, headers=dict(receiver.headers) | headers
                ) as response,
            ):
                answer = _judge(response)
        except Exception as error:
            answer = Attempt(
                DeliveryStatus("retrying", _describe(error)), unanswered=isinstance(error, TimeoutError)
            )
        finally:
            _posting.reset(token)
        self._instruments.actions.labels(action, answer.status.outcome).inc()
        return answer


def _judge(response: httpx.Response) -> Attempt:
    code = response.status_code
    if response.is_success:
        return Attempt(DeliveryStatus("delivered"))
    if code >= 500 or code in _TEMPORARY:
        wait = response.headers.get("Retry-After", "")
        return Attempt(DeliveryStatus("retrying", f"HTTP {code}"), float(wait) if wait.isdecimal() else 0)
    redirect = ": redirects are not followed" if 300 <= code < 400 else ""
    return Attempt(DeliveryStatus("refused", f"HTTP {code}{redirect}"))


def _describe(error: BaseException) -> str:
    """Our own words, because an exception's may quote the URL."""
    if isinstance(error, TimeoutError | httpx.TimeoutException):
        return "no answer in time"
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return "its TLS certificate is not trusted"
        cause = cause.__cause__ or cause.__context__
    if isinstance(error, httpx.ConnectError):
        return "cannot connect"
    return f"the request failed ({type(error).__name__})"
