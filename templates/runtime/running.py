"""What every kernel needs as it runs: finding its instance, and letting Ctrl-C stop it."""

from typing import Any

import numba
from numba.core import cgutils

from .calls import _Value
from .jit import _inlined, _intrinsic, _llvm

_FOREVER = 2**62

# Operations between looks for Ctrl-C: some tens of milliseconds.
_WORK_BETWEEN_POLLS = 2**26


@_intrinsic
def _poll(_context: Any, watch: Any, first: Any) -> Any:
    """Let Python handle any signal. Return the work until the next poll, or 0 to stop."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        form = _llvm.FunctionType(cgutils.int32_t, [])
        handlers = cgutils.get_or_insert_function(
            builder.module, form, "PyErr_CheckSignals"
        )
        state = python.gil_ensure()
        raised = cgutils.is_not_null(builder, builder.call(handlers, []))
        python.gil_release(state)
        with builder.if_then(raised):
            context.call_conv.return_exc(builder)
        wanted = builder.load(
            context.make_array(watch)(context, builder, arguments[0]).data
        )
        is_wanted = builder.icmp_signed("<", arguments[1], wanted)
        return builder.select(
            is_wanted, wanted.type(_WORK_BETWEEN_POLLS), wanted.type(0)
        )

    return numba.int64(watch, numba.int64), generate


@_inlined
def _locate(layout: _Value, instance: int, at: _Value) -> None:
    """Find an instance in each input. A row of `layout` is a length, then the steps."""
    axes = layout.shape[0]
    for column in range(at.shape[0]):
        at[column] = 0
    for axis in range(axes):
        place = instance
        if axis < axes - 1:
            instance, place = divmod(instance, layout[axis, 0])
        for column in range(at.shape[0]):
            at[column] += place * layout[axis, column + 1]


@_inlined
def _part_of(count: int, parts: int, part: int, group: int) -> tuple[int, int]:
    """Return where one of some even parts of a count begins and ends."""
    if parts == 1:
        return 0, count
    groups = (count + group - 1) // group
    return part * groups // parts * group, min(
        (part + 1) * groups // parts * group, count
    )
