"""The work that the agent and the Quix Streams job share: decoding, folding and scoring, from a file."""

import sys
from datetime import UTC, datetime
from pathlib import Path

from riskwarden.codec import MAX_CLOCK_SKEW, decode_if_valid
from riskwarden.forecasts.scorer import Scorer
from riskwarden.runtime import interpreter
from riskwarden.state.portfolio import Portfolio
from riskwarden_schemas.config import Config

interpreter.tune()  # As the agent does.
portfolio, scorer = Portfolio(), Scorer.from_config(Config())
with Path(sys.argv[1]).open("rb") as file:
    while lines := file.readlines(2**21):
        portfolio.apply(decode_if_valid(lines, datetime.now(UTC) + MAX_CLOCK_SKEW))
projects = list(portfolio.projects.values())
for start in range(0, len(projects), 250):
    scorer.score(projects[start : start + 250], datetime.now(UTC))
