"""One number for a whole state, so that a changed, missing or extra record shows."""

from collections.abc import Mapping
from zlib import crc32

from riskwarden.log.interface import State


class Checksum:
    """The sum of the records' own checksums, so a commit costs only what it changes."""

    def __init__(self, state: State) -> None:
        self._parts = {key: _part(key, value) for key, value in state.items()}
        self.total = sum(self._parts.values())

    def after(self, changes: Mapping[str, bytes | None]) -> int:
        return self.total + sum(_part(key, value) - self._parts.get(key, 0) for key, value in changes.items())

    def update(self, changes: Mapping[str, bytes | None]) -> None:
        for key, value in changes.items():
            self.total -= self._parts.pop(key, 0)
            if value is not None:
                self._parts[key] = _part(key, value)
                self.total += self._parts[key]


def _part(key: str, value: bytes | None) -> int:
    return 0 if value is None else crc32(value, crc32(key.encode()))
