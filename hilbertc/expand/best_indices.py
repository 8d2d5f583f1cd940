"""`argmax` and `argmin` over indices: the values that the indices have at the first best term."""

from hilbertc.expand.comprehensions import Join, Terms
from hilbertc.expand.context import Context
from hilbertc.expand.values import Tensor, Value
from hilbertc.ir import build
from hilbertc.ir.build import TRUE, ZERO, apply
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op, Reduction

_LOWEST = build.const(float("-inf"))


def best_is_greatest(name: str, x: Node) -> Node:
    return apply(Op.NEG, x) if name == "argmin" else build.number(x)


def best_indices(name: str) -> Join:
    """Return how `argmax` or `argmin` joins the terms of a `for`.

    It works from the last index to the first, on the greatest term of all that lie further in.
    Those are the nodes that `most` of the same terms makes, so the two share one pass.
    """

    def join(context: Context, terms: Terms, term: Tensor) -> Value:
        top = apply(Op.SELECT, terms.kept, best_is_greatest(name, term.node), _LOWEST)
        has_terms, found = terms.kept, list[Node]()
        for index, start in reversed(terms.indices):
            best = build.reduced(Reduction.ARGMAX, index, top)
            top = build.reduced(Reduction.MOST, index, top)
            has_any = apply(Op.AND, has_terms, apply(Op.LT, ZERO, index.args[0]))
            if index.attr in has_terms.indices:
                best, has_any = _among(has_terms, index, top, best)
            own = best if start is ZERO else apply(Op.ADD, start, best)
            has_terms, found = has_any, [own, *(_at(index, best, each) for each in found)]
        what = "an empty axis" if terms.kept is TRUE else "no terms, as its `if` leaves out all"
        context.check(has_terms, f"`{name}` of {what} ({context.line(terms.span)})")
        values = tuple(Tensor(each, "int64") for each in found)
        return values if values[1:] else values[0]

    return join


def _among(kept: Node, index: Node, top: Node, best: Node) -> tuple[Node, Node]:
    """Return the best position among those that are kept, and whether any is.

    What is left out counts as −inf, so only a `top` of −inf needs a second look. That look reads
    `top`, which keeps it out of the first pass.
    """
    is_lowest = apply(Op.EQ, top, _LOWEST)
    tied = kept if top.rank else apply(Op.AND, is_lowest, kept)
    best = apply(Op.SELECT, is_lowest, build.reduced(Reduction.ARGMAX, index, tied), best)
    has_any = apply(Op.LT, ZERO, build.reduced(Reduction.MOST, index, tied))
    return best, has_any if top.rank else apply(Op.SELECT, is_lowest, has_any, TRUE)


def _at(index: Node, position: Node, value: Node) -> Node:
    """Return what a value is where an index is at a position, as a sum with one term.

    The optimiser makes a read of that, unless the value has a loop in it that cannot be moved.
    """
    term = apply(Op.SELECT, apply(Op.EQ, index, position), value, ZERO)
    return build.reduced(Reduction.SUM, index, term)
