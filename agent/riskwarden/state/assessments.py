"""Each expert's latest assessment of each of a project's risks."""

from collections.abc import Iterator

from riskwarden.state.versions import supersedes
from riskwarden_schemas.events import Assessment, Event


class Assessments:
    def __init__(self) -> None:
        self.risks: dict[str, dict[str, Assessment]] = {}
        self.revision = 0
        self._changed_at: dict[str, int] = {}  # Kept in order of change.

    def add(self, assessment: Assessment) -> bool:
        risk = assessment.risk
        experts = self.risks.get(risk) or self.risks.setdefault(risk, {})
        if assessment.expert in experts and not supersedes(assessment, experts[assessment.expert]):
            return False
        experts[assessment.expert] = assessment
        self.revision += 1
        self._changed_at.pop(risk, None)
        self._changed_at[risk] = self.revision
        return True

    def changed_since(self, revision: int) -> Iterator[str]:
        for risk, changed_at in reversed(self._changed_at.items()):
            if changed_at <= revision:
                return
            yield risk

    def records(self) -> Iterator[Event]:
        for experts in self.risks.values():
            yield from experts.values()
