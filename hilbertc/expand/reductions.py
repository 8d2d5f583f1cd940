"""The builtins that join many numbers into one: over the last axis, or over an index."""

import math
import string

from hilbertc.expand.best_indices import best_is_greatest
from hilbertc.expand.comprehensions import Join, Terms
from hilbertc.expand.context import Context
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor
from hilbertc.ir import build
from hilbertc.ir.operations import Op, Reduction

_OF_NO_TERMS = {
    Reduction.SUM: 0,
    Reduction.PRODUCT: 1,
    Reduction.MOST: -math.inf,
    Reduction.LEAST: math.inf,
}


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
    return Tensor(build.apply(Op.ARGMAX, best_is_greatest(use.builtin.name, x)), "int64")


def over_index(how: Reduction) -> Join:
    def join(_: Context, terms: Terms, term: Tensor) -> Tensor:
        total = build.apply(Op.SELECT, terms.kept, term.node, build.const(_OF_NO_TERMS[how]))
        for index, _start in reversed(terms.indices):
            total = build.reduced(how, index, total)
        return Tensor(total)

    return join
