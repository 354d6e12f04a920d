"""The README's commands, as a newcomer runs them."""

import os
import re
import subprocess

import pytest

from tests.support.agents import AgentProcess
from tests.support.needs import ROOT
from tests.support.processes import BIN, run

BLOCKS = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


def shell(marker, agent_url="http://127.0.0.1:9464"):
    (script,) = [block.replace("http://127.0.0.1:9464", agent_url) for block in BLOCKS if marker in block]
    env = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "RISKWARDEN_URL": agent_url}
    result = subprocess.run(["bash", "-ec", script], cwd=ROOT, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.integration
def test_the_first_events_get_a_forecast(tmp_path):
    with AgentProcess(tmp_path) as agent:
        assert re.search(r"\d+% on schedule", shell("curl", agent.url))


def test_the_commands_that_need_no_agent():
    shown = shell("riskwarden forecast")
    assert "Ambiguous requirements" in shown
    assert '"failures":136' in shown


def test_the_manuals_configuration_is_valid(tmp_path):
    (example,) = re.findall(
        r"```yaml\n(.*?)```", (ROOT / "docs" / "reference/configuration.md").read_text(), re.DOTALL
    )
    (tmp_path / "example.yaml").write_text(example)
    env = os.environ | {"CUT_SCOPE_WEBHOOK": "https://hooks.example.org/cut-scope"}
    assert "is valid, with 1 plan" in run("check", "--config", tmp_path / "example.yaml", env=env).stdout


def test_every_link_between_pages_leads_somewhere():
    links = [
        (page, target)
        for page in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md"))
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    ]
    assert links
    assert [(page.name, target) for page, target in links if not (page.parent / target).exists()] == []
