"""How a project's past forecasts turned out."""

from dataclasses import dataclass

from riskwarden.forecasts.delivery.backtest.finishes import DatesHeld
from riskwarden.forecasts.delivery.backtest.schedules import (
    ScheduleBacktest,
    concluded,
    run_trials,
    summarise,
)
from riskwarden.forecasts.delivery.calendar import micros
from riskwarden.forecasts.delivery.forecaster import DeliveryForecaster
from riskwarden.forecasts.delivery.learning import CHECKPOINTS
from riskwarden.state.project import Project
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.milestones import PastForecast


@dataclass
class PastRecord:
    forecasts: list[PastForecast]
    dates: DatesHeld | None
    # On request: the whole history, scored by the code of `riskwarden backtest`.
    backtest: ScheduleBacktest | None


def gather_record(
    forecaster: DeliveryForecaster, project: Project, status: ProjectStatus, whole: bool
) -> PastRecord:
    now, backtest = status.time, None
    if whole:
        histories = forecaster.histories([project])
        finals = concluded(histories, micros(max(status.last_event.values())), micros(now))
        backtest = summarise(run_trials(forecaster.predictor, histories, finals, CHECKPOINTS))
        forecasts = [each for each in backtest.forecasts if not each.decided]
    else:
        forecasts = forecaster.past_forecasts(project, now)
    return PastRecord(forecasts, forecaster.dates_held(project, now), backtest)
