"""Trying a product of matrices whose terms are masked as a plain one, with zeros in a factor.

A term that is left out differs from a term of 0 only where the other factor is not finite. The
product shows if that has happened, and is then made again term by term.
"""

from hilbertc.differentiate.terms import Operand, masked, operands_of, unless_spoilt
from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Function, Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.optimise.rules import rewritten
from hilbertc.plan.products import product_of


def try_plain_products(function: Function) -> Function | None:
    """Return the function with such products, if it has any."""
    products = (x for x in walk.ordered(function.roots) if x.op == Op.EINSUM and x.args[2:])
    return rewritten(function, dict.fromkeys(products, _tried_plainly))


def _tried_plainly(node: Node) -> Node | None:
    operands, output = operands_of(node), node.attr[1]
    numbers = [x for x in operands if x.value.kind is not Kind.MASK]
    masks = [x for x in operands if x.value.kind is Kind.MASK]
    if len(numbers) != 2 or not set(output) <= set(numbers[0].letters + numbers[1].letters):
        return None
    product = product_of(_einsum(numbers, output))
    # A mask that a factor makes of itself marks a product that has been tried already.
    is_retry = any(x.value is build.mask(y.value) for x in masks for y in numbers)
    if is_retry or not (product and product.rows and product.columns):
        return None
    if zeroed := _zeroed(Operand(_einsum(numbers, output), output), masks):
        return zeroed.value
    for factor, other in (numbers, numbers[::-1]):
        if zeroed := _zeroed(factor, masks):
            return unless_spoilt(_einsum([zeroed, other], output), [zeroed, other], node)
    return None


def _einsum(operands: list[Operand], output: str) -> Node:
    return build.einsum([(x.value, x.letters) for x in operands], output)


def _zeroed(x: Operand, masks: list[Operand]) -> Operand | None:
    """Return x with gaps where any of some masks fails, if it has all their letters."""
    spread = []
    for mask, letters, _ in masks:
        if len(set(letters)) < len(letters) or not set(letters) <= set(x.letters):
            return None
        spread.append(build.broadcast(mask, x.value.shape, [*map(x.letters.index, letters)]))
    return Operand(masked(build.both(spread), x.value), x.letters, True)
