"""What stays outside kernels, on the host: sizes, and work for a library.

The host allocates each kernel's results and judges its cost, so it must know the sizes and counts.
A library is given a whole batch at once, which makes one product of matrices out of many products
by vectors. Of a chain of matrix products, it is given only the first.
"""

import math
from collections.abc import Sequence

from hilbertc.ir import walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import PRIMITIVES
from hilbertc.plan.products import product_of
from hilbertc.target import Target

_NEVER_IN_A_KERNEL = frozenset(
    {Op.NONZERO, Op.GAUSSIAN, Op.LONGEST, Op.OVERALL, Op.SAMPLER, Op.TRACE}
)
# A kernel is quicker than a library's call for so few steps.
_FEW_STEPS = 4096


def is_outermost(node: Node) -> bool:
    return not (node.loops or node.indices)


def is_scalar_arithmetic(node: Node) -> bool:
    return not node.rank and node.op in ENTRYWISE


def sizes_and_counts(nodes: Sequence[Node]) -> set[Node]:
    """Return the lengths of some nodes, and the counts of their loops that no iteration changes."""
    found = {size for node in nodes for size in node.shape}
    found.update(node.args[0] for node in nodes if node.op == Op.INDEX)
    found.update(Loop.of(node).count for node in nodes if node.op == Op.LOOP)
    return {x for x in found if is_outermost(x) and x.kind is Kind.INTEGER and x.op != Op.CONST}


def is_for_a_library(node: Node, target: Target) -> bool:
    # A card's libraries round differently from one card to another.
    if not is_outermost(node) or (target.has_card and node.op in (Op.SOLVE, Op.EINSUM)):
        return False
    if follows_a_product(node):
        return False
    if node.op in (Op.SOLVE, Op.ARGSORT) or (node.op == Op.EINSUM and _multiplies_matrices(node)):
        return constant_volume(PRIMITIVES[node.op].cost(node)) > _FEW_STEPS
    return node.op in _NEVER_IN_A_KERNEL


def follows_a_product(node: Node) -> bool:
    """Return whether a node multiplies two matrices, one of which is made from another product.

    A kernel does that, as the layers of a network are then not each a call from the host.
    """
    product = product_of(node)
    if not (product and product.rows and product.columns):
        return False
    before = walk.ordered(node.args, lambda x: () if product_of(x) else x.args)
    return any(map(product_of, before))


def _multiplies_matrices(einsum: Node) -> bool:
    """Return whether an einsum is a product of two matrices, or of two stacks of them."""
    inputs, output = einsum.attr
    if product_of(einsum):
        return True
    if len(inputs) != 2 or any(x.kind is not Kind.REAL for x in einsum.args):
        return False
    a, b = map(set, inputs)
    return bool(a & b - set(output) and a - b and b - a)


def constant_volume(sizes: Sequence[Node]) -> float:
    """Return the product of some sizes, or `inf` if one is known only at run time."""
    lengths = [size.constant for size in sizes if size.constant is not None]
    return math.prod(lengths) if len(lengths) == len(sizes) else math.inf


def read_by_the_host(function: Function, nodes: Sequence[Node], target: Target) -> set[Node]:
    """Return the values that must be stored, so that the host can read them."""
    found = [*function.results, *sizes_and_counts(nodes)]
    for node in nodes:
        if is_for_a_library(node, target):
            found += [node, *node.args]
        elif node.op == Op.SELECT and node.rank and is_outermost(node) and not node.args[0].rank:
            found += (arm for arm in node.args[1:] if arm.op == Op.BROADCAST)
    return set(walk.ordered(found, lambda x: x.args if x.op == Op.BROADCAST else ()))
