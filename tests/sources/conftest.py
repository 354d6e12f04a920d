from datetime import UTC, datetime

import pytest

from riskwarden.cli.data.backfill import command
from riskwarden.sources.files import read_files
from riskwarden.sources.options import ReadOptions
from riskwarden_schemas.config import Config
from tests.sources.tracker import ORIGINS


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """Runs `riskwarden import` against a loopback tracker, and gives the events that it wrote."""
    monkeypatch.delenv("JIRA_USER", raising=False)
    for vendor in ORIGINS:
        monkeypatch.setenv(f"{vendor.upper()}_TOKEN", "hush")

    def run_import(vendor, tracker, name="events.jsonl", **more):
        command(vendor, [ORIGINS[vendor]], site=tracker.url, out=tmp_path / name, **more)
        return read_files([tmp_path / name], ReadOptions(Config(), datetime.now(UTC)))

    return run_import
