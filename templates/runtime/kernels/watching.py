"""Reading a launch's progress from its frames, whenever its caller polls for interrupts."""

import ctypes
import math
import struct
import time
from typing import Any

from ..progress import _LATEST, _Bar, _bound_note
from .crews import _LINE, _Job, _Range
from .frames import _Frame, _Launch


def _show_progress(launch: _Launch, frame: Any) -> None:
    """Count a batch's instances, or else the iterations of the outermost loop."""
    bar = launch.bar = launch.bar or _Bar(_LATEST.call, time.monotonic(), False)
    if time.monotonic() < bar.due:
        return
    instances = math.prod(launch.batch)
    threads = launch.crew.key[1] if launch.crew else 0
    batch_job = launch.crew.address + _LINE * (1 + threads) if threads else 0
    reporter = frame
    while not reporter.loop and reporter.job:
        reporter = _Frame.from_address(reporter.parent)
    form = "" if reporter.loop else None
    if reporter.loop > 1:
        form = ctypes.cast(reporter.loop, ctypes.py_object).value
    of_batch = _share_done(batch_job) if batch_job and instances > 1 else None
    of_loop = _share_done(reporter.job) if reporter.job and instances == 1 else None
    instance = frame.instance if of_batch is None else int(of_batch * instances)
    done = reporter.done if of_loop is None else int(of_loop * reporter.total)
    _draw_progress(bar, instance, instances, form, reporter, done)


def _draw_progress(
    bar: _Bar, instance: int, instances: int, form: str | None, report: Any, done: int
) -> None:
    """Draw what a loop has reported, in a `form` that is None if none has."""
    bound = struct.unpack("2d", struct.pack("2q", report.bound, report.limit))
    note = _bound_note(form, *bound) if form else ""
    if instances > 1:
        notes = "" if form is None else f"iteration {done}", note
        bar.draw(instance, instances, " instances", ", ".join(filter(None, notes)))
    else:
        has_total = 0 < report.total < 2**50 and not form
        bar.draw(done, report.total if has_total else None, "it", note)


def _share_done(address: int) -> float | None:
    """Return about how much of a job is done, if it is under way."""
    job = _Job.from_address(address)
    if job.done >= job.parts:
        return None
    ranges = (address + _LINE * (1 + at) for at in range(job.ranges))
    begun = job.parts - sum(_Range.from_address(each).left for each in ranges)
    return float(max(job.done, begun - job.ranges) / job.parts)
