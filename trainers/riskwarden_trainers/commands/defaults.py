"""`riskwarden-train defaults`."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import typer

Method = Literal["reliability", "baseline", "success"]
_BUILDERS: dict[Method, str] = {
    "reliability": "riskwarden_trainers.reliability",
    "baseline": "riskwarden_trainers.baseline.defaults",
    "success": "riskwarden_trainers.delivery.defaults",
}


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the models go.")],
    seed: int = 0,
    only: Annotated[Method | None, typer.Option(help="Build one method's models.")] = None,
) -> None:
    """Rebuild the models that ship with riskwarden. It takes a few minutes."""
    for method in [only] if only else _BUILDERS:
        print(f"Training the {method} models", flush=True)
        import_module(_BUILDERS[method]).build_defaults(out, seed)
