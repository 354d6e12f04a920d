"""Sends the digest on its schedule. It is here because only the web application can ask every replica."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import get_args
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request

from riskwarden.actions.receivers import digest_receiver
from riskwarden.actions.transport import Transport
from riskwarden.actions.webhooks import post
from riskwarden.errors import UnavailableError
from riskwarden.runtime.agent import Agent
from riskwarden.web.api.digest import whole_digest
from riskwarden_schemas.config.base import seconds
from riskwarden_schemas.config.digest import DigestSettings
from riskwarden_schemas.config.success import Weekday

logger = logging.getLogger(__name__)
JOB = "scheduled digest"
_A_MONDAY = datetime(2024, 1, 1)  # noqa: DTZ001
_LOOK_SECONDS, _RETRY_SECONDS = 0.5, 10


def last_due(settings: DigestSettings, zone: ZoneInfo, now: datetime) -> datetime:
    """Counted on the local clock, so that summer time does not move it."""
    hours, minutes = map(int, settings.at.split(":"))
    first = _A_MONDAY + timedelta(get_args(Weekday).index(settings.day), hours=hours, minutes=minutes)
    local = now.astimezone(zone).replace(tzinfo=None)
    due = local - (local - first) % timedelta(seconds=seconds(settings.every))
    return due.replace(tzinfo=zone).astimezone(UTC)


async def send_digests(app: Starlette) -> None:
    agent: Agent = app.state.agent
    transport = Transport(agent.instruments, 0)
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        try:
            if agent.config.digest and agent.runs(JOB):
                await _send_if_due(app, agent, agent.config.digest, transport)
        except Exception as error:
            logger.warning("The digest waits: %s", error, exc_info=not isinstance(error, UnavailableError))
            await asyncio.sleep(_RETRY_SECONDS)


async def _send_if_due(app: Starlette, agent: Agent, settings: DigestSettings, transport: Transport) -> None:
    zone, every = ZoneInfo(agent.config.calendar.timezone), timedelta(seconds=seconds(settings.every))
    last, now = await asyncio.to_thread(agent.last_run, JOB), agent.clock()
    due = last_due(settings, zone, now)
    if last is None or last > now + every:  # The schedule is new, or the clock was wrong.
        await asyncio.to_thread(agent.note_run, JOB, now)
    elif last < due <= now and agent.complete:
        kept = now - timedelta(seconds=seconds(agent.config.runtime.retention) - 60)
        query = urlencode({"since": max(min(last, due - every), kept).isoformat()}).encode()
        digest = await whole_digest(
            Request({"type": "http", "app": app, "headers": [], "query_string": query})
        )
        key, timeouts = f"digest-{due:%Y%m%dT%H%M%SZ}", 0
        body = msgspec.json.encode(msgspec.structs.asdict(digest) | {"key": key, "text": digest.markdown})
        for failures in count(1):
            # It may have fallen to another replica meanwhile, or been overtaken by the next.
            current = await asyncio.to_thread(agent.last_run, JOB) == last and agent.runs(JOB)
            receiver = digest_receiver(agent.config)
            if not current or receiver is None or (failures > 1 and agent.clock() >= due + every):
                return
            transport.timeout = seconds(agent.config.actions.timeout)
            answer = await post(transport, receiver, key, body, timeouts)
            if answer.status.outcome == "delivered":
                await asyncio.to_thread(agent.note_run, JOB, now)
                return
            if failures == 1:
                logger.warning("The digest's webhook: retrying (%s)", answer.status.detail)
            timeouts += answer.unanswered
            await asyncio.sleep(answer.backoff(failures))
