"""Making fewer and longer loops of those that fill buffers, or reduce them, entry by entry."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from hilbertc.ir.operations import Op
from hilbertc.kernel import walk
from hilbertc.kernel.expressions import (
    ZERO,
    Apply,
    Buffer,
    Expression,
    Load,
    Variable,
    volume,
    with_operands,
)
from hilbertc.kernel.statements import (
    Code,
    Declare,
    Fail,
    For,
    Let,
    Order,
    Statement,
    Store,
    Total,
    Trace,
)


def fused(code: Code, in_nest: bool = False) -> Code:
    """Join neighbouring loops over one axis, where the second reads what the first has to hand.

    Within an independent loop, join any that fill tables, so that they make one nest.
    """
    result: list[Statement] = []
    for statement in code:
        at = len(result) - 1
        while at >= 0 and isinstance(result[at], Declare | Let):
            at -= 1
        first, between = result[at] if at >= 0 else None, tuple(result[at + 1 :])
        if isinstance(first, For) and isinstance(statement, For):
            joined = _joined(first, between, statement, in_nest)
            if joined:
                result[at:] = joined
                continue
        result.append(statement)
    return tuple(walk.with_blocks(x, partial(fused, in_nest=_is_independent(x))) for x in result)


def _is_independent(statement: Statement) -> bool:
    return isinstance(statement, For) and statement.order is Order.INDEPENDENT


def _joined(first: For, between: Code, second: For, in_nest: bool) -> Code | None:
    """Return one loop for two, with what stood between them moved to either side of it."""
    if (first.start, first.stop) != (second.start, second.stop):
        return None
    is_simple = any(all(map(suits, (first, second))) for suits in (_is_plain, _sweeps_vectors))
    if not ((is_simple and _shared_buffers(first, second)) or (in_nest and _fill(first, second))):
        return None
    body = walk.renamed(second.body, {second.variable: first.variable})
    if not _can_join(first, replace(second, variable=first.variable, body=body)):
        return None
    before: Code = ()
    after: Code = ()
    for each in between:
        if _are_independent((each,), (first, *after)):
            before += (each,)
        else:
            after += (each,)
    if not _are_independent(after, (second,)):
        return None
    return (
        *before,
        replace(first, body=first.body + body, totals=first.totals + second.totals),
        *after,
    )


def _is_plain(loop: For, totals: tuple[Total, ...] = ()) -> bool:
    """Return whether a nest only stores entries, each on its own, and adds to some totals."""
    return all(
        isinstance(each, Let | Store)
        or (isinstance(each, For) and each.order is Order.INDEPENDENT and each.totals == totals)
        for each in walk.statements_in((loop,))
    )


def _sweeps_vectors(loop: For) -> bool:
    """Return whether a loop only stores entries of vectors, and joins terms into totals."""
    is_flat = loop.order is Order.INDEPENDENT and all(isinstance(x, Let | Store) for x in loop.body)
    return is_flat and all(each.at == (loop.variable,) for each in walk.accesses(loop.body))


def _fill(first: For, second: For) -> bool:
    """Return whether two loops fill tables entry by entry, and no more than one has an effect."""
    both = first, second
    return (
        all(_is_independent(loop) and not loop.totals for loop in both)
        and not all(walk.has(Fail, loop.body) for loop in both)
        and not (walk.taken_whole(both) or walk.has(Trace, both))
    )


def _shared_buffers(first: For, second: For) -> set[Buffer]:
    a, b = ({each.buffer for each in walk.accesses(loop.body)} for loop in (first, second))
    return a & b


def _can_join(first: For, second: For) -> bool:
    for one, other in ((first, second), (second, first)):
        if not walk.touched(other.body).isdisjoint(total.variable for total in one.totals):
            return False
    contested = _shared_buffers(first, second) & walk.writes((first, second))
    # Then each iteration has its own slice of such a buffer, along one axis.
    own_axes: dict[Buffer, set[int]] = {}
    for each in (x for x in walk.accesses((first, second)) if x.buffer in contested):
        axes = {axis for axis, position in enumerate(each.at) if position is first.variable}
        own_axes[each.buffer] = own_axes.get(each.buffer, axes) & axes
    return all(own_axes.values())


def _are_independent(code: Code, other: Code) -> bool:
    return not (walk.reads(code) & walk.writes(other) or walk.writes(code) & walk.touched(other))


def contracted(code: Code, kept: Collection[object]) -> Code:
    """Make a variable of each scratch buffer whose entries are used only where they are made."""
    spare = set(walk.declared(code)).difference(walk.taken_whole(code), kept)
    uses = Counter(each.buffer for each in walk.accesses(code) if each.buffer in spare)
    loops = walk.all_of(For, code)
    counters = {each.variable for each in loops}
    scalars: dict[Buffer, Variable] = {}
    for loop in loops:
        made = [x for x in loop.body if isinstance(x, Store) and x.buffer in spare and not x.adds]
        for store in (x for x in made if counters.issuperset(x.at) and x.buffer not in scalars):
            after = loop.body[loop.body.index(store) + 1 :]
            later = sum(x.buffer is store.buffer and x.at == store.at for x in walk.accesses(after))
            if 1 + later == uses[store.buffer]:
                scalars[store.buffer] = Variable(store.buffer.hint, store.buffer.kind)
    return _with_scalars(code, scalars) if scalars else code


def _with_scalars(code: Code, scalars: dict[Buffer, Variable]) -> Code:
    def read(value: Expression) -> Expression:
        if isinstance(value, Load) and value.buffer in scalars:
            return scalars[value.buffer]
        return with_operands(value, read)

    result: list[Statement] = []
    for statement in code:
        match statement := walk.with_values(statement, read):
            case Declare(buffer) if buffer in scalars:
                pass
            case Store(buffer, _, value, adds) if buffer in scalars:
                old = scalars[buffer]
                result.append(Let(old, Apply(Op.ADD, (old, value), old.kind) if adds else value))
            case _:
                result.append(walk.with_blocks(statement, lambda x: _with_scalars(x, scalars)))
    return tuple(result)


def flattened(code: Code) -> Code:
    """Make one loop of a nest that visits whole buffers in order, so a short axis costs nothing."""
    return tuple(flat(each) or walk.with_blocks(each, flattened) for each in code)


def flat(statement: Statement) -> For | None:
    if not isinstance(statement, For) or statement.is_part:
        return None
    if not _is_plain(statement, () if any(x.place for x in statement.totals) else statement.totals):
        return None
    nest = [statement]
    while len(nest[-1].body) == 1 and isinstance(inner := nest[-1].body[0], For):
        nest.append(inner)
    body, cell = nest[-1].body, tuple(loop.variable for loop in nest)
    shape = tuple(loop.stop for loop in nest if loop.stop and loop.start == ZERO)
    if len(nest) < 2 or len(shape) < len(nest) or any(isinstance(each, For) for each in body):
        return None
    position = Variable(cell[0].hint, cell[0].kind)

    def positions(buffer: Buffer, at: tuple[Expression, ...]) -> tuple[Expression, ...]:
        return (
            (position,) if at == cell and buffer.shape == shape and not buffer.is_as_given else at
        )

    def change(value: Expression) -> Expression:
        if isinstance(value, Load):
            value = replace(value, at=positions(value.buffer, value.at))
        return with_operands(value, change)

    moved = (replace(x, at=positions(x.buffer, x.at)) if isinstance(x, Store) else x for x in body)
    body = tuple(walk.with_values(each, change) for each in moved)
    if walk.reads(body).intersection(cell):
        return None
    axes = tuple(axis for loop in nest for axis in loop.counts)
    return For(position, volume(shape), body, Order.INDEPENDENT, axes, totals=statement.totals)
