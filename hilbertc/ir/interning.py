"""A table that makes equal values one object, and keeps none of them alive."""

import os
import threading
import weakref
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")
_FEWEST_TO_CLEAR = 50_000


class Interned(dict[Hashable, weakref.ref[T]], Generic[T]):
    """Weak references, some of which are dead.

    `WeakValueDictionary` runs Python code for each look-up and each death, which took a tenth of a
    compilation. This drops its dead references all at once, whenever it has doubled.
    """

    def __init__(self) -> None:
        self._lock, self._limit = threading.Lock(), _FEWEST_TO_CLEAR
        if hasattr(os, "register_at_fork"):  # or a child could inherit the lock held
            release = self._lock.release
            os.register_at_fork(
                before=self._lock.acquire, after_in_parent=release, after_in_child=release
            )

    def add(self, key: Hashable, value: T) -> T:
        """Return the one value for a key: this one, unless another thread has come first."""
        with self._lock:
            if (known := self.get(key)) and (first := known()) is not None:
                return first
            self[key] = weakref.ref(value)
            if len(self) > self._limit:
                for dead in [each for each, known in self.items() if known() is None]:
                    del self[dead]
                self._limit = max(2 * len(self), _FEWEST_TO_CLEAR)
        return value
