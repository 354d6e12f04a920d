"""The English for a tracker's name in another language, or for its synonym."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

from riskwarden.sources.values import fold

Group = Literal["types", "statuses", "resolutions", "fields"]


def english(group: Group, name: str | None) -> str | None:
    """None for a name that `names.toml` does not list."""
    return _groups()[group].get(fold(name)) if name else None


@cache
def _groups() -> dict[str, dict[str, str]]:
    with Path(__file__).with_suffix(".toml").open("rb") as file:
        return {
            group: {fold(each): name for name, others in names.items() for each in (name, *others.split("|"))}
            for group, names in tomllib.load(file).items()
        }
