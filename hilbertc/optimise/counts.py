"""Using a number as an integer, once a check has shown that it is a count.

After `[… for s < n]` has accepted the argument n, `min(s + 1, n − 1)` is an integer too, and is
proved to be a position.
"""

from dataclasses import replace

from hilbertc.ir import walk
from hilbertc.ir.build import TRUE
from hilbertc.ir.nodes import Function, Kind, Node
from hilbertc.ir.operands import Check
from hilbertc.ir.operations import Op


def counts_as_integers(function: Function) -> Function | None:
    """Return the function with one more such number replaced after its check, if there is one."""
    for at, effect in enumerate(function.effects, 1):
        if any(node.op == Op.LOOP for node in walk.ordered([effect])):
            return None  # a loop is one node, for its checks and for its results
        if not (count := _checked_count(effect)):
            continue
        later = (*function.effects[at:], *function.results)
        changed = walk.substituted(later, {count.args[0]: count, count: count})
        if any(changed[root] is not root for root in later):
            rest = walk.updated(replace(function, effects=function.effects[at:]), changed)
            effects = walk.effective((*function.effects[:at], *rest.effects))
            return replace(rest, effects=effects, names=function.names | rest.names)
    return None


def _checked_count(effect: Node) -> Node | None:
    """Return `natural(x)`, if an effect always checks that an argument x equals it."""
    if effect.op != Op.CHECK:
        return None
    live, holds, _, _ = Check.of(effect)
    if live is not TRUE or holds.op != Op.EQ or any(each.rank for each in effect.args):
        return None
    count, x = holds.args
    is_count = count.op == Op.NATURAL and count.args[0] is x
    return count if is_count and x.op == Op.PARAM and x.kind is Kind.REAL else None
