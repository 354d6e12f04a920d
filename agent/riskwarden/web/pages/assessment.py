"""The form in which an expert assesses a risk."""

import re
from collections.abc import Sequence
from datetime import datetime

from starlette.datastructures import QueryParams

from riskwarden.errors import InputError
from riskwarden_schemas.config.risks import RiskSettings
from riskwarden_schemas.events import MAX_NAME_LENGTH, PROBABILITY_LEVELS, SEVERITY_LEVELS, Assessment
from riskwarden_schemas.status.risks import RiskStatus


def risk_choices(settings: RiskSettings, assessed: Sequence[RiskStatus]) -> dict[str, str | None]:
    """Names by id: the catalogue's, and the project's own. Their order gives the ranking away to nobody."""
    own = {risk.risk: risk.name for risk in sorted(assessed, key=lambda risk: risk.risk)}
    return {risk: definition.name for risk, definition in settings.definitions().items()} | own


def read_assessment(form: QueryParams, project: str, now: datetime) -> Assessment:
    expert = _name(form.get("expert", "").strip(), "your name")
    listed, new = form.get("risk", ""), form.get("new_risk", "").strip()
    if listed and new:
        raise InputError("either choose a risk from the list or name a new one, not both")
    risk = _name(listed or new, "the risk")
    if "withdraw" in form:
        return Assessment(project, now, risk, expert, {}, {})
    probability = _masses(form, "probability", PROBABILITY_LEVELS)
    severity = _masses(form, "severity", SEVERITY_LEVELS)
    if not (probability or severity):
        raise InputError("tick a probability, a severity or both")
    return Assessment(project, now, risk, expert, probability, severity)


def _name(text: str, what: str) -> str:
    if not text:
        raise InputError(f"{what} is missing")
    if len(text) > MAX_NAME_LENGTH:
        raise InputError(f"{what} may have at most {MAX_NAME_LENGTH} characters")
    return text


def _masses(form: QueryParams, scale: str, levels: str) -> dict[str, float]:
    ticked = set(form.getlist(scale))
    if not ticked:
        return {}
    if not ticked <= set(levels):
        raise InputError(f"a {scale} level is one of {', '.join(levels)}")
    sureness = form.get(f"{scale}_sure", "")
    if not re.fullmatch("100|[1-9][0-9]?", sureness):
        raise InputError(f"say how sure you are of the {scale} with a whole number from 1 to 100")
    return {"|".join(sorted(ticked)): int(sureness) / 100}
