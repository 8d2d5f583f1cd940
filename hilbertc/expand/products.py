"""Products, in which a mask removes every other factor.

`(p > 0) · p · ln(p)` is read as `((p > 0) · p) · ln(p)`, and 0 · −inf would be NaN. So the value of
each `·`, `/` and `−` is remembered in two parts: its masks, and what is made of its numbers. The
next operator in the same product works on the parts. Numbers keep their order, so they round as
they are written.
"""

from collections.abc import Sequence
from dataclasses import replace

from hilbertc.expand.context import Context
from hilbertc.expand.values import Factors
from hilbertc.ir import build
from hilbertc.ir.build import ONE, ZERO
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree

OPERATORS = (Op.MUL, Op.DIV, Op.NEG)


def product(context: Context, operation: tree.Operation, nodes: Sequence[Node]) -> Node:
    """Return the value of one of the `OPERATORS`."""
    op, span = Op(operation.operator), operation.span
    parts = [_factors(context, *each) for each in zip(operation.operands, nodes, strict=True)]
    if op == Op.DIV:
        parts[1] = Factors(None, nodes[1])  # a mask that divides removes nothing
    masks = [each.mask for each in parts if each.mask]
    if not masks:
        return context.entrywise(op, nodes, span)
    mask = context.entrywise(Op.AND, masks, span) if masks[1:] else masks[0]
    numbers = [each.number for each in parts if each.number]
    if op != Op.MUL or numbers[1:]:
        numbers = [context.entrywise(op, [each.number or ONE for each in parts], span)]
    if not numbers:
        return mask
    found = Factors(mask, numbers[0])
    if op == Op.MUL or parts[0].is_product:
        value = context.entrywise(Op.SELECT, [mask, numbers[0], ZERO], span)
    else:  # `m / sum(m)` multiplies nothing, and is NaN if no entry is set
        value, found = context.entrywise(op, nodes, span), replace(found, is_product=False)
    context.products[operation, value] = found
    return value


def contraction(
    context: Context, operation: tree.Operation, factors: Sequence[tuple[Node, str]], output: str
) -> Node:
    """Return the value of `@`. A mask on either side removes what it meets on the other.

    That is slow, and matters only if the other side is not finite. For two matrices, planning tries
    the plain product first. With a vector, the test is made here.
    """
    masks, others = [], []
    for at, (node, letters) in enumerate(factors):
        found = context.products.get((operation.operands[at], node))
        if found and found.is_product and node.op == Op.SELECT:
            masks.append((node.args[0], letters[node.rank - node.args[0].rank :]))
            others.append(factors[1 - at][0])
    careful = context.einsum([*factors, *masks], output)
    if not masks or all(node.rank > 1 for node, _ in factors):
        return careful
    are_finite = build.both(build.has_finite_total(build.number(each)) for each in others)
    return build.apply(Op.SELECT, are_finite, context.einsum(factors, output), careful)


def _factors(context: Context, operand: tree.Expression, node: Node) -> Factors:
    if node.kind is Kind.MASK:
        return Factors(node, None, is_product=False)
    return context.products.get((operand, node)) or Factors(None, build.number(node))
