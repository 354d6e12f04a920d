"""`riskwarden restore`."""

from pathlib import Path
from typing import Annotated

import typer

from riskwarden.cli.operations.backup import DEFAULT_DATA, DataFolder
from riskwarden.cli.options import Brokers, ConfigFile


def command(
    file: Annotated[Path, typer.Argument(help="A file that `riskwarden backup` wrote.")],
    config: ConfigFile = None,
    data: DataFolder = DEFAULT_DATA,
    kafka: Brokers = None,
) -> None:
    """Load a backup into an empty embedded log or Kafka group, whichever it came from."""
    from riskwarden.config import load_config
    from riskwarden.runtime.backups import restore_backup

    notes = restore_backup(file, load_config(config), data, kafka)
    print(f"Restored {file} into {f'Kafka at {kafka}' if kafka else data}.", *notes, sep="\n")
