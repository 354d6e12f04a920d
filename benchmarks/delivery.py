"""Scores the delivery forecasts on real histories, each by networks that never saw its organisation."""

import argparse
import csv
import gc
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from msgspec.structs import astuple, replace

from riskwarden.forecasts.delivery import flow
from riskwarden.forecasts.delivery.backtest.amounts import score_quantiles
from riskwarden.forecasts.delivery.backtest.finishes import DATE_LEVELS, past_finishes
from riskwarden.forecasts.delivery.backtest.flow import past_flow
from riskwarden.forecasts.delivery.backtest.schedules import METHODS, concluded, run_trials, summarise
from riskwarden.forecasts.delivery.calendar import EVERY_DAY, micros
from riskwarden.forecasts.delivery.learning import CHECKPOINTS
from riskwarden.forecasts.delivery.networks import Networks
from riskwarden.forecasts.delivery.predictor import Predictor
from riskwarden.forecasts.delivery.scores import score_forecasts
from riskwarden_schemas.events import Milestone
from riskwarden_trainers.delivery.defaults import (
    BUG_LIMITS,
    WEEKDAYS,
    Corpus,
    read_events,
    slower,
    with_bug_limits,
)
from riskwarden_trainers.delivery.examples import read_past
from tests.support.needs import DATA

NOW = datetime.now(UTC)
DAY = timedelta(days=1)
GROUPS = {"packages": ("cesaw-b", "cesaw-c"), "releases": ("jquery", "ckan")}
SLOWER = 4


def table(name):
    with (DATA / name).open(newline="") as file:
        return list(csv.DictReader(file))


def left_out(corpus, organisation):
    with TemporaryDirectory() as folder:
        return Predictor(Networks(corpus.train(Path(folder), without=organisation)))


def finishes(predictor, events, rows, factor=1):
    """With a `factor`, everything took that many times as long."""
    origin = min(event.time for event in events)
    histories, names, last = read_past([list(slower(events, factor))], WEEKDAYS)
    times = [origin + (datetime.fromisoformat(row["time"]) - origin) * factor for row in rows]
    milestones = [histories.milestone(names.index(row["project"]), row["milestone"]) for row in rows]
    trials = past_finishes(
        predictor, histories, np.array(milestones), np.array(list(map(micros, times))), last
    )
    found = []
    for index, (row, time) in enumerate(zip(rows, times, strict=True)):
        days = (origin + (datetime.fromisoformat(row["finish"]) - origin) * factor - time) / DAY
        peer = row["monte_carlo_p50_days"] and [
            factor * float(row[f"monte_carlo_p{k}_days"]) for k in (15, 50, 85)
        ]
        found.append((row, trials[index].row, trials[index], days, peer))
    return found


def print_dates(name, found):
    def ours(said):
        return [(it - said.time) / DAY for it in (said.finish_p15, said.finish_p50, said.finish_p85)]

    answered = [each for each in found if each[1].finish_p50]
    held = score_quantiles([ours(it[1]) for it in answered], [it[3] for it in answered], DATE_LEVELS).held
    both = [each for each in answered if each[4]]
    own, peer = (
        score_quantiles(said, [it[3] for it in both], DATE_LEVELS)
        for said in ([ours(it[1]) for it in both], [it[4] for it in both])
    )
    print(
        f"{name:24}{len(answered):5} of {len(found):4}{held[0]:7.0%}{held[1]:7.0%}{held[2]:7.0%}"
        f"{own.loss:8.3f}"
        f"{own.loss / peer.loss:7.2f}   {peer.held[1]:5.0%}{peer.held[2]:6.0%}{peer.loss:8.3f}"
    )


def print_hours(name, found):
    rows = [(row, said, trial) for row, said, trial, *_ in found if said.budget is not None]
    met = [float(row["final_hours"]) <= float(row["budget_hours"]) for row, _, _ in rows]
    ours = score_forecasts([said.budget for _, said, _ in rows], met)
    rule = [(it.earned_hours or 0) <= float(row["budget_hours"]) for row, _, it in rows]
    held = np.mean(
        [
            [float(row["final_hours"]) <= it for it in (said.hours_p50, said.hours_p85)]
            for row, said, _ in rows
        ],
        axis=0,
    )
    sure = [each for each, (_, said, _) in zip(met, rows, strict=True) if said.budget > 0.9]
    print(
        f"{name:10}{len(rows):5} of {len(found):4}{ours.brier:8.3f}{score_forecasts(rule, met).brier:12.3f}"
        f"{ours.calibration_error:13.3f}{held[0]:8.0%}{held[1]:8.0%}{np.mean(sure):8.0%} of {len(sure)}"
    )


def print_quality(name, found):
    rows = [
        (said.within_bug_limit, said.quality, it.has_few_bugs)
        for _, said, it, *_ in found
        if it.has_few_bugs is not None
    ]
    met, ours, rule = zip(*[row for row in rows if row[0] is not None], strict=True)
    scores = score_forecasts(ours, met)
    print(
        f"{name:10}{len(met):6}{scores.brier:8.3f}{scores.calibration_error:13.3f}"
        f"{score_forecasts(rule, met).brier:14.3f}{np.var(met):11.3f}"
    )


def flows(predictor, events, rows):
    histories, names, last = read_past([events], WEEKDAYS)
    projects = np.array([names.index(row["project"]) for row in rows])
    times = np.array([micros(datetime.fromisoformat(row["time"])) for row in rows])
    return [
        (
            astuple(said)[2:-1],
            [float(row[f"monte_carlo_p{k:02}"]) for k in (5, 15, 50, 85, 95)],
            int(row["done"]),
        )
        for row, (said, _) in zip(
            rows, past_flow(predictor.networks.flow, histories, names, projects, times, last), strict=True
        )
    ]


def print_flow(name, found):
    ours, peers, done = zip(*[each for each in found if each[0][0] is not None], strict=True)
    own, peer = (score_quantiles(said, done, flow.LEVELS) for said in (ours, peers))
    print(
        f"{name:10}{len(done):5} of {len(found):4}{own.inside:8.0%}{own.loss:8.3f}"
        f"{own.loss / peer.loss:7.2f}{peer.inside:9.0%}{peer.loss:8.3f}"
    )


def trials(predictor, events, calendar):
    histories, last_event = read_past([events], calendar).histories, max(event.time for event in events)
    return run_trials(
        predictor, histories, concluded(histories, micros(last_event), micros(NOW)), CHECKPOINTS
    )


def print_sprints(name, rows):
    outcomes = [int(row["success"]) for row in rows]
    ours, monte_carlo, spi_rule = (
        score_forecasts([float(row[column]) for row in rows], outcomes)
        for column in ("riskwarden", "monte_carlo", "spi_rule")
    )
    print(
        f"{name:8}{len(rows):10}{ours.brier:12.4f}{monte_carlo.brier:13.4f}{spi_rule.brier:10.4f}"
        f"{ours.calibration_error:13.4f}{ours.auc:7.3f}{sum(row['differs'] for row in rows):6}"
    )


def print_methods(title, found):
    report = summarise(found)
    print(f"\n{title}: {report.compared} forecasts\n{'':28}Brier  calibration    AUC")
    for method, scores in report.methods.items():
        print(f"{METHODS[method]:27}{scores.brier:.4f}{scores.calibration_error:13.4f}{scores.auc:7.3f}")


def score_delivery(corpus):
    dates, slow, flowing = {}, {}, {}
    for name in (name for names in GROUPS.values() for name in names):
        predictor, events = (
            left_out(corpus, name),
            with_bug_limits(read_events(DATA / "delivery" / f"{name}.jsonl.gz")),
        )
        rows = table(f"delivery/{name}-packages.csv")
        dates[name], slow[name] = finishes(predictor, events, rows), finishes(predictor, events, rows, SLOWER)
        flowing[name] = flows(predictor, events, table(f"delivery/{name}-flow.csv"))
    print(
        "Dates                         answered    P15    P50    P85    loss  share   Monte Carlo's "
        "P50, P85, loss"
    )
    for group, names in GROUPS.items():
        for name in names:
            print_dates(name, dates[name])
        print_dates(group, dates[names[0]] + dates[names[1]])
        print_dates(f"{group}, {SLOWER}x slower", slow[names[0]] + slow[names[1]])
    print(
        "\nBudget         answered   Brier  budget/CPI  calibration  by P50  by P85  met, of those over 90%"
    )
    for name, found in _with_pooled(dates, GROUPS["packages"]):
        print_hours(name, found)
    print(
        f"\nQuality, with limits of {BUG_LIMITS} open bugs\n           rows   Brier  calibration  as "
        "it stands  base rate"
    )
    for name, found in _with_pooled(dates, GROUPS["releases"]):
        print_quality(name, found)
    print("\nFlow           answered  inside    loss  share  Monte Carlo's inside, loss")
    for name, found in _with_pooled(flowing, flowing):
        print_flow(name, found)


def _with_pooled(results, names):
    return [
        *((name, results[name]) for name in names),
        ("pooled", [row for name in names for row in results[name]]),
    ]


def score_sprints(corpus):
    pooled, first, as_scope = [], [], []
    print(
        "\nSprints  forecasts  riskwarden  Monte Carlo  SPI rule  calibration    AUC  other outcome "
        "than the label"
    )
    for name in ("apache", "jira", "spring"):
        predictor, events = left_out(corpus, name), read_events(DATA / "sprints" / f"{name}.jsonl.gz")
        found = trials(predictor, events, EVERY_DAY)
        said = {
            (it.forecast.project, it.forecast.milestone, it.forecast.progress): it.forecast for it in found
        }
        rows = []
        for row in table(f"sprints/{name}-outcomes.csv"):
            forecast = said[row["project"], row["milestone"], float(row["progress"])]
            rows.append(
                row | {"riskwarden": forecast.probability, "differs": forecast.success != int(row["success"])}
            )
        print_sprints(name, rows)
        pooled += rows
        first += [trial for trial in found if len(trial.probabilities) < len(METHODS)]
        closings = [
            replace(it, time=(due := datetime.fromisoformat(it.due)), closed=due)
            for it in events
            if type(it) is Milestone
        ]
        as_scope += trials(
            predictor,
            [replace(it, goal="scope") if type(it) is Milestone else it for it in events + closings],
            EVERY_DAY,
        )
    print_sprints("pooled", pooled)
    print_methods("Each team's first three sprints", first)
    print_methods("The same sprints as scope goals, closed when due", as_scope)
    tracker = read_events(DATA / "tracker" / "appcelerator.jsonl.gz")
    print_methods("Appcelerator's sprints", trials(left_out(corpus, "appcelerator"), tracker, WEEKDAYS))


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    gc.disable()
    corpus = Corpus(DATA, seed=0)
    score_delivery(corpus)
    score_sprints(corpus)


if __name__ == "__main__":
    main()
