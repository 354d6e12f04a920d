"""Imports point one way, so no two packages form a cycle."""

import ast
from importlib.util import resolve_name

from tests.support.needs import ROOT

# Lowest first. A package may import those on earlier lines, and none on its own.
LAYERS = """
riskwarden_schemas
errors formatting credentials
codec addresses
state client
sources log
forecasts
signals
plans metrics
actions replay
config digest
runtime
web demo
cli
__init__ __main__
riskwarden_trainers
"""
RANK = {name: rank for rank, line in enumerate(LAYERS.splitlines()) for name in line.split()}


def package_of(module):
    top, *inner = module.split(".")
    return inner[0] if top == "riskwarden" and inner else top if top.startswith("riskwarden_") else None


def imports(source, package):
    """Those inside functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def violations(module, source):
    own = package_of(module)
    assert own in RANK, f"give {own} a place in LAYERS"
    others = {package_of(each) for each in imports(source, module.rpartition(".")[0])} - {own, None}
    return [f"{module} imports {other}" for other in sorted(others) if RANK.get(other, 0) >= RANK[own]]


def test_no_module_imports_from_its_own_layer_or_a_higher_one():
    modules = {
        ".".join(path.relative_to(ROOT / folder).with_suffix("").parts): path.read_text()
        for folder in ("schemas", "agent", "trainers")
        for path in (ROOT / folder).rglob("*.py")
    }
    assert {package_of(module) for module in modules} == RANK.keys()
    assert [each for module, source in modules.items() for each in violations(module, source)] == []


def test_each_way_of_importing_is_seen():
    source = "import riskwarden.web.app\nfrom riskwarden import cli\ndef late():\n from ..plans import rules"
    assert violations("riskwarden.state.runs", source) == [
        f"riskwarden.state.runs imports {package}" for package in ("cli", "plans", "web")
    ]
