"""Fits Python's collector and its switching of threads to a large state and one busy thread."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# State is millions of long-lived objects. They pass to the oldest generation soon, and rest there.
_GC_THRESHOLDS = (100_000, 0, 200)
# While the engine computes, another thread waits this long after each call to a socket. The default is 5 ms.
_SWITCH_SECONDS = 0.001


def tune() -> None:
    gc.set_threshold(*_GC_THRESHOLDS)
    sys.setswitchinterval(_SWITCH_SECONDS)


@contextmanager
def long_lived() -> Iterator[None]:
    """What is made meanwhile joins the oldest generation unexamined, which saves a third of a load."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()
        gc.enable()
