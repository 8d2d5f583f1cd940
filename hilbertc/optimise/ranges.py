"""Rewrites that follow from a value being an integer and from its range."""

from hilbertc.ir import build, walk
from hilbertc.ir.bounds import at_most
from hilbertc.ir.build import FALSE, TRUE, ZERO, apply
from hilbertc.ir.draws import drawn_below
from hilbertc.ir.implications import implies
from hilbertc.ir.nodes import EXACT, LARGEST_COUNT, Kind, Node
from hilbertc.ir.operands import Gather
from hilbertc.ir.operations import Op
from hilbertc.optimise.rules import Family

RULES = Family()
_DEEPEST_INTEGER = 4
_TESTS = frozenset({Op.NOT, Op.AND, Op.EQ, Op.NE, Op.LT, Op.LE})


@RULES.on(Op.INSIDE)
def index_in_range(node: Node) -> Node | None:
    """An index needs only the tests that cannot be proved."""
    i, size = node.args
    if at_most(ZERO, i) and at_most(i, size, 1):
        return TRUE
    if at_most(ZERO, i, positive=size) and at_most(i, size, 1, positive=size):
        return apply(Op.LT, ZERO, size)
    return apply(Op.LT, i, size) if at_most(ZERO, i) else None


@RULES.on(Op.EQ, Op.NE, Op.LT, Op.LE)
def known_comparison(node: Node) -> Node | None:
    """A comparison of integer values that their ranges decide."""
    a, b = node.args
    if node.op in (Op.LT, Op.LE):
        gap = 1 if node.op == Op.LT else 0
        return TRUE if at_most(a, b, gap) else FALSE if at_most(b, a, 1 - gap) else None
    if a is b and a.kind is Kind.INTEGER:
        return build.truth(node.op == Op.EQ)
    return build.truth(node.op == Op.NE) if at_most(a, b, 1) or at_most(b, a, 1) else None


@RULES.on(Op.CHECK)
def check_that_its_condition_proves(node: Node) -> Node | None:
    """Nothing can fail in `if i > 0 then x[i − 1] else 0`, nor in `(i > 0) · x[i − 1]`."""
    live, holds, *values = node.args
    facts = [live]
    if holds.op == Op.OR:
        holds, excuse = holds.args
        facts.append(excuse.args[0] if excuse.op == Op.NOT else apply(Op.NOT, excuse))
    return build.rebuilt(node, [FALSE, TRUE, *values]) if implies(facts, holds) else None


@RULES.on(Op.CHECK)
def excuse_only_when_needed(node: Node) -> Node | None:
    """A check of a ∨ b is one of b where a fails, which spares the loop that b takes."""
    live, holds, *values = node.args
    if holds.op != Op.OR or holds.rank:
        return None
    usual, excuse = holds.args
    parts = walk.ordered([excuse], lambda x: x.args if x.op in _TESTS else ())
    if not any(x.op in (Op.COUNT, Op.REDUCE) for x in parts):
        return None
    return build.rebuilt(node, [build.both([live, apply(Op.NOT, usual)]), excuse, *values])


@RULES.on(Op.MIN, Op.MAX)
def known_extreme(node: Node) -> Node | None:
    """min(a, b) = a where a ≤ b."""
    for a, b in (node.args, node.args[::-1]):
        if at_most(a, b):
            return a if node.op == Op.MIN else b
    return None


@RULES.on(Op.FLOOR, Op.CEIL, Op.ROUND, Op.NATURAL)
def already_integer(node: Node) -> Node | None:
    """Rounding an integer value, or making a count of one that is a count, changes nothing."""
    (x,) = node.args
    if node.op != Op.NATURAL:
        return x if x.kind is Kind.INTEGER else None
    return x if at_most(ZERO, x) and x.high <= LARGEST_COUNT else None


@RULES.on(Op.TRUNC)
def index_from_draw(node: Node) -> Node | None:
    """Arithmetic on integers, literal tables of them and floor(n · uniform(…)) needs no reals."""
    return _as_integer(node.args[0])


@RULES.on(Op.EQ, Op.LE)
def draw_is_integer(node: Node) -> Node | None:
    """Such a value needs no test that it is an integer, nor that it is in a range that holds it."""
    a, b = map(_as_integer, node.args)
    if not a or not b or (a, b) == node.args:
        return None
    return TRUE if a is b or (node.op == Op.LE and at_most(a, b)) else None


def _as_integer(x: Node, depth: int = _DEEPEST_INTEGER) -> Node | None:
    """Return a value as an integer, if it is sure to be one."""
    if x.kind is not Kind.REAL:
        return x
    if drawn_below(x):
        return apply(Op.TRUNC, x)
    if x.op == Op.GATHER and (x.loops or x.indices):
        table, ok, indices = Gather.of(x)
        integers = _literal_integers(table)
        return integers and build.gather(integers, ok, indices)
    if x.op not in (Op.ADD, Op.SUB, Op.MUL, Op.MIN, Op.MAX, Op.SELECT) or not depth:
        return None
    args = []
    for arg in x.args:
        if not (integer := _as_integer(arg, depth - 1)):
            return None
        args.append(integer)
    result = apply(x.op, *args)
    return result if result.kind is Kind.INTEGER else None


def _literal_integers(table: Node) -> Node | None:
    """Return a table of integers that is written out, as one whose kind and range say so."""
    parts = walk.ordered([table], lambda x: x.args[1:] if x.op == Op.STACK else ())
    entries = [x for x in parts if x.op != Op.STACK]
    if not entries or any(x.op != Op.CONST or x.kind is not Kind.INTEGER for x in entries):
        return None
    low, high = min(0, *(x.low for x in entries)), max(x.high for x in entries)
    if high - low > LARGEST_COUNT:
        return None
    if not low:
        return apply(Op.MIN, apply(Op.NATURAL, table), build.const(high))
    above_low = apply(Op.NATURAL, apply(Op.SUB, table, build.const(low)))
    return apply(Op.ADD, apply(Op.MIN, above_low, build.const(high - low)), build.const(low))


@RULES.on(Op.MOD)
def position_on_a_ring(node: Node) -> Node | None:
    """mod(i + k, n) is an integer where i runs below n, since n is then not 0."""
    a, n = node.args
    if a.kind is not Kind.INTEGER or n.kind is not Kind.INTEGER or n.low != 0:
        return None
    shifted = walk.ordered([a], lambda x: x.args if x.op in (Op.ADD, Op.SUB) else ())
    if not any(x.op in (Op.INDEX, Op.COUNTER, Op.IOTA) and x.args[0] is n for x in shifted):
        return None
    return apply(Op.MOD, a, apply(Op.MAX, n, build.ONE))


@RULES.on(Op.FLOOR)
def integer_division(node: Node) -> Node | None:
    """floor(i / n) is a division of integers, where rounding cannot carry i / n to the next.

    Dividing by a power of 2 never rounds, and only drops bits.
    """
    if node.args[0].op != Op.DIV:
        return None
    i, n = node.args[0].args
    if n.op == Op.POW and n.args[0].constant == 2:
        times = n.args[1]
        return apply(Op.HALVED, i, times) if all(map(_is_natural, (i, times))) else None
    is_small = max(-i.low, i.high) < EXACT + (n.constant == 2)  # halving never rounds
    exact = i.kind is n.kind is Kind.INTEGER and n.low > 0 and is_small
    return apply(Op.QUOTIENT, i, n) if exact else None


def _is_natural(x: Node) -> bool:
    return x.kind is Kind.INTEGER and x.low >= 0 and x.high <= EXACT
