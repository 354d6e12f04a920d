import asyncio
import hmac
import socket
from contextlib import ExitStack, suppress

import pytest
from starlette.exceptions import HTTPException
from starlette.requests import Request

from riskwarden.errors import UnavailableError
from riskwarden.web import uploads
from tests.support.agents import AgentProcess

MIB = 2**20


async def upload(pool, *chunks, then_stall=False, pause=0):
    waiting = list(chunks)

    async def receive():
        await asyncio.sleep(pause if waiting else 3600)
        return {"type": "http.request", "body": waiting.pop(0), "more_body": bool(waiting) or then_stall}

    with pool.open() as each:
        try:
            return len(await each.read(Request({"type": "http", "headers": []}, receive), None))
        except (HTTPException, UnavailableError) as error:
            return getattr(error, "status_code", 503)


@pytest.mark.parametrize(("limit", "stalls"), [("IDLE_SECONDS", True), ("TOTAL_SECONDS", False)])
def test_a_body_that_stalls_or_trickles_is_refused(monkeypatch, limit, stalls):
    monkeypatch.setattr(uploads, limit, 0.1)
    pool = uploads.Uploads(MIB, MIB)
    assert asyncio.run(upload(pool, *[b"x"] * (1 if stalls else 100), then_stall=stalls, pause=0.01)) == 408
    assert pool.held == 0


def test_stalled_bodies_make_way_for_a_new_one():
    async def crowd():
        pool = uploads.Uploads(8 * MIB, 4 * MIB)
        stalled = [asyncio.create_task(upload(pool, b"x" * 2 * MIB, then_stall=True)) for _ in range(4)]
        await asyncio.sleep(0.2)
        assert await upload(pool, *[b"x" * MIB] * 4) == 4 * MIB
        await asyncio.sleep(0.05)
        return [await each for each in stalled if each.done()]

    assert asyncio.run(crowd()) == [503, 503]


@pytest.mark.integration
def test_strangers_uploads_take_little_memory_and_keep_out_no_signed_hook(tmp_path):
    (tmp_path / "config.yaml").write_text("sources: {github: {secret: hook-secret}}")
    with AgentProcess(tmp_path, "--config", tmp_path / "config.yaml") as agent, ExitStack() as connections:

        def begin(length):
            sender = socket.create_connection(("127.0.0.1", int(agent.address.split(":")[1])), 30)
            connections.enter_context(sender)
            sender.sendall(b"POST /hooks/github HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % length)
            return sender

        assert b" 413 " in begin(60_000_000).recv(100)
        [before] = agent.metric("riskwarden_process_resident_memory_bytes")
        for _ in range(16):
            with suppress(ConnectionError):
                begin(30 * MIB).sendall(bytes(30 * MIB - 1))
        assert agent.metric("riskwarden_process_resident_memory_bytes")[0] < before + 150 * MIB
        body = b"{}" + b" " * 20 * MIB
        signature = "sha256=" + hmac.digest(b"hook-secret", body, "sha256").hex()
        headers = {"X-Hub-Signature-256": signature, "X-GitHub-Event": "ping"}
        assert agent.http.post("/hooks/github", content=body, headers=headers).status_code == 200
