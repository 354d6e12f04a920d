"""Takes docs/page.png from the demo: `python -m scripts.screenshot`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.agents import AgentProcess
from tests.support.browser import chromium
from tests.support.needs import ROOT
from tests.support.processes import eventually

WIDTH = 1200
MARGIN = 12


def main():
    with (
        TemporaryDirectory() as folder,
        AgentProcess(Path(folder), "--speed", "100000", command="demo") as demo,
        chromium() as browser,
    ):
        eventually(lambda: "reached the present" in demo.log.read_text())
        page = browser.new_page(viewport={"width": WIDTH, "height": 1600})
        page.goto(f"{demo.url}/project?name=checkout&target=0.85")
        box = page.locator("#milestones").bounding_box()
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + MARGIN}
        page.screenshot(path=ROOT / "docs" / "page.png", clip=clip)


if __name__ == "__main__":
    main()
