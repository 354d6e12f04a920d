import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from riskwarden.config import load_config, read_config
from riskwarden.runtime.agent import Agent
from riskwarden.web.app import create_app, digests
from tests.support.processes import eventually
from tests.support.receivers import Receiver


@pytest.mark.parametrize(
    ("schedule", "now", "due"),
    [
        ("", "2026-03-30T05:59Z", "2026-03-23T07:00Z"),
        ("", "2026-03-30T06:00Z", "2026-03-30T06:00Z"),
        ("day: friday, at: 17:30", "2026-03-30T06:00Z", "2026-03-27T16:30Z"),
        ("every: 1d, at: 2:30", "2026-10-25T01:10Z", "2026-10-24T00:30Z"),
        ("every: 1d, at: 2:30", "2026-10-25T01:40Z", "2026-10-25T00:30Z"),
    ],
)
def test_the_schedule_keeps_to_the_local_clock(tmp_path, schedule, now, due):
    (tmp_path / "config.yaml").write_text(f"digest: {{webhook: 'http://a', {schedule}}}")
    settings = load_config(tmp_path / "config.yaml").digest
    found = digests.last_due(settings, ZoneInfo("Europe/Berlin"), datetime.fromisoformat(now))
    assert found == datetime.fromisoformat(due)


def test_a_digest_is_sent_once_across_restarts_and_refusals(tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "_LOOK_SECONDS", 0.02)
    start = datetime(2026, 3, 4, tzinfo=UTC)

    def run_on(day, until):
        now = start + timedelta(days=day)
        loaded = read_config(tmp_path / "config.yaml")
        agent = Agent(loaded, data=tmp_path / "data", brokers=None, url="", clock=lambda: now)
        agent.start()

        async def send():
            task = asyncio.create_task(digests.send_digests(create_app(agent, on_loopback=True)))
            await asyncio.to_thread(
                eventually, lambda: agent.complete and until(agent.last_run(digests.JOB), now)
            )
            with suppress(TimeoutError):
                await asyncio.wait_for(task, 0.3)

        asyncio.run(send())
        agent.stop()
        return [(each.key, each.json["since"][:10]) for each in hook.accepted()]

    with Receiver(404) as hook:
        (tmp_path / "config.yaml").write_text(f"digest: {{webhook: '{hook.url}'}}")
        assert run_on(0, lambda last, now: last == now) == []
        first = ("digest-20260309T080000Z", "2026-03-02")
        assert run_on(6, lambda last, now: last == now) == run_on(7, lambda *_: True) == [first]
        # After three weeks' absence, one digest covers them all.
        assert run_on(28, lambda last, now: last == now) == [first, ("digest-20260330T080000Z", "2026-03-10")]
    assert hook.requests[0].body == hook.requests[1].body
    assert hook.requests[0].json["text"]
