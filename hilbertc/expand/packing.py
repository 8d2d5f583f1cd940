"""Numbering the combinations of some counts, such as `{x ≔ 4, y ≔ 3}`, with the last fastest.

The prelude uses these private builtins for states with named parts. Wherever they take counts they
take one count too, and then leave their operand as it is. They do not check that a part is below
its count, since a solver checks each successor once and then packs it in every sweep.
"""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import islice
from typing import cast

from hilbertc import nesting
from hilbertc.check import packing_ranks as ranks
from hilbertc.check.program import Builtin
from hilbertc.diagnostics import counted
from hilbertc.expand import lengths, records
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor, Value, leaves, refilled
from hilbertc.expand.values import nesting as nested
from hilbertc.ir import build
from hilbertc.ir.build import ONE, ZERO, apply
from hilbertc.ir.nodes import EXACT, Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.trampoline import Steps, each


def counts_from(use: Use) -> Steps[Value]:
    """The caller evaluates f again where it matters, so this drops its checks.

    A plain count is of no use here and gives way to 0. Parts keep a loop that they may need.
    """
    context = use.context
    effects, known = len(context.effects), context.mark()
    counts: Value = yield use.apply(0, Tensor(ZERO))
    has_loops = any(each.op in (Op.LOOP, Op.EVERY) for each in context.effects[effects:])
    if isinstance(counts, Tensor) or not has_loops:
        del context.effects[effects:]
        context.forget_since(known)
    return Tensor(ZERO) if isinstance(counts, Tensor) else counts


def each_part(use: Use) -> Steps[Value]:
    parts = _fitted(use, 1)
    made = yield each([use.apply(0, part) for part in leaves(parts)])
    return cast(Value, nesting.nested_like(parts, iter(made)))


def count_of(use: Use) -> Value:
    counts = _counts(use, 0)
    if isinstance(use.values[0], Tensor):
        return use.values[0]
    for path, count in counts.items():
        complaint = f"the count of `{path}` must be a whole number from 0, not {{}}"
        lengths.count(use.context, count, complaint)
    total = _product([_natural(count) for count in counts.values()])
    complaint = "the counts have {} combinations, but there must be fewer than 2^53"
    use.context.check(apply(Op.LT, total, build.const(EXACT)), complaint, total)
    return Tensor(total)


def fixed_or(use: Use) -> Value:
    """A count can size a table only if it is the same for every iteration and instance."""
    count = use.node(0)
    return use.values[bool(count.loops or count.indices or count.varies)]


def packed(use: Use) -> Value:
    context, parts = use.context, _fitted(use, 0)
    if isinstance(parts, Tensor):
        return parts
    first, *rest = (build.number(context.node(part, use.spans[0])) for part in leaves(parts))
    for part, count in zip(rest, list(_counts(use, 1).values())[1:], strict=True):
        first = context.entrywise(Op.ADD, [apply(Op.MUL, first, _natural(count)), part], use.span)
    return Tensor(first)


def unpacked(use: Use) -> Value:
    number, like = use.values
    if isinstance(like, Tensor):
        return number
    digits = _digits(build.number(use.node(0)), [_natural(x) for x in _counts(use, 1).values()])
    return refilled(like, (Tensor(digit, cast(Tensor, number).dtype) for digit in digits))


def split_axes(use: Use) -> Value:
    groups = _groups(use)
    table = _with_axes(use, len(groups))
    if not any(groups):
        return use.values[0]
    split = [group or [own] for group, own in zip(groups, table.shape, strict=True)]
    shape = tuple(size for group in split for size in group)
    use.context.not_too_wide(build.broadcast(ZERO, shape), use.span)
    along = iter([build.coordinates(shape, at) for at in range(len(shape))])
    indices, fits = {}, []
    for axis, group in enumerate(split):
        position = ZERO
        for size in group:
            position = apply(Op.ADD, apply(Op.MUL, position, size), next(along))
        indices[axis] = apply(Op.TRUNC, position)
        fits.append(_require_length(use, table.shape[axis], _product(group), "its parts make"))
    return Tensor(build.gather(table, build.both(fits), indices), cast(Tensor, use.values[0]).dtype)


def merged_axes(use: Use) -> Value:
    groups = _groups(use)
    table = _with_axes(use, sum(len(group) or 1 for group in groups))
    if not any(groups):
        return use.values[0]
    own = iter(table.shape)
    split = [list(islice(own, len(group) or 1)) for group in groups]
    for at, (group, sizes) in enumerate(zip(groups, split, strict=True), 1):
        for path, count, size in zip(_counts(use, at), group, sizes, strict=False) if group else ():
            _require_length(use, size, count, f"the count of `{path}` is")
    while split[1:] and not split[-1][1:]:  # the last axes are read whole, if they stay as they are
        split.pop()
    shape = tuple(_natural(_product(sizes)) if sizes[1:] else sizes[0] for sizes in split)
    along = (build.coordinates(shape, at) for at in range(len(shape)))
    indices = [digit for pair in zip(along, split, strict=True) for digit in _digits(*pair)]
    return Tensor(build.gather(table, build.TRUE, dict(enumerate(indices))))


def _fitted(use: Use, position: int) -> Value:
    """Return an argument in the order of the counts that follow it, which it must fit."""
    (given, like), span = use.values[position:], use.spans[position]
    sides = "the record of counts", f"`{span.text}`"
    if (parts := records.fitted(use.context, like, given, sides, span)) is None:
        title = f"{sides[1]} is {nested(given)}, but its counts are {nested(like)}"
        raise use.context.error("H304", title, span, hint="give one number for each count")
    return parts


def _counts(use: Use, position: int) -> dict[str, Node]:
    """Return each count in an argument, by the name of its part."""
    nest, span = use.values[position], use.spans[position]
    paths = (path.lstrip(".") for path in nesting.leaves(nesting.paths(nest, "")))
    nodes = (use.context.ranked(count, 0, "a count", span) for count in leaves(nest))
    return dict(zip(paths, map(build.number, nodes), strict=True))


def _groups(use: Use) -> list[list[Node]]:
    """Return the lengths in each argument but the first, and none for a plain count."""
    return [
        (
            [
                lengths.fixed(use.context, _natural(n), use.spans[at])
                for n in _counts(use, at).values()
            ]
            if not isinstance(value, Tensor)
            else []
        )
        for at, value in enumerate(use.values[1:], 1)
    ]


def _with_axes(use: Use, axes: int) -> Node:
    """Return the first argument, which must have so many axes."""
    table = use.node(0)
    if table.rank != axes:
        title = f"`{use.spans[0].text}` needs {counted(axes, 'axis', 'axes')}, but has {table.rank}"
        hint = "it has an axis for each count, and for each part of a record of counts"
        raise use.context.error("H301", title, use.spans[0], hint=hint)
    return table


def _require_length(use: Use, length: Node, wanted: Node, why: str) -> Node:
    fits = apply(Op.EQ, length, wanted)
    message = f"an axis of `{use.spans[0].text}` has length {{}}, but {why} {{}}"
    use.context.check(fits, message, length, wanted)
    return fits


def _natural(count: Node) -> Node:
    return count if count.kind is Kind.INTEGER and count.low >= 0 else apply(Op.NATURAL, count)


def _product(counts: Sequence[Node]) -> Node:
    return reduce(partial(apply, Op.MUL), counts)


def _digits(number: Node, counts: Sequence[Node]) -> list[Node]:
    """Return the parts that a number stands for."""
    digits = []
    for count in counts[:0:-1]:
        base = apply(Op.MAX, count, ONE)
        digits.append(apply(Op.MOD, number, base))
        if number.kind is Kind.INTEGER:
            number = apply(Op.QUOTIENT, number, base)
        else:
            number = apply(Op.FLOOR, apply(Op.DIV, number, base))
    return [number, *digits[::-1]]


PACKING = [
    Builtin(
        "_countsFrom",
        ("f",),
        "f(0) if that is a nest of counts, and otherwise 0.",
        ranks.counts_from,
        counts_from,
    ),
    Builtin(
        "_eachPart",
        ("f", "parts", "counts"),
        "f of each of the parts, which must fit the counts.",
        ranks.each_part,
        each_part,
    ),
    Builtin("_countOf", ("counts",), "How many combinations there are.", ranks.count_of, count_of),
    Builtin(
        "_fixedOr",
        ("count", "guess"),
        "The count if it reads only sizes and constants, and otherwise the guess.",
        ranks.count_of,
        fixed_or,
    ),
    Builtin("_packed", ("parts", "counts"), "The number of a combination.", ranks.packed, packed),
    Builtin(
        "_unpacked",
        ("number", "counts"),
        "The combination that has a number.",
        ranks.unpacked,
        unpacked,
    ),
    Builtin(
        "_splitAxes",
        ("x", "counts"),
        "x, with each axis split into one for each part of its counts.",
        ranks.split_axes,
        split_axes,
        variadic=True,
    ),
    Builtin(
        "_mergedAxes",
        ("x", "counts"),
        "x, with the axes of each argument's parts merged into one.",
        ranks.merged_axes,
        merged_axes,
        variadic=True,
    ),
]
