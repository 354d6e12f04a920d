"""All signals. Each area's file declares its own, and its `remarks` on the project's state."""

from riskwarden.signals import delivery, project, reliability, risks
from riskwarden.signals.entries import Signal, Subject
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.plans import Cause

AREAS = (project, delivery, reliability, risks)
CATALOGUE: tuple[Signal, ...] = tuple(signal for area in AREAS for signal in area.SIGNALS)
# Those that plans and the gate can watch.
SIGNALS = {signal.name: signal for signal in CATALOGUE if signal.name}


def ending(subject: Subject, member: str, status: ProjectStatus) -> Cause | None:
    """Why a plan no longer finds a member. After a forecaster failed, absence says nothing."""
    if "milestone" in subject.selectors and member in status.milestones:
        return "dormant" if status.milestones[member].state == "dormant" else "finished"
    return None if status.errors else "finished"
