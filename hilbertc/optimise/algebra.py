"""Identities of entrywise arithmetic and logic. A real `x · 0` stays: x may be inf or NaN."""

import math

from hilbertc.ir import build, walk
from hilbertc.ir.build import ONE, ZERO, apply, const
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op, Reduction
from hilbertc.optimise.onehots import cell_of, hot_index
from hilbertc.optimise.rules import Family

RULES = Family()


@RULES.on(*ENTRYWISE)
def broadcast_last(node: Node) -> Node | None:
    """f(broadcast x) = broadcast f(x), and an operand need not be spread over leading axes."""

    def bare(arg: Node) -> Node:
        if arg.op != Op.BROADCAST or build.may_lengthen(arg):
            return arg
        trailing = arg.attr == tuple(range(arg.rank - len(arg.attr), arg.rank))
        return arg.args[0] if trailing else arg

    if (args := tuple(map(bare, node.args))) != node.args:
        return apply(node.op, *args)
    spread = [arg for arg in args if arg.rank]
    layouts = {(x.attr, x.shape, x.args[0].shape) if x.op == Op.BROADCAST else None for x in spread}
    if len(layouts) != 1 or None in layouts:
        return None
    inner = apply(node.op, *(arg.args[0] if arg.rank else arg for arg in args))
    return build.broadcast(inner, node.shape, spread[0].attr)


@RULES.on(Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.POW)
def neutral_operand(node: Node) -> Node | None:
    """x · 1 = x / 1 = x¹ = x − 0 = x, and x + 0 = x where x cannot be −0."""
    a, b = node.args
    if node.op == Op.ADD:
        integer = node.kind is Kind.INTEGER
        return a if integer and b is ZERO else b if integer and a is ZERO else None
    if b is (ZERO if node.op == Op.SUB else ONE):
        return a
    return b if node.op == Op.MUL and a is ONE else None


@RULES.on(Op.REDUCE)
def zero_added_in_a_sum(node: Node) -> Node | None:
    """Σ c · (x + 0) = Σ c · x. Adding 0 changes only a −0, and a sum starts from +0."""
    if node.attr is not Reduction.SUM:
        return None
    index, term = node.args

    def parts(x: Node) -> tuple[Node, ...]:
        """Return the operands in which the sign of a zero can decide only that of another zero."""
        if x.kind is not Kind.REAL or index.attr not in x.indices:
            return ()
        return x.args[1:] if x.op == Op.SELECT else x.args if x.op in (Op.ADD, Op.MUL) else ()

    changed: dict[Node, Node] = {}
    for x in walk.ordered([term], parts):
        own = {each: changed[each] for each in parts(x)}
        if x.op == Op.ADD and ZERO in own:
            changed[x] = own[x.args[x.args[0] is ZERO]]
        else:
            changed[x] = build.rebuilt(x, [own.get(each, each) for each in x.args])
    return build.rebuilt(node, [index, changed[term]]) if changed[term] is not term else None


@RULES.on(Op.MUL)
def integer_times_zero(node: Node) -> Node | None:
    """n · 0 = 0 where the product is an integer, and so neither NaN nor −0."""
    return ZERO if node.kind is Kind.INTEGER and ZERO in node.args else None


@RULES.on(Op.NOT, Op.NEG)
def double_negation(node: Node) -> Node | None:
    """¬¬m = m, and −(−x) = x."""
    return node.args[0].args[0] if node.args[0].op == node.op else None


@RULES.on(Op.NE, Op.LT)
def mask_of_mask(node: Node) -> Node | None:
    """[m ≠ 0] = [0 < m] = m."""
    a, b = node.args if node.op == Op.NE else node.args[::-1]
    return a.args[0] if a.op == Op.NUMBER and b is ZERO else None


@RULES.on(Op.AND)
def repeated_conjunct(node: Node) -> Node | None:
    """m ∧ n = m where m already includes n."""
    for a, b in (node.args, node.args[::-1]):
        if set(build.conjuncts(b)) <= set(build.conjuncts(a)):
            return a
    return None


@RULES.on(Op.SELECT)
def plain_condition(node: Node) -> Node | None:
    """if ¬m then a else b = if m then b else a, and if m then n else 0 = m ∧ n for a mask n."""
    mask, a, b = node.args
    if mask.op == Op.NOT:
        return apply(Op.SELECT, mask.args[0], b, a)
    return apply(Op.AND, mask, a) if b is build.FALSE else None


@RULES.on(Op.SELECT)
def choice_by_cells(node: Node) -> Node | None:
    """if k ≠ i then a else b = if e(i) then b else a, and e(i) ∨ e(j) chooses twice."""
    mask, a, b = node.args
    if mask.op == Op.NE and mask.rank == 1 and hot_index(hot := apply(Op.EQ, *mask.args)):
        return apply(Op.SELECT, hot, b, a)
    if mask.op == Op.OR and b.shape == node.shape and all(map(_names_cells, mask.args)):
        return apply(Op.SELECT, mask.args[1], a, apply(Op.SELECT, mask.args[0], a, b))
    return None


def _names_cells(mask: Node) -> bool:
    parts = walk.ordered([mask], lambda x: x.args if x.op == Op.OR else ())
    return all(x.op == Op.OR or cell_of(x, x.rank) for x in parts)


@RULES.on(Op.EQ, Op.NE)
def shifted_one_hot(node: Node) -> Node | None:
    """[k − i = 0] = [k = i], and [k + c = i] = [k = i − c] for integer c and i."""
    for ids, index in (node.args, node.args[::-1]):
        if ids.op not in (Op.ADD, Op.SUB) or ids.args[0].op != Op.IOTA or index.rank:
            continue
        k, c = ids.args
        if not c.rank and ids.op == Op.SUB and index is ZERO:
            return apply(node.op, k, c)
        if not c.rank and ids.kind is Kind.INTEGER:
            back = apply(Op.SUB if ids.op == Op.ADD else Op.ADD, index, c)
            if index.kind is not Kind.INTEGER:  # a tiny fraction must not be rounded away
                back = apply(
                    Op.SELECT, apply(Op.EQ, apply(Op.FLOOR, index), index), back, const(-1)
                )
            return apply(node.op, k, back)
    return None


@RULES.on(Op.SELECT)
def mask_as_number(node: Node) -> Node | None:
    """if m then 1 else 0 = m, as a number."""
    mask, a, b = node.args
    return mask if a is ONE and b is ZERO else None


@RULES.on(Op.ARGMAX, Op.COUNT, Op.MOST, Op.LEAST)
def reduction_of_one_hot(node: Node) -> Node | None:
    """Of e(i), argmax = i and sum = most = 1, or 0 if i is no position; least = 0 if n > 1."""
    (x,) = node.args
    if not (index := hot_index(x.args[0] if x.op == Op.NUMBER else x)):
        return None
    size = x.shape[-1]
    integer, ok = build.position(index, size)
    if node.op == Op.ARGMAX:
        return apply(Op.SELECT, ok, integer, ZERO)
    if node.op == Op.COUNT:
        return ok
    if node.op == Op.LEAST:
        ok = build.both([ok, apply(Op.EQ, size, ONE)])
    of_none = const(math.inf if node.op == Op.LEAST else -math.inf)
    return apply(Op.SELECT, apply(Op.LT, ZERO, size), build.number(ok), of_none)


@RULES.on(Op.COUNT)
def count_of_nothing(node: Node) -> Node | None:
    """A mask that never holds has a count of 0."""
    (x,) = node.args
    return ZERO if x.op == Op.BROADCAST and x.args[0] is build.FALSE else None


@RULES.on(Op.SELECT)
def nested_masking(node: Node) -> Node | None:
    """m · (n · x) = (m ∧ n) · x."""
    mask, a, b = node.args
    if b is ZERO and a.op == Op.NUMBER:
        return apply(Op.AND, mask, a.args[0])
    # Scalar branches stay nested, so that the inner one is not evaluated needlessly.
    if b is ZERO and a.op == Op.SELECT and a.args[2] is ZERO and (mask.rank or a.args[0].rank):
        return apply(Op.SELECT, apply(Op.AND, mask, a.args[0]), a.args[1], ZERO)
    return None


@RULES.on(Op.SELECT)
def choice_of_one_hots(node: Node) -> Node | None:
    """if c then e(i) else e(j) = e(if c then i else j)."""
    mask, a, b = node.args
    if mask.rank or a.rank != 1 or b.rank != 1:
        return None
    i, j = hot_index(a), hot_index(b)
    return apply(Op.EQ, apply(Op.IOTA, *a.shape), apply(Op.SELECT, mask, i, j)) if i and j else None


@RULES.on(Op.MOST, Op.LEAST)
def extreme_of_copies(node: Node) -> Node | None:
    """The greatest of n copies of x is x, or −inf if n = 0. Likewise the least."""
    (x,) = node.args
    if x.op != Op.BROADCAST or node.rank in x.attr:
        return None
    one = build.broadcast(x.args[0], node.shape, x.attr)
    of_none = const(-math.inf if node.op == Op.MOST else math.inf)
    return apply(Op.SELECT, apply(Op.LT, ZERO, x.shape[-1]), one, of_none)


@RULES.on(Op.CUMULATE)
def running_count(node: Node) -> Node | None:
    """The running sum of ones is 1, 2, 3, …"""
    (x,) = node.args
    if x.op == Op.BROADCAST and x.args[0] is ONE:
        return apply(Op.ADD, apply(Op.IOTA, x.shape[-1]), ONE)
    return None


@RULES.on(Op.ADD, Op.SUB)
def cancelled_shift(node: Node) -> Node | None:
    """(i + a) − a = i for an integer tensor i."""
    x, a = node.args
    undone = {x.op, node.op} == {Op.ADD, Op.SUB} and x.args[1] is a
    return x.args[0] if undone and node.kind is Kind.INTEGER else None
