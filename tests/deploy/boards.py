"""The shipped dashboards, and their queries with the variables filled in."""

import json
from string import Template

from deploy.settings import CHART

DASHBOARDS = {
    path.stem: json.loads(path.read_text()) for path in sorted((CHART / "dashboards").glob("*.json"))
}
VARIABLES = {
    "job": "riskwarden",
    "team": ".*",
    "project": "checkout",
    "__rate_interval": "5m",
    "__range": "5m",
}


def panels(name):
    return [panel for panel in DASHBOARDS[name]["panels"] if panel["type"] != "row"]


def expression(query, **variables):
    return Template(query["expr"]).substitute(VARIABLES | variables)
