"""The manual's links lead somewhere, its settings load, and it names all that users can call or read."""

import json
import re
from types import SimpleNamespace

import pytest
import yaml

from riskwarden.config import load_config
from riskwarden.metrics.instruments import Instruments
from riskwarden.web.app import create_app
from riskwarden_schemas.config import Config
from tests.support.needs import ROOT

DOCS = ROOT / "docs"
PAGES = {page: page.read_text() for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS.rglob("*.md"))}
MANUAL = "\n".join(text for page, text in PAGES.items() if page.name != "CHANGELOG.md")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", PAGES.get(page, ""), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)}


def test_every_link_leads_somewhere_and_every_page_is_listed():
    links = [
        (page, (page.parent / path).resolve() if path else page, anchor)
        for page, text in PAGES.items()
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text)
    ]
    assert [link for link in links if not link[1].exists() or link[2] not in anchors(link[1])] == []
    listed = {target for page, target, _ in links if page == ROOT / "README.md"}
    assert PAGES.keys() - listed == {ROOT / "README.md"}


def test_every_example_of_a_configuration_loads(tmp_path):
    blocks = re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)
    examples = [
        example
        for block in blocks
        # The rest are Helm values and CI recipes.
        if isinstance(
            keys := yaml.safe_load(example := re.sub(r"\$\{.*?\}", "https://example.org", block)), dict
        )
        and set(keys) <= set(Config.__struct_fields__)
    ]
    assert len(examples) > 10
    for example in examples:
        (tmp_path / "example.yaml").write_text(example)
        load_config(tmp_path / "example.yaml")


@pytest.mark.parametrize("schema", ["config", "event", "status"])
def test_every_setting_and_field_is_named(schema):
    shapes = json.loads((ROOT / "schemas" / "json" / f"{schema}.json").read_text())["$defs"].values()
    fields = {field for shape in shapes for field in shape.get("properties", ())}
    code = " ".join(re.findall(r"```.*?```|`[^`]*`", MANUAL, re.DOTALL))
    assert sorted(fields - set(re.findall(r"\w+", code))) == []


def test_every_route_is_named():
    app = create_app(SimpleNamespace(instruments=Instruments()), on_loopback=True)
    paths = {route.path.partition("{")[0] for route in app.routes if route.path.startswith(("/api", "/-"))}
    assert paths == set(
        re.findall(r"(?:GET|POST) (/(?:api|-)/[\w-]+)", PAGES[DOCS / "reference/interface.md"])
    )
