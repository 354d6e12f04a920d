"""Times one project's update and forecast beside 10,000 trials of throughput Monte Carlo in NumPy."""

import argparse
import gc
from datetime import UTC, datetime, timedelta
from random import Random
from time import process_time

import numpy as np

from riskwarden.forecasts.scorer import Scorer
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Issue, Milestone

NOW = datetime(2025, 3, 5, 12, tzinfo=UTC)
DAY = timedelta(days=1)
TRIALS, ROUNDS, PAST = 10_000, 8, 4


def filled_project(name, random, goal, issues, days):
    """Four finished milestones, and one that has just begun. Returns it with its daily throughput."""
    project, daily = Project(name), np.zeros(days * PAST, dtype=np.int64)
    for number in range(PAST + 1):
        key, start = f"m{number}", NOW - DAY * (days * (PAST - number) + 1)
        due = start + DAY * days * random.uniform(0.8, 1.4)
        project.apply(Milestone(name, start, key, start.isoformat(), due.isoformat(), goal=goal))
        for index in range(issues):
            points = random.choice((1.0, 2.0, 3.0, 5.0))
            project.apply(Issue(name, start, f"{key}-{index}", "todo", "task", points, (key,)))
            if number < PAST:
                day = random.uniform(0.1, days)
                project.apply(
                    Issue(name, start + DAY * day, f"{key}-{index}", "done", "task", points, (key,))
                )
                daily[number * days + int(day)] += 1
    return project, daily[-90:]


def monte_carlo(random, daily, issues):
    """Draws a block of days for all trials at once, and further blocks only for those that are not done."""
    block = int(issues / daily.mean() * 1.2) + 2
    sample, days = daily.astype(np.int16), np.zeros(TRIALS, dtype=np.int32)
    waiting, done = np.arange(TRIALS), np.zeros(TRIALS, dtype=np.int16)
    while len(waiting):
        totals = sample.take(random.integers(len(sample), size=(block, len(waiting)), dtype=np.uint8))
        totals[0] += done
        for row in range(1, block):
            totals[row] += totals[row - 1]
        days[waiting] += (totals < issues).sum(axis=0, dtype=np.int32)
        unfinished = totals[-1] < issues
        waiting, done, block = waiting[unfinished], totals[-1][unfinished], max(block // 3, 2)
    return np.quantile(days + 1, (0.15, 0.5, 0.85))


def update(scorer, projects, round_number, batch):
    """One event and one forecast for each project. Returns the microseconds that a project took."""
    now, key = NOW + timedelta(seconds=round_number + 1), f"m{PAST}"
    began = process_time()
    for first in range(0, len(projects), batch):
        chosen = projects[first : first + batch]
        for project in chosen:
            project.apply(Issue(project.name, now, f"{key}-{round_number}", "done", "task", 2.0, (key,)))
        statuses = scorer.score(chosen, now, ["delivery"])
        assert statuses[chosen[0].name].milestones[key].finish_p85
    return (process_time() - began) / len(projects) * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--projects", type=int, default=256)
    count = parser.parse_args().projects
    gc.disable()
    print("Microseconds a project      first  in a batch     alone  Monte Carlo  lead in a batch, alone")
    for goal, issues, days in (("commitment", 25, 14), ("scope", 40, 56), ("scope", 200, 120)):
        random, scorer = Random(0), Scorer.from_config(Config())
        projects, dailies = zip(
            *(filled_project(f"p{n}", random, goal, issues, days) for n in range(count)), strict=True
        )
        began = process_time()
        scorer.score(projects, NOW, ["delivery"])
        first = (process_time() - began) / count * 1e6
        batched = np.median([update(scorer, projects, number, count) for number in range(ROUNDS)])
        alone = update(scorer, projects, ROUNDS, 1)
        generator, began = np.random.default_rng(0), process_time()
        for daily in dailies[:40]:
            monte_carlo(generator, daily, issues - ROUNDS // 2)
        peer = (process_time() - began) / len(dailies[:40]) * 1e6
        name = f"{goal}, {issues} issues"
        print(
            f"{name:24}{first:9.0f}{batched:12.0f}{alone:10.0f}{peer:13.0f}{peer / batched:10.1f}"
            f"{peer / alone:8.1f}"
        )


if __name__ == "__main__":
    main()
