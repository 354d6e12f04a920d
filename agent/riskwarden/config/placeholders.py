"""The configuration's YAML, with `${NAME}` and `${file:PATH}` filled in."""

import os
import re
from collections.abc import Hashable
from datetime import date
from pathlib import Path
from typing import Any

import yaml

from riskwarden.errors import InputError

MAX_VALUES = 500_000
_REFERENCE = re.compile(r"\$\{(file:)?([^}]+)\}")


def parse(content: bytes) -> object:
    try:
        return _Expansion().expand(yaml.load(content, _Loader) or {})
    except yaml.MarkedYAMLError as error:
        # The parser's own message quotes the line, which may hold a secret.
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(f"{line}{error.problem}") from None
    except yaml.YAMLError as error:
        raise InputError(str(error)) from None
    except RecursionError:
        raise InputError("it is nested too deeply") from None


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """YAML lets the last of two equal keys win, which would silently drop a list of plans."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise InputError(f"line {key.start_mark.line + 1}: the key {key.value!r} is given twice")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


class _Expansion:
    """Works on parsed values, so that a secret is never read as YAML."""

    def __init__(self) -> None:
        self._values = 0

    def expand(self, node: object) -> object:
        self._values += 1
        if self._values > MAX_VALUES:
            raise InputError(f"it holds more than {MAX_VALUES:,} values")
        if isinstance(node, dict):
            return {_joined(str(key)): self.expand(value) for key, value in node.items()}
        if isinstance(node, list):
            return [self.expand(value) for value in node]
        if isinstance(node, date):
            return node.isoformat()  # As if quoted, since a threshold may be a date.
        return _joined(_REFERENCE.sub(_look_up, node)) if isinstance(node, str) else node


def _joined(text: str) -> str:
    """JSON writers escape an emoji as a surrogate pair, which PyYAML leaves as two broken characters."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16")


def _look_up(reference: re.Match[str]) -> str:
    is_file, name = reference.groups()
    if is_file:
        return Path(name).read_text(encoding="utf-8").strip()
    if name not in os.environ:
        raise InputError(f"the environment variable {name} is not set")
    return os.environ[name]
