"""The machine code around a kernel, which unpacks its arguments and runs its instances."""

import dataclasses
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .arguments import _array_at, _offset_of, _own_number, _own_part, _Reading
from .frames import _Frame, _own_frame, _Run
from .functions import _Unit
from .memory import _words
from .outlining import _apart, _part_of, _with_parts
from .records import _call_at, _call_c, _native, _record, _View
from .statements import _poll
from .values import _MASK, _REAL, _code, _number
from .vectors import _lanes, _vmin

# A launch's block of arguments opens with this. `share` is where `_share_batch` is.
# `own_work` is what each instance, or each block in lanes, counts towards a poll.
# Then come the sizes, each input's runs and strides, and the arrays' own addresses.
_Header = _record("body share first count parts work own_work first_poll is_long")

# A batch of instances of fewer operations is soon done, if it fits in memory.
_BRIEF_WORK = 100

# The dtype and the rank of each array that `_with_guides` makes of a table.
_GUIDES = (
    (np.float64, 2),
    (np.float64, 2),
    (np.uint16, 2),
    (np.uint32, 2),
    (np.uint8, 1),
)


class _Form(NamedTuple):
    """What a kernel's machine code is built for.

    Each size has a bound, and whether it equals that. Each count has only a bound.
    """

    sizes: tuple[tuple[float, bool], ...]
    counts: tuple[float, ...]
    readings: tuple[_Reading, ...]
    width: int


def _write_kernel(
    unit: _Unit, kernel: Any, describe: Callable[..., Any], form: _Form
) -> str:
    """Write the function that runs a kernel for one part of the instances."""

    def unpack(block: Any, part: Any, parts: Any) -> None:
        words = map(_words(block, 2**62).__getitem__, itertools.count())
        header = {name: next(words) for name, _ in _Header._fields_}
        sizes = [_known_size(next(words), *each) for each in form.sizes]
        interface = describe(*sizes, *[0] * len(form.counts))
        shapes = [x for x, _ in interface.inputs] + [()] * len(interface.samplers)
        layouts = [
            (
                tuple(tuple(itertools.islice(words, 3)) for _ in range(reading.runs)),
                tuple(itertools.islice(words, len(shape) * reading.has_strides)),
            )
            for shape, reading in zip(shapes, form.readings, strict=True)
        ]
        kinds = {float: _REAL, bool: _MASK}
        wanted = {at: kinds.get(x) for at, (_, x) in enumerate(interface.inputs)}
        inputs = []
        for at, (runs, strides) in enumerate(layouts):
            array = _array_at(next(words), form.readings[at].dtype, shapes[at])
            array = dataclasses.replace(
                array, strides=strides or None, wanted=wanted.get(at)
            )
            inputs.append((array, runs, form.readings[at].is_even))
        guides = tuple(
            tuple(_array_at(next(words), dtype, rank=rank) for dtype, rank in _GUIDES)
            for _ in interface.samplers
        )
        outputs = [_array_at(next(words), dtype, x) for x, dtype in interface.outputs]
        span = _part_of(header["count"], parts, part, form.width)
        # Short loops do not poll, but a batch of them can be long.
        is_brief = isinstance(interface.work, int) and interface.work < _BRIEF_WORK
        work = None if is_brief else header["own_work"]
        given = tuple(sizes), tuple(inputs), guides, tuple(outputs), work
        _apart((*(header["first"] + x for x in span), *given), run)

    def run(given: Any) -> list[Any]:
        first, last, sizes, inputs, guides, outputs, work = given
        with _code().loop(first, last, form.width) as instance:
            _View(_Frame, _own_frame()).instance = instance
            if work is not None:
                _poll(work)
            if form.width > 1:  # spare lanes repeat the last instance
                instance = _vmin(_lanes(instance, form.width), last - 1)
            values: Any = [
                (
                    _own_part(x, _offset_of(instance, *layout))
                    if x.shape
                    else _own_number(x, instance, *layout)
                )
                for x, *layout in inputs
            ]
            for count, bound in zip(values, form.counts, strict=False):
                count.bound = bound
            results = [_own_part(x, instance * x.size) for x in outputs]
            kernel(*sizes, *values, *guides, *results)
        return []

    return _with_parts(unit, unpack)


def _known_size(word: Any, bound: float, is_exact: bool) -> Any:
    word.bound = bound
    return _number(int(bound)) if is_exact else word


@_native
def _enter(block: int, launch: int, crew: int) -> Any:
    """Run a launch, without the GIL if it is long. Return whether it stopped early."""
    header, run, frame = _View(_Header, block), _View(_Run), _View(_Frame)
    run.launch, run.crew = launch, crew
    frame.run, frame.until_poll = run.address, header.first_poll
    state = _call_c("PyEval_SaveThread") if header.is_long else 0
    if crew:
        body, parts, work = header.body, header.parts, header.work
        has_stopped = _call_at(header.share, frame.address, body, block, parts, work)
    else:
        has_stopped = _call_at(header.body, frame.address, block, 0, 1)
    if state:
        _call_c("PyEval_RestoreThread", state)
    return has_stopped
