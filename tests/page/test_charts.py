import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from riskwarden.forecasts.reliability.curve import Curve
from riskwarden.web.pages.charts.failures import failure_chart
from riskwarden.web.pages.charts.milestone import (
    burn_up_chart,
    finish_chart,
    largest_moves,
    probability_chart,
)
from riskwarden.web.pages.charts.plot import count_axis, date_axis
from riskwarden_schemas.status.milestones import BurnUpPoint, FinishCurve
from tests.support.statuses import DAY, MILESTONE, NOW


def story(*probabilities):
    """Days 0 to 8 of the twelve in MILESTONE, ending with 20 of 40 points done."""
    last = len(probabilities) - 1
    return [
        BurnUpPoint(NOW - 8 * DAY * (1 - step / last), chance, 40, 40, 20 * step / last, [])
        for step, chance in enumerate(probabilities)
    ]


def finishing(*days):
    p15, p50, p85 = (each and NOW + each * DAY for each in days)
    return replace(MILESTONE, finish_p15=p15, finish_p50=p50, finish_p85=p85)


def shapes(chart, style):
    """In the axes' own units."""
    x, y = chart.x, chart.y
    return [
        [
            (x.low + float(across) / 100 * (x.high - x.low), y.high - float(down) / 100 * (y.high - y.low))
            for across, down in re.findall(r"([-\d.]+),([-\d.]+)", shape.path)
        ]
        for shape in chart.shapes
        if shape.style == style
    ]


def days_and_points(shape):
    return [(round((time - NOW.timestamp()) / 86400, 1), round(points)) for time, points in shape]


def test_the_fan_runs_from_today_to_the_finish_dates():
    chart = burn_up_chart(story(0.5, 0.5), finishing(2, 5, 9), UTC)
    assert days_and_points(*shapes(chart, "band")) == [(0, 20), (2, 40), (9, 40)]
    assert days_and_points(*shapes(chart, "median")) == [(0, 20), (5, 40)]
    assert chart.rules[0].x == pytest.approx(100 * 12 / 17, abs=0.01)


def test_the_fan_stays_open_when_no_late_date_is_in_sight():
    chart = burn_up_chart(story(0.5, 0.5), finishing(2, None, None), UTC)
    assert days_and_points(*shapes(chart, "band")) == [(0, 20), (2, 40), (4, 40), (4, 20)]
    assert not shapes(chart, "median")


@pytest.mark.parametrize(("due", "rules"), [(None, 0), (NOW + 4 * DAY, 1), (NOW + 900 * DAY, 0)])
def test_the_finish_curve_marks_its_dates_and_keeps_them_in_view(due, rules):
    curve = FinishCurve([NOW + days * DAY for days in (0, 2, 5, 9, 400)], [0, 0.15, 0.5, 0.85, 0.98])
    chart = finish_chart(replace(finishing(2, 5, 9), finish_curve=curve, due=due), UTC)
    assert [dot.y for dot in chart.dots] == [85, 50, 15]
    assert 0 < chart.dots[0].x < chart.dots[1].x and 40 <= chart.dots[2].x < 100
    assert len(chart.rules) == rules


def test_an_unknown_probability_is_a_gap_and_not_a_zero():
    lines = shapes(probability_chart(story(0.5, 0.75, None, 0.25, 0.5), MILESTONE, UTC), "main")
    assert [[chance for _, chance in line] for line in lines] == [[0.5, 0.75], [0.25, 0.5]]
    assert probability_chart(story(None, None), MILESTONE, UTC) is None


def test_a_slow_slide_is_one_move():
    moves = largest_moves(story(0.8, 0.82, 0.75, 0.75, 0.68, 0.6, 0.9))
    assert [(move.before.probability, move.after.probability) for move in moves] == [(0.82, 0.6), (0.6, 0.9)]


def test_the_failure_band_lies_between_its_bounds():
    curve = Curve(50, [(0, 0), (50, 10)], [(50, 10, 10, 10), (100, 12, 15, 20)])
    chart = failure_chart(curve, "failures", UTC)
    assert shapes(chart, "band") == [[(50, 10), (100, 20), (100, 12), (50, 10)]]
    assert shapes(chart, "median") == [[(50, 10), (100, 15)]]


@given(st.floats(0, 1e12), st.floats(0, 1e12))
def test_a_count_axis_holds_its_values(low, span):
    axis = count_axis(low, low + span)
    assert 0 <= axis.place(low) <= axis.place(low + span) <= 100
    assert 2 <= len({text for _, text in axis.ticks}) == len(axis.ticks) <= 7


@given(st.floats(0, 2e9), st.floats(0, 2e11), st.sampled_from(["UTC", "Pacific/Auckland", "America/Denver"]))
def test_a_date_axis_has_a_few_ticks(low, span, zone):
    axis = date_axis(low, low + span, ZoneInfo(zone))
    assert 1 <= len(axis.ticks) <= 5
    assert all(0 <= axis.place(value) <= 100 for value, _ in axis.ticks)


def test_days_begin_at_the_calendars_midnight():
    zone = ZoneInfo("Pacific/Auckland")
    start = datetime(2026, 6, 1, 9, tzinfo=zone).timestamp()
    assert date_axis(start, start + 3 * 86400, zone).ticks[0] == (start + 15 * 3600, "2 Jun")
