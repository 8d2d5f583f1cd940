"""Making one product of matrices from a product for each row, where a derivative is taken.

A network is often written for one example, as `sum(loss(tanh(x[n] @ a) @ b) for n < N)`. Row by
row, its gradient would work out the layers again for each table that it needs. With `x[n] @ a` as
row n of `x @ a`, each layer is made once, and its gradients are products of matrices too.

That stores every row's values, as reverse mode does for tensors. So it is not done for a count that
may be far greater than any argument, unless a loop repeats it, as it does a minibatch.
"""

import string
from collections.abc import Collection
from functools import partial

from hilbertc.ir import build, walk
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nests import changes_with, nests
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operations import Op
from hilbertc.optimise.entries import can_move
from hilbertc.optimise.rules import Rewrite, rewritten
from hilbertc.plan.host import constant_volume
from hilbertc.plan.products import product_of
from hilbertc.plan.volumes import Shape, held_shapes, is_covered

# A product by so small a matrix is best left in registers.
_FEW_ENTRIES = 64


def join_rows(function: Function) -> Function | None:
    """Return the function with such products joined, if it has any."""
    values = (x.args[0] for x in walk.ordered(function.roots) if x.op == Op.DERIVATIVE)
    products = [x for x in walk.ordered(values) if x.indices and product_of(x)]
    if not products:
        return None
    around, held = nests(function.roots), held_shapes(function)
    rewrites: dict[Node, Rewrite] = {
        x: partial(_as_row, around[x][-1]) for x in products if _may_store(around[x], held)
    }
    return rewritten(function, rewrites)


def _may_store(nest: tuple[Node, ...], held: Collection[Shape]) -> bool:
    (count,) = nest[-1].args
    if nest[-1].op != Op.INDEX or count.loops or count.indices:
        return False
    is_repeated = any(scope.op == Op.COUNTER for scope in nest)
    return is_covered([count], held) or (is_repeated and not count.varies)


def _as_row(index: Node, node: Node) -> Node | None:
    inputs, output = node.attr
    (vector, own), (matrix, others) = sorted(
        zip(node.args, inputs, strict=True), key=lambda pair: pair[0].rank
    )
    if vector.rank != 1 or changes_with(matrix, index) or not changes_with(vector, index):
        return None
    rows = build.tabulated(index, vector)
    if constant_volume(matrix.shape) <= _FEW_ENTRIES or not can_move(Binder.of(rows)):
        return None
    letter = next(x for x in string.ascii_letters if x not in others)
    product = build.einsum([(rows, letter + own), (matrix, others)], letter + output)
    return build.gather(product, build.TRUE, {0: index})
