from datetime import timedelta

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from riskwarden.forecasts.risks import RiskRanker
from riskwarden.state.project import Project
from tests.risks.samples import NOW, project_of, rank, said, settings

assessments = st.builds(
    said,
    st.sampled_from("abc"),
    st.sampled_from([{}, {"1": 0.3}, {"4": 0.8}, {"3|4": 0.7, "5": 0.1}]),
    st.sampled_from([{}, {"B": 1.0}, {"D": 0.35, "E": 0.6}]),
    st.sampled_from(["R1", "R2", "X"]),
    st.integers(0, 9),
)


@given(
    st.lists(st.tuples(assessments, st.integers(0, 20)), max_size=25),
    st.sampled_from([None, "5d"]),
    st.randoms(),
)
def test_neither_caching_nor_order_nor_company_changes_a_ranking(steps, expire_after, rng):
    config = settings(expire_after=expire_after)
    ranker, project, seen = RiskRanker(config), Project("p"), []
    for assessment, day in steps:
        now = NOW + timedelta(days=day)
        project.apply(assessment)
        seen.append(assessment)
        rng.shuffle(seen)
        company = project_of([said("z", {"1|5": 0.9}, {"A|C": 0.2})])
        fresh = RiskRanker(config).score([company, project_of(seen + seen)], now)[1]
        assert ranker.score([project], now) == [fresh]


def test_an_arriving_assessment_recomputes_only_its_risk():
    project = project_of(said("a", {"3": 1}, {"C": 1}, f"r{n}") for n in range(300))
    ranker = RiskRanker(settings())
    (before,) = ranker.score([project], NOW)
    assert ranker.score([project], NOW)[0] is before
    project.apply(said("a", {"5": 1}, {"E": 1}, "r7", day=1))
    (after,) = ranker.score([project], NOW)
    kept = set(map(id, before))
    assert [(risk.risk, risk.value) for risk in after if id(risk) not in kept] == [("r7", 25)]
    assert (len(after), after[0].risk) == (300, "r7")


def test_a_withdrawal_holds_against_a_resent_assessment():
    first, other = said("a", {"5": 1}, {"E": 1}), said("b", {"1": 1}, {"A": 1})
    assert rank([first, other, said("a", {}, {}, day=1), first]) == rank([other])
    assert rank([first, said("a", {}, {}, day=1)]) == []


def test_assessments_expire_only_where_configured():
    project = project_of([said("a", {"5": 1}, {"E": 1}), said("b", {"1": 1}, {"A": 1}, day=10)])
    ranker = RiskRanker(settings(expire_after="30d"))
    experts = [
        [r.experts for r in ranker.score([project], NOW + timedelta(days))[0]] for days in (29, 30, 40)
    ]
    assert experts == [[2], [1], [0]]
    assert ranker.score([project], NOW + timedelta(40))[0][0].level is None
    assert ranker.explain(project, "X", NOW + timedelta(35)).left_out == {"a": "expired"}
    assert RiskRanker(settings()).score([project], NOW + timedelta(9999))[0][0].experts == 2


def test_the_status_names_no_expert():
    assert b"secret" not in msgspec.json.encode(rank([said("secret", {"5": 1}, {"E": 1})]))
