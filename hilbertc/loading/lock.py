"""One thread at a time loads a program, and `fork` waits for it.

Compiling holds the GIL anyway, and in CPython 3.11 and 3.12 `ast.parse` raises `SystemError` if
two threads are inside it. A child forked in the middle of a load would inherit held locks, ours
and those of half-imported modules, with no thread to release them.
"""

# `fork` takes locks in the reverse order of their registration. A load may need the lock of
# `logging`, so that one must be registered first.
import logging  # noqa: F401
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# `fork` gives up waiting after this many seconds, in case the load is waiting for it in turn.
PATIENCE = 5.0

_lock = threading.RLock()
_forking = threading.local()


@contextmanager
def exclusively() -> Iterator[None]:
    with _lock:
        yield


def _before_fork() -> None:
    _forking.holds_lock = _lock.acquire(timeout=PATIENCE)


def _in_parent() -> None:
    if getattr(_forking, "holds_lock", False):
        _lock.release()


def _in_child() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
