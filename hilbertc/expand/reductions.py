"""The builtins that join many numbers into one: over the last axis, or over an index."""

import string

from hilbertc.expand.comprehensions import Join
from hilbertc.expand.context import Context
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor
from hilbertc.ir import build
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op, Reduction
from hilbertc.syntax import tree


def sum_(use: Use) -> Tensor:
    x = use.ranked(0, 1, more=True)
    letters = string.ascii_lowercase[: x.rank]
    return Tensor(build.einsum([(x, letters)], letters[:-1]))


def product(use: Use) -> Tensor:
    x = use.ranked(0, 1, more=True)
    index = build.index(len(use.context.indices), x.shape[-1])
    factor = build.gather(x, build.TRUE, {x.rank - 1: index})
    return Tensor(build.reduced(Reduction.PRODUCT, index, factor))


def argmax(use: Use) -> Tensor:
    x = use.ranked(0, 1, more=True)
    complaint = f"`{use.builtin.name}` of an empty axis"
    use.context.check(build.apply(Op.LT, build.ZERO, x.shape[-1]), complaint)
    return Tensor(build.apply(Op.ARGMAX, _best_is_greatest(use.builtin.name, x)), "int64")


def over_index(how: Reduction) -> Join:
    return lambda _, __, index, term: Tensor(build.reduced(how, index, term.node))


def position_over_index(name: str) -> Join:
    """Return how `argmax` or `argmin` joins the terms of a `for`."""

    def join(context: Context, terms: tree.Comprehension, index: Node, term: Tensor) -> Tensor:
        if len(terms.ranges) > 1:
            title, extra = f"`{name}` runs over one index", terms.ranges[1].span
            hint = "run over `k < n · m`, and take `floor(k / m)` and `mod(k, m)`"
            raise context.error("H307", title, extra, hint=hint)
        complaint = f"`{name}` of an empty axis ({context.line(terms.span)})"
        context.check(build.apply(Op.LT, build.ZERO, index.args[0]), complaint)
        ordered = _best_is_greatest(name, term.node)
        return Tensor(build.reduced(Reduction.ARGMAX, index, ordered), "int64")

    return join


def _best_is_greatest(name: str, x: Node) -> Node:
    return build.apply(Op.NEG, x) if name == "argmin" else build.number(x)
