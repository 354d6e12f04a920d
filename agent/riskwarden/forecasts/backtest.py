"""Puts together the backtests of all that a history allows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np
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
from riskwarden.forecasts.delivery.calendar import micros
from riskwarden.forecasts.delivery.columns import Array, Indexes
from riskwarden.forecasts.delivery.forecaster import DeliveryForecaster, in_batches
from riskwarden.forecasts.delivery.histories import Histories
from riskwarden.forecasts.delivery.predictor import Predictor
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
    rows: list[PastFinish] = []
    finishes: list[FinishTrial] = []
    flow: list[FlowTrial] = []
    for batch in in_batches([project for _, project in sorted(projects.items())]):
        histories, names = forecaster.histories(batch), [project.name for project in batch]
        # Silence after a project's last event says nothing about it.
        ends = [min(each.last_event.get("tracker", last_event), last_event) for each in batch]
        until = np.array([micros(each if now > last_event else now) for each in ends])
        trials += run_trials(
            predictor, histories, concluded(histories, micros(last_event), micros(now)), shares
        )
        if moments is None:
            periods = usual_periods(histories, until)
            found = past_finishes(predictor, histories, *usual_moments(histories, until), until)
            rows += [each.row for each in found.values()]
        else:
            asked = [(number, each) for number, name in enumerate(names) for each in chosen[name]]
            periods = _columns([(number, each.time) for number, each in asked if not each.milestone])
            found, own = _chosen_finishes(
                predictor, histories, [it for it in asked if it[1].milestone], until
            )
            rows += own
        finishes += found.values()
        flow += past_flow(predictor.networks.flow, histories, names, *periods, until)
    return Backtest(
        **asdict(summarise(trials)),
        finishes=rows,
        finish_scores=score_finishes(finishes),
        flow=[each.row for each in flow],
        flow_scores=score_flow(flow),
        runs=runs,
        run_scores=score_runs(runs),
    )


def _chosen_finishes(
    predictor: Predictor, histories: Histories, asked: Sequence[tuple[int, ChosenMoment]], until: Array
) -> tuple[dict[int, FinishTrial], list[PastFinish]]:
    """A milestone that was not known at its moment still has a row."""
    milestones = [(histories.milestone(project, each.milestone or ""), each.time) for project, each in asked]
    trials = past_finishes(predictor, histories, *_columns(milestones), until)
    rows = []
    for index, (_, each) in enumerate(asked):
        row = (
            trials[index].row
            if index in trials
            else PastFinish(project=each.project, milestone="", time=each.time)
        )
        row.milestone, row.time = each.milestone or "", each.time
        rows.append(row)
    return trials, rows


def _columns(pairs: Sequence[tuple[int, datetime]]) -> tuple[Indexes, Array]:
    return np.array([number for number, _ in pairs], np.intp), np.array([micros(time) for _, time in pairs])
