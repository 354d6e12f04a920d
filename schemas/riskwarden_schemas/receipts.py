"""What the agent answers to a write, and to a request that it refuses."""

from msgspec import Struct


class Receipt(Struct):
    accepted: int


class Problem(Struct):
    error: str
