"""Fuses the views of many risks at once, on probability or on severity."""

from collections.abc import Sequence

import numpy as np

from riskwarden.forecasts.risks import evidence
from riskwarden.forecasts.risks.evidence import FRAME, Floats, Integers, tidy

# A level that won with at most this share of the leading level's support has overruled the experts.
_OVERRULING_SUPPORT = 2 / 3


class Fusion:
    """`views` holds one risk after another, and `sizes` says how many each has: at least one."""

    def __init__(
        self, views: Sequence[dict[str, float]], trust: Floats, sizes: Integers, least_entropy: float
    ) -> None:
        self._starts = np.cumsum(sizes) - sizes
        self.views = evidence.Views(views)
        self.masses, self.speaks = self.views.masses, self.views.speaks
        self.speakers = np.add.reduceat(self.speaks.astype(np.intp), self._starts)
        self.entropy = self.views.deng_entropy()

        say = np.maximum(self.entropy, least_entropy) * trust * self.speaks
        self.weights = say / np.repeat(np.where(self.speakers, self._by_risk(say), 1), sizes)
        self.average = self.views.widen(self._by_risk(self.masses * self.weights[:, None]))
        self.average[self.speakers == 0, FRAME] = 1
        self.fused = evidence.combine_copies(self.average, np.maximum(self.speakers, 1))

        self.belief = tidy(evidence.belief(self.fused))
        self.shared = tidy(evidence.shared_out(self.fused))
        self.hesitant = self.shared.sum(axis=1) > 2 * self.belief.sum(axis=1)

        self._total = self._by_risk(self.masses)
        self.conflict = self._mean_conflict(far=False)
        # Neighbouring levels are an ordinary difference of opinion, so the others count twice.
        self.discord = tidy(self.conflict + self._mean_conflict(far=True))

        support = tidy(evidence.shared_out(self.views.widen(self._by_risk(self.masses * trust[:, None]))))
        winners = support[np.arange(len(sizes)), self.shared.argmax(axis=1)]
        self.overruled = (self.speakers > 1) & (winners <= _OVERRULING_SUPPORT * support.max(axis=1))

    def level_masses(self, share_hesitation: bool) -> Floats:
        """What enters the matrix: belief, as in the paper, unless experts only hesitate and there is none."""
        shared = evidence.shared_out(self.fused)
        if share_hesitation:
            return shared
        return np.where(self.belief.any(axis=1, keepdims=True), evidence.belief(self.fused), shared)

    def _mean_conflict(self, *, far: bool) -> Floats:
        """Over all pairs of experts. k is linear in each argument, so that needs no loop over pairs."""
        with_themselves = self._by_risk(self.views.conflict(self.masses, self.masses, far=far))
        pairs = np.maximum(self.speakers * (self.speakers - 1), 1)
        return tidy((self.views.conflict(self._total, self._total, far=far) - with_themselves) / pairs)

    def _by_risk(self, values: Floats) -> Floats:
        sums: Floats = np.add.reduceat(values, self._starts)
        return sums
