"""Large files are split by project before they are decoded, and must give what small ones do."""

from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from riskwarden import replay as replay_module
from riskwarden.cli import offline
from riskwarden.cli.status.replay import command
from riskwarden.errors import InputError
from riskwarden.forecasts.scorer import Scorer
from riskwarden.sources import files
from riskwarden_schemas.config import Config
from tests.support.traffic import events_of, history_lines, line

LINES = history_lines(600, projects=7, days=30)
LAST = max(event.time for event in events_of(LINES))


@pytest.fixture(params=[1, 2], ids=["alone", "forked"])
def replayed(request, tmp_path, monkeypatch, capfdbinary):
    monkeypatch.setattr(offline.gc, "disable", lambda: None)
    monkeypatch.setattr(files, "LARGE_BYTES", 0)
    monkeypatch.setattr(replay_module, "BUSY_EVENTS", 0)
    monkeypatch.setattr(replay_module, "_CHUNK_PROJECTS", 2)
    monkeypatch.setattr(replay_module, "_cores", lambda: request.param)

    def run(*contents, **options):
        for number, lines in enumerate(contents):
            (tmp_path / f"{number}.jsonl").write_bytes(b"\r\n".join(lines))
        command([tmp_path], as_json=True, **options)
        return capfdbinary.readouterr().out

    return run


@pytest.mark.parametrize("days_back", [0, 10])
def test_chunks_of_undecoded_lines_give_the_status_of_one_pass(replayed, monkeypatch, days_back):
    at, first = LAST - timedelta(days=days_back), events_of(LINES)[0].project
    extra = [
        line("issue", first, LAST - timedelta(days=12), id="X", state="todo", milestones=["common"]),
        line("milestone", "*", LAST - timedelta(days=11), id="common", name="For all", due="2040-01-01"),
        line("retirement", max(event.project for event in events_of(LINES)), LAST - timedelta(days=15)),
    ]
    with monkeypatch.context() as whole:
        whole.setattr(replay_module, "_CHUNK_PROJECTS", 100)
        whole.setattr(replay_module, "_cores", lambda: 1)
        expected = replay_module.replay(events_of(LINES + extra), Config(), Scorer.from_config(Config()), at)
    assert expected.projects[first].milestones["common"].name == "For all"
    monkeypatch.setattr(offline, "read_files", None)
    printed = replayed(LINES[:300], LINES[300:] + extra, at=at.isoformat() if days_back else None)
    assert printed == msgspec.json.encode(expected) + b"\n"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (line("issue", "web", LAST, id="A", state="lost"), "lost"),
        (line("issue", "*", LAST, id="A", state="todo"), "only for a milestone"),
        (line("issue", "web", datetime(2999, 1, 1, tzinfo=UTC), id="A", state="todo"), "in the future"),
        (line("issue", "web", datetime(1800, 1, 1, tzinfo=UTC), id="A", state="todo"), "before 1900"),
        (b'{"type": "issue", "project": "web"', "JSON"),
    ],
    ids=["state", "project", "future", "past", "syntax"],
)
def test_a_bad_line_is_named_even_after_the_chosen_moment(replayed, capfdbinary, bad, cause):
    with pytest.raises(InputError, match=f"1.jsonl: line 3.*{cause}"):
        replayed(LINES[2:], [*LINES[:2], bad], at=(LAST - timedelta(days=1)).isoformat())
    assert capfdbinary.readouterr().out == b""


def test_files_without_events_give_no_projects(replayed):
    assert replayed([]) == b'{"rejected":0,"projects":{}}\n'
