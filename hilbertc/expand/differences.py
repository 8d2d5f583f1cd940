"""The distance between two bounds, with what they share cancelled.

`x[t : t + 3]` and `x[i · n : (i + 1) · n]` have lengths that no iteration changes, which shows only
once the bounds are multiplied out. Bounds are checked to be integers, for which that is exact.
"""

from collections import Counter
from functools import partial, reduce
from operator import attrgetter

from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op

# The factor of each product of atoms. The product of none is 1.
Polynomial = dict[tuple[Node, ...], int]
_ARITHMETIC = (Op.ADD, Op.SUB, Op.MUL, Op.NEG)
_MOST_TERMS = 16
_MOST_FACTORS = 4


def difference(stop: Node, start: Node) -> Node:
    """Return stop − start, for two scalars."""
    if start is build.ZERO:
        return stop
    plain, total = build.apply(Op.SUB, stop, start), build.ZERO
    for atoms, factor in sorted(_expanded(plain).items(), key=lambda term: term[1] < 0):
        factors = [build.const(abs(factor))] * (abs(factor) != 1 or not atoms) + list(atoms)
        term = reduce(partial(build.apply, Op.MUL), factors)
        is_first = total is build.ZERO and factor > 0
        total = term if is_first else build.apply(Op.ADD if factor > 0 else Op.SUB, total, term)
    return total


def _expanded(value: Node) -> Polynomial:
    found: dict[Node, Polynomial] = {}
    for node in walk.ordered([value], lambda x: x.args if x.op in _ARITHMETIC else ()):
        terms: Polynomial = {(node,): 1}
        if node.op == Op.CONST and node.kind is Kind.INTEGER:
            terms = {(): node.low}
        elif node.op in _ARITHMETIC:
            made = _combined(node.op, *(found[each] for each in node.args))
            if len(made) <= _MOST_TERMS and all(len(x) <= _MOST_FACTORS for x in made):
                terms = made if all(abs(x) < 2**53 for x in made.values()) else terms
        found[node] = {atoms: factor for atoms, factor in terms.items() if factor}
    return found[value]


def _combined(op: Op, *operands: Polynomial) -> Polynomial:
    total: Counter[tuple[Node, ...]] = Counter()
    first, last = operands[0], operands[-1]
    if op == Op.MUL:
        for left, a in first.items():
            for right, b in last.items():
                total[tuple(sorted(left + right, key=attrgetter("key")))] += a * b
        return total
    total.update({} if op == Op.NEG else first)
    (total.update if op == Op.ADD else total.subtract)(last)
    return total
