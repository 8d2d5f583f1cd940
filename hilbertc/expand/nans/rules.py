"""The stamps of an operation's result, from those of its operands.

An entry's stamp is the greatest, and so the earliest, of all that went into it. It is 0 if no NaN
did. A value's stamps have its last axes, and may lack the first ones.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce

from hilbertc.expand.nans.sites import entries_made
from hilbertc.ir import build
from hilbertc.ir.build import ONE, TRUE, ZERO, apply
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operands import Scatter
from hilbertc.ir.operations import Op, Reduction
from hilbertc.ir.primitives import free_axes, letter_sizes

OVER_LAST_AXIS = (Op.MOST, Op.LEAST, Op.ARGMAX, Op.COUNT)
Rule = Callable[[Node, Sequence[Node]], Node]


def is_spoilt(stamp: Node) -> Node:
    return apply(Op.LT, ZERO, stamp)


def is_nan(value: Node) -> Node:
    return apply(Op.NE, value, value)


def joined(stamps: Iterable[Node]) -> Node:
    distinct = [x for x in dict.fromkeys(stamps) if x is not ZERO]
    return reduce(partial(apply, Op.MAX), distinct) if distinct else ZERO


def where(mask: Node, stamp: Node, otherwise: Node = ZERO) -> Node:
    return stamp if stamp is otherwise else apply(Op.SELECT, mask, stamp, otherwise)


def earliest(stamp: Node) -> Node:
    """Return one stamp for all the entries."""
    return build.extreme(Op.MOST, stamp)


def all_over(stamp: Node, scalar: Node) -> Node:
    """Join one stamp to a table's, in a way that costs nothing while it is 0."""
    if scalar is ZERO or scalar.rank or not stamp.rank:
        return joined([stamp, scalar])
    return where(is_spoilt(scalar), joined([stamp, scalar]), stamp)


def passed_on(node: Node, given: Sequence[Node], own: Node = ZERO) -> Node:
    """Return a node's stamps: those `given` by its operands, and its `own` where they give none."""
    if node.op == Op.SCATTER:
        return _scatter(node, given, own)
    if all(each is ZERO for each in given):
        return own
    if rule := _RULES.get(node.op):
        return or_else(rule(node, given), own)
    return or_else(joined(given if node.op in ENTRYWISE else map(earliest, given)), own)


def handed_out(site: Node, stamp: Node) -> Node:
    """Return a site's own stamps, for the entries that it makes."""
    return where(is_nan(entries_made(site)), stamp)


def or_else(stamp: Node, own: Node) -> Node:
    return stamp if own is ZERO else where(is_spoilt(stamp), stamp, own)


def _full(stamp: Node, value: Node) -> Node:
    return build.broadcast(stamp, value.shape)


def _select(node: Node, given: Sequence[Node]) -> Node:
    return all_over(where(node.args[0], *given[1:]), given[0])


def _logic(node: Node, given: Sequence[Node]) -> Node:
    """An operand that settles the matter drops the other, unless it is spoilt itself."""
    stamp = joined(given)
    for at, operand in enumerate(node.args):
        if given[1 - at] is not ZERO:
            is_open = operand if node.op == Op.AND else apply(Op.NOT, operand)
            stamp = where(apply(Op.OR, is_open, is_spoilt(given[at])), stamp)
    return stamp


def _power(node: Node, given: Sequence[Node]) -> Node:
    """x⁰ and 1ˣ are 1, even if x is NaN."""
    if node.args[1].constant:
        return given[0]
    has_nan = apply(Op.OR, *map(is_nan, node.args))
    return where(apply(Op.OR, is_nan(node), apply(Op.NOT, has_nan)), joined(given))


def _broadcast(node: Node, given: Sequence[Node]) -> Node:
    stamp = given[0]
    places = node.attr[len(node.attr) - stamp.rank :]
    return build.broadcast(stamp, node.shape, places) if stamp.rank else stamp


def _stack(node: Node, given: Sequence[Node]) -> Node:
    return apply(Op.STACK, node.args[0], *map(_full, given[1:], node.args[1:]))


def _over_last_axis(node: Node, given: Sequence[Node]) -> Node:
    return apply(Op.MOST, _full(given[0], node.args[0]))


def _cumulate(node: Node, given: Sequence[Node]) -> Node:
    """A running sum has the stamp of its first spoilt term."""
    stamp = _full(given[0], node)
    count = apply(Op.CUMULATE, build.number(is_spoilt(stamp)))
    first = apply(Op.MOST, where(apply(Op.EQ, count, ONE), stamp))
    return where(is_spoilt(count), build.broadcast(first, node.shape, range(first.rank)))


def _argsort(node: Node, given: Sequence[Node]) -> Node:
    """A NaN goes last, so it spoils only the position that names it."""
    rows = {axis: build.coordinates(node.shape, axis) for axis in range(node.rank - 1)}
    return build.gather(_full(given[0], node), TRUE, rows | {node.rank - 1: node})


def _solve(node: Node, given: Sequence[Node]) -> Node:
    """Each column of the right side is solved for by itself."""
    sides = build.broadcast(_full(given[1], node), node.shape[::-1], range(node.rank)[::-1])
    return joined([earliest(given[0]), apply(Op.MOST, sides) if given[1].rank else given[1]])


def _einsum(node: Node, given: Sequence[Node]) -> Node:
    """An operand's stamps meet only the masks, so a plain product of matrices costs no product."""
    inputs, output = node.attr
    sizes, found = letter_sizes(node.args, inputs), []

    def laid(x: Node, own: str, letters: str) -> Node:
        distinct = "".join(dict.fromkeys(own))
        x = x if distinct == own else build.einsum([(x, own)], distinct)
        places = [letters.index(each) for each in distinct]
        return build.broadcast(x, [sizes[each] for each in letters], places)

    for operand, own, stamp in zip(node.args, inputs, given, strict=True):
        if stamp is ZERO:
            continue
        masks = [  # two spoilt masks must not drop each other
            (x, letters)
            for x, letters, its in zip(node.args, inputs, given, strict=True)
            if x.kind is Kind.MASK and (operand.kind is not Kind.MASK or its is ZERO)
        ]
        own = own[len(own) - stamp.rank :]
        met = dict.fromkeys(own + "".join(letters for _, letters in masks))
        kept = "".join(x for x in output if x in met)
        letters = kept + "".join(x for x in met if x not in output)
        terms = where(build.both(laid(*x, letters) for x in masks), laid(stamp, own, letters))
        for _ in letters[len(kept) :]:
            terms = apply(Op.MOST, terms)
        others = (size for x, size in sizes.items() if x not in met and x not in output)
        terms = where(build.both(apply(Op.LT, ZERO, size) for size in others), terms)
        found.append(laid(terms, kept, output) if kept else terms)
    return joined(found)


def _gather(node: Node, given: Sequence[Node]) -> Node:
    table, ok, *indices = node.args
    read = ZERO if given[0] is ZERO else build.rebuilt(node, [_full(given[0], table), ok, *indices])
    return joined([read, _of_places(joined(given[1:]), node.shape, max(x.rank for x in indices))])


def _of_places(stamp: Node, shape: Sequence[Node], depth: int) -> Node:
    """Spread the stamps of indices, which have `depth` axes, over the rows that they name."""
    return build.broadcast(stamp, shape, range(depth - stamp.rank, depth)) if stamp.rank else stamp


def _scatter(node: Node, given: Sequence[Node], own: Node) -> Node:
    update, table = Scatter.of(node), _full(given[0], node)
    shape, ok, indices = update.written, update.ok, update.indices
    stamp = joined([given[2], _of_places(joined([given[1], *given[3:]]), shape, update.depth)])
    old = build.gather(table, ok, indices) if update.adds and given[0] is not ZERO else ZERO
    if not (update.adds and update.depth):
        return build.scatter(table, ok, or_else(joined([old, stamp]), own), indices, adds=False)
    # A cell may be named twice. So write only spoilt entries, and a site's own stamps first.
    indices = {axis: _of_places(x, shape, update.depth) for axis, x in indices.items()}
    for at, axis in enumerate(free_axes(node, tuple(indices)), update.depth):
        indices[axis] = build.coordinates(shape, at)
    for each in (own, joined([old, stamp])):
        if each is not ZERO:
            is_written = apply(Op.AND, _of_places(ok, shape, update.depth), is_spoilt(each))
            table = build.scatter(table, is_written, each, indices, adds=False)
    return table


def _binder(node: Node, given: Sequence[Node]) -> Node:
    """An index has the stamp of its count, which matters even if that is 0."""
    index, body = node.args
    if given[1] is ZERO:
        return given[0]
    if node.op == Op.BUILD:
        return joined([given[0], build.tabulated(index, _full(given[1], body))])
    return joined([given[0], build.reduced(Reduction.MOST, index, given[1])])


def _derivative(node: Node, given: Sequence[Node]) -> Node:
    """A NaN in what is differentiated is dropped wherever the derivative is a number."""
    value, _ = node.args

    def spread(x: Node) -> Node:
        return _of_places(x, node.shape, value.rank)

    is_kept = apply(Op.OR, is_nan(node), apply(Op.NOT, spread(is_nan(value))))
    return or_else(where(is_nan(node), given[1]), where(is_kept, spread(given[0])))


_RULES: dict[Op, Rule] = {
    **dict.fromkeys((Op.AND, Op.OR), _logic),
    **dict.fromkeys(OVER_LAST_AXIS, _over_last_axis),
    **dict.fromkeys((Op.BUILD, Op.REDUCE), _binder),
    Op.SELECT: _select,
    Op.POW: _power,
    Op.BROADCAST: _broadcast,
    Op.STACK: _stack,
    Op.CUMULATE: _cumulate,
    Op.ARGSORT: _argsort,
    Op.SOLVE: _solve,
    Op.EINSUM: _einsum,
    Op.GATHER: _gather,
    Op.DERIVATIVE: _derivative,
    Op.CONVERGES: lambda *_: ZERO,  # a derivative is NaN because this failed, not the reverse
    Op.MARK: lambda _, given: given[1],
    Op.FROZEN: lambda _, given: given[0],
}
