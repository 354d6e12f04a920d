"""The manual's commands, as a newcomer runs them. `make generated` rewrites their output.

A `console` block holds commands after `$ `, each with its output. A last line of `...` cuts an output short.
"""

import os
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.agents import AgentProcess
from tests.support.needs import ROOT, program
from tests.support.processes import BIN, eventually
from tests.support.receivers import Receiver

README, TUTORIAL = ROOT / "README.md", ROOT / "docs" / "tutorial.md"
GUIDE = ROOT / "docs" / "guides" / "delivery.md"
PAGES = (README, TUTORIAL, GUIDE)
SHOWN_AGENT, SHOWN_WEBHOOK = "http://127.0.0.1:9464", "http://127.0.0.1:8000/alerts"
EXAMPLE = re.compile(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)


def block(page, language, marker):
    blocks = re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    (found,) = [each for each in blocks if marker in each]
    return found


def shell(script, folder, agent_url=SHOWN_AGENT):
    env = {name: value for name, value in os.environ.items() if not name.startswith("RISKWARDEN_")}
    env |= {"PATH": f"{BIN}{os.pathsep}{env['PATH']}", "RISKWARDEN_URL": agent_url, "COLUMNS": "110"}
    command = ["bash", "-ec", script.replace(SHOWN_AGENT, agent_url)]
    result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    # A gate that fails exits 1 with no error.
    assert result.returncode == 0 or (" gate " in script and not result.stderr), f"{script}: {result.stderr}"
    return result.stdout


def prepare(folder):
    shell("riskwarden demo --out demo.jsonl", folder)
    (folder / "riskwarden.yaml").write_text(block(TUTORIAL, "yaml", "plans:"))
    return folder


def with_real_output(page, folder):
    def run(example):
        lines, shown = shell(example[1], folder).rstrip().splitlines(), example[2].splitlines()
        if shown[-1:] == ["..."]:
            lines = [*lines[: len(shown) - 1], "..."]
        return "".join(f"{line.rstrip()}\n" for line in (f"$ {example[1]}", *lines))

    text, examples = EXAMPLE.subn(run, page.read_text())
    assert examples
    return text


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return prepare(tmp_path_factory.mktemp("manual"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_output_shown_is_real(page, folder):
    assert page.read_text() == with_real_output(page, folder), "run `make generated`, and reread the page"


def test_the_guides_questions_fit_the_demo(folder):
    questions = re.findall(r"^    (riskwarden what-if .*)", GUIDE.read_text(), re.MULTILINE)
    assert shell("\n".join(questions), folder).count("As it stands") == len(questions) > 0


def test_the_tutorials_story_holds():
    """Rewriting the output must not leave it at odds with the words around it."""
    output = "".join(example[2] for example in EXAMPLE.finditer(TUTORIAL.read_text()))
    story = "on track", "at risk", "Monte Carlo", r"Without \d", "days later", "commit", "FAIL", "firing"
    assert re.search(".*".join(story), output, re.DOTALL)


@pytest.mark.integration
def test_the_tutorial_ends_with_one_alert(tmp_path):
    config = tmp_path / "riskwarden.yaml"
    with Receiver() as receiver:
        config.write_text(block(TUTORIAL, "yaml", "plans:").replace(SHOWN_WEBHOOK, receiver.url))
        with AgentProcess(tmp_path, "--config", config) as agent:
            shell(block(TUTORIAL, "sh", "riskwarden send"), tmp_path, agent.url)
            (message,) = eventually(receiver.accepted)
            assert message.json["summary"] in " ".join(TUTORIAL.read_text().split())
            assert "firing" in shell(block(TUTORIAL, "sh", "riskwarden audit"), tmp_path, agent.url)


@pytest.mark.integration
def test_the_first_events_get_a_forecast(tmp_path):
    program("curl", "install curl")
    script = block(ROOT / "docs" / "reference" / "events.md", "sh", "curl")
    with AgentProcess(tmp_path) as agent:
        assert re.search(r"\d+% on schedule", shell(script, tmp_path, agent.url))


def test_the_papers_data_needs_no_agent():
    shown = shell(block(TUTORIAL, "sh", "riskwarden forecast"), ROOT)
    assert re.search("Failures +136", shown)
    assert "Ambiguous requirements" in shown


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        prepare(Path(name))
        for each in PAGES:
            each.write_text(with_real_output(each, Path(name)))
