import json
from datetime import UTC, datetime
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskwarden.errors import InputError, TooLargeError
from riskwarden.sources.files import read_files
from riskwarden.sources.test_reports.junit import parse_seconds
from riskwarden.sources.test_reports.uploads import translate_report
from tests.sources.reports import FAIL, PASS, SKIP, history, read, suite, totals
from tests.sources.samples import NOW, options


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("1,200.058", 1200.058),
        ("1.200,058", 1200.058),
        ("0,160", 0.16),
        ("1,200,000", 1.2e6),
        ("1\u202f200,5", 1200.5),
    ]
    + [(bad, 0) for bad in ("-0.001", "NaN", "inf", "soon", "", None)],
)
def test_seconds_in_any_locale(text, seconds):
    assert parse_seconds(text) == seconds


def test_a_bad_time_or_counter_loses_no_result():
    [run] = read(suite(("a", PASS), ("b", FAIL), attributes='tests="0" time="-0.001" timestamp="today"'))
    assert (run.passed, run.failed, run.seconds, run.time) == (1, ("c.b",), 2, NOW)


def test_suites_nest_and_the_root_needs_no_attributes():
    inner = suite(("a", PASS), ("b", FAIL), attributes='time="10"')
    middle = f'<testsuite>{inner}</testsuite><testcase name="d" time="3"/>'
    events = read(f"<testsuites><testsuite>{middle}</testsuite></testsuites>")
    assert totals(events) == (1, 2, 1, 0, 0)
    assert events[0].seconds == 13


def test_an_empty_report_is_accepted_and_clears_no_red():
    runs = [
        read(text, run=str(number))[0]
        for number, text in enumerate([suite(("a", FAIL)), "<testsuites/>", suite(("a", FAIL))])
    ]
    assert history(runs).failures == 1


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        ([("a", "<flakyFailure/><flakyError/>")], (0, 0, 0, 1)),
        ([("a", "<failure/><rerunFailure/><rerunFailure/>")], (0, 1, 0, 0)),
        ([("a", "<skipped/><error/>")], (0, 1, 0, 0)),
        ([("a", FAIL), ("a", "<error/>"), ("a", PASS)], (0, 0, 0, 1)),
        ([("a", PASS), ("a", FAIL)], (1, 1, 0, 0)),
        ([("a b", FAIL), ("a b", FAIL), ("a b #2", FAIL)], (0, 3, 0, 0)),
        ([("a", PASS), ("a", PASS), ("a", SKIP)], (2, 0, 1, 0)),
        ([('a" status="disabled', PASS)], (0, 0, 1, 0)),
        (
            [('a" status="run" result="skipped', PASS), ('b" status="run" result="completed', PASS)],
            (1, 0, 1, 0),
        ),
    ],
)
def test_each_case_has_one_outcome(cases, expected):
    assert totals(read(suite(*cases, attributes='tests="3" failures="2"'))) == (1, *expected)


def test_a_pass_in_another_browser_is_no_retry():
    suites = suite(("a", FAIL), attributes='hostname="chromium"') + suite(
        ("a", PASS), attributes='hostname="firefox"'
    )
    assert totals(read(f"<testsuites>{suites}</testsuites>")) == (1, 1, 1, 0, 0)


@given(st.lists(st.tuples(st.sampled_from(["a", "b", "a #2"]), st.sampled_from([PASS, FAIL, SKIP]))))
def test_cases_in_different_suites_are_never_merged(cases):
    suites = "".join(suite(case, attributes=f'name="{number}"') for number, case in enumerate(cases))
    results = [result for _, result in cases]
    assert totals(read(f"<testsuites>{suites}</testsuites>")) == (
        1,
        *map(results.count, (PASS, FAIL, SKIP)),
        0,
    )


def test_the_same_report_twice_is_one_run():
    report = suite(("a", PASS))
    assert (
        totals(read(report) + read(report))
        == totals(read(report, run="1") + read(report, run="1"))
        == (1, 1, 0, 0, 0)
    )


@pytest.mark.parametrize("shards", [("1", "2"), (None, None)])
def test_shards_make_one_run_and_a_pass_in_a_later_attempt_is_flaky(shards):
    events = read(suite(("a", PASS)), run="7", shard=shards[0], attempt=1)
    events += read(suite(("b", FAIL), ("c", PASS)), run="7", shard=shards[1], attempt=1)
    assert totals(events) == (1, 2, 1, 0, 0)
    events += read(suite(("b", PASS), ("c", PASS)), run="7", shard=shards[1], attempt=2)
    assert (totals(events), history(events).failures) == ((1, 2, 0, 0, 1), 0)


@pytest.mark.parametrize("shards", [(None, None), ("1", "2")])
@pytest.mark.parametrize(("again", "expected"), [(PASS, ((1, 2, 0, 0, 2), 0)), (FAIL, ((1, 2, 1, 0, 1), 1))])
def test_a_retry_of_only_the_failed_tests_needs_no_shard(shards, again, expected):
    events = read(suite(("a", PASS), ("b", FAIL)), run="7", shard=shards[0], attempt=1)
    events += read(suite(("c", FAIL), ("d", PASS)), run="7", shard=shards[1], attempt=1)
    events += read(suite(("b", PASS), ("c", again)), run="7", attempt=2)
    for order in permutations(events):
        assert (totals(order), history(order).failures) == expected


def test_files_are_runs_in_the_order_given_or_the_parts_of_a_named_run(tmp_path):
    paths = [tmp_path / f"{number}.xml" for number in range(4)]
    for number, path in enumerate(paths):
        path.write_text(suite(("a", FAIL if number % 2 else PASS), attributes=f'name="{number}"'))
    assert history(read_files(paths, options())).failures == 2
    assert totals(read_files(paths + paths, options(run="7", shard="1"))) == (1, 2, 2, 0, 0)


def test_reports_may_follow_one_another_in_one_upload():
    files = [
        f'\ufeff<?xml version="1.0"?>\n{suite(*[(f"{file}.{case}", PASS) for case in range(file * 40)])}\n'
        for file in range(9)
    ]
    assert totals(read("".join(files))) == (1, 36 * 40, 0, 0, 0)
    with pytest.raises(InputError, match=r"line 18: .*cut short"):
        read("".join(files)[:-20])


def test_a_report_in_utf_16_or_with_a_local_time():
    report = '<?xml version="1.0" encoding="UTF-16"?>' + suite(
        ("é", FAIL), attributes='timestamp="2026-03-01T10:00:00"'
    )
    [run] = translate_report(report.encode("utf-16"), options(branch="refs/heads/main"))
    assert (run.failed, run.time, run.branch) == (("c.é",), datetime(2026, 3, 1, 10, tzinfo=UTC), "main")
    assert read(suite(attributes='timestamp="2026-12-01T09:00:00"'))[0].time == NOW


@pytest.mark.parametrize(
    "output",
    [
        b"\x1b[31mred\x1b[0m",
        b"\0\x08\x0c",
        b"cut \xe2\x82",
        b"\xef\xbf\xbf",
        b"&#27;&#x1B;&#0;&#xD83D;&#56832;",
    ],
)
@pytest.mark.parametrize(
    "place", [b'<failure message="%s"/>', b"<error>%s</error>", b"<error><![CDATA[%s]]></error>"]
)
def test_what_a_test_printed_loses_no_run(output, place):
    report = suite(("é&apos;", "%s"), ("b", PASS)).encode() % (place % output)
    [run] = translate_report(report, options())
    assert (run.failed, run.passed_names) == (("c.é'",), ("c.b",))


@given(st.integers(0, 0x10FFFF) | st.integers(0, 40) | st.sampled_from([0xD7FF, 0xD800, 0xDFFF, 0xFFFE]))
def test_names_that_differ_in_any_character_are_no_retry(code):
    for spelling in ("&#{};", "&#x{:X};", "{:c}" if code < 9 else "&#x{:04x};"):
        cases = [(f"a{spelling.format(code)}", FAIL), (f"a{spelling.format(code ^ 2)}", PASS)]
        assert totals(read(suite(*cases))) == (1, 1, 1, 0, 0)


@pytest.mark.parametrize(
    ("declared", "real"), [("utf-16", "utf-8"), ("ISO-8859-1", "latin-1"), ("GBK", "gbk")]
)
def test_a_reports_encoding_changes_no_count(declared, real):
    report = f'<?xml version="1.0" encoding="{declared}"?>' + suite(("é", FAIL), ("è", PASS))
    assert totals(translate_report(report.encode(real), options())) == (1, 1, 1, 0, 0)


def test_100_000_cases_are_accepted():
    assert totals(read(suite(*[(number, PASS) for number in range(100_000)]))) == (1, 100_000, 0, 0, 0)


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        (suite(("a", PASS))[:-5], InputError, "line 1: .*cut short"),
        (suite() + "Done.", InputError, "junk"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><testsuite name="&b;"/>', InputError, "entities"),
        ("<html/>", InputError, "root element is <html>"),
        ("", InputError, "empty"),
        (f'<testsuite xmlns:a="{"u" * 600}"/>', TooLargeError, "namespace"),
        ("<testsuite>" * 100_000, TooLargeError, "nested"),
    ],
    ids=range(7),
)
def test_a_refusal_names_the_file_and_the_cause(text, kind, message, tmp_path):
    (tmp_path / "bad.xml").write_text(text)
    with pytest.raises(kind, match=rf"bad\.xml: .*{message}"):
        read_files([tmp_path / "bad.xml"], options())


def test_ctrf():
    cases = [{"status": status} for status in ("passed", "failed", "skipped", "pending", "other")]
    cases += [
        {"status": "passed", "retries": 1, "suite": ["a", "b"]},
        {"status": "failed", "flaky": True, "suite": "a"},
    ]
    tests = [{"name": "t", "duration": 500, **case} for case in cases]
    events = read(json.dumps({"results": {"tests": tests, "environment": {"branchName": "fix"}}}))
    assert totals(events) == (1, 1, 2, 3, 1)
    assert (events[0].seconds, events[0].flaky, events[0].branch) == (3.5, ("a > b > t",), "fix")
    with pytest.raises(InputError, match=r"tests\[0\]\.status"):
        read(json.dumps({"results": {"tests": [{"name": "t", "status": "broken"}]}}))


def test_ctrf_shards_that_name_themselves_may_run_the_same_tests():
    tests = [{"name": "t", "status": "passed"}]
    shards = [{"runId": "7", "results": {"tests": tests, "environment": {"shardId": name}}} for name in "aba"]
    assert totals([event for shard in shards for event in read(json.dumps(shard))]) == (1, 2, 0, 0, 0)


def test_ctrf_is_read_or_refused_at_every_depth():
    outcomes = set()
    for depth in range(800, 1100):
        try:
            outcomes.add(len(read('{"results": {"tests": []}, "extra": ' + "[" * depth + "]" * depth + "}")))
        except TooLargeError:
            outcomes.add("refused")
    assert outcomes <= {1, "refused"} and 1 in outcomes
