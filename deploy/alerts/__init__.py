"""The alert rules, with a ${name} for each of the chart's settings under `prometheusRule`."""

from pathlib import Path

import yaml

from deploy.alerts import projects


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # A setting's value goes in as plain text, which only a block takes without quoting.
        style = "|" if "\n" in data or ("${" in data and data[0] + data[-1] != "$}") else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, '"' if data == "${job}" else style)


_Dumper.add_representer(str, _Dumper.represent_str)


def template() -> str:
    groups = {
        "riskwarden-projects": projects.alerts(),
        "riskwarden-agent": yaml.safe_load(Path(__file__).with_name("agent.yaml").read_text()),
    }
    for rules in groups.values():
        for rule in rules:
            rule["annotations"]["runbook_url"] = "${runbookUrl}#" + rule["alert"].lower()
    document = {"groups": [{"name": name, "rules": rules} for name, rules in groups.items()]}
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, width=1000)
