import json
from datetime import UTC, datetime

import pytest
from openpyxl import Workbook

from riskwarden.errors import InputError, TooLargeError
from riskwarden.forecasts.models import Models
from riskwarden.forecasts.reliability.fitted import FittedNetwork
from riskwarden.forecasts.reliability.observation import observe
from riskwarden.forecasts.reliability.series import observe_series
from riskwarden.sources.failures.tables import failure_events, is_header, read_failure_table
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.table_files import table_events
from riskwarden.sources.tables import read_table
from riskwarden.state.portfolio import Portfolio
from riskwarden.state.timeline import Timeline
from riskwarden_schemas.config import Config
from tests.support.needs import PAPERS
from tests.support.processes import run
from tests.support.reliability import START, failures, scored

SYS1 = PAPERS / "musa-sys1.csv"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "f.csv").write_text(text.replace("|", "\n") + "\n")
        return read_failure_table(tmp_path / "f.csv", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "interval|3|0|30|7",
        "3|0|30|7",
        "1;3|2;0|3;30|4;7",
        "anything|3|0|30|7",
        "time|3|0|30|7",
        "time|3|3|33|40",
        "timestamp|3|3|33|40",
        "FN,IF,FT|1,3,3|2,0,3|3,30,33|4,7,40",
        "FN,FT|1,3|2,3|3,33|4,40",
        "failures,Cumulative Time (h)|1,3|2,3|3,33|4,40",
        "time,cumulative failures|3,1|3,2|33,3|40,4",
        "Test log||No.;Time between failures [s]|1;3,0|2;0|3;30|4;7",
        "date|2026-01-01 00:00:33|2026-01-01|2026-01-01 00:00:03|2026-01-01 00:00:03|2026-01-01 00:00:40",
        "time|1767225600|1767225603|1767225603|1767225633|1767225640",
    ],
)
def test_spellings_of_the_same_intervals(read, text):
    assert read(text).intervals == [3, 0, 30, 7]


@pytest.mark.parametrize(
    "text",
    [
        "T,FC,CFC|1,2,2|2,0,2|3,3,5|4,0,5",
        "T,CFC|1,2|2,2|3,5|4,5",
        "week,bugs|14,2|15,0|16,3|17,0",
        "interval,failures|1,2|2,0|3,3|4,0",
        "count|2|0|3|0",
    ],
)
def test_spellings_of_the_same_counts(read, text):
    assert read(text) == read("duration,failures|1,2|1,0|1,3|1,0")


def test_counted_failures_fall_in_their_periods(read):
    table = read("duration,failures|10,1|5,2|20,3|7,0")
    assert table.failures == 6
    assert table.intervals[0] < 10 < sum(table.intervals[:3]) < 15 < sum(table.intervals) < 35
    assert sum(table.intervals) + table.quiet == pytest.approx(42)
    assert read("duration,failures|1,1|1,2|1,3").failures == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("interval|3|-4|5", "line 3.*negative"),
        ("interval|3|4|soon", "line 4.*not a number"),
        ("interval|3|inf|5", "line 3"),
        ("FN,IF|1,3|2,|3,5", "line 3.*missing"),
        ("FT|3|9|8", "line 4.*less than"),
        ("time|1|2|3|4|5|6|7|8|9|1|11", "line 11.*less than"),
        ("T,FC|1,2|2,1.5", "line 3.*whole number"),
        ("date|01/02/2026|03/04/2026", "--day-first"),
        ("1|4|9|12|30|31|50", "--kind"),
        ("size,weight|3,4|1,2", "--column"),
        ("id|1|2|3", "--column"),
        ("interval", "no failures"),
    ],
)
def test_a_message_names_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_options_settle_what_is_open(read):
    assert read("1|4|9|12|30|31|50", kind="cumulative").intervals == [1, 3, 5, 3, 18, 1, 19]
    assert read("size,weight|3,4|1,2", column="Weight").intervals == [4, 2]
    assert read("2|0|3", kind="counts").failures == 5


def test_a_huge_count_is_refused_quickly(read):
    with pytest.raises(TooLargeError):
        read("T,FC|1,900000000000")


def test_a_wide_table_with_a_date_is_not_ours():
    assert not is_header(["Summary", "Status", "Assignee", "Created"])


def test_events_are_in_seconds_and_in_order():
    rows = "\n".join(map(str, range(12, 0, -1)))
    events = failure_events(read_table(f"Interval (min)\n{rows}".encode(), "logs/rig.csv"), "p", START)
    assert [event.interval for event in sorted(events, key=lambda event: event.id)] == list(
        range(720, 0, -60)
    )


def test_the_command_answers_as_the_agent_does(tmp_path):
    book = Workbook()
    book.active.append(["FN", "IF"])
    intervals = read_failure_table(SYS1).intervals
    for row in enumerate(intervals, 1):
        book.active.append(row)
    book.save(tmp_path / "sys1.xlsx")
    report = json.loads(
        run("forecast", tmp_path / "sys1.xlsx", "--json", "--horizon", 86400, "--backtest").stdout
    )
    status = scored(failures(intervals))[1]["failures"]
    assert report["failures"] == 136
    assert report["next_failure"]["p50"] == status.next_failure.p50
    assert list(report["further_failures"]) == ["p05", "p50", "p95"]
    assert report["further_failures"]["p50"] == status.further_failures.p50
    assert [list(report["steps"][0]), len(report["steps"])] == [["k", "next_failure", "u"], 126]


def test_the_command_speaks_to_people_and_draws(tmp_path):
    result = run("forecast", SYS1, "--backtest", "--target-mtbf", 1e9, "--plot", tmp_path / "curve.svg")
    assert "improving" in result.stdout and "not in sight" in result.stdout
    assert "90% interval" in (tmp_path / "curve.svg").read_text()
    refused = run("forecast", SYS1, "--horizon", "30d")
    assert refused.returncode and "file's own unit" in refused.stderr


def test_a_fitted_network_serves_the_source_that_names_it(tmp_path):
    trained = run(
        "reliability", PAPERS / "musa-sys3.csv", "--out", tmp_path, "--seeds", 1, program="riskwarden-train"
    )
    assert trained.returncode == 0, trained.stderr
    name = next(tmp_path.glob("*intervals_elman.onnx")).stem
    models, intervals = Models(tmp_path), read_failure_table(SYS1).intervals
    status = scored(failures(intervals), models=models, projects={"p": {"failures": {"network": name}}})[1][
        "failures"
    ]
    assert status.next_failure == FittedNetwork(models.get(name)).next_failure(intervals, 0.0)
    assert status.next_failure != scored(failures(intervals))[1]["failures"].next_failure
    assert status.scored_forecasts == 50


@pytest.mark.parametrize(
    "text",
    [
        "time,censored\n10,0\n35,0\n80,0\n100,1\n",
        "time,failed\n10,TRUE\n35,TRUE\n80,TRUE\n100,FALSE\n",
        "interval,State\n10,F\n5,S\n20,F\n45,F\n20,S\n",
        "interval,status\n10,1\n25,1\n45,1\n20,0\n",
    ],
)
def test_a_censored_row_is_time_without_a_failure(text, tmp_path):
    (tmp_path / "f.csv").write_text(text)
    table = read_failure_table(tmp_path / "f.csv")
    assert (table.intervals, table.quiet) == ([10, 25, 45], 20)


def test_the_quiet_time_at_the_end_counts_in_a_project_too(tmp_path):
    def send_and_read(portfolio, quiet):
        rows = "".join(f"2026-03-{day:02} 12:00,0\n" for day in (1, 2, 4, 5, 8, 9, 11))
        (path := tmp_path / "f.csv").write_text(f"date,censored\n{rows}2026-03-{11 + quiet} 12:00,1\n")
        portfolio.apply(table_events(path.read_bytes(), "f.csv", ReadOptions(Config(), now, "p")))
        table = read_failure_table(path)
        return observe_series(table.intervals, table.quiet, table.failures).quiet()

    now, portfolio, restored = datetime(2026, 4, 1, tzinfo=UTC), Portfolio(), Portfolio()
    for days in (9, 12):
        assert send_and_read(portfolio, days) == days * 86400
        assert observe(portfolio.projects["p"], "failures", (), now, Timeline()).quiet() == days * 86400
    portfolio.projects["p"].failures.age(now)
    restored.apply(list(portfolio.projects["p"].records()))
    assert observe(restored.projects["p"], "failures", (), now, Timeline()).quiet() == 12 * 86400
