"""Doing a kernel's arithmetic on a short literal item by item, as in `state + dt · [v, a]`.

Otherwise the literal is stored, and read again. Outside a loop it lies in a result, where each
instance has its own row, and lanes can only read and write such rows one number at a time.
"""

from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Function, Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.plan.host import is_outermost

_ARITHMETIC = frozenset({Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.NEG})
_MOST_ITEMS = 8


def work_out_items(function: Function) -> Function | None:
    """Return the function with such literals, if it has any."""
    if not any(map(_is_short_literal, walk.ordered(function.roots))):
        return None
    users = walk.users(function.roots)

    def change(node: Node, args: list[Node]) -> Node:
        own = [new for old, new in zip(node.args, args, strict=True) if len(users[old]) == 1]
        literal = next(filter(_is_short_literal, own), None)
        is_vector = node.op in _ARITHMETIC and node.rank == 1 and node.kind is Kind.REAL
        if not (literal and is_vector and is_outermost(node)):
            return build.rebuilt(node, args)
        length, *items = literal.args
        changed = (build.apply(node.op, *(_item(x, at) for x in args)) for at in range(len(items)))
        return build.apply(Op.STACK, length, *changed)

    return walk.if_changed(function, change)


def _is_short_literal(node: Node) -> bool:
    is_short = node.op == Op.STACK and node.rank == 1 and 0 < len(node.args) - 1 <= _MOST_ITEMS
    return is_short and is_outermost(node)


def _item(x: Node, at: int) -> Node:
    if x.op == Op.STACK:
        return x.args[1 + at]
    return build.gather(x, build.TRUE, {0: build.const(at)}) if x.rank else x
