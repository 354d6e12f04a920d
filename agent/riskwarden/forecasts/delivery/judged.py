"""The milestones whose deadline had passed at some moment, as they stood at that deadline."""

from collections.abc import Callable

import numpy as np

from riskwarden.forecasts.delivery.calendar import DAWN
from riskwarden.forecasts.delivery.columns import Array, Indexes, Mask, latest, pair, table
from riskwarden.forecasts.delivery.histories import Histories
from riskwarden.forecasts.delivery.progress import Progress
from riskwarden.forecasts.delivery.terms import Terms


class Judged:
    def __init__(self, histories: Histories) -> None:
        self._histories, terms = histories, histories.terms
        since = terms.judged_from
        (chosen,) = (terms.is_dated & ~terms.is_dropped & (since < terms.superseded)).nonzero()
        deadlines = pair(terms.project[chosen], terms.deadline[chosen])
        order = deadlines.argsort(kind="stable")
        self._versions, self._deadlines, it = chosen[order], deadlines[order], terms[chosen]
        starts = pair(np.arange(len(histories.each)), DAWN)
        self._turns = np.concatenate(
            [starts, pair(it.project, since[chosen]), pair(it.project, it.superseded)]
        )
        self._turns.sort()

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
            holds[holds] = self._outcomes(version[holds])[:, 0]
            return np.asarray(holds)

        firsts = self._deadlines.searchsorted(pair(project, DAWN))
        owner, item, age = latest(
            firsts, self._deadlines.searchsorted(pair(project, time), "right"), most, counts
        )
        return owner, self._versions[item], age

    def finals(self, version: Indexes) -> Progress:
        terms = self._histories.terms[version]
        return Progress(self._histories, terms, terms.deadline)

    def met(self, version: Indexes) -> Mask:
        return self._outcomes(version)[:, 1] > 0

    def _outcomes(self, version: Indexes) -> Array:
        def read(versions: Indexes) -> Array:
            finals = self.finals(versions)
            return table(finals.has_work, finals.met)

        return self._histories.once("outcomes", version, (len(self._histories.events), 2), read)
