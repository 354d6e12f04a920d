import os
import time

import pytest

from riskwarden.config import read_config
from riskwarden.metrics.instruments import Instruments
from riskwarden.runtime.reloading import SETTLE_SECONDS, Reloader

PLANS = """plans:
  - {name: late, when: {signal: spi, below: 0.5}}
  - name: grave
    when: {signal: risk_level, at_least: IV}
    webhook: http://127.0.0.1:9/
"""


class Reloading:
    def __init__(self, path, text, monkeypatch):
        self.path, self.now, self.instruments = path, 0, Instruments()
        monkeypatch.setattr(time, "monotonic", lambda: self.now)
        monkeypatch.delenv("RISKWARDEN_TOKEN", raising=False)
        path.write_text(text)
        self.reloader = Reloader(read_config(path), self.instruments, lambda _: None, lambda: None)
        self.first = self.reloader.config

    def keeps_the_first(self, seconds, text=None):
        if text is not None:
            self.path.write_text(text)
        for _ in range(2 * seconds):
            self.now += 0.5
            self.reloader.look()
        return self.reloader.config == self.first

    def succeeded(self):
        return self.instruments.registry.get_sample_value("riskwarden_reload_success", {"what": "config"})


@pytest.fixture
def start(tmp_path, monkeypatch):
    return lambda text: Reloading(tmp_path / "config.yaml", text, monkeypatch)


def test_an_empty_file_is_a_broken_one(start):
    agent = start(PLANS)
    assert agent.keeps_the_first(60, "") and not agent.succeeded()
    assert agent.keeps_the_first(1, PLANS) and agent.succeeded()
    agent.path.unlink()
    assert agent.keeps_the_first(60) and not agent.succeeded()


def test_a_file_that_is_half_written_for_seconds_changes_nothing(start):
    agent = start(PLANS)
    for end in range(0, len(PLANS), 3):
        assert agent.keeps_the_first(3, PLANS[:end]), PLANS[:end]
        assert agent.keeps_the_first(1, PLANS)


def test_a_change_is_taken_at_once_and_a_removal_once_it_has_lasted(start):
    assert not start(PLANS).keeps_the_first(1, PLANS.replace("0.5", "1"))
    assert not start(PLANS).keeps_the_first(SETTLE_SECONDS + 1, "plans: []")


@pytest.mark.parametrize(
    ("guarded", "opened"),
    [
        ("http: {token: a}", "{}"),
        ("http: {token: a}", "http: {token: ''}"),
        ("sources: {github: {secret: a}}", "# nothing"),
    ],
)
def test_a_reload_never_opens_access(start, guarded, opened, caplog):
    agent = start(guarded)
    assert agent.keeps_the_first(60, opened) and not agent.succeeded()
    assert "would open access" in caplog.text
    assert not agent.keeps_the_first(1, guarded.replace(": a", ": rotated"))


def test_a_secret_file_that_is_emptied_is_refused(start, tmp_path):
    (secret := tmp_path / "secret").write_text("a")
    agent = start(f"actions: {{webhook_secret: '${{file:{secret}}}'}}")
    secret.write_text("")
    assert agent.keeps_the_first(60) and not agent.succeeded()
    secret.write_text("b")
    assert not agent.keeps_the_first(60)


def test_a_configuration_from_a_pipe_is_read_once(start_agent, tmp_path):
    reading, writing = os.pipe()
    os.write(writing, PLANS.encode())
    os.close(writing)
    (link := tmp_path / "pipe").symlink_to(f"/dev/fd/{reading}")
    assert len(start_agent(link).config.plans) == 2
    os.close(reading)
