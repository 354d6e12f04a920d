"""A source's cumulative failures, and the band in which they are expected to go on."""

from datetime import tzinfo

from riskwarden.forecasts.reliability.curve import Curve
from riskwarden.formatting import number
from riskwarden.web.pages.charts.plot import Chart, count_axis, date_axis, unit_axis
from riskwarden_schemas.status.reliability import FailureSource

_UNITS = (("days", 86400), ("h", 3600), ("min", 60))


def failure_chart(curve: Curve, source: FailureSource, zone: tzinfo) -> Chart:
    (start, first), (_, total) = curve.observed[0], curve.observed[-1]
    end, lowest, _, highest = curve.band[-1] if curve.band else (curve.now, total, total, total)
    if source == "bugs":
        x = date_axis(start, end, zone)
    else:
        x = unit_axis(start, end, *next((each for each in _UNITS if end - start >= 5 * each[1]), ("s", 1)))
    outlook = f", and {number(lowest)} to {number(highest)} at the end of the forecast" if curve.band else ""
    chart = Chart(x, count_axis(first, highest), f"Failures so far: {total:,}{outlook}")
    chart.line("main", curve.observed, "Observed")
    if curve.band:
        times, low, median, high = zip(*curve.band, strict=True)
        chart.line("median", zip(times, median, strict=True), "Median")
        chart.line("band", zip(times + times[::-1], high + low[::-1], strict=True), "5% to 95%")
        chart.rule(curve.now, "Now")
    return chart
