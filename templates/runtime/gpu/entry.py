"""The code around a kernel on a card, which finds its arguments and runs its instances."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..kernels.arguments import _offset_of, _own_part, _Reading
from ..kernels.entry import _GUIDES, _known_size
from ..kernels.memory import _Tensor
from ..kernels.values import _INTEGER, _POINTER, _REAL, _Emitted, _number
from ..kernels.walker import _Inlined
from .statements import _poll
from .teams import _TeamWalker, _walker_of_helper
from .threads import _CardUnit, _follows_a_stop, _Layout, _register, _Thread


class _Given(NamedTuple):
    """What a launch passes before the arrays, each in 8 bytes.

    It runs instances from `first` up to `last`, in teams of so many `blocks`. Their keys
    are `key_step` apart, and the reason whose key is `wanted` writes its values. Each
    thread has its words of `private` memory, and each team its words of `shared`, in
    which rooms lie at their `offsets`. `words` are the sizes, and how the inputs lie.
    As many of those as fit are passed again after the arrays, as a card then needs no
    register to hold them.
    """

    first: Any
    last: Any
    blocks: Any
    key_step: Any
    wanted: Any
    thread_words: Any
    team_words: Any
    log_words: Any
    control: Any
    signals: Any
    log: Any
    private: Any
    shared: Any
    offsets: Any
    words: Any


class _CardForm(NamedTuple):
    """What a kernel is built for, as in `_Form`. A number passed by value has a dtype.

    The `strides` of a repacked table are constants, which take no registers.
    """

    sizes: tuple[tuple[float, bool], ...]
    counts: tuple[float, ...]
    readings: tuple[Any, ...]
    strides: tuple[tuple[int, ...], ...]
    layout: _Layout
    words_passed: int


def _address(word: Any) -> Any:
    """Return a pointer into main memory, which the card reads quicker for knowing so."""
    return word.cast("inttoptr", "ptr addrspace(1)").cast("addrspacecast", _POINTER)


def _write_for_card(
    unit: _CardUnit, kernel: _Inlined, describe: Callable[..., Any], form: _CardForm
) -> str:
    """Write the kernel's function. Only what it never writes is passed as a pointer."""
    blank = describe(*[0] * (len(form.sizes) + len(form.counts)))
    kinds = [_INTEGER] * (len(_Given._fields) - 2) + [_POINTER] * 2
    for each in form.readings:
        if isinstance(each, _Reading):
            kinds.append(_POINTER)
        else:
            kinds.append(_REAL if each.kind == "f" else _INTEGER)
    kinds += [_POINTER] * len(_GUIDES) * len(blank.samplers)
    kinds += [_INTEGER] * (len(blank.outputs) + form.words_passed)
    with _Thread(unit, [_Emitted(kind, "") for kind in kinds]) as thread:
        with thread.at_the_start():
            parameters = iter(thread.parameters)
            given = _Given(*itertools.islice(parameters, len(_Given._fields)))
            written = "control", "signals", "log", "private", "shared"
            thread.open(
                given._replace(**{x: _address(getattr(given, x)) for x in written})
            )
            arguments = _arguments(thread, describe, form, parameters)
        _run_instances(thread, kernel, form, *arguments)
    return thread.name


def _arguments(
    thread: _Thread, describe: Callable[..., Any], form: _CardForm, parameters: Any
) -> tuple[Any, ...]:
    """Return the sizes, the inputs with their runs, the guides, the outputs and the work."""
    passed = thread.parameters[len(thread.parameters) - form.words_passed :]
    rest = (thread.given.words.at(_INTEGER, x) for x in itertools.count(len(passed)))
    words = itertools.chain(passed, (each.load(_INTEGER) for each in rest))
    sizes = [_known_size(next(words), *each) for each in form.sizes]
    work, interface = next(words), describe(*sizes, *[0] * len(form.counts))
    wanted = [*interface.inputs, *[((), np.int64)] * len(interface.samplers)]
    inputs: list[Any] = []
    for (shape, _), reading, known in zip(
        wanted, form.readings, form.strides, strict=True
    ):
        if not isinstance(reading, _Reading):
            number = next(parameters)
            inputs.append((number != 0 if reading.kind == "b" else number, None))
            continue
        runs = [tuple(itertools.islice(words, 3)) for _ in range(reading.runs)]
        strides = tuple(itertools.islice(words, len(shape) * reading.has_strides))
        shape = tuple(map(_number, shape))
        strides = tuple(map(_number, known)) or strides
        table = _Tensor(next(parameters), reading.dtype, shape, strides or None)
        inputs.append((table, (runs, reading.is_even)))
    guides = [
        tuple(
            _Tensor(next(parameters), np.dtype(x), (*itertools.islice(words, rank),))
            for x, rank in _GUIDES
        )
        for _ in interface.samplers
    ]
    outputs = [
        _Tensor(_address(next(parameters)), np.dtype(x), tuple(map(_number, shape)))
        for shape, x in interface.outputs
    ]
    return sizes, inputs, guides, outputs, work


def _run_instances(
    thread: _Thread, kernel: _Inlined, form: _CardForm, *found: Any
) -> None:
    sizes, inputs, guides, outputs, work = found
    given, is_team = thread.given, form.layout.is_team
    start = given.first + (thread.team if is_team else thread.slot_number)
    step = thread.teams if is_team else _register("nctaid.x") * form.layout.block
    thread.is_together, thread.walker = is_team, _walker_of_helper
    with thread.strided(start, given.last, step) as instance:
        thread.instance, thread.state.key = instance, instance * given.key_step
        if not is_team:
            thread.branch(_follows_a_stop(thread), thread.stop)
        _poll(work)
        values: list[Any] = [
            _own_part(x, _offset_of(instance, *runs)) if runs else x
            for x, runs in inputs
        ]
        values = [x[()] if getattr(x, "shape", None) == () else x for x in values]
        for count, bound in zip(values, form.counts, strict=False):
            count.bound = bound
        results = [_own_part(x, instance * x.size) for x in outputs]
        names = [each.arg for each in kernel.tree.args.args]
        scope = dict(zip(names, [*sizes, *values, *guides, *results], strict=True))
        walker = _TeamWalker(kernel, kernel.tree.body, scope, ())
        walker.inputs = names[: len(names) - len(results)]
        walker.run(kernel.tree.body)
