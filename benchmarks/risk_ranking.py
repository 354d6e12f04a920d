"""DDERM on 1,000 risks by 20 experts, beside the same method written on py_dempster_shafer."""

import math
import random
import time
from datetime import UTC, datetime, timedelta

from pyds import MassFunction

from riskwarden.forecasts.risks import RiskRanker
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import PROBABILITY_LEVELS, SEVERITY_LEVELS, Assessment

NOW = datetime(2026, 1, 1, tzinfo=UTC)
CONFIG = Config()
REPEATS = 5


def view(rng, levels, centre, hesitating):
    """Belief in a level near the experts' centre and in the next one, as in the paper's Table 8."""
    low = min(max(centre + rng.choice((-1, 0, 0, 1)), 0), 3)
    first, second = rng.randint(4, 12) / 20, rng.randint(1, 7) / 20
    neighbour = f"{levels[low]}|{levels[low + 1]}" if rng.random() < hesitating else levels[low + 1]
    return {levels[low]: first, neighbour: second}


def workshop(risks, experts, hesitating):
    rng = random.Random(1)
    assessments = []
    for risk in range(risks):
        centres = rng.randrange(4), rng.randrange(4)
        for expert in range(experts):
            probability = view(rng, PROBABILITY_LEVELS, centres[0], hesitating)
            severity = view(rng, SEVERITY_LEVELS, centres[1], hesitating)
            assessments.append(
                Assessment("p", NOW, f"risk {risk}", f"expert {expert}", probability, severity)
            )
    return assessments


def peer_fusion(views, levels):
    frame = frozenset(levels)
    average = MassFunction()
    for stated in views:
        masses = {frozenset(key.split("|")): mass for key, mass in stated.items()}
        masses[frame] = 1 - sum(stated.values())
        entropy = -sum(mass * math.log2(mass / (2 ** len(focal) - 1)) for focal, mass in masses.items())
        for focal, mass in masses.items():
            average[focal] += mass * max(entropy, CONFIG.risks.least_entropy)
    fused = average.normalize()
    for _ in views[1:]:
        fused = fused.combine_conjunctive(average)
    return [fused[{level}] for level in levels]


def peer_ranking(assessments):
    by_risk = {}
    for assessment in assessments:
        by_risk.setdefault(assessment.risk, []).append(assessment)
    values = {}
    for risk, views in by_risk.items():
        probability = peer_fusion([each.probability for each in views], PROBABILITY_LEVELS)
        severity = peer_fusion([each.severity for each in views], SEVERITY_LEVELS)
        values[risk] = max(
            weight * probability[row] * severity[column]
            for row, level in enumerate(PROBABILITY_LEVELS)
            for column, weight in enumerate(CONFIG.risks.matrix.weights[level])
        )
    return values


def own_ranking(assessments):
    project, ranker = Project("p"), RiskRanker(CONFIG)
    for assessment in assessments:
        project.apply(assessment)
    return project, ranker, ranker.score([project], NOW)[0]


def fastest(function, *arguments):
    best = math.inf
    for _ in range(REPEATS):
        start = time.process_time()
        result = function(*arguments)
        best = min(best, time.process_time() - start)
    return best, result


def compare(risks, experts, hesitating):
    assessments = workshop(risks, experts, hesitating)
    own, (project, ranker, ranking) = fastest(own_ranking, assessments)
    scoring, _ = fastest(lambda: RiskRanker(CONFIG).score([project], NOW))
    peer, values = fastest(peer_ranking, assessments)
    start = time.process_time()
    for second in range(1, 201):
        project.apply(Assessment("p", NOW + timedelta(seconds=second), "risk 0", "expert 0", {"3": 0.5}, {}))
        ranker.score([project], NOW)
    arrival = (time.process_time() - start) / 200
    print(f"{risks:,} risks by {experts:,} experts, {hesitating:.0%} of views hesitate")
    print(f"  py_dempster_shafer     {peer * 1e3:8.1f} ms")
    print(f"  riskwarden, ranking    {scoring * 1e3:8.1f} ms, {peer / scoring:.1f} times as fast")
    print(f"  with folding events    {own * 1e3:8.1f} ms, {peer / own:.1f} times as fast")
    print(f"  one more assessment    {arrival * 1e3:8.2f} ms")
    print(f"  largest difference in a value: {max(abs(r.value - values[r.risk]) for r in ranking):.1e}")


if __name__ == "__main__":
    print(f"CPU time, best of {REPEATS}, on simulated workshops. Only riskwarden also computes conflict.")
    compare(1000, 20, hesitating=0)
    compare(1000, 20, hesitating=0.3)
    compare(1, 2000, hesitating=0.3)
