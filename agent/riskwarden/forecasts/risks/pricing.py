"""Prices the register's risks in days, beside each milestone's own forecast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from weakref import WeakKeyDictionary

import numpy as np
from msgspec.structs import replace

from riskwarden.forecasts.risks.delays import Delay, DelayedFinish
from riskwarden.state.project import Project
from riskwarden.state.register import name_key
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.findings import DataFinding
from riskwarden_schemas.status.milestones import FinishCurve, MilestoneStatus, WithRisks
from riskwarden_schemas.status.risks import RiskStatus

_DAY = timedelta(days=1)
_NAMED_RISKS = 3


@dataclass
class Priced:
    milestones: dict[str, MilestoneStatus]
    risks: list[RiskStatus]
    findings: list[DataFinding]


class RiskPricer:
    def __init__(self) -> None:
        self._last: WeakKeyDictionary[
            Project, tuple[dict[str, MilestoneStatus], list[RiskStatus], Priced]
        ] = WeakKeyDictionary()

    def annotate(self, projects: Sequence[Project], statuses: Sequence[ProjectStatus], now: datetime) -> None:
        for project, status in zip(projects, statuses, strict=True):
            if not (status.milestones and any(map(_is_priced, status.risks))):
                continue
            last = self._last.get(project)
            if last is None or last[:2] != (status.milestones, status.risks):
                last = dict(status.milestones), status.risks, price(status.milestones, status.risks)
                self._last[project] = last
            priced = last[2]
            status.milestones, status.risks = dict(priced.milestones), priced.risks
            status.data_findings += priced.findings


def price(milestones: Mapping[str, MilestoneStatus], risks: Sequence[RiskStatus]) -> Priced:
    """Earlier snapshots share the statuses that come in, so those that change are copies."""
    priced = Priced(dict(milestones), list(risks), [])
    delays = {index: _delay(risk) for index, risk in enumerate(risks) if _is_priced(risk)}
    named = {index: set(map(name_key, risks[index].milestones or ())) for index in delays}
    all_names: set[str] = set()
    for key, milestone in milestones.items():
        names = {name_key(key), name_key(milestone.name or key)}
        all_names |= names
        threats = [index for index in delays if not named[index] or named[index] & names]
        if not threats or milestone.finish_curve is None or milestone.state in ("finished", "dormant"):
            continue
        with_risks, days = _with_delays(milestone, milestone.finish_curve, [delays[each] for each in threats])
        costs = sorted(zip(days or [0.0] * len(threats), threats, strict=True), key=lambda cost: -cost[0])
        with_risks.risks = [risks[index].name or risks[index].risk for _, index in costs[:_NAMED_RISKS]]
        priced.milestones[key] = replace(milestone, with_risks=with_risks)
        for index, gained in zip(threats, days, strict=False):
            if (most := priced.risks[index].days) is None or gained > most:
                priced.risks[index] = replace(risks[index], days=gained, days_milestone=key)
    for index in delays:
        priced.findings += [
            DataFinding(
                "unknown-risk-milestone",
                f"The risk {risks[index].risk} threatens {name!r}, but no milestone has that id or name, "
                "so its delay is not counted there. Correct the risk's `milestones`.",
            )
            for name in risks[index].milestones or ()
            if name_key(name) not in all_names
        ]
    return priced


def _is_priced(risk: RiskStatus) -> bool:
    """The delay of a risk that has occurred already shows in the tracker."""
    return risk.delay_days is not None and risk.chance is not None and risk.status in ("open", "accepted")


def _delay(risk: RiskStatus) -> Delay:
    days = risk.delay_days or 0
    return Delay(risk.chance or 0, *(days if isinstance(days, tuple) else (days,) * 3))


def _with_delays(
    milestone: MilestoneStatus, curve: FinishCurve, delays: Sequence[Delay]
) -> tuple[WithRisks, list[float]]:
    """Also each delay's days, if the milestone has a P85."""
    origin = curve.times[0]
    days = np.array([(time - origin) / _DAY for time in curve.times])
    finish = DelayedFinish(days, np.array(curve.chances), delays)
    schedule = None
    if (own := milestone.success.schedule) is not None and milestone.due is not None:
        schedule = min(own, round(own * finish.share_still_by((milestone.due - origin) / _DAY), 6))
    later = finish.later(0.85)
    with_risks = WithRisks(
        schedule=schedule,
        finish_p50=_moved(milestone.finish_p50, finish.later(0.5)),
        finish_p85=_moved(milestone.finish_p85, later),
    )
    if milestone.finish_p85 is None:
        return with_risks, []
    return with_risks, np.maximum(later - finish.later_without_each(0.85), 0).round(1).tolist()


def _moved(time: datetime | None, days: float) -> datetime | None:
    return time and time + timedelta(minutes=round(days * 1440))
