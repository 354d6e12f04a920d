"""Reads the configuration file."""

from pathlib import Path

import msgspec

from riskwarden.errors import InputError
from riskwarden.plans.rules import check_plans
from riskwarden_schemas.config import Config

MAX_CONFIG_BYTES = 4 * 2**20


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    from riskwarden.config.placeholders import parse

    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise InputError(f"it is larger than {MAX_CONFIG_BYTES // 2**20} MiB")
        # Not strict, because a number that comes from the environment is text.
        config = msgspec.convert(parse(path.read_bytes()), Config, strict=False)
        check_plans(config)
    except (OSError, ValueError, InputError) as error:
        raise InputError(f"{path}: {error}") from None
    if config.models is not None:
        config = msgspec.structs.replace(config, models=str(path.parent / config.models))
    return config
