"""An infinite derivative that any factor of 0 outweighs, as that of p · ln(p) at 0 is.

It grows only like a logarithm. So if p has a derivative of 0, as a softmax has at a forbidden
action, the limit is 0, and not the NaN that `0 · inf` gives. A huge finite number stands in for it
along the chain rule, and what is left of that in the end is made to overflow.
"""

from hilbertc.expand.context import Context
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor
from hilbertc.ir import build, walk
from hilbertc.ir.build import apply
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op

_STAND_IN = 2.0**760
_SCALE = 2.0**512  # a power of two, which changes no digit of a number that it leaves finite


def weak_infinity(use: Use) -> Tensor:
    """No two are equal, since inf − inf must not look like an ordinary number."""
    known = use.context.weak_infinities
    node = build.const(_STAND_IN * (1 + len(known) * 2.0**-20))
    known.add(node)
    return Tensor(node)


def with_infinities(context: Context, derivative: Node) -> Node:
    """Return a derivative that is infinite wherever such a stand-in has reached it."""
    known = context.weak_infinities
    if not known or known.isdisjoint(walk.ordered([derivative])):
        return derivative
    return apply(Op.MUL, apply(Op.MUL, derivative, build.const(_SCALE)), build.const(1 / _SCALE))
