from riskwarden.forecasts.cross_check import CrossChecker
from riskwarden_schemas.status.milestones import Baseline, MilestoneStatus, Success
from tests.risks.samples import rank, said, settings

HIGH, SIGNIFICANT, LOW = ({"5": 1}, {"E": 1}), ({"4": 1}, {"D": 1}), ({"1": 1}, {"A": 1})


def check(risks=(), thresholds=None, **fields):
    usual = {"state": "active", "progress": 0.5, "success": Success()}
    milestone = MilestoneStatus(goal="scope", scope_points=9, done_points=4, open_bugs=0, **usual | fields)
    ranking = rank([said("a", *view, risk) for risk, view in dict(risks).items()])
    return CrossChecker(settings(cross_check=thresholds or {})).check({"m": milestone}, ranking)


def test_it_says_who_disagrees_with_whom():
    (result,) = check({"S2": HIGH}, spi=1.1, success=Success(schedule=0.5))
    assert (result.objective, result.disagreement) == ("schedule", True)
    assert (result.worried, result.calm, result.undecided) == (["experts"], ["index"], ["forecast"])
    assert result.summary == (
        "Worried: the experts (S2 at level IV). Calm: the index (SPI 1.10). Undecided: the forecast (50%)."
    )


def test_a_risk_counts_only_for_its_objectives():
    schedule, budget = check({"S2": HIGH, "O1": LOW}, spi=0.5, cpi=0.5)
    assert (schedule.worried, schedule.disagreement) == (["experts", "index"], False)
    assert (budget.worried, budget.calm, budget.disagreement) == (["index"], ["experts"], True)


def test_a_risk_outside_the_catalogue_counts_for_every_objective():
    results = check({"own": HIGH}, success=Success(0.9, 0.9, 0.9))
    assert [result.objective for result in results if result.disagreement] == [
        "schedule",
        "budget",
        "quality",
    ]


def test_thresholds_can_be_set():
    assert not check({"S2": SIGNIFICANT}, spi=1)[0].disagreement
    assert check({"S2": SIGNIFICANT}, {"experts_worried_from": "III"}, spi=1)[0].disagreement


def test_only_a_baseline_from_real_history_has_a_voice():
    def with_baseline(simulated):
        return check(spi=0.5, baseline={"schedule": Baseline(prior=0.5, posterior=0.9, simulated=simulated)})

    assert with_baseline(simulated=False)[0].calm == ["baseline"]
    assert with_baseline(simulated=True) == []


def test_nothing_is_checked_with_one_voice_too_early_or_after_the_end():
    assert check({"S2": HIGH}) == []
    assert check({"S2": ({"5": 1}, {})}, spi=1.2) == []
    assert check({"S2": LOW}, spi=0, progress=0.05) == []
    assert check({"S2": HIGH}, spi=1.2, state="finished") == []
