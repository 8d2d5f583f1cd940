"""The check that an implicit derivative was found, which `hilbertc.differentiate` fills in."""

from hilbertc.expand.use import Use
from hilbertc.ir import build, walk
from hilbertc.ir.derivatives import unconverged
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op


def check_convergence(use: Use, derivative: Node) -> None:
    """Make the doorway raise if a derivative passes a fixed point, and cannot be found there."""
    value, source = derivative.args
    if any(x.op == Op.LOOP and x.attr.is_fixed_point for x in walk.ordered([value])):
        message = unconverged(source.attr[0], use.context.line(use.span))
        use.context.check(build.apply(Op.CONVERGES, derivative), message)
