"""Runs a table of commands, importing only the one that was asked for."""

import atexit
import gc
import os
import sys
from collections.abc import Mapping
from importlib import import_module

import typer

from riskwarden.errors import RiskwardenError


def run_commands(program: str, summary: str, modules: Mapping[str, str]) -> None:
    """Each module has a Typer function named `command`."""
    # Our matrices are too small to gain from threads, and idle ones spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # httpx does without its own command line, whose import is a fifth of a quick command's time.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    app = typer.Typer(
        help=summary,
        callback=lambda: None,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    # Modules live until the end, so the collector need not go through them, now or at exit.
    gc.disable()
    for name in [name for name in sys.argv[1:2] if name in modules] or modules:
        app.command(name)(import_module(modules[name]).command)
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    try:
        app(prog_name=program)
    except (RiskwardenError, OSError) as error:
        sys.exit(f"{program}: {error}")
