"""Telling the f of a fixed point from what its search does besides.

The first step of the loop is f alone. Later ones may go elsewhere, which no derivative follows.
"""

from collections.abc import Sequence

from hilbertc.ir import build
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operations import Op


def after_the_first(counter: Node, condition: Node, other: Node, usual: Node) -> Node:
    """Return a next value that is `other` where a condition holds, except in the first step."""
    return build.apply(Op.SELECT, build.both([condition, _is_later(counter)]), other, usual)


def images_of(loop: Loop) -> Sequence[Node]:
    """Return a loop's next values. Those of a fixed point are the usual ones."""

    def has_other(node: Node) -> bool:
        return node.op == Op.SELECT and _is_later(loop.counter) in build.conjuncts(node.args[0])

    return [x.args[2] if loop.is_fixed_point and has_other(x) else x for x in loop.nexts]


def _is_later(counter: Node) -> Node:
    return build.apply(Op.LT, build.ZERO, counter)
