"""Ranks risks by fusing experts' assessments with DDERM, and prices them in days."""

from riskwarden.forecasts.risks.pricing import RiskPricer
from riskwarden.forecasts.risks.ranker import RiskRanker, rank_within_levels

__all__ = ["RiskPricer", "RiskRanker", "rank_within_levels"]
