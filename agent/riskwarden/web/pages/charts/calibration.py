"""How often milestones succeeded, against the probabilities that they were given."""

from collections.abc import Sequence

from riskwarden.forecasts.delivery.scores import score_forecasts
from riskwarden.formatting import percent
from riskwarden.web.pages.charts.plot import PROBABILITY, Chart
from riskwarden_schemas.status.milestones import PastForecast


def calibration_chart(forecasts: Sequence[PastForecast]) -> Chart:
    scores = score_forecasts([each.probability for each in forecasts], [each.success for each in forecasts])
    chart = Chart(
        PROBABILITY, PROBABILITY, f"Forecasts were {percent(scores.calibration_error)} off calibration"
    )
    chart.line("goal", [(0, 0), (1, 1)], "Perfect calibration")
    for group in scores.calibration:
        chart.dot("count", (group.probability, group.success_rate), str(group.forecasts))
    return chart
