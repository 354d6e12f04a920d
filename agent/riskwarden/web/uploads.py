"""Bounds the memory and the time that requests' bodies take."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException
from starlette.requests import Request

from riskwarden.errors import TooLargeError, UnavailableError

IDLE_SECONDS, TOTAL_SECONDS = 10, 300
_SMALL_BYTES = 2**20


class Uploads:
    """The bodies in memory. Past `budget` bytes, the one that has held the most for longest is refused.

    Refusing the newest instead would let a few stalled senders shut out all others.
    """

    def __init__(self, budget: int, largest: int) -> None:
        self.budget, self.largest = budget, largest
        self.held = 0
        self.arriving: set[Upload] = set()

    @contextmanager
    def open(self) -> Iterator["Upload"]:
        """A body counts until its request has been answered."""
        upload = Upload(self)
        try:
            yield upload
        finally:
            self.held -= upload.size


class Upload:
    def __init__(self, uploads: Uploads) -> None:
        self.size = 0
        self._uploads = uploads
        self._started = time.monotonic()
        self._chunks: list[bytes] = []
        self._deadline = asyncio.timeout(IDLE_SECONDS)

    async def read(self, request: Request, limit: int | None) -> bytes:
        limit, uploads = limit or self._uploads.largest, self._uploads
        too_large = TooLargeError(f"the body is larger than {limit:,} bytes")
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large
        uploads.arriving.add(self)
        try:
            async with self._deadline:
                async for chunk in request.stream():
                    if self.size + len(chunk) > limit:
                        raise too_large
                    if not self._take(chunk):
                        raise TimeoutError
            return b"".join(self._chunks)
        except TimeoutError:
            if self not in uploads.arriving:
                raise UnavailableError("too much is being uploaded at once; try again shortly") from None
            raise HTTPException(408, "the body did not arrive in time", {"Connection": "close"}) from None
        finally:
            uploads.arriving.discard(self)
            self._chunks.clear()

    def _take(self, chunk: bytes) -> bool:
        """Returns whether this upload may go on."""
        uploads, now = self._uploads, time.monotonic()
        if self in uploads.arriving:
            self._chunks.append(chunk)
            self.size += len(chunk)
            uploads.held += len(chunk)
            self._end_in(min(IDLE_SECONDS, self._started + TOTAL_SECONDS - now))
        spared = {self} if self.size <= _SMALL_BYTES else set()
        while uploads.held > uploads.budget and (others := uploads.arriving - spared):
            max(others, key=lambda each: each.size * (now - each._started))._refuse()
        return self in uploads.arriving

    def _refuse(self) -> None:
        self._uploads.arriving.remove(self)
        self._uploads.held -= self.size
        self.size = 0
        self._chunks.clear()
        self._end_in(0)

    def _end_in(self, seconds: float) -> None:
        if not self._deadline.expired():
            self._deadline.reschedule(asyncio.get_running_loop().time() + seconds)
