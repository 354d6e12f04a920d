import csv
import json

import openpyxl
import pytest

from tests.support.needs import PAPERS
from tests.support.processes import run

TABLE_8 = PAPERS / "dderm-table8.csv"
AWKWARD = ["=1+1", "@x\x1b[2J[/red]"]


def ranking(*arguments):
    result = run("rank", *arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture
def awkward_sheet(tmp_path):
    path = tmp_path / "sheet.csv"
    path.write_text(
        f"risk,expert,probability,severity\n{AWKWARD[0]},a,5,E\n{AWKWARD[1]},[/b],1,A\nlate,a,,\n"
    )
    return path


def test_the_papers_case():
    result = ranking(TABLE_8)
    expected = json.loads((PAPERS / "dderm-expected.json").read_text())
    assert [{key: risk[key] for key in expected[0]} for risk in result["risks"]] == expected
    assert not any(risk["contested"] for risk in result["risks"])
    assert result["levels"]["III"] == ["R2", "S3", "R1", "R3", "O2", "P2", "S2"]


def test_a_workbook_laid_out_as_the_paper_prints_it(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Fill in the next sheet"])
    sheet = book.create_sheet("Answers")
    for row in (["Risk workshop"], [], ["Risks", "Experts", "P", *[None] * 4, "S"]):
        sheet.append(row)
    sheet.append([None, None, 1, 2, 3, 4, 5, *"ABCDE"])
    for risk, expert, *masses in list(csv.reader(TABLE_8.read_text().splitlines()))[1:]:
        sheet.append([risk if expert == "E1" else None, expert, *(float(m) if m else None for m in masses)])
    for top in range(5, 38, 3):
        sheet.merge_cells(f"A{top}:A{top + 2}")
    book.save(tmp_path / "workshop.xlsx")
    assert ranking(tmp_path / "workshop.xlsx") == ranking(TABLE_8)


def test_users_text_stays_text_in_exports_and_the_terminal(awkward_sheet, tmp_path):
    shown = run("rank", awkward_sheet, "--export", tmp_path / "out.csv").stdout
    assert "[/red]" in shown and "\x1b" not in shown and "Not assessed: late" in shown
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row["risk"] for row in csv.DictReader(file)] == [f"'{text}" for text in AWKWARD]

    assert (
        "[/b]"
        in run("rank", awkward_sheet, "--export", tmp_path / "out.xlsx", "--explain", AWKWARD[1]).stdout
    )
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert (sheet["A2"].value, sheet["A2"].data_type, sheet["F2"].value) == ("=1+1", "s", 25)


def test_an_export_never_replaces_its_input(awkward_sheet):
    before = awkward_sheet.read_bytes()
    assert "would overwrite" in run("rank", awkward_sheet, "--export", awkward_sheet).stderr
    assert awkward_sheet.read_bytes() == before


def test_a_configuration_file_sets_words_and_matrix(tmp_path):
    rows = "".join(f"      {row}: [I, I, I, I, I]\n" for row in range(1, 6))
    config = tmp_path / "riskwarden.yaml"
    config.write_text(f"risks:\n  scales: {{severity: [XS, S, M, L, XL]}}\n  matrix:\n    levels:\n{rows}")
    (tmp_path / "sheet.csv").write_text("risk,probability,severity\nX,5,xl\n")
    assert ranking(tmp_path / "sheet.csv", "--config", config)["risks"][0]["by_level"] == {"I": 25}


def test_a_sheets_own_r1_is_not_the_papers(tmp_path):
    path = tmp_path / "sheet.csv"
    path.write_text(
        "ID,Risk,Expert,Probability,Severity\nR1,Vendor fails,a,5,E\n,,b,5,E\nP2,Leave or sick,a,1,A\n"
    )
    names = [
        (risk["risk"], risk["name"], risk["category"], risk["experts"]) for risk in ranking(path)["risks"]
    ]
    assert names == [("R1", "Vendor fails", None, 2), ("P2", "Leave or sick", "personnel", 1)]


def test_an_explanation_names_levels_on_the_scale_that_the_sheet_uses(tmp_path):
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("risk,expert,probability,severity\nR1,a,Likely,Major\nR1,b,Almost certain,Minor\n")
    shown = run("rank", sheet, "--explain", "R1").stdout
    assert all(each in shown for each in ("3 Possible", "4 Likely", "5 Almost certain", "D Major"))
    assert "4 Possible" in run("rank", TABLE_8, "--explain", "R1").stdout
