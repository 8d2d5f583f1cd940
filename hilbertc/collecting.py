"""Keeping Python's garbage collector out of a compilation's way."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 2_000_000


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Look for cycles only now and then. Nearly all that a compilation makes stays alive."""
    thresholds = gc.get_threshold()
    if 0 < thresholds[0] < _OBJECTS_BETWEEN_COLLECTIONS:  # 0 means never
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
