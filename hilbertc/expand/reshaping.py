"""`flattened`, `reshaped` and `shaped`, which turn a tensor of any rank into a vector and back."""

from collections.abc import Sequence
from functools import partial, reduce

from hilbertc.check.arguments import shaped_instead
from hilbertc.expand import lengths
from hilbertc.expand.given_lengths import lengths_given
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor
from hilbertc.ir import build
from hilbertc.ir.build import ONE, TRUE, ZERO, apply
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree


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
    if given := lengths_given(use, 1):
        title = "`reshaped` copies the shape of its second argument, and takes no lengths"
        hint = shaped_instead(tree.children(use.syntax)[0], given)
        raise use.context.error("H704", title, use.spans[1], hint=hint)
    return _laid_out(use, use.ranked(0, 1), use.node(1).shape)


def shaped(use: Use) -> Tensor:
    complaint = (
        f"a length is a whole number from 0 to 2^50, not {{}} ({use.context.line(use.span)})"
    )
    shape = [
        lengths.length(use.context, build.number(use.ranked(at, 0)), complaint, use.spans[at])
        for at in range(1, len(use.values))
    ]
    use.context.not_too_wide(build.broadcast(ZERO, shape), use.span)
    return _laid_out(use, use.ranked(0, 1), shape)


def _laid_out(use: Use, v: Node, shape: Sequence[Node]) -> Tensor:
    context, name = use.context, use.builtin.name
    (length,), volume = v.shape, _volume(shape)
    if len(shape) < 2:
        context.equate(length, volume, f"the entries of `{name}`", *use.spans)
        return Tensor(v if shape else build.gather(v, TRUE, {0: ZERO}))
    fits = apply(Op.EQ, length, volume)
    message = f"`{name}` ({context.line(use.span)}) has {{}} entries for {{}} places"
    context.check(fits, message, length, volume)
    position = ZERO
    for axis, size in enumerate(shape):
        along = build.broadcast(apply(Op.IOTA, size), shape, [axis])
        position = apply(Op.ADD, apply(Op.MUL, position, size), along)
    return Tensor(build.gather(v, fits, {0: apply(Op.TRUNC, position)}))


def _volume(shape: Sequence[Node]) -> Node:
    volume = reduce(partial(apply, Op.MUL), shape or [ONE])
    return volume if len(shape) < 2 else apply(Op.NATURAL, volume)
