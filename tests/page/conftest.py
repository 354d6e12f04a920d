import pytest
import yaml
from playwright.sync_api import expect

from tests.page.samples import CONFIG, EVENTS, MARKUP
from tests.support.agents import AgentProcess
from tests.support.browser import chromium
from tests.support.processes import eventually

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def agent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    (folder / "config.yaml").write_text(yaml.safe_dump(CONFIG))
    with AgentProcess(folder, "--config", folder / "config.yaml") as agent:
        agent.send(*EVENTS)
        eventually(lambda: any(plan["state"] == "firing" for plan in agent.project(MARKUP)["plans"]))
        yield agent


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, agent):
    """Fails a test in which the page opens a dialog, logs an error or asks anybody but the agent."""
    with browser.new_context(base_url=agent.url) as context:
        page, faults, requests = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "status of 40" in line.text or faults.append(line.text))
        yield page
    assert not faults
    assert requests and all(url.startswith(f"{agent.url}/") for url in requests)
