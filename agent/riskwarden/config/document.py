"""The configuration's YAML, with `${NAME}` and `${file:PATH}` filled in. No error here quotes a secret."""

import os
import re
from collections.abc import Hashable
from datetime import date
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
import yaml

from riskwarden.errors import InputError
from riskwarden_schemas.config import Config

MAX_VALUES = 500_000
_REFERENCE = re.compile(r"\$\{(file:)?([^}]+)\}")
# What a YAML error quotes of the text. Tokens' names, a tab and single marks of YAML's own may stay.
_QUOTED = re.compile(r"""('<[a-z ]+>'|'[-,:?{}\[\]`@%]'|'\\t')|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_LIKE_A_SECRET = re.compile(r"password|secret|token|[^a-z_-]", re.IGNORECASE)
_HOLDS_A_SECRET = re.compile(r"password|secret|token|webhook|url|authorization|key", re.IGNORECASE)
_WORDS = re.compile(r"(?=.{1,32}$)[A-Za-z][a-z]*(?:(?:[_-][a-z]|[A-Z][a-z]{2})[a-z]*)*")
_QUOTES = "a value that holds punctuation needs quotes around it"


def to_config(content: bytes) -> Config:
    expansion = _Expansion()
    try:
        # Not strict, because a number that comes from the environment is text.
        return msgspec.convert(expansion.expand(yaml.load(content, _Loader) or {}), Config, strict=False)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        problem, quoted = error.problem or "", _QUOTED.sub(lambda each: each[1] or "...", error.problem or "")
        raise InputError(line + (problem if problem == quoted else f"{quoted}; {_QUOTES}")) from None
    except yaml.YAMLError as error:
        raise InputError(str(error)) from None
    except RecursionError:
        raise InputError("it is nested too deeply") from None
    except msgspec.ValidationError as error:
        message = re.sub(
            r"(?s)(?<=unknown field )`(.*?)`(?= - at `|$)",
            lambda each: _unknown_key(each[1], content),
            str(error),
        )
        for value, reference in expansion.filled.items():
            message = message.replace(repr(value), reference)
        raise InputError(message) from None


def _key(text: str) -> str:
    """A slip of the hand can make a key of a secret, so only a setting's name is shown, or nearly one."""
    types = msgspec.json.schema(Config)["$defs"].values()
    names = {name for each in types for name in each.get("properties", ())}
    alike = [name for name in names if abs(len(name) - len(text)) <= 2]
    is_slip = not _LIKE_A_SECRET.search(text) and get_close_matches(text.lower(), alike, 1, 0.75)
    return f"`{text}`" if is_slip or text in names else "(not shown)"


def _unknown_key(text: str, content: bytes) -> str:
    """Any plain word is shown too, if it was written as a key and does not follow one that holds a secret."""
    keys = [
        (getattr(token, "value", ""), token.start_mark.line + 1)
        for before, token in pairwise(yaml.scan(content, _Loader))
        if isinstance(before, yaml.KeyToken) and token.start_mark
    ]
    found = [(str(before), line) for (before, _), (key, line) in pairwise([("", 0), *keys]) if key == text]
    is_plain = found and _WORDS.fullmatch(text) and not any(_HOLDS_A_SECRET.search(it) for it, _ in found)
    shown = f"`{text}`" if is_plain and not _LIKE_A_SECRET.search(text) else _key(text)
    return shown + (f" on line {' or '.join(str(line) for _, line in found[:3])}" if found else "")


class _Loader(yaml.SafeLoader):
    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if node.tag == "tag:yaml.org,2002:int" and ":" in node.value:
            return node.value  # A time of day, which YAML 1.1 would read as a number in base 60.
        try:
            return super().construct_object(node, deep)
        except (
            ValueError,
            LookupError,
            AttributeError,
        ):  # Such as from `!!int text`, or the 32nd of a month.
            line = node.start_mark.line + 1
            raise InputError(f"line {line}: the value is not the date or number that it looks like") from None

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """YAML lets the last of two equal keys win, which would silently drop a list of plans."""
        seen = set()
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            line, end = key.start_mark.line + 1, key.end_mark
            # An alias stands where its anchor does, before the key.
            if (
                value.value == ""
                and end.pointer <= value.end_mark.pointer
                and ":" not in end.buffer[end.pointer : value.end_mark.pointer]
            ):
                raise InputError(
                    f"line {line}: a key has no value. A colon needs a space after it, and {_QUOTES}"
                )
            if str(key.value) in seen:
                raise InputError(f"line {line}: the key {_key(str(key.value))} is given twice")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


class _Expansion:
    """Works on parsed values, so that a secret is never read as YAML."""

    def __init__(self) -> None:
        self._values = 0
        # How each value that came from outside the file was written in it.
        self.filled: dict[str, str] = {}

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
        if not isinstance(node, str):
            return node
        text, references = _REFERENCE.subn(_look_up, node)
        if references:
            self.filled[text] = node
        return _joined(text)


def _joined(text: str) -> str:
    """JSON writers escape an emoji as a surrogate pair, which PyYAML leaves as two broken characters."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16")


def _look_up(reference: re.Match[str]) -> str:
    is_file, name = reference.groups()
    if is_file:
        if text := Path(name).read_text(encoding="utf-8").strip():
            return text
        raise InputError(f"the file {name} is empty")
    if name not in os.environ:
        raise InputError(
            f"the environment variable {name if name.isidentifier() else '(not shown)'} is not set"
        )
    return os.environ[name]
