"""Finding, as a value, where a result depends on a read of no position that nothing has checked.

Such a read gives 0. A solver's derivative by a chance of 0 depends on an outcome that the solver
never used, and so never checked. It must not take that 0 for the truth, nor raise, since other
derivatives do not need the outcome.

A mask or a condition drops a misread as it does a failing check. A loop counts as having misread if
any index within it is not proved to be a position.
"""

from collections.abc import Iterable, Sequence
from functools import reduce

from hilbertc.expand.checked_reads import REPEATED
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor, Value, refilled, tensors
from hilbertc.ir import build, walk
from hilbertc.ir.build import FALSE, TRUE, apply
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operands import Gather
from hilbertc.ir.operations import Op, Reduction
from hilbertc.trampoline import Steps


def repeated(use: Use) -> Steps[Value]:
    with use.context.repeating_reads():
        result: Value = yield use.call(use.values[0], use.values[1:], use.spans[1:], use.syntax)
    return result


def with_misreads(use: Use) -> Steps[Value]:
    context, given = use.context, use.values[1:]
    loops_before = len(context.loop_spans)
    result: Value = yield repeated(use)
    roots = [each.node for each in tensors(result)]
    arguments = {each.node for each in tensors(tuple(given))}

    def inputs(node: Node) -> Sequence[Node]:
        is_earlier = node in arguments or (node.op == Op.LOOP and node.attr.id < loops_before)
        return () if is_earlier else node.args

    found: dict[Node, Node] = {}
    for node in walk.ordered(roots, inputs):
        found[node] = _misread(node, [found[x] for x in node.args]) if inputs(node) else FALSE
    return result, refilled(result, (Tensor(build.broadcast(found[x], x.shape)) for x in roots))


def _misread(node: Node, given: list[Node]) -> Node:
    """Return a mask that broadcasts to a node's shape, given those of its operands."""
    if node.op in (Op.GATHER, Op.SCATTER) and REPEATED in build.conjuncts(node.args[1]):
        given[1] = apply(Op.OR, given[1], apply(Op.NOT, node.args[1]))
    if all(x is FALSE for x in given):
        return FALSE
    if node.op == Op.LOOP:
        return TRUE
    if node.op == Op.SELECT:
        return apply(Op.OR, given[0], apply(Op.SELECT, node.args[0], *given[1:]))
    if node.op in (Op.AND, Op.OR):
        a, b = node.args if node.op == Op.AND else (apply(Op.NOT, x) for x in node.args)
        return _either(build.both(x) for x in ((given[0], b), (a, given[1]), given))
    if node.op in ENTRYWISE or node.op in (Op.MARK, Op.FROZEN):
        return _either(given)
    if node.op == Op.GATHER:
        read, of_indices = Gather.of(node), _either(given[1:])
        places = range(read.depth - of_indices.rank, read.depth)
        of_table = build.rebuilt(node, [_spread(given[0], read.table), *node.args[1:]])
        of_table = of_table if given[0].rank else given[0]
        return apply(Op.OR, of_table, build.broadcast(of_indices, node.shape, places))
    if node.op == Op.BUILD:
        body = _spread(given[1], node.args[1])
        return apply(Op.OR, given[0], build.tabulated(node.args[0], body))
    if node.op == Op.REDUCE:
        some = build.mask(build.reduced(Reduction.SUM, node.args[0], given[1]))
        return apply(Op.OR, given[0], some)
    if node.op == Op.STACK:
        items = map(_spread, given[1:], node.args[1:])
        return build.rebuilt(node, [node.args[0], *items])
    if node.op == Op.EINSUM:
        factors = [*zip(node.args, node.attr[0], strict=True)]
        masks = [x for x, own in zip(factors, given, strict=True) if _is_sound_mask(x[0], own)]
        given = [
            build.mask(build.einsum([(_spread(own, x), letters), *masks], ""))
            for (x, letters), own in zip(factors, given, strict=True)
            if own is not FALSE
        ]
    return _either(build.mask(build.total(x)) if x.rank else x for x in given)


def _is_sound_mask(node: Node, misread: Node) -> bool:
    return node.kind is Kind.MASK and misread is FALSE


def _spread(mask: Node, like: Node) -> Node:
    return build.broadcast(mask, like.shape)


def _either(masks: Iterable[Node]) -> Node:
    return reduce(lambda a, b: apply(Op.OR, a, b), masks, FALSE)
