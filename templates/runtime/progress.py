"""Showing how far a long call has got, with tqdm if that is installed."""

import contextlib
import importlib
import itertools
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

# Its `call` is the name of the doorway that this thread entered last, and when it did.
# Its `loop` is that call, and the function that draws the bar of its outermost loop.
_LATEST = threading.local()

# The seconds that a call runs before it gets a bar, and those between drawings of one.
_SECONDS_UNSEEN = 2.0

_SECONDS_A_DRAWING = 0.1

# The most iterations between looks at the clock.
_LONGEST_BLOCK = 1024

# An inner loop with fewer steps could not afford to look at the clock.
_MANY_INNER_STEPS = 256


def _bar_type() -> Any:
    """Return tqdm's class, if someone is watching and it is installed."""
    if choice := os.environ.get("HILBERT_PROGRESS"):
        is_wanted = choice != "0"
    else:
        shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
        is_wanted = hasattr(shell, "kernel") or bool(sys.stderr and sys.stderr.isatty())
    try:
        can_show = is_wanted and sys.stderr is not None
        plain = importlib.import_module("tqdm").tqdm if can_show else None
    except ImportError:
        return None
    # Without its monitor thread, which would outlive the call and make a fork unsafe.
    return plain and type("Bar", (plain,), {"monitor_interval": 0})


def _missing_size() -> dict[str, int]:
    """Return a size for a terminal that has none, in which tqdm would draw nothing."""
    with contextlib.suppress(AttributeError, OSError, ValueError):
        if 0 in os.get_terminal_size(sys.stderr.fileno()):
            return {"ncols": 100, "nrows": 24}
    return {}


class _Bar:
    """The progress of one part of a call. It is not drawn while either is young."""

    def __init__(self, call: tuple[str, float], began: float, is_inner: bool) -> None:
        self._title, call_began = call
        wait = _SECONDS_UNSEEN if is_inner else _SECONDS_A_DRAWING
        self.due = max(call_began + _SECONDS_UNSEEN, began + wait)
        self._drawn: Any = None

    def draw(self, done: int, total: int | None, unit: str, note: str) -> None:
        drawn = self._drawn
        if drawn is not None and (drawn.total, drawn.unit) == (total, unit):
            drawn.set_postfix_str(note, refresh=False)
            drawn.update(max(done - drawn.n, 0))
        elif kind := _bar_type():
            self.close()
            options = {"leave": False, "mininterval": 0, "miniters": 0, "smoothing": 0}
            self._drawn = kind(
                None,
                self._title,
                total,
                initial=done,
                unit=unit,
                postfix=note,
                **options,
                **_missing_size(),
            )
        is_shown = self._drawn is not None
        self.due = time.monotonic() + _SECONDS_A_DRAWING if is_shown else math.inf

    def close(self) -> None:
        if self._drawn is not None:
            self._drawn.close()
        self._drawn, self.due = None, math.inf


def _bound_note(form: str, bound: Any, limit: Any, active: Any = True) -> str:
    """Say how far a solver's bound is from its limit, in the instance that is furthest."""
    bound, limit, active = np.broadcast_arrays(bound, limit, active)
    furthest = np.where(active, bound / limit, -np.inf).argmax()
    return form.format(f"{bound.flat[furthest]:.1e}", f"{limit.flat[furthest]:.2g}")


def _with_progress(
    steps: range,
    bound: Callable[[], tuple[Any, ...]] | None = None,
    unit: str = "it",
    is_inner: bool = False,
) -> Iterable[int]:
    """Return some steps, which show a bar once they have taken long.

    A solver gives the arguments of `_bound_note`, and its steps are only a limit.
    """
    if not steps:
        return steps
    return itertools.chain.from_iterable(_timed_blocks(steps, bound, unit, is_inner))


def _within_progress(steps: range) -> Iterable[int]:
    """Return the steps of an inner loop, which keep the outer one's bar up if they are many."""
    if len(steps) < _MANY_INNER_STEPS:
        return steps
    return _with_progress(steps, is_inner=True)


def _keep_progress_up() -> None:
    """Draw the outermost loop's bar from within an inner loop, if that is due."""
    call, around = _LATEST.call, getattr(_LATEST, "loop", None)
    if around and around[0] is call:
        now = time.monotonic()
        if now - call[1] > _SECONDS_A_DRAWING:
            around[1](now)


def _timed_blocks(
    left: range, bound: Any, unit: str, is_inner: bool
) -> Iterator[range]:
    """Yield steps in blocks, which grow for as long as each takes only a moment."""
    # The trips of an unrolled loop stop short of its count, where chunks do not.
    count = left.stop if is_inner else left.stop + left.step - 1
    call, length, bar = _LATEST.call, 1, None
    began = now = time.monotonic()

    def show(now: float) -> None:
        nonlocal bar
        bar = bar or _Bar(call, began, is_inner)
        if now >= bar.due:
            total = None if bound or count >= 2**50 else count
            bar.draw(left.start, total, unit, _bound_note(*bound()) if bound else "")

    around = getattr(_LATEST, "loop", None)
    _LATEST.loop = around if is_inner and around and around[0] is call else (call, show)
    show_outermost = _LATEST.loop[1]
    try:
        while len(left) > length:
            yield left[:length]
            left, before, now = left[length:], now, time.monotonic()
            if now - before < _SECONDS_A_DRAWING / 100 and length < _LONGEST_BLOCK:
                length *= 32 if length == 1 else 2
            elif now - before > _SECONDS_A_DRAWING / 2:
                length = max(length // 4, 1)
            if now - call[1] > _SECONDS_A_DRAWING:
                show_outermost(now)
        yield left
    finally:
        _LATEST.loop = around
        if bar:
            bar.close()
