"""A milestone's probability over time, its burn-up with the forecast fan, and when it will finish."""

from datetime import tzinfo
from itertools import groupby, pairwise
from typing import NamedTuple

from riskwarden.formatting import day, minute, number, percent
from riskwarden.web.pages.charts.plot import PROBABILITY, Axis, Chart, count_axis, date_axis
from riskwarden_schemas.status.milestones import BurnUpPoint, MilestoneStatus

# Finish dates further off than this many times the milestone's length run off the chart.
_LONGEST_REACH = 2.5
_PAST_P85 = 1.3
_LEAST_MOVE = 0.1
_MOST_MOVES = 3


class Move(NamedTuple):
    before: BurnUpPoint
    after: BurnUpPoint
    change: float


def probability_chart(points: list[BurnUpPoint], milestone: MilestoneStatus, zone: tzinfo) -> Chart | None:
    known = [(point.time.timestamp(), point.probability) for point in points if point.probability is not None]
    if not known:
        return None
    description = (
        f"The probability of ending on schedule, from {percent(known[0][1])} to {percent(known[-1][1])}"
    )
    chart = Chart(_calendar(points, milestone, zone), PROBABILITY, description)
    for _, stretch in groupby(points, lambda point: point.probability is None):
        if line := [
            (each.time.timestamp(), each.probability) for each in stretch if each.probability is not None
        ]:
            chart.line("under", [(line[0][0], 0), *line, (line[-1][0], 0)])
            chart.line("main", line)
    chart.dot("main", known[-1], percent(known[-1][1]))
    _annotate(chart, points, milestone, zone)
    return chart


def burn_up_chart(points: list[BurnUpPoint], milestone: MilestoneStatus, zone: tzinfo) -> Chart:
    last = points[-1]
    now, goal = last.time.timestamp(), last.target_points
    dates = milestone.finish_p15, milestone.finish_p50, milestone.finish_p85
    early, median, late = (each.timestamp() if each and each > last.time else None for each in dates)
    x = _calendar(points, milestone, zone)
    x = date_axis(
        x.low, max(x.high, min(late or median or early or 0, x.low + _LONGEST_REACH * (x.high - x.low))), zone
    )
    top = max(max(point.scope_points, point.target_points or 0) for point in points)
    chart = Chart(x, count_axis(0, top), f"{number(last.done_points)} of {number(goal)} points are done")

    if any(point.scope_points != point.target_points for point in points):
        chart.line("scope", [(each.time.timestamp(), each.scope_points) for each in points], "Scope")
    goals = [(each.time.timestamp(), each.target_points) for each in points if each.target_points]
    if goal:
        chart.line("goal", [*goals, (x.high, goal)], "Goal")
    chart.line("main", [(each.time.timestamp(), each.done_points) for each in points], "Done")
    present = now, last.done_points
    if goal and early:
        # With no late date in sight, the fan stays open down to no further progress.
        lower = [(late, goal)] if late else [(x.high, goal), (x.high, last.done_points)]
        if median:
            chart.line("median", [present, (median, goal)], "Median finish")
        if late or early < x.high:
            chart.line("band", [present, (early, goal), *lower], "15% to 85%")
    chart.dot("main", present, number(last.done_points))
    _annotate(chart, points, milestone, zone)
    return chart


def finish_chart(milestone: MilestoneStatus, zone: tzinfo) -> Chart | None:
    curve, late = milestone.finish_curve, milestone.finish_p85
    if curve is None or late is None:
        return None
    line = [(time.timestamp(), chance) for time, chance in zip(curve.times, curve.chances, strict=True)]
    first, span = line[0][0], late.timestamp() - line[0][0]
    due = milestone.due.timestamp() if milestone.due else first
    # The curve's long tail, or a distant due date, would squeeze the part that matters.
    x = date_axis(
        first, first + min(max(_PAST_P85 * span, 1.05 * (due - first)), _LONGEST_REACH * span), zone
    )
    chart = Chart(x, PROBABILITY, f"85% likely to have finished by {day(late.astimezone(zone))}")
    line.append((max(x.high, line[-1][0]), line[-1][1]))
    chart.line("under", [*line, (line[-1][0], 0)])
    chart.line("main", line)
    for chance, time in ((0.15, milestone.finish_p15), (0.5, milestone.finish_p50), (0.85, late)):
        if time:
            chart.dot(
                "rising", (time.timestamp(), chance), f"{percent(chance)}: {day(time.astimezone(zone))}"
            )
    if x.low < due <= x.high:
        chart.rule(due, "Due")
    return chart


def largest_moves(points: list[BurnUpPoint]) -> list[Move]:
    """The largest climbs and falls of the probability, in the order in which they happened."""
    steps = [
        Move(before, after, round(after.probability, 2) - round(before.probability, 2))
        for before, after in pairwise(points)
        if before.probability is not None
        and after.probability is not None
        and percent(before.probability) != percent(after.probability)
    ]
    runs = [list(run) for _, run in groupby(steps, lambda step: step.change > 0)]
    moves = [Move(run[0].before, run[-1].after, sum(step.change for step in run)) for run in runs]
    largest = sorted(moves, key=lambda move: -abs(move.change))[:_MOST_MOVES]
    return sorted(
        (move for move in largest if abs(move.change) >= _LEAST_MOVE), key=lambda move: move.after.time
    )


def _calendar(points: list[BurnUpPoint], milestone: MilestoneStatus, zone: tzinfo) -> Axis:
    last = points[-1].time
    return date_axis(points[0].time.timestamp(), max(last, milestone.due or last).timestamp(), zone)


def _annotate(chart: Chart, points: list[BurnUpPoint], milestone: MilestoneStatus, zone: tzinfo) -> None:
    if milestone.due and milestone.due.timestamp() >= chart.x.low:
        chart.rule(milestone.due.timestamp(), "Due")
    chart.explain([(point.time.timestamp(), _tell(point, zone)) for point in points])


def _tell(point: BurnUpPoint, zone: tzinfo) -> str:
    headline = (
        f"{minute(point.time.astimezone(zone))}: {percent(point.probability)}, "
        f"with {number(point.done_points)} of {number(point.target_points)} points done"
    )
    return "\n".join((headline, *(reason.text for reason in point.reasons)))
