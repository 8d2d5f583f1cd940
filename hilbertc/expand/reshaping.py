"""`flattened` and `reshaped`, which let one definition treat a tensor of any rank as a vector."""

from collections.abc import Sequence
from functools import partial, reduce

from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor
from hilbertc.ir import build
from hilbertc.ir.build import ONE, TRUE, ZERO, apply
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op


def flattened(use: Use) -> Tensor:
    x = use.node(0)
    if x.rank < 2:
        return Tensor(x if x.rank else build.broadcast(x, (ONE,)))
    rest, indices = apply(Op.IOTA, _volume(x.shape)), {}
    for axis in range(x.rank - 1, 0, -1):
        size = apply(Op.MAX, x.shape[axis], ONE)
        rest, indices[axis] = apply(Op.QUOTIENT, rest, size), apply(Op.MOD, rest, size)
    return Tensor(build.gather(x, TRUE, dict(sorted({0: rest, **indices}.items()))))


def reshaped(use: Use) -> Tensor:
    context, v, shape = use.context, use.ranked(0, 1), use.node(1).shape
    (length,), volume = v.shape, _volume(shape)
    if len(shape) < 2:
        context.equate(length, volume, "the entries of `reshaped`", *use.spans)
        return Tensor(v if shape else build.gather(v, TRUE, {0: ZERO}))
    fits = apply(Op.EQ, length, volume)
    message = f"`reshaped` ({context.line(use.span)}) has {{}} entries for {{}} places"
    context.check(fits, message, length, volume)
    position = ZERO
    for axis, size in enumerate(shape):
        along = build.broadcast(apply(Op.IOTA, size), shape, [axis])
        position = apply(Op.ADD, apply(Op.MUL, position, size), along)
    return Tensor(build.gather(v, fits, {0: apply(Op.TRUNC, position)}))


def _volume(shape: Sequence[Node]) -> Node:
    volume = reduce(partial(apply, Op.MUL), shape or [ONE])
    return volume if len(shape) < 2 else apply(Op.NATURAL, volume)
