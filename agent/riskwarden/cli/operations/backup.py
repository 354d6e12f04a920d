"""`riskwarden backup`."""

from pathlib import Path
from typing import Annotated

import typer

from riskwarden.cli.options import Brokers, ConfigFile

DataFolder = Annotated[Path, typer.Option(metavar="DIR", help="The embedded log's folder.")]
DEFAULT_DATA = Path("riskwarden-data")


def command(
    file: Annotated[Path, typer.Argument(help="The backup to write.")],
    config: ConfigFile = None,
    data: DataFolder = DEFAULT_DATA,
    kafka: Brokers = None,
) -> None:
    """Verify the stored state and write it to one file. Agents may keep running."""
    from riskwarden.config import load_config
    from riskwarden.runtime.backups import take_backup

    take_backup(file, load_config(config), data, kafka)
    print(f"Wrote {file} ({file.stat().st_size:,} bytes).")
