"""`flattened`, `reshaped` and `shaped`, which turn a tensor of any rank into a vector and back."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import accumulate

from hilbertc.check.arguments import shaped_instead
from hilbertc.expand import lengths
from hilbertc.expand.field_orders import note_flattened, note_reshaped
from hilbertc.expand.given_lengths import lengths_given
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor, Value, leaves, refilled
from hilbertc.ir import build
from hilbertc.ir.build import ONE, TRUE, ZERO, apply
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree


def flattened(use: Use) -> Tensor:
    context, nest = use.context, use.values[0]
    vector = _joined([context.node(each, use.spans[0]) for each in leaves(nest)])
    note_flattened(context, vector, nest)
    return Tensor(vector)


def _joined(parts: Sequence[Node]) -> Node:
    if len(parts) == 1:
        return _vector(parts[0])
    if not any(each.rank for each in parts):
        return apply(Op.STACK, build.const(len(parts)), *map(build.number, parts))
    *starts, total = _offsets(parts)
    joined = build.broadcast(ZERO, (total,))
    for start, part in zip(starts, parts, strict=True):
        entries = build.number(_vector(part) if part.rank else part)
        places = _positions(entries.shape, start)
        joined = build.scatter(joined, TRUE, entries, {0: places}, adds=False)
    return joined


def _offsets(parts: Sequence[Node]) -> list[Node]:
    """Return where each part's entries begin among those of all, and then how many there are."""
    return list(accumulate((_volume(x.shape) for x in parts), partial(apply, Op.ADD), initial=ZERO))


def _vector(x: Node) -> Node:
    if x.rank < 2:
        return x if x.rank else build.broadcast(x, (ONE,))
    rest, indices = apply(Op.IOTA, _volume(x.shape)), {}
    for axis in range(x.rank - 1, 0, -1):
        size = apply(Op.MAX, x.shape[axis], ONE)
        rest, indices[axis] = apply(Op.QUOTIENT, rest, size), apply(Op.MOD, rest, size)
    return build.gather(x, TRUE, dict(sorted({0: rest, **indices}.items())))


def reshaped(use: Use) -> Value:
    if given := lengths_given(use, 1, takes_scalars=True):
        title = "`reshaped` copies the shape of its second argument, and takes no lengths"
        hint = shaped_instead(tree.children(use.syntax)[0], given)
        raise use.context.error("H704", title, use.spans[1], hint=hint)
    v, like = use.ranked(0, 1), use.values[1]
    nest = _laid_out_like(use, v, like)
    note_reshaped(use.context, v, nest)
    return nest


def _laid_out_like(use: Use, v: Node, like: Value) -> Value:
    parts = [use.context.node(each, use.spans[1]) for each in leaves(like)]
    if len(parts) == 1:
        return refilled(like, iter([_laid_out(use, v, parts[0].shape)]))
    *starts, total = _offsets(parts)
    fits = _fits(use, v, total)
    places = (_positions(x.shape, start) for start, x in zip(starts, parts, strict=True))
    return refilled(like, (Tensor(build.gather(v, fits, {0: each})) for each in places))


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
    return Tensor(build.gather(v, _fits(use, v, volume), {0: _positions(shape, ZERO)}))


def _fits(use: Use, v: Node, places: Node) -> Node:
    """Check that a vector has an entry for each place, and return that condition."""
    context, fits = use.context, apply(Op.EQ, v.shape[0], places)
    message = f"`{use.builtin.name}` ({context.line(use.span)}) has {{}} entries for {{}} places"
    context.check(fits, message, v.shape[0], places)
    return fits


def _positions(shape: Sequence[Node], start: Node) -> Node:
    """Return a tensor that counts its own entries, row by row, from `start`."""
    position = ZERO
    for axis, size in enumerate(shape):
        along = build.coordinates(shape, axis)
        position = apply(Op.ADD, apply(Op.MUL, position, size), along) if axis else along
    return apply(Op.TRUNC, apply(Op.ADD, start, position))


def _volume(shape: Sequence[Node]) -> Node:
    volume = reduce(partial(apply, Op.MUL), shape or [ONE])
    return volume if len(shape) < 2 else apply(Op.NATURAL, volume)
