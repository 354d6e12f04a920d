"""Fits events into records, and carries one that is too large for a record in chunks."""

import logging
import re
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

from riskwarden.log.interface import LOG_PREFIX, Entry, State

logger = logging.getLogger(__name__)
Headers = list[tuple[str, bytes]]

RECORD_BYTES = 2**19
KEY_PREFIX = f"{LOG_PREFIX}piece/"
_HEADER = "riskwarden-piece"
_ACCEPTED = ("riskwarden-accepted", b"1")
_ONLY_ACCEPTED = [_ACCEPTED]
_LABEL = re.compile(rb"([0-9a-f]{32})/(\d{1,3})/(\d{1,3})")
# A sender that dies halfway leaves chunks that never become whole.
_MAX_UNFINISHED = 32


def is_accepted(record: Any) -> bool:
    return _ACCEPTED in record.headers


def pack(lines: Sequence[bytes], *, accepted: bool = False) -> Iterator[tuple[bytes, Headers]]:
    """Records' values and headers. All must go to one partition."""
    group: list[bytes] = []
    marks = [_ACCEPTED] * accepted
    size = 0
    for line in lines:
        if group and size + len(line) > RECORD_BYTES:
            yield b"\n".join(group), marks
            group, size = [], 0
        if len(line) > RECORD_BYTES:
            whole, starts = uuid.uuid4().hex, range(0, len(line), RECORD_BYTES)
            for index, start in enumerate(starts):
                yield (
                    line[start : start + RECORD_BYTES],
                    [(_HEADER, f"{whole}/{index}/{len(starts)}".encode()), *marks],
                )
        else:
            group.append(line)
            size += len(line) + 1
    if group:
        yield b"\n".join(group), marks


class Assembler:
    """Chunks wait in the partition's state, so that a checkpoint may fall between them."""

    def __init__(self, state: State) -> None:
        self.changes: dict[str, bytes | None] = {}
        self._waiting: dict[str, dict[int, bytes]] = {}
        for key, value in state.items():
            if key.startswith(KEY_PREFIX):
                whole, index = key.removeprefix(KEY_PREFIX).split("/")
                self._waiting.setdefault(whole, {})[int(index)] = value

    def join(self, records: Sequence[Any]) -> list[Entry]:
        """The records, with each last chunk replaced by the whole and other chunks left out."""
        entries = []
        for record in records:
            marked = record.headers and record.headers != _ONLY_ACCEPTED
            label = marked and _LABEL.fullmatch(dict(record.headers).get(_HEADER) or b"")
            if not label or not 0 < len(record.value or b"") <= RECORD_BYTES:
                entries.append(record)
                continue
            whole, index, count = label[1].decode(), int(label[2]), int(label[3])
            chunks = self._waiting.setdefault(whole, {})
            chunks[index] = self.changes[f"{KEY_PREFIX}{whole}/{index}"] = record.value
            if len(chunks) >= count:
                entries.append(Entry(record.offset, self._take(whole), record.timestamp))
            elif len(self._waiting) > _MAX_UNFINISHED:
                logger.warning("Dropped the start of a large event whose sender never finished it")
                self._take(next(iter(self._waiting)))
        return entries

    def _take(self, whole: str) -> bytes:
        chunks = self._waiting.pop(whole)
        self.changes |= {f"{KEY_PREFIX}{whole}/{index}": None for index in chunks}
        return b"".join(chunks[index] for index in sorted(chunks))
