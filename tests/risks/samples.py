"""Small registers for tests, and DDERM written plainly as their reference."""

import math
from datetime import UTC, datetime, timedelta

import msgspec

from riskwarden.forecasts.risks import RiskRanker
from riskwarden.sources.assessments.sheets import assessment_events, is_header
from riskwarden.sources.tables import read_table
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Assessment, Risk

NOW = datetime(2026, 3, 2, tzinfo=UTC)


def settings(**risks):
    return msgspec.convert({"risks": risks}, Config)


def said(expert, probability, severity, risk="X", day=0):
    return Assessment("p", NOW + timedelta(days=day), risk, expert, probability, severity)


def entry(risk="X", day=0, **fields):
    return Risk("p", NOW + timedelta(days=day), risk, **fields)


def events_of(sheet, sent=NOW, **risks):
    return assessment_events(read_table(sheet.encode(), "w.csv", is_header), "p", sent, settings(**risks))


def project_of(assessments):
    project = Project("p")
    for assessment in assessments:
        project.apply(assessment)
    return project


def rank(assessments, **risks):
    return RiskRanker(settings(**risks)).score([project_of(assessments)], NOW)[0]


def mass_function(view, levels):
    masses = {frozenset(levels): 1 - sum(view.values())}
    for key, mass in view.items():
        focal = frozenset(key.split("|"))
        masses[focal] = masses.get(focal, 0) + mass
    return {focal: mass for focal, mass in masses.items() if mass > 1e-12}


def entropy(masses):
    return -sum(mass * math.log2(mass / (2 ** len(focal) - 1)) for focal, mass in masses.items())


def dempster(first, second):
    """The combination and its conflict k."""
    joint = {}
    for one, one_mass in first.items():
        for other, other_mass in second.items():
            joint[one & other] = joint.get(one & other, 0) + one_mass * other_mass
    conflict = joint.pop(frozenset(), 0)
    total = sum(joint.values())
    return {focal: mass / total for focal, mass in joint.items() if mass}, conflict


def speakers(views, levels):
    functions = [mass_function(view, levels) for view in views]
    return [masses for masses in functions if set(masses) != {frozenset(levels)}]


def fuse(views, levels):
    functions = speakers(views, levels)
    weights = [max(entropy(masses), 0.72) for masses in functions]
    average = {}
    for masses, weight in zip(functions, weights, strict=True):
        for focal, mass in masses.items():
            average[focal] = average.get(focal, 0) + mass * weight / sum(weights)
    fused = average
    for _ in functions[1:]:
        fused, _ = dempster(fused, average)
    return [fused.get(frozenset(level), 0) for level in levels] if functions else None
