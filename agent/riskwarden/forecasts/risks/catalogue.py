"""What the configuration says about a risk."""

from msgspec.structs import replace

from riskwarden.state.register import KnownRisk, name_key
from riskwarden_schemas.config.risks import RiskDefinition, RiskSettings

_UNLISTED = RiskDefinition()


class Catalogue:
    def __init__(self, settings: RiskSettings) -> None:
        self._is_default = settings.catalogue is None
        self._by_id = {name_key(key): risk for key, risk in settings.definitions().items()}
        self._by_name = {name_key(risk.name): risk for risk in self._by_id.values() if risk.name}

    def define(self, risk: KnownRisk) -> RiskDefinition:
        key = name_key(risk.id)
        listed = self._by_id.get(key) or self._by_name.get(key, _UNLISTED)
        if risk.name is None:
            return listed
        if self._is_default:
            # A team's own R1 is not the paper's.
            return self._by_name.get(name_key(risk.name)) or RiskDefinition(name=risk.name)
        return replace(listed, name=listed.name or risk.name)
