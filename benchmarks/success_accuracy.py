"""Scores the success probability on real sprints, by models that never saw the scored organisation."""

import csv
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from riskwarden.forecasts.models import Models
from riskwarden.forecasts.success import SuccessForecaster
from riskwarden.forecasts.success.backtest import METHODS, run_trials, summarise
from riskwarden.forecasts.success.chronicle import CHECKPOINTS
from riskwarden.forecasts.success.scores import score_forecasts
from riskwarden.replay import fold_until
from riskwarden.sources.files import read_files
from riskwarden.sources.options import ReadOptions
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.success import Calendar
from riskwarden_schemas.events import Milestone
from riskwarden_trainers.success.defaults import Corpus
from tests.support.needs import DATA

NOW = datetime.now(UTC)
EVERY_DAY = Config(calendar=Calendar(weekends=()))


def read(path):
    return read_files([path], ReadOptions(Config(), NOW))


def trials(events, config, models):
    projects = fold_until(events, NOW).projects.values()
    last_event = max(event.time for event in events)
    return list(run_trials(SuccessForecaster(config, models), projects, last_event, NOW, CHECKPOINTS))


def print_sprints(name, rows):
    outcomes = [int(row["success"]) for row in rows]
    ours, monte_carlo, spi_rule = (
        score_forecasts([float(row[column]) for row in rows], outcomes)
        for column in ("riskwarden", "monte_carlo", "spi_rule")
    )
    print(
        f"{name:8}{len(rows):10}{ours.brier:12.4f}{monte_carlo.brier:13.4f}{spi_rule.brier:10.4f}"
        f"{ours.calibration_error:19.4f}{ours.auc:7.3f}"
    )


def print_methods(title, found):
    report = summarise(found)
    print(f"\n{title}: {report.compared} forecasts\n{'':28}Brier  calibration error    AUC")
    for method, scores in report.methods.items():
        print(f"{METHODS[method]:27}{scores.brier:.4f}{scores.calibration_error:19.4f}{scores.auc:7.3f}")


def main():
    corpus = Corpus(DATA / "sprints", seed=0)
    pooled, first, as_scope = [], [], []
    print("Sprints  forecasts  riskwarden  Monte Carlo  SPI rule  calibration error    AUC")
    for name in corpus.real:
        events = read(DATA / "sprints" / f"{name}.jsonl.gz")
        with TemporaryDirectory() as folder:
            models = corpus.train(Path(folder), without=name)
        found = trials(events, EVERY_DAY, models)
        chances = {(each.project, each.milestone, each.progress): each.probability for each, _ in found}
        with (DATA / "sprints" / f"{name}-outcomes.csv").open(newline="") as file:
            rows = [
                row | {"riskwarden": chances[row["project"], row["milestone"], float(row["progress"])]}
                for row in csv.DictReader(file)
            ]
        print_sprints(name, rows)
        pooled += rows
        first += [trial for trial in found if len(trial.probabilities) < len(METHODS)]
        rescoped = [replace(event, goal="scope") if type(event) is Milestone else event for event in events]
        as_scope += trials(rescoped, EVERY_DAY, models)
    print_sprints("pooled", pooled)
    print_methods("Each team's first three sprints", first)
    print_methods("The same sprints, judged as scope goals", as_scope)
    tracker = read(DATA / "tracker" / "appcelerator.jsonl.gz")
    print_methods("Appcelerator, with the shipped model", trials(tracker, Config(), Models()))


if __name__ == "__main__":
    main()
