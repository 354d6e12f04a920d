"""Puts together the backtests of all that a history allows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec.structs import asdict

from riskwarden.forecasts.delivery.backtest.amounts import QuantileScores
from riskwarden.forecasts.delivery.backtest.finishes import (
    FinishScores,
    FinishTrial,
    PastFinish,
    past_finishes,
    score_finishes,
    usual_moments,
)
from riskwarden.forecasts.delivery.backtest.flow import (
    FlowTrial,
    PastFlow,
    past_flow,
    score_flow,
    usual_periods,
)
from riskwarden.forecasts.delivery.backtest.schedules import (
    ScheduleBacktest,
    Trial,
    concluded,
    run_trials,
    summarise,
)
from riskwarden.forecasts.delivery.forecaster import DeliveryForecaster
from riskwarden.forecasts.tests.backtest import RunScores, RunTrial, score_runs
from riskwarden.sources.moments import ChosenMoment
from riskwarden.state.project import Project


class Backtest(ScheduleBacktest, kw_only=True):
    finishes: list[PastFinish]
    # By kind of milestone.
    finish_scores: dict[str, FinishScores]
    flow: list[PastFlow]
    flow_scores: dict[str, QuantileScores]
    runs: list[RunTrial]
    run_scores: list[RunScores]


def run_backtest(
    forecaster: DeliveryForecaster,
    projects: Mapping[str, Project],
    *,
    runs: list[RunTrial],
    moments: Sequence[ChosenMoment] | None,
    shares: Sequence[float],
    last_event: datetime,
    now: datetime,
) -> Backtest:
    """Without `moments`, finishes and flow are scored at the usual ones."""
    chosen = defaultdict(list)
    for moment in moments or ():
        chosen[moment.project].append(moment)
    predictor = forecaster.predictor
    trials: list[Trial] = []
    finishes: list[FinishTrial] = []
    flow: list[FlowTrial] = []
    for name, project in sorted(projects.items()):
        history = forecaster.history(project)
        # Silence after a project's last event says nothing about it.
        until = min(project.last_event.get("tracker", last_event), last_event) if now > last_event else now
        if moments is None:
            milestones, periods = list(usual_moments(history, until)), list(usual_periods(history, until))
        else:
            milestones = [(each.milestone, each.time) for each in chosen[name] if each.milestone]
            periods = [each.time for each in chosen[name] if not each.milestone]
        trials += run_trials(predictor, history, concluded(history, last_event, now), shares)
        finishes += past_finishes(predictor, name, history, milestones, until)
        flow += past_flow(predictor.networks.flow, name, history, periods, until)
    return Backtest(
        **asdict(summarise(trials)),
        finishes=[each.row for each in finishes],
        finish_scores=score_finishes(finishes),
        flow=[each.row for each in flow],
        flow_scores=score_flow(flow),
        runs=runs,
        run_scores=score_runs(runs),
    )
