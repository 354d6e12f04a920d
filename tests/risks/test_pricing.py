from datetime import timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from riskwarden.forecasts.risks.pricing import price
from riskwarden_schemas.status.milestones import FinishCurve, MilestoneStatus, Success
from tests.risks.samples import NOW, entry, rank, said

DAY = timedelta(days=1)
CHANCES = [0, 0.15, 0.5, 0.7, 0.85, 0.999]
LEVEL_CHANCES = dict(zip("12345", (0.1, 0.3, 0.5, 0.7, 0.9), strict=True))


def release(days=(0, 14, 20, 25, 31, 90), **fields):
    """Due at its fourth point."""
    times = [NOW + float(day) * DAY for day in days]
    return MilestoneStatus(
        **{"state": "active", "goal": "scope", "scope_points": 9, "done_points": 0, "open_bugs": 0} | fields,
        due=times[3],
        success=Success(schedule=CHANCES[3]),
        finish_p50=times[2],
        finish_p85=times[4],
        finish_curve=FinishCurve(times, CHANCES),
    )


def risk(name, level, delay, **fields):
    return [said("a", {level: 1}, {"C": 1}, name), entry(name, delay_days=delay, **fields)]


@pytest.mark.parametrize("seed", range(8))
def test_priced_dates_agree_with_a_plain_monte_carlo(seed):
    chance, trials = np.random.default_rng(seed), 400_000
    days = np.cumsum([0, *chance.uniform(2, 12, 5)])
    events, drawn = [], {}
    for number in range(chance.integers(1, 12)):
        level, points = str(chance.integers(1, 6)), np.sort(chance.uniform(0, 25, 3)).tolist()
        points[1] = points[chance.integers(3)]
        is_fixed = chance.random() < 0.4
        events += risk(f"K{number}", level, points[1] if is_fixed else tuple(points))
        length = points[1] if is_fixed else chance.triangular(*points, trials)
        drawn[f"K{number}"] = length * (chance.random(trials) < LEVEL_CHANCES[level])
    finishes = np.interp(chance.random(trials), CHANCES, days, right=1e6) + sum(drawn.values())

    priced = price({"R": release(days)}, rank(events))
    result, p85 = priced.milestones["R"].with_risks, np.quantile(finishes, 0.85)
    assert result.schedule == pytest.approx((finishes <= days[3]).mean(), abs=0.004)
    assert (result.finish_p50 - NOW) / DAY == pytest.approx(np.median(finishes), abs=0.2)
    assert (result.finish_p85 - NOW) / DAY == pytest.approx(p85, abs=0.2)
    for each in priced.risks:
        assert each.days == pytest.approx(p85 - np.quantile(finishes - drawn[each.risk], 0.85), abs=0.3)


def test_a_certain_delay_moves_every_date_by_its_length():
    priced = price({"R": release()}, rank(risk("X", "5", 5), chances=[0, 0, 0, 0, 1]))
    result = priced.milestones["R"].with_risks
    assert (result.schedule, result.finish_p50, result.finish_p85) == (0.5, NOW + 25 * DAY, NOW + 36 * DAY)
    assert (priced.risks[0].days, priced.risks[0].days_milestone) == (5, "R")


@pytest.mark.parametrize(
    "events",
    [
        risk("X", "5", None),
        risk("X", "5", 9, status="occurred"),
        risk("X", "5", 9, status="closed"),
        [entry(delay_days=9)],
    ],
)
def test_what_is_not_priced(events):
    priced = price({"R": release()}, rank(events))
    assert priced.milestones["R"].with_risks is None
    assert all(each.days is None for each in priced.risks)


@pytest.mark.parametrize(("count", "delay"), [(1, 0), (1, 0.001), (3, 3650), (2000, (0, 1, 3650))])
def test_risks_never_improve_a_forecast(count, delay):
    plain = release()
    priced = price({"R": plain}, rank(each for n in range(count) for each in risk(f"K{n}", "1", delay)))
    result = priced.milestones["R"].with_risks
    assert 0 <= result.schedule <= plain.success.schedule
    assert plain.finish_p50 <= result.finish_p50 <= result.finish_p85 >= plain.finish_p85
    assert min(each.days for each in priced.risks) >= 0


def test_a_risk_threatens_only_what_it_names_and_shared_statuses_stay_as_they_were():
    milestones = {"1": release(name="Release 7"), "2": release(), "3": release()}
    risks = rank(risk("X", "4", 9, milestones=("release 7", "2", "nine")))
    priced = price(milestones, risks)
    assert [each.with_risks is not None for each in priced.milestones.values()] == [True, True, False]
    assert replace(priced.milestones["1"], with_risks=None) == milestones["1"]
    assert risks[0].days is None
    assert ["'nine'" in finding.text for finding in priced.findings] == [True]


def test_doubt_is_spread_over_all_levels():
    assert rank([said("a", {"1": 0.6, "4|5": 0.2}, {})])[0].chance == pytest.approx(0.06 + 0.16 + 0.1)
