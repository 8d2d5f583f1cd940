"""Under `--nan raise`, finding where a NaN was made once a call has kept it."""

import contextlib
import contextvars
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .calls import _ORIGIN, _Call

# In a second run, the stamp of the NaN to stop at. A stamp says when a NaN was made.
_SOUGHT = contextvars.ContextVar("sought", default=0.0)

# A failure that a NaN may have caused: its stamp or 0, its text, and any instance.
_STAMPED = re.compile("\x1f(.+?)\x1f(.*)\x1f(.*)", re.DOTALL)


@contextlib.contextmanager
def _finding_nans(call: _Call, doorway: Callable[..., Any]) -> Iterator[np.float64]:
    """Yield the stamp to stop at. If a NaN is kept, run its instance again to say where."""
    try:
        yield np.float64(_SOUGHT.get())
    except ValueError as failure:
        if _SOUGHT.get() or not (found := _STAMPED.fullmatch(str(failure))):
            raise
        raise _first_cause(call, doorway, *found.groups()) from None


def _first_cause(
    call: _Call, doorway: Callable[..., Any], stamp: str, text: str, instance: str
) -> ValueError:
    places = re.findall(r"in instance \[([\d, ]+)\] of the batch", text + instance)
    whole = tuple(map(int, places[-1].split(","))) if places else ()
    origin = _ORIGIN.get() or [0] * len(whole)
    own = (i - first for i, first in zip(whole, origin, strict=True) if call.batch)
    at: Any = (*own, ...)
    shapes = (x[len(leading) :] for x, leading in call._shapes.arguments.values())
    pairs = zip(call._given, shapes, strict=True)
    given = [np.broadcast_to(x, call.batch + shape)[at] for x, shape in pairs]

    def seek(sought: float) -> None:
        _ORIGIN.set(whole)
        _SOUGHT.set(sought)
        doorway(*given)

    # Alone, an instance may round differently, and then keep another NaN.
    for _ in range(2):
        try:
            if float(stamp) > 0:
                contextvars.copy_context().run(seek, float(stamp))
            break
        except ValueError as failure:
            if not (found := _STAMPED.fullmatch(str(failure))):
                return failure
            stamp = found[1]
    return ValueError(text)
