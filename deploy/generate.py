"""Writes the alert rules, the dashboards and the manual's tables: `python -m deploy.generate`."""

import json
from pathlib import Path
from string import Template

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy import alerts, manual
from deploy.grafana import agent, portfolio, project
from deploy.settings import CHART, PAGE, ROOT, RULE_SETTINGS, THRESHOLDS

RULES = Path(__file__).parent / "prometheus" / "rules.yaml"
RUNBOOK = ROOT / "agent" / "riskwarden" / "web" / "pages" / "static" / "runbook.html"
_NOTICE = "# Generated from deploy/alerts and the chart's values.yaml by `python -m deploy.generate`.\n"


def rules(page: str = RULE_SETTINGS["pageUrl"] or PAGE, **overrides: object) -> str:
    runbook = RULE_SETTINGS["runbookUrl"] or f"{page}/static/{RUNBOOK.name}"
    values = THRESHOLDS | {"job": "riskwarden", "pageUrl": page, "runbookUrl": runbook} | overrides
    # Prometheus's own $labels and $value stay.
    return _NOTICE + Template(alerts.template()).safe_substitute(values)


def generated_files() -> dict[Path, str]:
    files = {
        RULES: rules(),
        CHART / "rules.yaml": _NOTICE + alerts.template(),
        RUNBOOK: manual.runbook_page((ROOT / "docs" / "runbook.md").read_text()),
    }
    for page in (ROOT / "docs" / "reference").glob("*.md"):
        files[page] = manual.with_tables(page.read_text())
    for name, module in {"portfolio": portfolio, "project": project, "agent": agent}.items():
        text = json.dumps(module.build(), cls=JSONEncoder, indent=2, sort_keys=True)
        files[CHART / "dashboards" / f"{name}.json"] = text + "\n"
    return files


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text)
