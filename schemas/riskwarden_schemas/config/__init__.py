"""The configuration file."""

from typing import Annotated

from msgspec import Meta

from riskwarden_schemas.config.base import Section
from riskwarden_schemas.config.digest import DigestSettings
from riskwarden_schemas.config.gate import GateSettings
from riskwarden_schemas.config.http import HttpSettings
from riskwarden_schemas.config.plans import ActionSettings, Plan
from riskwarden_schemas.config.reliability import ReliabilitySettings
from riskwarden_schemas.config.risks import RiskSettings
from riskwarden_schemas.config.runtime import KafkaSettings, RuntimeSettings
from riskwarden_schemas.config.sources import Sources
from riskwarden_schemas.config.success import Calendar
from riskwarden_schemas.config.tests import TestSettings
from riskwarden_schemas.config.work_items import WorkItemSettings

LabelName = Annotated[str, Meta(pattern="^[a-z][a-z0-9_]*$", max_length=64)]


class ProjectSettings(Section, frozen=True):
    labels: dict[LabelName, str] = {}


class Config(Section, frozen=True):
    projects: dict[str, ProjectSettings] = {}
    models: Annotated[str | None, Meta(description="A folder of models that replace the defaults.")] = None
    calendar: Calendar = Calendar()
    reliability: ReliabilitySettings = ReliabilitySettings()
    tests: TestSettings = TestSettings()
    risks: RiskSettings = RiskSettings()
    plans: Annotated[tuple[Plan, ...] | None, Meta(description="Absent: the default conditions.")] = None
    gate: GateSettings = GateSettings()
    actions: ActionSettings = ActionSettings()
    digest: DigestSettings | None = None
    sources: Sources = Sources()
    work_items: WorkItemSettings = WorkItemSettings()
    kafka: KafkaSettings = KafkaSettings()
    runtime: RuntimeSettings = RuntimeSettings()
    http: HttpSettings = HttpSettings()
