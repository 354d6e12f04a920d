"""Tables and text for a terminal."""

import os
import re
import sys
from typing import IO, Any, cast

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

_UNWRAPPED = 100_000
_PADDING = re.compile(r"(?<! ) +$", re.MULTILINE)


class _Unpadded:
    """Standard output, without the spaces that Rich fills lines with."""

    def write(self, text: str) -> int:
        return sys.stdout.write(_PADDING.sub("", text))

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stdout, name)


def open_console(*, soft_wrap: bool = False) -> Console:
    """A pipe or a file gets whole lines, unless `COLUMNS` asks for a width."""
    width = None if sys.stdout.isatty() or "COLUMNS" in os.environ else _UNWRAPPED
    return Console(file=cast(IO[str], _Unpadded()), width=width, highlight=False, soft_wrap=soft_wrap)


def plain(words: str, style: str = "") -> Text:
    """Users' words are neither Rich markup nor terminal escapes."""
    return Text("".join(character if character.isprintable() else " " for character in words), style)


def table(*headers: str) -> Table:
    columns = (Column(header, overflow="fold") for header in headers)
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
