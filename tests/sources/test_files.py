import csv
import gzip
import json
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

import msgspec
import pytest

from riskwarden.errors import InputError, TooLargeError
from riskwarden.sources import files
from riskwarden.sources.files import read_files
from riskwarden_schemas.config import Config
from tests.sources.samples import counts, day, fold, github_issue, options
from tests.support import needs

EVENTS = [
    {"type": "issue", "project": "web", "time": day(1), "id": str(number), "state": "todo"}
    for number in range(3)
]
LINES = [json.dumps(event) for event in EVENTS]


@pytest.fixture
def read(tmp_path):
    def read_file(content, name="events.jsonl", **more):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_files([tmp_path / name], options(**more))

    return read_file


@pytest.mark.parametrize("name", ["events.jsonl", "events.txt", "events.jsonl.gz"])
@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + "\r\n\r\n".join(LINES),
        json.dumps(EVENTS),
        "\n" + json.dumps(EVENTS, indent=2),
        "".join(json.dumps(event, indent=2) for event in EVENTS),
    ],
    ids=range(4),
)
def test_events_however_they_were_saved(text, name, read):
    content = gzip.compress(text.encode()) if name.endswith(".gz") else text
    assert read(content, name) == read("\n".join(LINES), "clean.jsonl")
    assert counts(read(content, name)) == {"web": {"todo": 3}}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (LINES[0].replace("todo", "open"), r"\$\.state"),
        (LINES[0].replace('"issue"', '"isue"'), r"\$\.type"),
        (LINES[0].replace('"type"', '"kind"'), "`type`"),
        (LINES[0].replace("2026", "2099"), "`time`.*future"),
        (LINES[0].replace("web", "*"), "`project`"),
        (LINES[0][:-9], "not valid JSON"),
        ('{"id": "7", "action": "closed"}', "neither an event"),
        ("[]", "expected an event"),
        ("7", "expected a JSON object"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(10),
)
def test_one_bad_line_rejects_the_file_and_is_named(line, message, read):
    with pytest.raises(InputError, match=rf"events\.jsonl: line 3: .*{message}"):
        read("\n".join([LINES[0], "", line, LINES[1]]))


def test_a_bad_item_of_an_array_is_named_by_its_line(read):
    with pytest.raises(InputError, match=r"line 9: .*missing required field `id`"):
        read(json.dumps(EVENTS, indent=2).replace('"id": "1"', '"key": "1"'))


def test_gzip_that_is_cut_short_or_unpacks_past_the_limit(read, monkeypatch):
    with pytest.raises(InputError, match=r"a\.jsonl\.gz: .*ended"):
        read(gzip.compress(LINES[0].encode())[:-6], "a.jsonl.gz")
    monkeypatch.setattr(files, "_SMALL", 100)
    assert len(read(gzip.compress("\n".join(LINES).encode()), "a.jsonl.gz")) == 3
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    with pytest.raises(TooLargeError, match="more than 1 MiB"):
        read(gzip.compress(b"\n" * 2**21), "a.jsonl.gz")


def test_under_one_project_a_move_is_no_change_and_a_drop_still_is_one(read):
    move = [EVENTS[0] | {"state": "dropped"}, EVENTS[0] | {"project": "api"}]
    tie = [EVENTS[1] | {"state": "dropped"}, EVENTS[1]]
    assert counts(read(json.dumps(move + tie), project="all")) == {"all": {"todo": 1, "dropped": 1}}


def test_pages_that_were_saved_one_after_another(read):
    pages = "".join(json.dumps(page) for page in ([github_issue(1)], [github_issue(2)], []))
    assert counts(read(pages)) == {"acme/web": {"todo": 2}}


def test_tables_are_told_apart_by_their_header(read):
    sheet = read("risk,expert,probability,severity\nR1,A,4,D\n", "a.csv")
    failures = read("interval\n3\n30\n", "b.csv", project="web")
    assert [(type(each).__name__, each.project) for each in sheet + failures] == [
        ("Assessment", "default"),
        *[("Failure", "web")] * 2,
    ]
    with pytest.raises(InputError, match="needs the column `Status`"):
        read("Issue key,Created\nWEB-1,2026-03-01\n", "c.csv")


def test_json_that_powershell_saved(read):
    assert counts(read("\r\n".join(LINES).encode("utf-16"))) == {"web": {"todo": 3}}


@pytest.mark.parametrize(
    ("head", "seconds"),
    [
        ("no,interval", 2),
        ("no,interval\n,hours", 7200),
        ("no,interval\n-,(ms)", 0.002),
        ("no,interval\n,hrs", 7200),
        ("no,interval\n,[µs]", 2e-6),
        ("no,interval\n,Hour(s)", 7200),
        ("no,days between failures\n,(s)", 2),
        ("no,interval (min)\n-,-", 120),
        ("no,IntervalHours", 7200),
        ("no,TBF_MS", 0.002),
        ("no,Hours between failure(s)", 7200),
    ],
)
def test_a_failure_tables_unit_becomes_seconds(head, seconds, read):
    assert [each.interval for each in read(f"{head}\n1,2\n2,0\n", "a.csv")] == [seconds, 0]


def test_a_unit_that_is_no_time_is_refused(read):
    with pytest.raises(InputError, match=r"'\[Std\]' under 'interval' is not a unit of time"):
        read("interval\n[Std]\n2\n", "a.csv")


def test_failure_tables_with_dots_in_their_names_do_not_replace_each_other(read):
    names = ("rig.1.csv", "rig.2.csv", "rig.2.csv.gz")
    assert [read("interval\n3\n", name)[0].id for name in names] == [
        f"table:rig.{number}:0000001" for number in (1, 2, 2)
    ]


def test_failures_are_dated_in_the_calendars_zone(tmp_path):
    (tmp_path / "a.csv").write_text("timestamp\n2026-12-01 08:30\n")
    config = msgspec.convert({"calendar": {"timezone": "Asia/Tokyo"}}, Config)
    [failure] = read_files([tmp_path / "a.csv"], replace(options(), config=config))
    assert failure.time == datetime(2026, 11, 30, 23, 30, tzinfo=UTC)


def read_sample(path):
    return read_files([path], replace(options(project="p"), now=datetime.now(UTC)))


def test_public_junit_reports():
    folder = needs.data("formats/junit")
    for row in csv.DictReader((folder / "EXPECTED.tsv").read_text().splitlines(), delimiter="\t"):
        if row["test_cases"] == "malformed":
            with pytest.raises(InputError, match=row["file"]):
                read_sample(folder / row["file"])
            continue
        sums = fold(read_sample(folder / row["file"]))["p"].runs.history(()).tally
        expected = [int(row[name]) for name in ("test_cases", "failed_or_errored", "skipped", "flaky")]
        if row["repeated_names_with_fail_and_pass"] != "0":
            expected = [3, 0, 0, 1]  # The table counts each attempt, and we count the case.
        cases = sums.passed + sums.failed + sums.skipped + sums.flaky
        assert [cases, sums.failed, sums.skipped, sums.flaky] == expected, row["file"]


def test_public_tracker_samples():
    """Each vendor's sums over its files, which are read one by one."""
    found = {}
    for vendor in ("github", "gitlab", "jira"):
        paths = needs.data(f"formats/{vendor}").iterdir()
        found[vendor] = sum((Counter(counts(read_sample(path)).get("p")) for path in paths), Counter())
    assert found == {
        "github": {"todo": 23, "done": 31, "dropped": 5},
        "gitlab": {"todo": 9, "done": 13, "dropped": 1},
        "jira": {"todo": 51, "doing": 6, "done": 24, "dropped": 1},
    }
