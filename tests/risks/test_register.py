import json
import random
from datetime import date, timedelta

import pytest

from riskwarden.errors import InputError
from riskwarden.forecasts.risks import RiskRanker
from tests.risks.samples import NOW, entry, events_of, project_of, rank, said, settings
from tests.support.processes import run

GRAVE, MILD = ({"5": 1}, {"E": 1}), ({"2": 1}, {"B": 1})
REGISTER = """Risk ID,Risk,Owner,Likelihood,Impact,Mitigation,Mitigation due,Status,Delay days,Releases,Notes
V1,Vendor is late,purchasing,4,5,Sign another,2026-03-20,Open,20,"7.0, 7.1",see mail
V2,Store rejects the app,mobile,5,5,Passed,2026-02-01,Closed (fixed),15,,
V3,Licence dispute,,,,,TBD,Accepted,,All,
"""


def at(day, events, **risks):
    return RiskRanker(settings(**risks)).score([project_of(events)], NOW + timedelta(days=day))[0]


def test_a_register_is_read_whole_and_says_what_it_left(caplog):
    first, unassessed = rank(events_of(REGISTER))
    assert (first.risk, first.name, first.owner, first.level) == ("V1", "Vendor is late", "purchasing", "IV")
    assert (first.mitigation, first.mitigation_due) == ("Sign another", date(2026, 3, 20))
    assert (first.delay_days, first.milestones) == (20, ("7.0", "7.1"))
    assert (unassessed.status, unassessed.level, unassessed.milestones) == ("accepted", None, None)
    assert caplog.messages == ["w.csv: these columns were not read: 'Notes'"]


@pytest.mark.parametrize(
    ("titles", "cells", "days"),
    [
        ("Delay", "3 weeks", 21),
        ("Delay (weeks)", '"1,5"', 10.5),
        ("Impact (days)", "10 / 20 / 40", (10, 20, 40)),
        ("Schedule impact (working days)", "5", 7),
        ("delay_days", "2-4 wks", (14, 21, 28)),
        ("Max delay,Likely delay,Min delay", "9,2,1", (1, 2, 9)),
        ("Delay", "n/a", None),
        ("Delay", '"1,200"', 1200),
        ("Delay", "1.25E+01", 12.5),
    ],
)
def test_delays_as_people_write_them(titles, cells, days):
    assert rank(events_of(f"Risk,Likelihood,Impact,{titles}\nX,3,3,{cells}\n"))[0].delay_days == days


@pytest.mark.parametrize(
    ("title", "cells", "message"),
    [
        ("Delay", ["-5"], "line 2, column D .* not a delay"),
        ("Delay", ["5 hours"], "not a delay"),
        ("Delay", ["20%"], "not a delay"),
        ("Delay", ['"1,200"', "2 weeks"], "not a delay"),
        ("Delay", ["9/2/1"], "in that order"),
        ("Delay", ["99999"], "at most 3650"),
        ("Status", ["Open", "Clsoed"], "line 3, .*'Clsoed' is not a risk's status"),
        ("Mitigation due", ["soon"], "cannot be read as a date"),
        ("Date", ["2031-01-01"], "line 2, .* in the future"),
    ],
)
def test_a_mistake_in_a_register_is_named(title, cells, message):
    rows = "".join(f"X{n},3,3,{cell}\n" for n, cell in enumerate(cells))
    with pytest.raises(InputError, match=message):
        events_of(f"Risk,Likelihood,Impact,{title}\n{rows}")


def test_the_present_rating_counts_and_name_may_be_the_risks():
    header = "ref_id;name;residual_impact;residual_proba;current_impact;current_proba;treatment\n"
    risks = rank(events_of(header + "R.1;Late;1;1;4;3;mitigate\nR.2;Gone;5;5;5;5;cancelled\n"))
    assert [(risk.risk, risk.name, risk.value) for risk in risks] == [("R.1", "Late", 12)]
    with pytest.raises(InputError, match="name one of them Current probability"):
        events_of("Risk,Inherent likelihood,Inherent impact,Residual likelihood,Residual impact\nX,5,5,1,1\n")


def test_a_sheet_changes_only_what_it_has_columns_for():
    before = [entry(day=-1, status="accepted", owner="ops", mitigation="Pray", delay_days=5)]
    (risk,) = rank(before + events_of("Risk,Mitigation,Delay\nX,,7\n"))
    assert (risk.status, risk.owner, risk.mitigation, risk.delay_days) == ("accepted", "ops", None, 7)
    assert rank([*before, entry(status="open")])[0].delay_days is None


def test_a_corrected_row_holds_although_its_date_is_the_same():
    sheets = [
        events_of(
            f"Risk,Date,Likelihood,Impact,Owner\nX,2026-01-05,{level},3,o{level}\n", NOW - timedelta(ago)
        )
        for level, ago in ((5, 2), (1, 1))
    ]
    for first, second in (sheets, sheets[::-1]):
        assert [(risk.value, risk.owner) for risk in rank(first + second)] == [(3, "o1")]


def test_a_later_view_stays_out_of_an_earlier_replay(tmp_path):
    path = tmp_path / "dated.csv"
    path.write_text(
        "Risk,Date,Likelihood,Impact,Status\nA,2026-01-05,5,5,Open\nA,2026-02-16,2,3,Closed\nB,,1,1,Open\n"
    )
    (tmp_path / "undated.csv").write_text("Risk,Likelihood,Impact,Owner\nC,1,1,ops\n")
    result = run("replay", path, tmp_path / "undated.csv", "--at", "2026-01-25", "--json")
    risks = json.loads(result.stdout)["projects"]["default"]["risks"]
    assert [(risk["risk"], risk["value"], risk["owner"]) for risk in risks] == [
        ("A", 25, None),
        ("C", 1, "ops"),
    ]


def test_a_closed_risk_leaves_the_ranking_and_stays_in_the_history():
    events = [said("a", *GRAVE), said("a", *GRAVE, day=1), said("A", *MILD, risk="x", day=2)]
    project = project_of([entry(day=3, status="closed"), *events[::-1]])
    ranker, now = RiskRanker(settings()), NOW + timedelta(days=4)
    assert ranker.score([project], now) == [[]]
    assert [risk.risk for risk in ranker.closed(project, now)] == ["X"]
    points = [((p.time - NOW).days, p.status, p.level) for p in ranker.history(project, "x", now).points]
    assert points == [(0, "open", "IV"), (2, "open", "II"), (3, "closed", "II")]


def test_a_revision_keeps_the_name():
    events = events_of("Risk ID,Risk,Expert,Likelihood,Impact\nR1,Data centre floods,ann,5,5\n")
    (risk,) = at(1, [*events, said("Ann", *MILD, risk="r1", day=1)])
    assert (risk.risk, risk.name, risk.category, risk.experts) == ("R1", "Data centre floods", None, 1)


def test_the_clock_alone_makes_a_mitigation_and_a_review_overdue():
    project = project_of([said("a", *GRAVE), entry(mitigation_due="2026-03-03"), said("a", *MILD, risk="Y")])
    ranker = RiskRanker(settings())
    seen = [
        [(r.mitigation_overdue, r.review_overdue) for r in ranker.score([project], NOW + timedelta(day))[0]]
        for day in (1.99, 2, 30, 0)
    ]
    assert [each[0] for each in seen] == [(False, False), (True, False), (True, True), (False, False)]
    assert {each[1] for each in seen} == {(False, False)}
    assert not at(9, [entry(mitigation_due="2026-03-03", status="accepted")])[0].mitigation_overdue


def test_ageing_drops_repeats_and_changes_no_answer():
    chance, now = random.Random(1), NOW + timedelta(days=200)
    events = [said("a", *(GRAVE if chance.random() < 0.05 else MILD), day=day) for day in range(200)]
    events += [entry(day=day, owner=f"o{day // 90}", partial=True) for day in range(200)]
    whole, aged = project_of(events), project_of(events)
    aged.register.age(now)
    assert len(list(aged.records())) < 60
    assert RiskRanker(settings()).history(aged, "X", now) == RiskRanker(settings()).history(whole, "X", now)
