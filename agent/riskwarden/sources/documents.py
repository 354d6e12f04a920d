"""Splits JSON text into documents: one, one a line, pretty-printed ones, or the items of an array."""

import json
import re
from collections.abc import Iterator
from typing import Any

from riskwarden.errors import InputError, TooLargeError

_SPACE = re.compile(r"\s*")
# Unlike msgspec, this reads half a surrogate pair, which trackers leave when they cut a text short.
_decoder = json.JSONDecoder(strict=False)


class JsonText:
    def __init__(self, content: bytes) -> None:
        try:
            self._text = content.decode(json.detect_encoding(content))
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise InputError(f"line {line}: not UTF-8 text: save the file as UTF-8") from None

    def documents(self) -> Iterator[tuple[Any, slice]]:
        """Each with its span. Items are decoded one by one, so that a long array takes little memory."""
        text = self._text
        at = self._skip(0)
        while at < len(text):
            if text[at] != "[":
                document, span = self._decode(at)
                yield document, span
                at = self._skip(span.stop)
                continue
            start, at = at, self._skip(at + 1)
            if text[at : at + 1] == "]":
                yield [], slice(start, at + 1)
            while text[at : at + 1] != "]":
                document, span = self._decode(at)
                yield document, span
                at = self._skip(span.stop)
                if text[at : at + 1] not in (",", "]"):
                    raise InputError(f"line {self.line(at)}: not valid JSON: expecting ',' or ']'")
                at = self._skip(at + (text[at] == ","))
            at = self._skip(at + 1)

    def source(self, span: slice) -> bytes:
        return self._text[span].encode()

    def line(self, position: int) -> int:
        return self._text.count("\n", 0, position) + 1

    def _skip(self, at: int) -> int:
        space = _SPACE.match(self._text, at)
        return space.end() if space else at

    def _decode(self, at: int) -> tuple[Any, slice]:
        try:
            document, end = _decoder.raw_decode(self._text, at)
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            raise InputError(f"line {self.line(at)}: not valid JSON: {cause}") from None
        except ValueError:
            raise TooLargeError(f"line {self.line(at)}: a number has too many digits") from None
        except RecursionError:
            raise TooLargeError(f"line {self.line(at)}: JSON is nested too deeply") from None
        return document, slice(at, end)
