import csv
import io
import zipfile
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import openpyxl
import pytest
from babel.dates import get_month_names
from hypothesis import given
from hypothesis import strategies as st

from riskwarden.errors import InputError, TooLargeError
from riskwarden.sources.tables import read_table
from riskwarden.sources.values.times import LANGUAGES, parse_time


def read(text, **options):
    return read_table(text.encode(), "t.csv", **options)


def column(*cells, separator=";", **options):
    return read(f"id{separator}x\n" + "".join(f'a{separator}"{cell}"\n' for cell in cells), **options)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def with_sheet_xml(xml):
    content = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook(Data=[["x"]]))) as source,
        zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name in source.namelist():
            target.writestr(name, xml if name.endswith("sheet1.xml") else source.read(name))
    return content.getvalue()


def sheet_xml(rows):
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    return f'<worksheet xmlns="{namespace}"><dimension ref="A1"/><sheetData>{rows}</sheetData></worksheet>'


@pytest.mark.parametrize(
    "text",
    [
        "name,size\na,1.5\nb,2",
        "\ufeffNAME ; Size \r\na;1,5\r\n;\r\n\r\nb;2\r\n",
        "name\tsize\ra\t1.5\rb\t2\r",
        "sep=;\nname;size;\na;1,5;\nb;2;\n",
        "Sizes, by name\n\nname,size\na,1.5\nb,2\nTotal,3.5\n",
        "Report,sizes\nExported,2026-03-01\n\nname,size\na,1.5\nb,2\n",
        "name,size\n-,h\na,1.5\nb,2\n",
        'name, size\n,(kg)\na, "1.5"\nname, size\nb, 2\n',
        "```csv\nname,size\na,1.5\nb,2\n```\n",
    ],
)
@pytest.mark.parametrize("is_header", [None, lambda cells: "size" in map(str.lower, cells)])
def test_one_table_as_people_save_it(text, is_header):
    table = read(text, is_header=is_header)
    assert table.cells(table.column("title", "name")) == ["a", "b"]
    assert table.numbers(table.column("size")) == [1.5, 2]


@given(
    st.lists(
        st.lists(st.text('ab1,;\t"\n é', max_size=6).map(str.strip), min_size=2, max_size=2), max_size=5
    ),
    st.sampled_from(",;\t"),
)
def test_whatever_the_csv_module_writes_is_read_back(cells, separator):
    rows = [[f"r{n}", *row] for n, row in enumerate(cells)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["key", "x", "y"], *rows])
    assert read(text.getvalue(), is_header=lambda cells: "key" in cells).rows == rows


def test_repeated_headers_and_cells_that_span_lines():
    table = read('Summary,Sprint,Sprint,Points\n"one\ntwo",S1,S2,3\nTotal,S1,,lots\n')
    assert (table.columns("sprint"), table.rows[0][0], len(table.rows)) == ([1, 2], "one\ntwo", 2)
    with pytest.raises(InputError, match=r"t.csv: line 4, column D \('Points'\): 'lots' is not a number"):
        table.numbers(3)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("3\n30\n0\n", [3, 30, 0]),
        ("7", [7]),
        ("sep=,\n# Exported: today\n# Source: lab\n3,\n4,\n", [3, 4]),
        ("3,5\n30\n", [3.5, 30]),
        ("x\n3,5\n4,25\n", [3.5, 4.25]),
        ("1.234\n2.500\n", [1.234, 2.5]),
    ],
)
def test_one_column(text, numbers):
    assert read(text).numbers(0) == numbers


def test_one_number_or_two_cells_needs_the_option():
    with pytest.raises(InputError, match="--decimal"):
        read("3,5\n4,25\n")
    assert read("3,5\n4,25\n", decimal=",").numbers(0) == [3.5, 4.25]
    assert read("3,5\n4,25\n", decimal=".").rows == [["3", "5"], ["4", "25"]]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234", "0,5"], [1234, 0.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1\N{NO-BREAK SPACE}234,5", "1.234.567"], [1234.5, 1234567]),
        (["\N{MINUS SIGN}3", "(4)", "5-", "1e3", "80%", "\uff11\uff12"], [-3, -4, -5, 1000, 0.8, 12]),
        (["$1,200.50", "-$3", "4 $"], [1200.5, -3, 4]),
        (["\uff11\uff0e\uff15"], [1.5]),
        (["", "n/a", "NaN", "0"], [None, None, None, 0]),
    ],
)
def test_numbers(cells, numbers):
    assert column(*cells).numbers(1) == numbers


@pytest.mark.parametrize("cell", ["inf", "1e999", "#DIV/0!", "about 3", "1_000", "1,2,3", "3 4"])
def test_what_is_not_a_number(cell):
    with pytest.raises(InputError, match="line 2, column B"):
        column(cell).numbers(1)


def test_a_column_has_one_currency():
    with pytest.raises(InputError, match="another currency"):
        column("$1", "€2").numbers(1)


@given(st.lists(st.text("0123456789.,-% \uff0e\uff0c", max_size=7), min_size=1, max_size=3))
def test_any_column_gives_numbers_or_a_message(cells):
    table = column(*cells, is_header=lambda names: "id" in names)
    try:
        assert len(table.numbers(1)) == len(cells)
    except InputError as error:
        assert "column B" in str(error)


def test_an_ambiguous_number_is_settled_by_the_file_or_the_option():
    with pytest.raises(InputError, match=r"could be 1\.234 or 1234; pass --decimal"):
        column("12", "1.234").numbers(1)
    assert column("1.234", decimal=",").numbers(1) == [1234]
    assert column("1.234", "12", separator=",").numbers(1) == [1.234, 12]
    assert read("a;b\n1.234;0,5\n").numbers(0) == [1234]
    with pytest.raises(InputError, match="decimal mark"):
        column("1.5", "2,5").numbers(1)


@pytest.mark.parametrize(
    "cell",
    [
        "2025-09-22T21:26:00Z",
        "2025-09-23 02:56:00.000+0530",
        "2025-09-22 21:26:00 UTC",
        "2025/09/22 21:26",
        "22/Sep/25 9:26 PM",
        "9/22/2025 21:26",
        "22.09.25 21:26",
        "Mon, 22 Sept 2025 16:26:00 -05:00",
        "September 22nd, 2025 at 9:26 p.m.",
        "20250922T212600Z",
        "22/sept./25 9:26 PM",
        "22. September 2025 21:26",
        "22 de septiembre de 2025 9:26 p. m.",
        "22/wrz/25 21:26",
        "22/сен/25 21:26",
        "22/9月/25 9:26 午後",
        "22/九月/25 下午9:26",
        "2025年9月22日 21:26",
        "Mon Sep 22 2025 23:26:00 GMT+0200 (Central European Summer Time)",
        "45922.89305556",
        "1758576360",
        "1758576360000",
    ],
)
def test_times(cell):
    assert column(cell, "").times(1) == [datetime(2025, 9, 22, 21, 26, tzinfo=UTC), None]


def test_the_zone_applies_only_where_none_is_named():
    times = column("2025-07-01 12:00 AM", "2025-07-01T00:00Z").times(1, None, ZoneInfo("Europe/Berlin"))
    assert [time.hour for time in times] == [22, 0]


def test_an_ambiguous_date_is_settled_by_the_file_or_the_option():
    with pytest.raises(InputError, match="--day-first or --month-first"):
        column("01/02/2024").times(1)
    assert [column("01/02/2024").times(1, first)[0].month for first in (True, False)] == [2, 1]
    assert read("a,b,n\n01/02/2024,13/02/2024,1\n").times(0)[0].month == 2
    with pytest.raises(InputError, match=r"line 3.*its month is 13"):
        column("13/02/2024", "02/13/2024").times(1)


@pytest.mark.parametrize(
    "cell",
    ["12", "May 2024", "31/Feb/24", "3 Mxi 2024", "3/jui/24", "2024-01-01-10", "2024-01-01 10:00 CEST"],
)
def test_what_is_not_a_date(cell):
    with pytest.raises(InputError, match="cannot be read as a date"):
        column(cell).times(1)


def test_a_workbook_keeps_its_types_and_names_its_cells():
    day = datetime(2025, 3, 4, tzinfo=UTC)
    rows = [[], [None, "size", "day"], [None, 1.234, day.date()], [None, 12, "soon", "a note"]]
    table = read_table(workbook(Notes=[["Read me"], ["Exported today"]], Data=rows), "t.xlsx")
    assert (table.numbers(table.column("size")), table.rows[0][2]) == ([1.234, 12], "2025-03-04")
    with pytest.raises(InputError, match=r"t.xlsx: sheet 'Data', cell C4 \('day'\)"):
        table.times(2)


def test_a_workbook_that_states_a_wrong_size_is_read_whole():
    rows = "".join(f'<row r="{n}"><c r="A{n}"><v>{n}</v></c></row>' for n in (1, 2, 3))
    assert read_table(with_sheet_xml(sheet_xml(rows)), "t.xlsx").numbers(0) == [1, 2, 3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" \n\n", "is empty"),
        (bytes(range(256)) * 9, "not text"),
        (b'a,b\n1,2\n"cut,3\n4,5\n', "line 3: a quote is not closed"),
        (b"a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells, but the header has 2"),
        (b"\xd0\xcf\x11\xe0 old", "save it as xlsx"),
        (workbook(Data=[[1]])[:500], "damaged"),
        (
            with_sheet_xml('<!DOCTYPE w [<!ENTITY a "1">]>' + sheet_xml("<row><c><v>&a;</v></c></row>")),
            "damaged",
        ),
    ],
    ids=range(7),
)
def test_a_broken_file_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read_table(content, "t")


@pytest.mark.parametrize(
    ("make", "what"),
    [
        (lambda: with_sheet_xml(b" " * 65 * 2**20), "bytes once unpacked"),
        (lambda: with_sheet_xml(sheet_xml('<row r="2000000000"><c><v>1</v></c></row>')), "rows"),
        (lambda: with_sheet_xml(sheet_xml('<row><c r="XFD1"/></row>' * 2000)), "cells"),
        (lambda: with_sheet_xml(sheet_xml("<c/>" * 5_000_000)), "XML tags"),
        (lambda: b"a," * 20_000, "columns"),
        (lambda: b"a,b\n" + b"1,2\n" * 60 + b"," * 20_000 + b"3", "columns"),
        (lambda: b"a," * 10_000 + b"a\n" + b"1\n" * 4000, "cells"),
        (lambda: b'a\n"' + b"x" * 2**21, "characters"),
        (lambda: b"1\n" * (2**20 + 1), "rows"),
    ],
)
def test_limits(make, what):
    with pytest.raises(TooLargeError, match=what):
        read_table(make(), "t")


def test_a_header_repeated_after_an_empty_row_loses_nothing():
    table = read("name,size\na,big\n\nname,size\nb,small\n", is_header=lambda cells: "size" in cells)
    assert table.cells(0) == ["a", "b"]


def test_a_row_of_units_is_kept_apart():
    table = read("n,gap\n,hours\n1,2\n")
    assert (table.units, table.rows) == (["", "hours"], [["1", "2"]])


@pytest.mark.parametrize("first", ["3 s", "#REF!", "about 3", "inf"])
def test_a_spoiled_first_value_is_no_header(first):
    with pytest.raises(InputError, match="line 1"):
        read(f"{first}\n4\n5\n").numbers(0)


def test_two_sheets_that_both_fit_are_not_silently_halved():
    content = workbook(Blank=[["size"]], Ann=[["size"], [1]], Bo=[["size"], [2]])
    with pytest.raises(InputError, match="'Ann' and 'Bo' both hold"):
        read_table(content, "t.xlsx", lambda cells: "size" in cells)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("cell", ["12€", "5°", "René", "Muñoz", "3\N{EN DASH}4"])
def test_text_as_excel_saves_it(cell, encoding):
    table = read_table(f"id\tx\r\n1\t{cell}\r\n".encode(encoding), "t.txt")
    assert (table.header, table.rows) == (["id", "x"], [["1", cell]])


@pytest.mark.parametrize(
    ("cell", "encoding"), [("£1,200.50", "cp1252"), ("要件の変更", "cp932"), ("Готово", "cp1251")]
)
def test_a_short_table_in_a_windows_encoding(cell, encoding):
    text = "name;value\n" + f"a;{cell}\n" * 5
    assert read_table(text.encode(encoding), "t.csv", lambda cells: "name" in cells).rows[0] == ["a", cell]


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_language_takes_anothers_month(language):
    for width in ("abbreviated", "wide"):
        for month, name in get_month_names(width, "format", language).items():
            assert parse_time(f"15/{name}/27").month == month
