"""`riskwarden check`."""

from pathlib import Path
from typing import Annotated

import typer

from riskwarden.cli.options import ConfigFile
from riskwarden.config import load_config
from riskwarden.errors import InputError
from riskwarden.forecasts.scorer import Scorer


def command(
    file: Annotated[Path | None, typer.Argument(help="The same as --config.")] = None,
    config_file: ConfigFile = None,
) -> None:
    """Validate a configuration and the models that it names, without starting anything."""
    path = file or config_file
    config = load_config(path)
    try:
        Scorer.from_config(config)
    except InputError as error:
        raise InputError(f"{path or 'the default configuration'}: {error}") from None
    plans = "the default plans" if config.plans is None else f"{len(config.plans)} plan(s)"
    print(f"{path or 'The default configuration'} is valid, with {plans}.")
