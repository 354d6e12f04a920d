import pytest

from riskwarden.errors import InputError
from riskwarden.sources.assessments.sheets import is_header
from tests.risks.samples import events_of, rank

MASSES = "risk,expert,1,2,3,4,5,A,B,C,D,E\n"
LEVELS = "Risk;Expert;Probability;Severity\n"


def read(text, **risks):
    events = events_of(text, **risks)
    return [(each.risk, each.expert, each.probability, each.severity) for each in events]


@pytest.mark.parametrize(
    "text",
    [
        MASSES + "R1,Ann,,,,0.8,,,,,0.6,\n",
        MASSES + "r1,Ann,0,-,n/a,80%,,,,,60 %,\n",
        MASSES + "R1,Ann,,,,80,,,,,60,\n",
        MASSES.replace(",", ";") + "R1;Ann;;;;0,8;;;;;0,6;\n",
        "Risks\nHeld,2026-03-02\n\n" + MASSES + "R1,,,,,,,,,,,\n,Ann,,,,0.8,,,,,0.6,\nThanks\n",
        "Risks,Experts,P,,,,,S,,,,\n,,1,2,3,4,5,A,B,C,D,E\nR1,Ann,,,,80%,,,,,60%,\n",
        ",,Impact,,,,,Likelihood,,,,\nRisk,Expert,1,2,3,4,5,1,2,3,4,5\nR1,Ann,,,,.6,,,,,.8,\n",
        "risk,expert,P3,P4,Total,SD,SE,Total\nR1,Ann,,0.8,0.8,0.6,,0.6\n",
        "risk,expert,Even,4 Possible,Severity [D],catastrophic\nR1,Ann,,0.8,0.6,\n",
        LEVELS + "R1;Ann;4: 80%;D (0,6)\n",
        LEVELS + "R1;Ann;Possible 80%;serious = .6\n",
        "Risk ID,Risk,Assessor,Likelihood (1-5),Confidence,Impact,Confidence\nR1,Vague,Ann,4,80%,4,0.6\n",
        "ID,Risk,Expert,Probability,Impact,Impact confidence,Probability confidence\n7,R1,Ann,4,d,60,80\n",
    ],
)
def test_one_assessment_in_many_layouts(text):
    assert read(text) == [("R1", "Ann", {"4": 0.8}, {"D": 0.6})]


@pytest.mark.parametrize(
    ("cell", "masses"),
    [
        ("4", {"4": 1}),
        ("4.0", {"4": 1}),
        ("VERY POSSIBLE.", {"5": 1}),
        ("4 - Possible", {"4": 1}),
        ("Possible (4)", {"4": 1}),
        ("3 or 4: 80%", {"3|4": 0.8}),
        ("even/possible", {"3|4": 1}),
        ("2-4", {"2|3|4": 1}),
        ("4: 0.3, 5: 0.6", {"4": 0.3, "5": 0.6}),
        ('"4 (30%)\n5 (60%)"', {"4": 0.3, "5": 0.6}),
        ('"3|4: 0,5; 5: 0,25"', {"3|4": 0.5, "5": 0.25}),
        ("don't know", {}),
        ("", {}),
    ],
)
def test_what_one_cell_can_say(cell, masses):
    assert read(f"{LEVELS}R1;Ann;{cell};C\n")[0][2] == masses


@pytest.mark.parametrize(
    "cell", ["6", "0", "-4", "3.5", "3,5", "0.4", ".4", "4%", "80%", "<3", "maybe", "4 Even", "D"]
)
def test_an_unknown_level_is_never_guessed(cell):
    with pytest.raises(
        InputError, match=r"line 2, column C \('Probability'\): .* is not a probability level"
    ):
        read(f"{LEVELS}R1;Ann;{cell};C\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MASSES + "R1,Ann,,,0.6,0.5,,,,,1,\n", r"line 2, column F \('4'\): .* add up to 110%"),
        (MASSES + "R1,Ann,,,,120%,,,,,1,\n", r"column F \('4'\): '120%' is more than 100%"),
        (MASSES + "R1,Ann,,,,80,,,,,0.6,\n", "'80' is more than 100%"),
        (MASSES + "R1,Ann,,,,-0.2,,,,,1,\n", "is not a mass"),
        (MASSES + ",Ann,,,,1,,,,,1,\n", "line 2, column A .* risk is not named"),
        (MASSES, "no assessments"),
        (
            MASSES.replace("5,", "5,6,") + "R1,Ann,,,,,,0.8,,,,1,\n",
            "column H .* '6' is not a probability level",
        ),
        ("risk,expert,Even,Posible,D\nR1,Ann,,0.8,1\n", "'posible' is not a probability level"),
        (LEVELS + "R1;Ann;4: 70%, 5: 40%;C\n", "add up to 110%"),
        (LEVELS + "R1;Ann;4;C\n;;3;C\n", "line 3, column B .* expert is not named"),
        (LEVELS + "R1;Ann;4;C\nR1;ann;3;C\n", "line 3: 'R1' was already assessed by 'Ann' on line 2"),
        (LEVELS + "R" * 300 + ";Ann;4;C\n", "longer than 256"),
        ("risk,expert,probability\nR1,Ann,4\n", "no column is named severity"),
        ("risk,probability,severity,probability,severity\nR1,4,D,3,C\n", "give each expert a row"),
        ("project,risk,probability,severity\nweb,R1,4,D\napp,R2,3,C\n", "only one project"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_risk_or_the_expert_may_be_named_only_once():
    by_risk = read(LEVELS + "X;Ann;1;A\n;Bo;2;B\nY;Ann;3;C\n")
    assert [each[:2] for each in by_risk] == [("X", "Ann"), ("X", "Bo"), ("Y", "Ann")]
    assert sorted(read(LEVELS + "X;Ann;1;A\nY;;3;C\nX;Bo;2;B\n")) == by_risk


def test_a_register_needs_no_expert_and_may_use_its_own_words():
    scales = {"probability": ["Rare", "Seldom", "Maybe", "Likely", "Certain"]}
    text = "ID,Risk,Probability,Severity\nV-1,Vendor fails,likely,Medium\n"
    assert read(text, scales=scales) == [("V-1", "panel", {"4": 1}, {"C": 1})]


@pytest.mark.parametrize(
    ("rows", "levels"),
    [
        ("Very High,High Medium,Low", "5D 3B"),
        ("VL,vh M,L", "1E 3B"),
        ("Rare,Insignificant Almost-certain,Severe", "1A 5E"),
        ("Possible,Major Likely,Catastrophic", "3D 4E"),
        ("Possible,3 Even,4", "4C 3D"),
        ("Possible,Serious 4,4", "4D 4D"),
        ("3-Possible,Minor Unlikely,2", "3B 2B"),
        ("Unlikely,Medium Very-unlikely,Catastrophic", "2C 1E"),
        ("Remote,Severe Occasional,Catastrophic", "2D 3E"),
        ("Remote,Marginal Unlikely,Critical", "1B 2D"),
    ],
)
def test_a_scale_is_recognised_from_all_of_its_words(rows, levels):
    lines = [f"X{n},{row.replace('-', ' ')}" for n, row in enumerate(rows.replace("y H", "y-H").split())]
    found = read("\n".join(["Risk,Likelihood,Impact", *lines]))
    assert [f"{''.join(each[2])}{''.join(each[3])}" for each in found] == levels.split()


@pytest.mark.parametrize("rows", ["A,Possible,3\nB,Unlikely,2", "A,Possible,High\nB,4,Low"])
def test_words_that_fit_two_scales_name_the_setting(rows):
    text = f"Risk,Likelihood,Impact\n{rows}\n"
    with pytest.raises(InputError, match=r"'Possible' is 4 in .* but 3 in .*`risks.scales.probability`"):
        read(text)
    assert read(text, scales={"probability": ["Rare", "Unlikely", "Possible", "Likely", "Sure"]})[0][2] == {
        "3": 1
    }


def test_the_odd_word_out_is_named_with_its_scale():
    with pytest.raises(InputError, match=r"line 4, .*'Hihg' is not a probability level.*Very low"):
        read("Risk,Likelihood,Impact\nA,Low,1\nB,High,1\nC,Hihg,1\n")


def test_a_usual_scale_may_head_the_columns():
    words = "Rare,Unlikely,Possible,Likely,Almost certain,Very low,Low,Medium,High,Very high"
    assert read(f"Risk,Expert,{words}\nX,Ann,,,x,,,,,,x,\n") == [("X", "Ann", {"3": 1}, {"D": 1})]


def test_the_later_of_two_dated_answers_holds():
    text = "Timestamp,Risk,Name,Probability,Severity\n2026-03-02,X,Ann,5,E\n2026-03-01,X,Ann,1,A\n"
    assert [risk.value for risk in rank(events_of(text))] == [25]


@pytest.mark.parametrize(
    "cells", [["Summary", "Issue key", "Risk", "Severity"], ["failure", "interval"], list("1234554321")]
)
def test_other_tables_are_not_taken_for_sheets(cells):
    assert not is_header(cells)
