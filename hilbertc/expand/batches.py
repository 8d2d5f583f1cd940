"""`batched(f, x, …)`: a `for` over each axis that the arguments have in front of those f takes."""

from hilbertc import nesting
from hilbertc.check.functions import axes_taken
from hilbertc.expand.comprehensions import opened
from hilbertc.expand.context import Repetition
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor, Value, functions, leaves, mapped, tensors
from hilbertc.ir import build
from hilbertc.ir.nodes import Node
from hilbertc.trampoline import Steps


def batched(use: Use) -> Steps[Value]:
    context, own = use.context, axes_taken(use.values[0], use.values[1:])
    placed = zip(use.values[1:], use.spans[1:], strict=True)
    given = [context.node(each, span) for value, span in placed for each in leaves(value)]
    fronts = [node.shape[: max(node.rank - axes, 0)] for node, axes in zip(given, own, strict=True)]
    shape = context.common_shape([build.broadcast(build.ZERO, each) for each in fronts], use.span)
    arguments = tensors(tuple(use.values[1:]))
    for at, (node, front) in enumerate(zip(given, fronts, strict=True)):
        if front:
            sizes = shape[len(shape) - len(front) :] + node.shape[len(front) :]
            arguments[at] = Tensor(build.broadcast(node, sizes))
    return _instances(use, arguments, [len(each) for each in fronts], shape)


def _instances(
    use: Use, arguments: list[Tensor], fronts: list[int], shape: tuple[Node, ...]
) -> Steps[Value]:
    """Expand the calls over `shape`, whose last `fronts[i]` axes lead the arguments' tensor i."""
    context = use.context
    if not shape:
        nested = nesting.nested_like(tuple(use.values[1:]), iter(arguments))
        result: Value = yield use.call(use.values[0], list(nested), use.spans[1:], use.syntax)
        if functions(result):
            title, hint = "a tensor cannot hold functions", "call the function inside `batched`"
            raise context.error("H306", title, use.spans[0], hint=hint)
        return result
    index = build.index(len(context.indices), shape[0])

    def row(table: Tensor) -> Tensor:
        return Tensor(build.gather(table.node, build.TRUE, {0: index}))

    pairs = zip(arguments, fronts, strict=True)
    rows = [row(each) if front >= len(shape) else each for each, front in pairs]
    with opened(context, Repetition(index, "entry", "at entry {}"), use.span):
        result = yield _instances(use, rows, fronts, shape[1:])

    def stacked(entry: Tensor) -> Tensor:
        table = build.tabulated(index, entry.node)
        return Tensor(context.not_too_wide(table, use.span), entry.dtype)

    return mapped(result, stacked)
