"""Random numbers: `subseed` and `uniform`, which hash their arguments with SplitMix64."""

from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor
from hilbertc.ir import bounds, build
from hilbertc.ir.build import ZERO, apply
from hilbertc.ir.nodes import EXACT, Kind, Node
from hilbertc.ir.operations import Op


def subseed(use: Use) -> Tensor:
    wholes = [_whole(use, build.number(each)) for each in use.nodes()]
    state = ZERO
    for each in use.context.aligned(wholes, use.span):
        state = apply(Op.MIX, state, each)
    return Tensor(apply(Op.TOP, state))


def uniform(use: Use) -> Tensor:
    return Tensor(apply(Op.MUL, subseed(use).node, build.const(1 / EXACT)))


def _whole(use: Use, x: Node) -> Node:
    """Return an argument as an integer, once it is checked, unless its range is known."""
    whole, tests = apply(Op.TRUNC, x), []
    if x.kind is not Kind.WHOLE:
        tests += [apply(Op.EQ, whole, x), apply(Op.LE, x, build.const(EXACT))]
    if not bounds.at_most(ZERO, x):
        tests.append(apply(Op.LE, ZERO, x))
    if tests:
        complaint = f"`{use.builtin.name}` takes whole numbers from 0 to 2^53, not {{}}"
        use.context.check(build.both(tests), f"{complaint} ({use.context.line(use.span)})", x)
    return whole
