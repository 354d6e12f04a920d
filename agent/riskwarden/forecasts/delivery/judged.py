"""The milestones whose deadline had passed at some moment, as they stood at that deadline."""

from collections.abc import Callable

import numpy as np

from riskwarden.forecasts.delivery.calendar import DAWN
from riskwarden.forecasts.delivery.columns import Array, Indexes, Mask, latest, pair
from riskwarden.forecasts.delivery.histories import Histories
from riskwarden.forecasts.delivery.progress import Progress
from riskwarden.forecasts.delivery.terms import Terms


class Judged:
    def __init__(self, histories: Histories) -> None:
        self._histories, terms = histories, histories.terms
        since = np.maximum(terms.deadline, terms.known)
        (chosen,) = (terms.is_dated & ~terms.is_dropped & (since < terms.superseded)).nonzero()
        deadlines = pair(terms.project[chosen], terms.deadline[chosen])
        order = deadlines.argsort(kind="stable")
        self._versions, self._deadlines, it = chosen[order], deadlines[order], terms[chosen]
        starts = pair(np.arange(len(histories.each)), DAWN)
        self._turns = np.concatenate(
            [starts, pair(it.project, since[chosen]), pair(it.project, it.superseded)]
        )
        self._turns.sort()
        # By version, once it has been asked about.
        self._is_read, self._has_work, self.met = np.zeros((3, len(since)), bool)

    def last_turn(self, project: Indexes, time: Array) -> Array:
        """Since when the same milestones have been judged."""
        return self._turns[self._turns.searchsorted(pair(project, time), "right") - 1].imag

    def latest(
        self, project: Indexes, time: Array, most: int, fits: Callable[[Indexes, Terms], Mask] | None = None
    ) -> tuple[Indexes, Indexes, Indexes]:
        """For each moment those that had work, newest first: the moment, the version and its age."""

        def counts(owner: Indexes, item: Indexes) -> Mask:
            version, then = self._versions[item], time[owner]
            terms = self._histories.terms[version]
            holds = (terms.known <= then) & (then < terms.superseded)
            if fits:
                holds &= fits(owner, terms)
            self._read(version[holds])
            return np.asarray(holds & self._has_work[version])

        firsts = self._deadlines.searchsorted(pair(project, DAWN))
        owner, item, age = latest(
            firsts, self._deadlines.searchsorted(pair(project, time), "right"), most, counts
        )
        return owner, self._versions[item], age

    def finals(self, version: Indexes) -> Progress:
        terms = self._histories.terms[version]
        return Progress(self._histories, terms, terms.deadline)

    def _read(self, version: Indexes) -> None:
        if len(new := np.unique(version[~self._is_read[version]])):
            finals = self.finals(new)
            self._is_read[new], self._has_work[new], self.met[new] = True, finals.has_work, finals.met
