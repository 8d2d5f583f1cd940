"""Which of a loop's variables are sure to spoil a result, once any entry of theirs is spoilt.

Such a loop need not run to its end. A value *covers* another if, whenever some entry of the other
is spoilt, so is some entry of its own. Variables are *lasting* if their next values cover them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hilbertc.ir import build, walk
from hilbertc.ir.build import ZERO, apply
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Kind, Loop, Node
from hilbertc.ir.operands import Gather, Scatter, Select
from hilbertc.ir.operations import Op

_USING_ALL = frozenset(
    {Op.BROADCAST, Op.STACK, Op.CUMULATE, Op.MOST, Op.LEAST, Op.SOLVE, Op.BUILD, Op.REDUCE, Op.MARK}
)
Covered = dict[Node, frozenset[Node]]  # the `carried` and `result` nodes that each value covers
Levels = dict[int, frozenset[int]]  # for each loop, the indices that it reads from outside


class Doom(NamedTuple):
    """What is sure to be kept, provided that the axes on its way are not empty."""

    loops: set[int]  # those of which some result is
    variables: set[Node]
    proviso: Node


def doomed(nodes: Sequence[Node], results: Sequence[Node]) -> Doom:
    """`nodes` are in order, and are all that may be spoilt."""
    covered: Covered = {}
    around = {x.args[0].attr.id: x.indices for x in nodes if x.op == Op.RESULT}
    for node in nodes:
        if node.kind is Kind.REAL and all(map(_is_known_early, _sizes(node))):
            covered[node] = _covered_by(node, covered, around)
    kept: dict[int, set[int]] = {}  # by loop, the positions of its results that are
    variables: set[Node] = set()
    work = list(results)
    for value in work:
        for result in (x for x in covered.get(value, ()) if x.op == Op.RESULT):
            loop = Loop.of(result.args[0])
            kept.setdefault(loop.id, set()).add(loop.position(result.attr))
            for at in sorted(_lasting(loop, kept[loop.id], covered)):
                if loop.variables[at] not in variables:
                    variables.add(loop.variables[at])
                    work.append(loop.nexts[at])
    on_the_way = walk.ordered(work, lambda x: _operands(x) if covered.get(x) else ())
    found = {size for x in on_the_way if covered.get(x) for size in _sizes(x)}
    sizes = sorted(found, key=lambda size: size.key)
    return Doom(set(kept), variables, build.both(apply(Op.LT, ZERO, size) for size in sizes))


def _sizes(node: Node) -> tuple[Node, ...]:
    return (*node.shape, *(node.args[0].args if node.op == Op.REDUCE else ()))


def _is_known_early(size: Node) -> bool:
    is_fixed = not size.loops and not size.indices
    return is_fixed and not any(x.op == Op.RESULT for x in walk.ordered([size], _operands))


def _operands(node: Node) -> Sequence[Node]:
    if node.op != Op.RESULT:
        return node.args
    loop = Loop.of(node.args[0])
    return [x[loop.position(node.attr)] for x in (loop.firsts, loop.nexts)]


def _lasting(loop: Loop, among: set[int], covered: Covered) -> set[int]:
    """Return the most positions among some whose variables hand each NaN on to one another."""
    while True:
        passed = frozenset[Node]().union(*(covered.get(loop.nexts[at], ()) for at in among))
        left = {at for at in among if loop.variables[at] in passed or _records(loop, at, covered)}
        if left == among:
            return left
        among = left


def _records(loop: Loop, at: int, covered: Covered) -> bool:
    """Return whether a table starts unspoilt and has each row written once, as in a `scan`."""
    if loop.nexts[at].op != Op.SCATTER or loop.firsts[at] in covered:
        return False
    update = Scatter.of(loop.nexts[at])
    return update.table is loop.variables[at] and loop.counter in update.indices.values()


def _covered_by(node: Node, covered: Covered, around: Levels) -> frozenset[Node]:
    def of(*values: Node) -> frozenset[Node]:
        return frozenset[Node]().union(*(covered.get(x, ()) for x in values))

    if node.op == Op.CARRIED:
        return frozenset([node])
    if node.op == Op.RESULT:
        loop = Loop.of(node.args[0])
        at = loop.position(node.attr)
        return (of(loop.firsts[at]) if _lasting(loop, {at}, covered) else of()) | {node}
    if node.op == Op.SELECT:
        test, then, otherwise = Select.of(node)
        always = of(*_used_either_way(Select.of(node)))
        if test.rank or test.indices:
            return always
        arms = (then, test), (otherwise, apply(Op.NOT, test))
        own = {x for arm, taken in arms for x in of(arm) if _runs_only_if(x, taken)}
        return of(then) & of(otherwise) | own | always
    if node.op == Op.SCATTER:
        update = Scatter.of(node)
        old = build.gather(update.table, update.ok, update.indices)
        is_used = old in walk.ordered([update.value], _arithmetic_operands)
        return of(update.table) if update.adds or is_used else of()
    if node.op == Op.GATHER:
        return of(node.args[0]) if _reads_all(Gather.of(node), around) else of()
    if node.op == Op.EINSUM:
        has_diagonal = any(len(set(x)) < len(x) for x in node.attr[0])
        has_mask = any(x.kind is Kind.MASK for x in node.args)
        return of() if has_diagonal or has_mask else of(*node.args)
    if node.op == Op.FROZEN:
        return of(node.args[0])
    return of(*(node.args if node.op in _USING_ALL else _arithmetic_operands(node)))


def _arithmetic_operands(node: Node) -> Sequence[Node]:
    """Return what spoils the same entry of a node."""
    if node.op == Op.POW:
        return node.args[:1] if node.args[1].constant else ()
    is_arithmetic = node.op in ENTRYWISE and node.kind is Kind.REAL and node.op != Op.SELECT
    return node.args if is_arithmetic else ()


def _used_either_way(choice: Select) -> set[Node]:
    """Return what both arms use, and what is compared if the arm that a NaN takes uses it."""
    test = choice.condition
    compared = test.args if test.op in (Op.LT, Op.LE, Op.EQ) else ()
    then, otherwise = (walk.ordered([arm], _arithmetic_operands) for arm in choice[1:])
    return set(otherwise) & {*then, *compared}


def _runs_only_if(value: Node, condition: Node) -> bool:
    if value.op != Op.RESULT:
        return False
    return set(build.conjuncts(condition)) <= set(build.conjuncts(Loop.of(value.args[0]).live))


def _reads_all(read: Gather, around: Levels) -> bool:
    """Return whether each axis that is read has an index to itself, which runs over all of it."""
    fixed = read.table.indices.union(*(around.get(each, ()) for each in read.table.loops))
    is_whole = all(
        x.op == Op.INDEX and x.args[0] is read.table.shape[axis] and x.attr not in fixed
        for axis, x in read.indices.items()
    )
    return is_whole and len(set(read.indices.values())) == len(read.indices)
