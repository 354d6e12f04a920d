"""Reads the configuration file."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from riskwarden.actions.receivers import alertmanager_receivers, digest_receiver, webhook_receivers
from riskwarden.errors import InputError
from riskwarden.plans.rules import compile_rules
from riskwarden.signals.gate import gate_criteria
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.base import seconds

MAX_CONFIG_BYTES = 4 * 2**20


class LoadedConfig(NamedTuple):
    path: Path | None = None
    content: bytes = b""
    config: Config = Config()


def load_config(path: Path | None) -> Config:
    return read_config(path).config


def read_config(path: Path | None) -> LoadedConfig:
    if path is None:
        return LoadedConfig()
    content = read_content(path)
    return LoadedConfig(path, content, parse_config(path, content))


def read_content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_CONFIG_BYTES:
        raise InputError(f"{path}: it is larger than {MAX_CONFIG_BYTES // 2**20} MiB")
    if not content.strip():
        raise InputError(f"{path}: it is empty; write {{}} for the defaults")
    return content


def parse_config(path: Path, content: bytes) -> Config:
    from riskwarden.config.document import to_config

    try:
        config = to_config(content)
        check_plans(config)
        gate_criteria(config)
    except (OSError, ValueError, InputError) as error:
        raise InputError(f"{path}: {error}") from None
    if config.models is not None:
        config = msgspec.structs.replace(config, models=str(path.parent / config.models))
    return config


def check_plans(config: Config) -> None:
    """Raises InputError for a plan that could never fire, resolve or be delivered as written."""
    compile_rules(config)
    webhook_receivers(config)
    digest_receiver(config)
    alertmanager_receivers(config)
    actions = config.actions
    if seconds(actions.timeout) <= 0 or seconds(actions.alert_resend) <= 0:
        raise InputError("`actions.timeout` and `actions.alert_resend` must be more than 0")
    if not 4 * seconds(actions.alert_resend) <= seconds(actions.alert_lifetime) <= 30 * 86400:
        raise InputError("`actions.alert_lifetime` must be from four times `actions.alert_resend` to 30d")
    if seconds(actions.history_pause) > 600:
        raise InputError("`actions.history_pause` must be at most 10m")
