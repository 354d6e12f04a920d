"""Reports in the shapes that particular runners write."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest

from riskwarden.errors import InputError
from riskwarden.sources.files import read_files
from riskwarden.sources.test_reports.uploads import translate_report
from tests.sources.reports import FAIL, PASS, read, suite, totals
from tests.sources.samples import options

ERROR = "<error/>"
CRASH = ("CI job [suite error]",)


def test_the_real_pytest(tmp_path):
    (tmp_path / "test_import.py").write_text("import absent")
    (tmp_path / "test_cart.py").write_text(
        "import pytest\n"
        "@pytest.fixture\ndef leaky():\n    yield\n    raise OSError\n"
        "def test_adds(): pass\n"
        "def test_pays(leaky): assert False\n"
    )
    flags = ["--junitxml=r.xml", "--continue-on-collection-errors", "--disable-plugin-autoload"]
    subprocess.run([sys.executable, "-m", "pytest", *flags], cwd=tmp_path, capture_output=True)
    [run] = read_files([tmp_path / "r.xml"], options())
    assert run.failed == ("test_cart.test_pays", "test_import [suite error]")
    assert run.passed_names == ("test_cart.test_adds",)


@pytest.mark.parametrize(
    ("attributes", "name", "results", "expected"),
    [
        ('name="pytest"', "t[a b]", [PASS, PASS, FAIL, ERROR], (0, 1, 0, 0)),
        ('name="pytest"', "t", [PASS, PASS], (0, 0, 0, 1)),
        ('name="pytest"', "t", [PASS, FAIL, PASS], (0, 1, 0, 0)),
        ("", "adds an item()", [FAIL, FAIL, PASS], (0, 0, 0, 1)),
        ("", "adds", [FAIL, FAIL], (0, 1, 0, 0)),
        ("", "adds", [PASS, FAIL, PASS], (2, 1, 0, 0)),
        ("", "adds an item", [FAIL, PASS], (1, 1, 0, 0)),
        ("", "adds an item", [FAIL, ERROR], (0, 1, 0, 0)),
        ('name="jest tests"', "adds", [FAIL, PASS], (1, 1, 0, 0)),
        ('xsi:noNamespaceSchemaLocation="surefire-test-report.xsd"', "adds", [FAIL, PASS], (1, 1, 0, 0)),
    ],
)
def test_a_repeated_name_is_a_retry_only_where_it_must_be(attributes, name, results, expected):
    cases = suite(*[(name, result) for result in results])
    assert totals(read(f"<testsuites {attributes}>{cases}</testsuites>")) == (1, *expected)


def test_a_pass_in_another_file_or_suite_is_no_retry():
    both = suite(("a", FAIL)) + suite(("a", PASS))
    assert totals(read(both)) == totals(read(f"<testsuites>{both}</testsuites>")) == (1, 1, 1, 0, 0)


@pytest.mark.parametrize(
    ("report", "failed", "flaky"),
    [
        ('<testsuite name="cart"><error/></testsuite>', ("cart [suite error]",), ()),
        (suite(("", ERROR)), ("c [suite error]",), ()),
        (suite(("[build failed]", ERROR)), ("c.[build failed] [suite error]",), ()),
        (suite(("initializationError", FAIL), ("a", PASS)), (), ("c.initializationError",)),
        (suite(*[("initializationError", FAIL)] * 2), ("c.initializationError [suite error]",), ()),
        (suite(("a", PASS), ("classMethod", FAIL), ("b", PASS)), ("c.classMethod [suite error]",), ()),
        (
            suite(("initializationError", '<failure type="org.junit.platform.Error"/>'), ("a", PASS)),
            ("c.initializationError [suite error]",),
            (),
        ),
    ],
)
def test_a_failure_that_belongs_to_no_test(report, failed, flaky):
    [run] = read(report)
    assert (run.failed, run.flaky) == (failed, flaky)


def test_a_suite_without_a_clock_does_not_date_the_run():
    suites = suite(attributes='timestamp="1970-01-01T00:00:00"') + suite(attributes='timestamp="2026-03-02"')
    assert read(suites)[0].time == datetime(2026, 3, 2, tzinfo=UTC)


def test_a_large_report_is_read_as_a_small_one():
    inner = suite(*[(f"t{n % 2999}", FAIL if n % 7 == 0 else PASS) for n in range(3000)])
    [run] = read(f'<testsuites xmlns="urn:x"><testsuite>{inner}</testsuite>{inner}</testsuites>')
    assert (run.passed, len(run.failed), len(run.flaky), run.seconds) == (2 * 2570, 2 * 428, 2, 6000)


def test_a_name_is_the_same_whatever_else_the_report_holds():
    names = [read(suite(("it&#39;s", f"<failure>{text}</failure>")))[0].failed for text in ("", "&#27;")]
    assert names == [("c.it's",)] * 2


TRX = """<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010">
<Times start="2026-03-01T11:00:00.1234567+01:00" finish="2026-03-01T11:01:00.1234567+01:00"/><Results>
<UnitTestResult testId="1" testName="Adds" outcome="Passed"/>
<UnitTestResult testId="2" testName="Shop.Cart.Waits" outcome="NotExecuted"/>
<UnitTestResult testId="3" testName="Pays" outcome="{0}"><InnerResults>
<UnitTestResult testName="Pays (1)" outcome="Passed"/><UnitTestResult testName="Pays (2)" outcome="{0}"/>
</InnerResults></UnitTestResult></Results><TestDefinitions>
<UnitTest id="1"><TestMethod className="Shop.Cart, Shop, Version=1.0"/></UnitTest>
<UnitTest id="2"><TestMethod className="Shop.Cart"/></UnitTest>
<UnitTest id="3"><TestMethod className="Shop.Cart"/></UnitTest>
</TestDefinitions><ResultSummary outcome="Failed"/></TestRun>"""
NUNIT = """<test-run start-time="2026-03-01 10:00:00Z" duration="60">
<test-suite type="Assembly" name="Shop.dll" result="Failed"><failure/>
<test-suite type="TestFixture" fullname="Shop.Cart" result="Failed"><failure/>
<test-case fullname="Shop.Cart.Adds" result="Passed"/><test-case fullname="Shop.Cart.Waits" result="Skipped"/>
<test-case fullname="Shop.Cart.Pays (1)" result="Warning"/>
<test-case fullname="Shop.Cart.Pays (2)" result="{0}"/></test-suite></test-suite></test-run>"""
XUNIT = r"""<assemblies><assembly name="C:\b\Shop.dll" run-date="2026-03-01" run-time="10:00:00" time="60">
<errors>{1}</errors><collection><test name="Shop.Cart.Adds" type="Shop.Cart" result="Pass"/>
<test name="Waits" type="Shop.Cart" result="Skip"/><test name="Pays (1)" type="Shop.Cart" result="Pass"/>
<test name="Pays (2)" type="Shop.Cart" result="{0}"/></collection></assembly></assemblies>"""


@pytest.mark.parametrize("report", [TRX.format("Timeout"), NUNIT.format("Failed"), XUNIT.format("Fail", "")])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_formats_of_dotnet_agree(report, encoding):
    [run] = translate_report(report.encode(encoding), options())
    assert (run.passed_names, run.failed) == (
        ("Shop.Cart.Adds", "Shop.Cart.Pays (1)"),
        ("Shop.Cart.Pays (2)",),
    )
    assert (run.skipped, run.seconds) == (1, 60)
    assert run.time.replace(microsecond=0) == datetime(2026, 3, 1, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("report", "scope"),
    [
        (TRX.format("Passed"), "test run"),
        (NUNIT.format("Passed"), "Shop.Cart"),
        (XUNIT.format("Pass", '<error type="fatal"/>'), "Shop.dll"),
    ],
)
def test_a_dotnet_run_can_fail_although_its_tests_pass(report, scope):
    assert read(report)[0].failed == (f"{scope} [suite error]",)


@pytest.mark.parametrize(
    ("name", "text", "format_name"),
    [
        ("r.xml", '<?xml version="1.0"?>\n<testng-results/>', "TestNG"),
        ("output.xml", '<robot generator="Robot 7"/>', "Robot"),
        ("r.json", '[{"elements": [], "keyword": "Feature"}]', "Cucumber"),
        ("r.ndjson", '{"meta":{"protocolVersion":"24.0.1"}}', "Cucumber"),
        ("r.tap", "TAP version 14\nok 1", "TAP"),
        ("r.txt", "# cart\nnot ok 1 - pays\n1..1\n", "TAP"),
    ],
)
def test_other_formats_are_named_with_the_way_to_junit(name, text, format_name, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{format_name}.*JUnit"):
        read_files([tmp_path / name], options())
    with pytest.raises(InputError, match=f"{format_name}.*JUnit"):
        read(text, status="failure")


@pytest.mark.parametrize(
    ("body", "status", "failed"),
    [
        ("", None, [CRASH]),
        ("\n", "FAILURE", [CRASH]),
        (suite(("a", PASS))[:-9], "failed", [CRASH]),
        (suite(("a", PASS)), "failure", [CRASH]),
        (suite(("a", FAIL)), "failure", [("c.a",)]),
        (suite(("a", FAIL)), "cancelled", [("c.a",)]),
        (suite(("a", PASS)), "success", [()]),
        ("", "canceled", []),
    ],
)
def test_a_failed_job_is_red_whatever_it_wrote(body, status, failed):
    runs = read(body, run="7", status=status, commit="abc", url="https://ci.example/7")
    assert [run.failed for run in runs] == failed
    assert all((run.commit, run.url) == ("abc", "https://ci.example/7") for run in runs)


def test_a_missing_report_is_an_error_unless_the_job_failed(tmp_path):
    for path in (tmp_path, tmp_path / "*.xml"):
        assert read_files([path], options(status="failure"))[0].failed == CRASH
        with pytest.raises(InputError, match=r"no file|No such"):
            read_files([path], options(status="success"))
    with pytest.raises(InputError, match="empty"):
        read("", run="7", status="success")


def test_a_folder_is_its_files_in_natural_order(tmp_path):
    (tmp_path / "unit").mkdir()
    for name in ("10.xml", "9.xml", "unit/1.XML", "._9.xml", "notes.txt"):
        (tmp_path / name).write_text(suite((name, PASS)))
    runs = read_files([tmp_path], options())
    assert [run.passed_names for run in runs] == [("c.9.xml",), ("c.10.xml",), ("c.unit/1.XML",)]
