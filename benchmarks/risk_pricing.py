"""Pricing one milestone's risks, beside a vectorised Monte Carlo that also leaves each risk out."""

from datetime import timedelta

import numpy as np

from benchmarks.risk_ranking import fastest
from riskwarden.forecasts.risks.pricing import price
from tests.risks.samples import NOW, rank
from tests.risks.test_pricing import CHANCES, LEVEL_CHANCES, release, risk

DAYS = (0, 14, 20, 25, 31, 90)


def monte_carlo(risks, trials, seed):
    """P85 with all the risks, and each one's days."""
    chance = np.random.default_rng(seed)
    delays = np.array([chance.triangular(*days, trials) * (chance.random(trials) < p) for p, days in risks])
    finishes = np.interp(chance.random(trials), CHANCES, DAYS) + delays.sum(axis=0)
    p85 = np.quantile(finishes, 0.85)
    return np.array([p85, *(p85 - np.quantile(finishes - delays, 0.85, axis=1))])


def compare(count):
    stated = {f"K{n:03}": (str(1 + n % 5), (1.0 + n % 3, 5.0 + n % 7, 15.0 + n % 11)) for n in range(count)}
    ranking = rank(event for name, (level, days) in stated.items() for event in risk(name, level, days))
    risks = [(LEVEL_CHANCES[level], days) for level, days in stated.values()]
    own, priced = fastest(price, {"R": release(DAYS)}, ranking)
    peer, sampled = fastest(monte_carlo, risks, 10_000, 1)
    p85 = (priced.milestones["R"].with_risks.finish_p85 - NOW) / timedelta(days=1)
    exact = np.array([p85, *(each.days for each in sorted(priced.risks, key=lambda each: each.risk))])
    truth = np.mean([monte_carlo(risks, 200_000, seed) for seed in range(2, 12)], axis=0)
    print(f"{count} risks")
    for name, seconds, days in (("riskwarden", own, exact), ("10,000 trials", peer, sampled)):
        print(f"  {name:14} {seconds * 1e3:7.2f} ms, largest error {abs(days - truth).max():.2f} days")


if __name__ == "__main__":
    print("CPU time, on made-up risks. Errors are against two million trials.")
    for size in (3, 10, 50):
        compare(size)
