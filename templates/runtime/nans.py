"""Under `--nan raise`, stopping a call that would keep a NaN."""

import contextvars
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from .calls import _ORIGIN, _Call

# How a probe fails. The stamp says when the NaN to blame was made, or is 0 if none is.
_STAMPED = re.compile(r"stamp (\S+?)(?:, in instance \[(.*)\] of the batch)?")


def _refuse_nans(call: _Call, probe: Callable[..., Any]) -> None:
    """Raise if a NaN is kept, and say where it was made.

    `probe` takes the call's arguments, and then the stamp of a NaN to stop at.
    """
    try:
        probe(*call._given, 0.0)
        return
    except ValueError as failure:
        found = _STAMPED.fullmatch(str(failure))
    if not found or not float(found[1]) > 0:
        return  # the call itself will meet that failure, and has its message
    whole = tuple(map(int, found[2].split(","))) if found[2] else ()
    origin = _ORIGIN.get() or [0] * len(whole)
    own = (i - first for i, first in zip(whole, origin, strict=True) if call.batch)
    at: Any = (*own, ...)
    shapes = (x[len(leading) :] for x, leading in call._shapes.arguments.values())
    pairs = zip(call._given, shapes, strict=True)
    given = [np.broadcast_to(x, call.batch + shape)[at] for x, shape in pairs]

    def seek(stamp: float) -> None:
        _ORIGIN.set(whole)
        probe(*given, stamp)

    # Alone, an instance may round differently, and then keep another NaN.
    for _ in range(2):
        try:
            contextvars.copy_context().run(seek, float(found[1]))
            break
        except ValueError as failure:
            if not (found := _STAMPED.fullmatch(str(failure))):
                raise ValueError(str(failure)) from None
    instance = f" in instance {list(whole)} of the batch" if whole else ""
    raise ValueError(
        f"{call._doorway}: a NaN is kept{instance}, but a second run rounded"
        " differently, and did not make it"
    )
