"""`zeros` and `ones`, which take a tensor to imitate where NumPy's take a shape."""

from collections.abc import Callable

from hilbertc.check.arguments import filled_instead
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor
from hilbertc.ir import build
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree


def filled(value: float) -> Callable[[Use], Tensor]:
    def expand(use: Use) -> Tensor:
        like = use.node(0)
        if isinstance(use.syntax, tree.Call):
            _warn_of_a_shape(use, use.syntax.arguments[0], like)
        return Tensor(build.broadcast(build.const(value), like.shape))

    return expand


def _warn_of_a_shape(use: Use, argument: tree.Expression, like: Node) -> None:
    name = use.builtin.name
    lengths: tuple[tree.Expression, ...]
    if not like.rank and _is_a_length(use, argument, like):
        lengths, result = (argument,), "one number"
    elif like.rank == 1 and isinstance(argument, tree.Literal) and _is_a_shape(like):
        lengths, result = argument.items, f"a vector of {len(argument.items)}"
    else:
        return
    title = f"`{name}` copies the shape of its argument, so this is {result}"
    use.context.warn("H704", title, use.span, hint=filled_instead(name, lengths))


def _is_a_length(use: Use, argument: tree.Expression, number: Node) -> bool:
    """A parameter with no annotation is none, since another call may give it axes."""
    site = use.context.program.binders.get(argument) if isinstance(argument, tree.Name) else None
    if isinstance(site, tree.Parameter):
        return site.type is not None or _is_a_bound(use, site)
    if isinstance(site, tree.Name) and use.context.repetitions:
        return False  # it may be the first value of what a loop carries
    return number.kind is Kind.INTEGER and not number.loops and not number.indices


def _is_a_bound(use: Use, parameter: tree.Parameter) -> bool:
    """Return whether the definition in hand also writes `for i < n` or `range(n)` with it."""
    bounds: list[tree.Expression] = []
    for clause in use.context.stack[-1].definition.clauses:
        for each in tree.descendants(clause.body):
            if isinstance(each, tree.Call) and each.callee.name == "range":
                bounds += each.arguments
            bounds += (x.source for x in tree.ranges_of(each) if not x.over_rows)
    binders = use.context.program.binders
    return any(isinstance(x, tree.Name) and binders.get(x) is parameter for x in bounds)


def _is_a_shape(vector: Node) -> bool:
    """`zeros([0, 0, 0])` and `ones([0.5, 0.5])` are meant as they are written."""
    entries = vector.args[1:]
    numbers = (x for x in entries if x.op == Op.CONST)
    return bool(entries) and all(x.kind is Kind.INTEGER and x.low > 0 for x in numbers)
