"""The baseline's skill on public projects, and the cost of its prior and of judging a milestone."""

import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from riskwarden.forecasts.baseline import BaselineJudge
from riskwarden.forecasts.models import Models
from riskwarden.sources.tables import read_table_file
from riskwarden_schemas.status.milestones import MilestoneStatus, Success
from riskwarden_trainers.baseline.defaults import FACTORS, RATINGS
from riskwarden_trainers.baseline.projects import Column, Projects
from riskwarden_trainers.baseline.study import train_from_table
from riskwarden_trainers.baseline.table import Design
from riskwarden_trainers.baseline.training import TrainedBaseline
from riskwarden_trainers.tabulate import tabulate
from tests.support.needs import DATA

STUDIES = [
    ("nasa93", Design("act_effort", lower_is_better=True)),
    ("kitchenham", Design("Actual.effort", lower_is_better=True)),
    ("kitchenham", Design("First.estimate/Actual.effort")),
    ("kitchenham", Design("plan_days/Actual.duration")),
    ("ghent", Design("ev/pv", outcome="success_time")),
    ("ghent", Design("ev/ac", outcome="success_cost")),
]
MILESTONES = 10_000


def skill():
    rows = [
        ["Table", "Metric", "Prior", "Threshold MSE", "Prior Brier", "Posterior Brier", "On real outcome"]
    ]
    for name, design in STUDIES:
        table = read_table_file(DATA / "history" / f"{name}.csv")
        with TemporaryDirectory() as out:
            report = train_from_table(table, design, Path(out), objective=None, known={}, seed=0)
        scores = (report.skill.threshold, report.skill.prior, report.skill.posterior, report.skill.outcome)
        cells = [f"{score.error:.3f} ({score.base_error:.3f})" if score else "" for score in scores]
        rows.append([name, design.metric, f"{report.prior:.2f}", *cells])
    print(
        "Out of sample; in brackets, the mean's or the base rate's error", *tabulate(rows, left=2), sep="\n"
    )


def prior_of_the_papers_size():
    """Seven factors that all matter, and ten levels of the metric."""
    generator, sizes = np.random.default_rng(0), (8, 5, 5, 5, 3, 4, 5)
    codes = [generator.integers(size, size=300).astype(float) for size in sizes]
    spi = 0.9 + 0.06 * sum((one - one.mean()) / one.std() for one in codes) + generator.normal(0, 0.03, 300)
    factors = tuple(Column(f"factor {index}", "numeric", one) for index, one in enumerate(codes))
    metric = Column("spi", "numeric", spi, grid=tuple(np.linspace(0.45, 1.35, 10).tolist()))
    trained = TrainedBaseline.train(Projects(factors, metric, False, np.arange(300)), None, 0)
    start = time.process_time()
    prior = trained.prior()
    print(f"Exact prior over {prior.evaluated:,} points: {time.process_time() - start:.3f} s of CPU")


def judging():
    chance, judge = random.Random(0), BaselineJudge(Models())
    milestones = [
        MilestoneStatus(
            state="active",
            goal="scope",
            factors={name: chance.choice(RATINGS) for name in chance.sample(FACTORS, chance.randint(0, 4))},
            scope_points=10,
            done_points=5,
            open_bugs=1,
            spi=chance.uniform(0.5, 1.3),
            cpi=chance.uniform(0.5, 1.3),
            defect_rate=chance.uniform(0, 0.5),
            success=Success(0.5, 0.5, 0.5),
        )
        for _ in range(MILESTONES)
    ]
    for caches in ("cold", "warm"):
        start = time.process_time()
        judge.judge(milestones)
        cost = 1e6 * (time.process_time() - start) / MILESTONES
        print(f"Three objectives of a milestone, {caches}: {cost:.1f} µs of CPU")


if __name__ == "__main__":
    skill()
    prior_of_the_papers_size()
    judging()
