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
    instances, threads = math.prod(launch.batch), (
        launch.crew.key[1] if launch.crew else 0
    )
    batch_job = launch.crew.address + _LINE * (1 + threads) if threads else 0
    reporter = frame
    while not reporter.loop and reporter.job:
        reporter = _Frame.from_address(reporter.parent)
    form = (
        ctypes.cast(reporter.loop, ctypes.py_object).value if reporter.loop > 1 else ""
    )
    bound = struct.unpack("2d", struct.pack("2q", reporter.bound, reporter.limit))
    note = form and _bound_note(form, *bound)
    if instances > 1:
        share = _share_done(batch_job) if batch_job else None
        done = frame.instance if share is None else int(share * instances)
        notes = f"iteration {reporter.done}" if reporter.loop else "", note
        bar.draw(done, instances, " instances", ", ".join(filter(None, notes)))
    else:
        share = _share_done(reporter.job) if reporter.job else None
        done = reporter.done if share is None else int(share * reporter.total)
        has_total = 0 < reporter.total < 2**50 and not form
        bar.draw(done, reporter.total if has_total else None, "it", note)


def _share_done(address: int) -> float | None:
    """Return about how much of a job is done, if it is under way."""
    job = _Job.from_address(address)
    if job.done >= job.parts:
        return None
    ranges = (address + _LINE * (1 + at) for at in range(job.ranges))
    begun = job.parts - sum(_Range.from_address(each).left for each in ranges)
    return float(max(job.done, begun - job.ranges) / job.parts)
