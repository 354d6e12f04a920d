"""The `riskwarden` command."""

from riskwarden.cli.commands import run_commands

COMMANDS = {
    "demo": "riskwarden.cli.operations.demo",
    "run": "riskwarden.cli.operations.run",
    "send": "riskwarden.cli.data.send",
    "status": "riskwarden.cli.status.status",
    "gate": "riskwarden.cli.status.gate",
    "replay": "riskwarden.cli.status.replay",
    "backtest": "riskwarden.cli.backtest.command",
    "when": "riskwarden.cli.delivery.when",
    "how-many": "riskwarden.cli.delivery.how_many",
    "what-if": "riskwarden.cli.delivery.what_if",
    "tests": "riskwarden.cli.reliability.tests",
    "forecast": "riskwarden.cli.reliability.forecast",
    "rank": "riskwarden.cli.risks.rank",
    "digest": "riskwarden.cli.risks.digest",
    "import": "riskwarden.cli.data.backfill",
    "check": "riskwarden.cli.operations.check",
    "audit": "riskwarden.cli.plans.audit",
    "acknowledge": "riskwarden.cli.plans.acknowledge",
    "retire": "riskwarden.cli.operations.retire",
    "backup": "riskwarden.cli.operations.backup",
    "restore": "riskwarden.cli.operations.restore",
}


def main() -> None:
    run_commands("riskwarden", "Forecasts software projects' success, failures and risks.", COMMANDS)
